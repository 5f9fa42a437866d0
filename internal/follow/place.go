package follow

import (
	"math"
	"slices"
)

// A Piece counts as read once it is given out, but its reader may not be done with it by the next commit:
// a joined record may be open, or a window, or a record before it may be bad. The position then lies
// further back in that log, and says which of the lines from there on are needed and which were given out
// before. So it holds offsets only, and never text of the logs.

// Lanes is how many sequences of lines a log may interleave, as a container's does its streams.
const Lanes = 3

// Offsets has an offset of a log for each lane.
type Offsets [Lanes]int64

// Beyond is an offset that a log never reaches.
const Beyond = math.MaxInt64

func (o Offsets) min() int64 { return slices.Min(o[:]) }

func (m mark) inAllLanes() Offsets { return Offsets{m.Offset, m.Offset, m.Offset} }

// A Place is where a Piece began, or where something in it did.
type Place struct {
	Series string  // names the logs that are written under one name in turn, or else this log alone
	At     Offsets // the first byte that is meant of each lane, or Beyond

	// These are what an earlier run left: the lines of a lane before Needed are to be passed over, and
	// those before Given come for the second time. A Follower sees to what all lanes have in common: it
	// starts at the least Needed, and ends a Piece at the least Given.
	Needed, Given Offsets

	log   *log
	read  mark
	lines int64
}

func (x *file) place() Place {
	l := x.log
	return Place{
		Series: x.series(), At: l.Read.inAllLanes(), Needed: l.Needed, Given: l.Given,
		log: l, read: l.Read, lines: l.Lines,
	}
}

// Place returns where the last Piece began, or the file of the last Damage.
func (f *Follower) Place() Place { return f.last }

// SameLog reports whether two places are in one log.
func (p Place) SameLog(other Place) bool { return p.log == other.log }

// nextStop returns the offset, up to a limit, past which the next Piece of l must not reach.
func (l *log) nextStop(limit int64) int64 {
	for _, stop := range [...]int64{l.Needed.min(), l.Given.min()} {
		if stop > l.Read.Offset {
			return min(stop, limit)
		}
	}
	return limit
}

// rewound returns l as a later run is to find it, given the places of this run from which lines have not
// been given out, and those from which they are needed again.
func (l *log) rewound(unfinished, needed []Place) *log {
	r := *l
	firstNeeded, firstUnfinished := l.Read.inAllLanes(), l.Read.inAllLanes()
	for i, p := range slices.Concat(unfinished, needed) {
		for lane, at := range p.At {
			firstNeeded[lane] = min(firstNeeded[lane], at)
			if i < len(unfinished) {
				firstUnfinished[lane] = min(firstUnfinished[lane], at)
			}
		}
		if p.read.Offset < r.Read.Offset {
			r.Read, r.Lines, r.Sealed, r.Missing = p.read, p.lines, false, 0
		}
	}
	for lane := range Lanes {
		r.Needed[lane] = max(l.Needed[lane], firstNeeded[lane])
		r.Given[lane] = max(l.Given[lane], firstUnfinished[lane])
	}
	if slices.Max(r.Given[:]) <= r.Read.Offset {
		r.Needed, r.Given = Offsets{}, Offsets{}
	}
	r.Damaged = l.Damaged && len(unfinished) == 0
	return &r
}
