package whole

import (
	"fmt"
	"runtime/metrics"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/weir-streams/weir/internal/option"
)

// A Notice tells the user, once, of a step that cannot spill and has passed the budget. It is safe
// for concurrent use.
type Notice struct {
	options Options
	heap    int64 // alive at the start
	once    sync.Once
}

// NewNotice returns the Notice of a run that begins now.
func NewNotice(o Options) *Notice { return &Notice{options: o, heap: liveHeap()} }

// Holds says that a step holds so many bytes.
func (n *Notice) Holds(step string, size int64) {
	if n.options.Notify == nil || size <= n.options.Spool.Limit() {
		return
	}
	n.once.Do(func() {
		limit := humanize.IBytes(uint64(n.options.Spool.Limit()))
		n.options.Notify(fmt.Sprintf("%s cannot be spooled, and holds more than %v (%s); going on", step, option.Memory, limit))
	})
}

// Builds says that a program is running whose values nobody counts, such as the state of a reduce.
// They are judged by how much the heap has grown, less all that may be the run's own.
func (n *Notice) Builds() {
	const buffers = 48 << 20
	if n.options.Notify != nil {
		n.Holds("what the program builds", liveHeap()-n.heap-buffers-n.options.Spool.Held())
	}
}

func liveHeap() int64 {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return int64(live[0].Value.Uint64())
}
