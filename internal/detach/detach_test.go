package detach_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/detach"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func start(r io.Reader) *detach.Reads {
	return detach.Start(r, func(value any, _ []byte) error { return fmt.Errorf("panicked: %v", value) })
}

// cancelRead blocks a Read of reads, and cancels it.
func cancelRead(t *testing.T, reads *detach.Reads) {
	cause := errors.New("enough")
	ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, cause)
	defer cancel()
	if _, err := reads.Read(ctx, make([]byte, 1)); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestReadGivesBytesAndErrorTogether(t *testing.T) {
	reads := start(readerFunc(func(p []byte) (int, error) { return copy(p, "ab"), io.EOF }))
	defer reads.Stop()
	p := make([]byte, 4)
	if n, err := reads.Read(t.Context(), p); string(p[:n]) != "ab" || !errors.Is(err, io.EOF) {
		t.Errorf("got %q, %v", p[:n], err)
	}
}

func TestNothingIsReadOnceTheContextHasEnded(t *testing.T) {
	reads := start(readerFunc(func([]byte) (int, error) {
		t.Error("bytes were taken that no one would get")
		return 0, io.EOF
	}))
	defer reads.Stop()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := reads.Read(ctx, make([]byte, 1)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestPanicAndGoexitBecomeErrors(t *testing.T) {
	for want, leave := range map[string]func(){"panicked: oh": func() { panic("oh") }, "panicked: <nil>": runtime.Goexit} {
		reads := start(readerFunc(func([]byte) (int, error) { leave(); return 0, nil }))
		if _, err := reads.Read(t.Context(), make([]byte, 1)); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
		reads.Stop()
	}
}

func TestStopInterruptsByADeadlineAndLeavesTheReaderUsable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		reads := start(near)
		cancelRead(t, reads)
		began := time.Now()
		reads.Stop()
		waited := time.Since(began)
		go fmt.Fprint(far, "x")
		if n, err := near.Read(make([]byte, 1)); n != 1 || err != nil || waited > 0 {
			t.Errorf("Stop took %v, and the next Read gave %d, %v", waited, n, err)
		}
	})
}

func TestStopAbandonsAReadThatCannotBeInterrupted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		reads := start(r)
		cancelRead(t, reads)
		began := time.Now()
		reads.Stop()
		if waited := time.Since(began); waited == 0 || waited > time.Second {
			t.Errorf("Stop took %v", waited)
		}
		_ = w.Close() // the bubble fails unless the goroutine then ends
	})
}
