//go:build !windows

package cli

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
)

func isBrokenPipe(err error) bool { return errors.Is(err, syscall.EPIPE) }

// probeSignal does nothing by default, so one that is not caught is harmless.
const probeSignal = syscall.SIGWINCH

// sendProbe sends this process a signal that arrives on caught, and reports whether it could.
func sendProbe(caught chan<- os.Signal) bool {
	signal.Notify(caught, probeSignal)
	return syscall.Kill(os.Getpid(), probeSignal) == nil
}

func enableEscapes(*os.File) bool { return true }
