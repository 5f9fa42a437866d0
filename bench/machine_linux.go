package main

import (
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// forgetOwnPeak lowers this process's peak to what it needs now, because Linux starts a child's
// peak at its parent's. If that is refused, figures can only come out too high.
func forgetOwnPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}

func peakMemory(p *os.ProcessState) int64 { return p.SysUsage().(*syscall.Rusage).Maxrss << 10 }

// cpuTime returns how long this process has run, which leaves out the turns of others on a busy machine.
func cpuTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now) // fails only for an unknown clock
	return time.Duration(now.Nano())
}

// oneCore returns the words that confine a command to one core, or nil if there are none.
func oneCore() []string {
	var usable unix.CPUSet
	if unix.SchedGetaffinity(0, &usable) != nil || !installed("taskset") {
		return nil
	}
	first := 0
	for !usable.IsSet(first) {
		first++
	}
	return []string{"taskset", "-c", strconv.Itoa(first)}
}

func processorName() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	for line := range strings.Lines(string(info)) {
		if key, name, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(name)
		}
	}
	return "an unnamed processor"
}
