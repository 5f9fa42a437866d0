package follow

import (
	"sync"
	"sync/atomic"
)

// A Lag says how far a Follower is behind its files. Any goroutine may ask, also while the Follower is
// not being called because its output has stalled.
type Lag struct {
	mu       sync.Mutex
	surveyed listing      // the files at the last survey; nobody changes the map any more
	unread   atomic.Int64 // of those
}

func (l *Lag) set(surveyed listing, unread int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.surveyed = surveyed
	l.unread.Store(unread)
}

// Bytes returns the bytes that the last survey found and that are not read yet, and those that the files
// have gained since, given how they are now.
func (l *Lag) Bytes(now []Info) int64 {
	l.mu.Lock()
	bytes, surveyed := l.unread.Load(), l.surveyed
	l.mu.Unlock()
	counted := map[ID]bool{}
	for _, info := range now {
		gained := info.Size - surveyed[info.ID].Size
		if gained < 0 { // it has been truncated
			gained = info.Size
		}
		if !counted[info.ID] {
			bytes, counted[info.ID] = bytes+gained, true
		}
	}
	return bytes
}
