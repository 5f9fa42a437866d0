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

// signals turns the first signal into the end of a context, so that outputs are cleaned up. Others
// within a second are that same signal, since timeout(1) sends it to the process and then to its group.
// A later one has its usual effect.
type signals struct {
	caught  chan os.Signal
	probed  chan struct{} // gets a token when the probe of settle has come through
	stopped chan struct{}
	done    chan struct{}
	cancel  context.CancelCauseFunc
}

func watchSignals() (context.Context, *signals) {
	// Otherwise a closed standard output would kill the process, and leave its other outputs' parts.
	signal.Ignore(syscall.SIGPIPE)

	ctx, cancel := context.WithCancelCause(context.Background())
	s := &signals{caught: make(chan os.Signal, 4), probed: make(chan struct{}, 1), cancel: cancel}
	s.stopped, s.done = make(chan struct{}), make(chan struct{})
	signal.Notify(s.caught, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(s.caught, syscall.SIGHUP)
	}
	go s.watch()
	return ctx, s
}

func (s *signals) watch() {
	defer close(s.done)
	var over <-chan time.Time // the second after the first signal
	for {
		select {
		case <-s.stopped: // the process is about to exit, and a repeated signal must not change its status
			return
		case <-over:
			signal.Stop(s.caught)
			return
		case caught := <-s.caught:
			if caught != probeSignal && over == nil {
				s.cancel(signalError(caught.(syscall.Signal)))
				over = time.After(time.Second)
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
	close(s.stopped)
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
