package format

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"
	"unsafe"
	"weak"

	"golang.org/x/sync/semaphore"

	"github.com/weir-streams/weir/internal/scan"
)

// Blocks of the usual size are bounded by their number. Long ones are bounded in bytes, from their
// cut to their delivery, and one that is over a bound by itself goes alone.
const (
	longTextBytes    = 20 << 20
	defaultTapeBytes = 64 << 20

	entryBytes = int64(unsafe.Sizeof(scan.Entry{}))
)

// A TapeBudget bounds the tapes of long blocks, which for dense records such as [1,1,1] are twelve
// times their text. Runs may share one, as the requests of a server do.
type TapeBudget struct {
	size int64
	free *semaphore.Weighted

	mu    sync.Mutex
	spare []weak.Pointer[Batch] // with long tapes, for as long as the garbage collector leaves them
}

// NewTapeBudget returns a budget of the given bytes.
func NewTapeBudget(size int64) *TapeBudget {
	return &TapeBudget{size: size, free: semaphore.NewWeighted(size)}
}

// takeBatch returns a batch whose tape has room for the given entries, so that it never has to be
// copied. If workers had long tapes of their own, each would keep one.
func (t *TapeBudget) takeBatch(entries int) *Batch {
	var batch *Batch
	t.mu.Lock()
	for batch == nil && len(t.spare) > 0 {
		last := len(t.spare) - 1
		batch, t.spare = t.spare[last].Value(), t.spare[:last]
	}
	t.mu.Unlock()
	if batch == nil {
		batch = new(Batch)
	}
	if cap(batch.Scanned.Tape) < entries {
		batch.Scanned.Tape = make([]scan.Entry, 0, entries)
	}
	return batch
}

func (t *TapeBudget) returnBatch(batch *Batch) {
	batch.Block, batch.Scanned.Text = nil, nil
	t.mu.Lock()
	defer t.mu.Unlock()
	t.spare = append(t.spare, weak.Make(batch))
}

// mostEntries returns a bound on the values in one JSON record: each but the first follows a comma or
// an opening bracket. The scanner wants a little more room than it fills.
func mostEntries(text []byte) int {
	const slack = 1024
	n := slack
	for _, mark := range []string{",", "[", "{"} {
		n += bytes.Count(text, []byte(mark))
	}
	return min(n, len(text)/2+slack)
}

// A room is what the long blocks of one run may take.
type room struct {
	text      *semaphore.Weighted
	tapes     *TapeBudget
	tapesHeld atomic.Int64
}

func newRoom(tapes *TapeBudget) *room {
	if tapes == nil {
		tapes = NewTapeBudget(defaultTapeBytes)
	}
	return &room{text: semaphore.NewWeighted(longTextBytes), tapes: tapes}
}

func (r *room) cost(b *Block) (text, tape int64) {
	return min(int64(max(b.Size, b.Swollen)), longTextBytes), min(int64(b.entries)*entryBytes, r.tapes.size)
}

func (r *room) acquire(ctx context.Context, b *Block) error {
	if !b.Long() {
		return nil
	}
	text, tape := r.cost(b)
	if r.text.Acquire(ctx, text) != nil || r.tapes.free.Acquire(ctx, tape) != nil {
		return context.Cause(ctx)
	}
	r.tapesHeld.Add(tape)
	return nil
}

func (r *room) release(b *Block) {
	if !b.Long() {
		return
	}
	text, tape := r.cost(b)
	r.tapesHeld.Add(-tape)
	r.tapes.free.Release(tape)
	r.text.Release(text)
}

func (r *room) releaseAll() { r.tapes.free.Release(r.tapesHeld.Swap(0)) }
