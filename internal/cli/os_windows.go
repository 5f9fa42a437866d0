package cli

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

func isBrokenPipe(err error) bool {
	return errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA)
}

// A process cannot signal itself here, so there is no probe.
const probeSignal = syscall.Signal(0)

func sendProbe(chan<- os.Signal) bool { return false }

// enableEscapes asks the console to obey escape sequences, which it does not by default.
func enableEscapes(console *os.File) bool {
	var mode uint32
	handle := windows.Handle(console.Fd())
	return windows.GetConsoleMode(handle, &mode) == nil &&
		windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
