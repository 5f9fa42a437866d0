package job

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/weir-streams/weir/internal/follow"
	"github.com/weir-streams/weir/internal/source"
	"github.com/weir-streams/weir/internal/store"
)

// This file tells a follower from the others that write to the same Delta table.

// followerID goes by the inputs, so that a job keeps its position when its program is changed. For files it
// goes by the host too, since each host of a fleet has logs of the same names. Tables store it.
func (j *Job) followerID() string {
	return sum(func(w io.Writer) {
		if j.table == nil {
			host, _ := os.Hostname() // without it, the hosts are told that they conflict
			writeField(w, "host", host)
		}
		for _, name := range j.Definition.Inputs {
			if absolute, err := filepath.Abs(name); err == nil && store.KindOf(name) == store.Local {
				name = absolute
			}
			writeField(w, "input", name)
		}
	})[:16]
}

// ownsPlace reports whether a place is one in the run's inputs.
func (w *wiring) ownsPlace(ctx context.Context, place []byte) (bool, error) {
	if table := w.job.table; table != nil {
		return source.IsPlaceIn(ctx, table, place)
	}
	dir, _ := os.Getwd() // without it, relative names lead nowhere
	return follow.IsPositionIn(ctx, follow.Options{System: w.followed, Codec: w.job.codecOptions(w.setup), Dir: dir}, place)
}
