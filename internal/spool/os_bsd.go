//go:build unix && !linux

package spool

import "os"

func createNameless(dir string) (*os.File, error) { return createAndUnlink(dir) }

func preferHugePages([]byte) {}
