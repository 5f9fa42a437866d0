package input

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/store"
)

// maxOpenFiles bounds the files that one Source has open, however many workers have blocks in them.
const maxOpenFiles = 32

// An opener opens the files of one Source, and knows which are open.
type opener struct {
	options Options
	written []os.FileInfo // as in a Selection
	slots   chan struct{} // holds a token for each open file

	mu      sync.Mutex
	open    map[*Text]bool
	changed error // the first that free returned
}

func newOpener(o Options) *opener {
	return &opener{options: o, slots: make(chan struct{}, maxOpenFiles), open: map[*Text]bool{}}
}

// Open blocks until the first bytes of f show how it is stored. ctx governs every Read of the text.
func (f *File) Open(ctx context.Context) (*Text, error) {
	o, done := f.opener, f.early
	f.early = early{open: done.open, tail: done.tail} // start takes those
	switch {
	case done.text != nil || done.err != nil:
		return done.text, done.err
	case done.stored != nil:
		return f.openCopy(done.stored)
	}
	select {
	case o.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	t := &Text{File: f}
	t.holders.Store(1)
	o.mu.Lock()
	o.open[t] = true
	o.mu.Unlock()
	if err := t.start(ctx, o.options); err != nil {
		return nil, cmp.Or(o.free(t), f.Failure(err))
	}
	return t, nil
}

func (t *Text) start(ctx context.Context, o Options) (err error) {
	f, request := t.File, t.File.Request
	t.stored = storedReader{
		ctx: ctx, store: o.Store, reading: &o.Monitor.Reading,
		info: store.Info{Name: request.Name, Size: -1, Version: request.Version},
	}
	if o.Stop != nil && f.mayBeEndless() {
		t.stored.stop = o.Stop
		t.stored.ctx, t.stored.release = UntilStopped(ctx, o.Stop, stopLag)
	}
	t.stored.ctx, t.stored.interrupt = context.WithCancel(t.stored.ctx)
	if request.Reader != nil {
		t.stored.store, t.stored.info.Name = &store.Store{Stdin: request.Reader}, "-"
	}
	end := f.early.tail
	f.early.tail = nil
	if end == nil && f.early.open == nil && f.mayStartAtTail() {
		end, err = f.fetchTail(t.stored.ctx)
	}
	if err != nil {
		return err
	} else if end != nil {
		return t.startAtTail(end, o)
	}
	until := f.likelyEnd()
	if f.remoteAndFixed() && (f.From.Offset > 0 || f.Start() > 0) {
		until = HeadSize // the start is probably needed only to tell the format
	}
	if f.early.open != nil {
		t.stored.use(f.early.open, 0, 0)
		f.early.open = nil
	} else if err := t.stored.openAt(0, until); err != nil {
		return err
	}
	if err := f.opener.refuseWritten(f, t.stored.open.Local); err != nil {
		return err
	}
	t.at = t.stored.open.At
	t.live = t.at == nil && store.KindOf(t.stored.info.Name) != store.S3
	if f.Index == 0 && f.Last && f.Share() < 0 {
		o.Monitor.Total.Store(max(t.Size(), 0))
	}
	if local := t.localFile(); local != nil {
		t.guard, err = newChangeGuard(local)
		if err != nil {
			return err
		}
	}
	t.decoded, err = codec.NewReader(&t.stored, o.codecFor(t.Size(), t.live))
	t.rest = t.decoded
	return err
}

// localFile returns the regular file that t is read from, or nil.
func (t *Text) localFile() *os.File {
	if t.at == nil {
		return nil
	}
	if named, ok := t.at.(*os.File); ok {
		return named
	}
	if given, ok := t.File.Request.Reader.(*os.File); ok {
		return given
	}
	return os.Stdin
}

// free closes t, after a last look at whether its file has changed.
func (o *opener) free(t *Text) (err error) {
	t.runDeferred()
	if t.guard != nil {
		err = t.File.Failure(t.guard.check())
	}
	t.stored.close()
	t.Interrupt() // which frees its context
	if t.stored.release != nil {
		t.stored.release()
	}
	o.mu.Lock()
	delete(o.open, t)
	o.changed = cmp.Or(o.changed, err)
	o.mu.Unlock()
	<-o.slots
	return err
}

// closeAll frees the files whose blocks were dropped on the way, and reports any file that changed.
func (o *opener) closeAll() error {
	for _, t := range slices.Collect(maps.Keys(o.open)) {
		_ = o.free(t) // kept in o.changed
	}
	return o.changed
}
