package follow

import "sync/atomic"

// A Lag says how far a Follower is behind its files. Any goroutine may ask, also while the Follower is
// not being called because its output has stalled.
type Lag struct {
	unread   atomic.Int64            // of the files as they were at the last survey
	surveyed atomic.Pointer[listing] // which nobody changes any more
}

func (l *Lag) set(surveyed listing, unread int64) {
	l.unread.Store(unread)
	l.surveyed.Store(&surveyed)
}

// Bytes returns the bytes that the last survey found and that are not read yet, and those that the files
// have gained since, given how they are now.
func (l *Lag) Bytes(now []Info) int64 {
	bytes, surveyed := l.unread.Load(), l.surveyed.Load()
	if surveyed == nil {
		return bytes
	}
	counted := map[ID]bool{}
	for _, info := range now {
		gained := info.Size - (*surveyed)[info.ID].Size
		if gained < 0 { // it has been truncated
			gained = info.Size
		}
		if !counted[info.ID] {
			bytes, counted[info.ID] = bytes+gained, true
		}
	}
	return bytes
}
