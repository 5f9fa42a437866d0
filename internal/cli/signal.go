package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// A signalError is the cause with which a signal cancels a command.
type signalError syscall.Signal

func (s signalError) Error() string { return "stopped by signal: " + syscall.Signal(s).String() }

// signals turns the first signal into the end of a context, so that outputs are cleaned up. A second
// signal has its usual effect.
type signals struct {
	caught chan os.Signal
	probed chan struct{} // gets a token when the probe of settle has come through
	done   chan struct{}
	cancel context.CancelCauseFunc
}

func watchSignals() (context.Context, *signals) {
	// Otherwise a closed standard output would kill the process, and leave its other outputs' parts.
	signal.Ignore(syscall.SIGPIPE)

	ctx, cancel := context.WithCancelCause(context.Background())
	s := &signals{caught: make(chan os.Signal, 4), probed: make(chan struct{}, 1), done: make(chan struct{}), cancel: cancel}
	signal.Notify(s.caught, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(s.caught, syscall.SIGHUP)
	}
	go s.watch(ctx)
	return ctx, s
}

func (s *signals) watch(ctx context.Context) {
	defer close(s.done)
	defer signal.Stop(s.caught)
	for {
		select {
		case <-ctx.Done():
			return
		case caught := <-s.caught:
			if caught != probeSignal {
				s.cancel(signalError(caught.(syscall.Signal)))
				return
			}
			select {
			case s.probed <- struct{}{}:
			default:
			}
		}
	}
}

func (s *signals) stop() {
	s.cancel(nil)
	<-s.done
}

// settle returns once a signal that was sent to the whole pipeline has ended the context. Ctrl-C also
// stops the writer of our input, and the end of that pipe can arrive first and pass for a whole input.
func (s *signals) settle() {
	// The processes of a group are signalled one by one, and a handler may wait for a core.
	const lag, patience = 20 * time.Millisecond, time.Second
	time.Sleep(lag)
	// The probe takes the same way through the runtime, so it arrives after any signal before it.
	if !sendProbe(s.caught) {
		return
	}
	select {
	case <-s.probed:
	case <-s.done:
	case <-time.After(patience): // the parent has left the probe blocked
	}
}
