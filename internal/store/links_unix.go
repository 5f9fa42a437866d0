//go:build unix

package store

import (
	"io/fs"
	"syscall"
)

func hasHardLinks(file fs.FileInfo) bool {
	status, ok := file.Sys().(*syscall.Stat_t)
	return ok && status.Nlink > 1
}
