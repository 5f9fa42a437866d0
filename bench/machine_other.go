//go:build !linux

package main

import (
	"os"
	"time"
)

// Peak memory and the one-core column are measured on Linux only. Elsewhere the clock stands in for CPU time.

func forgetOwnPeak()                    {}
func peakMemory(*os.ProcessState) int64 { return 0 }
func cpuTime() time.Duration            { return time.Duration(time.Now().UnixNano()) }
func oneCore() []string                 { return nil }
func processorName() string             { return "an unnamed processor" }
