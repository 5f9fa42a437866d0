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

// A room bounds the sum, over the columns of a row group, of the dictionary and the largest page of each.
type room struct {
	limit int64
	used  atomic.Int64
}

// A claim is the part of a room that one column has.
type claim struct {
	room *room
	size int64
}

// cover makes the claim at least so large.
func (c *claim) cover(size int64) error {
	if size <= c.size {
		return nil
	}
	used := c.room.used.Add(size - c.size)
	c.size = size
	if used > c.room.limit {
		return tooLarge("the pages of a Parquet row group take", c.room.limit)
	}
	return nil
}

func tooLarge(what string, limit int64) error {
	return &Error{fmt.Sprintf("%s over %s, which is the limit", what, humanize.IBytes(uint64(limit))), codec.ErrWindow}
}
