package input

import (
	"context"
	"errors"
	"time"

	"github.com/weir-streams/weir/internal/store"
)

// ErrStopped ends an input that was told to stop. Unlike after io.EOF, a record that is cut off there
// is neither read nor bad.
var ErrStopped = errors.New("the run was told to stop")

// stopLag is how far apart the news of a stop and its effect on the writer of a pipe may be.
const stopLag = 50 * time.Millisecond

// UntilStopped returns a context that ends with ErrStopped when stop has been closed for as long as
// lag. release must be called.
func UntilStopped(ctx context.Context, stop <-chan struct{}, lag time.Duration) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		select {
		case <-ctx.Done():
		case <-stop:
			select {
			case <-ctx.Done():
			case <-time.After(lag):
				cancel(ErrStopped)
			}
		}
	}()
	return ctx, func() {
		cancel(nil)
		<-done
	}
}

// mayBeEndless reports whether f is a pipe, a URL or the like.
func (f *File) mayBeEndless() bool {
	if f.Request.remote() {
		return store.KindOf(f.Request.Name) == store.HTTP
	}
	info, err := f.Request.stat()
	return err != nil || !info.Mode().IsRegular()
}

// stoppedSoon reports whether the end of a pipe came of a stop: Ctrl-C also ends the writer, perhaps
// in the middle of a record, and that can arrive first.
func stoppedSoon(stop <-chan struct{}) bool {
	select {
	case <-stop:
		return true
	case <-time.After(stopLag):
		return false
	}
}
