package parquet

import (
	"fmt"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/weir-streams/weir/internal/codec"
)

// windowsOfRoom is how many times the largest window of compression a row group may take. A few
// bytes of Parquet can stand for gigabytes, as those of zstd can, so one limit serves both.
const windowsOfRoom = 16

// A room bounds the sum, over some columns of a row group, of the dictionary and the largest page of each.
// The headers of pages tell their sizes, so the bound is met before anything is decompressed.
type room struct {
	limit int64
	full  error
	used  atomic.Int64
}

// A claim is the part of a room that one column has.
type claim struct {
	room *room
	size atomic.Int64
}

// cover makes the claim at least so large.
func (c *claim) cover(size int64) error {
	for old := c.size.Load(); size > old; old = c.size.Load() {
		if c.size.CompareAndSwap(old, size) {
			c.room.used.Add(size - old)
		}
	}
	if c.room.used.Load() > c.room.limit {
		return c.room.full
	}
	return nil
}

func tooLarge(what string, limit int64) error {
	return &Error{fmt.Sprintf("%s over %s, which is the limit", what, humanize.IBytes(uint64(limit))), codec.ErrWindow}
}
