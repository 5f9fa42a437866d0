package spool

import (
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
)

// A Budget is an amount of memory that spools draw on. It is safe for concurrent use.
type Budget struct {
	limit int64
	held  atomic.Int64
}

// NewBudget returns a budget of limit bytes, or of [DefaultMemory] if limit is 0.
func NewBudget(limit int64) *Budget {
	if limit == 0 {
		limit = DefaultMemory()
	}
	return &Budget{limit: limit}
}

// Held returns how many bytes are taken.
func (b *Budget) Held() int64 { return b.held.Load() }

// DefaultMemory returns 256 MiB, or a quarter of the container's limit if that is less.
func DefaultMemory() int64 { return defaultMemory(os.DirFS("/")) }

func defaultMemory(root fs.FS) int64 {
	memory := int64(256 << 20)
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // a system without it has no limit
	for line := range strings.Lines(string(groups)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		mount, file := "sys/fs/cgroup", "memory.max"
		if controllers == "memory" { // version 1
			mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		// A group is also bound by the limits of those above it.
		for group = path.Clean("/" + group); ; group = path.Dir(group) {
			text, _ := fs.ReadFile(root, path.Join(mount, group, file))
			limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
			if err == nil && limit > 0 {
				memory = min(memory, limit/4)
			}
			if group == "/" {
				break
			}
		}
	}
	return memory
}
