// Package progress says how far a run has come: to a later run by a [Position], and to another goroutine
// by a [Monitor].
package progress

import "sync/atomic"

// Wait is what holds a run back.
type Wait uint8

// What a run can wait for.
const (
	WaitInput Wait = iota
	WaitCPU
	WaitOutput
	WaitRate
)

func (w Wait) String() string { return [...]string{"input", "CPU", "output", "rate limit"}[w] }

// A Snapshot is the state of a run at one instant. The cluster's heartbeats carry it as JSON.
type Snapshot struct {
	Bytes     int64 // of input done, as stored, ResumedAt included
	Total     int64 // of input in all, as stored; 0 while unknown
	ResumedAt int64 // Bytes when this run began
	// Files are those that are done, of TotalFiles, which is 0 while unknown. An archive counts as one.
	Files, TotalFiles int64 `json:",omitempty"`
	Records           int64
	Rejects           int64
	Written           int64 // bytes stored, over all outputs
	ToMerge           int64 `json:",omitzero"` // rows that have been sorted once the input had ended
	Merged            int64 `json:",omitzero"` // those of them that have been read back
	Waiting           Wait  // sample it to smooth it
}

// A Monitor follows one run, whose stages set its fields. The zero value is ready.
type Monitor struct {
	Bytes, Total, ResumedAt, Files, TotalFiles, Records, Rejects, Written, ToMerge, Merged atomic.Int64 // as in a Snapshot
	// FilesSkipped and RowGroupsSkipped count what the program's leading tests have ruled out unread.
	FilesSkipped, RowGroupsSkipped atomic.Int64
	// ReadBack counts, in steps of some thousands, the elements that a program has read from arrays over the whole input.
	ReadBack atomic.Int64

	Commits, OutputFailures atomic.Int64
	LastCommit              atomic.Int64 // in seconds since 1970

	Reading, Writing, Pacing Gauge

	lag atomic.Pointer[func() int64]
}

// SetLag gives m a function that measures Unread, from any goroutine.
func (m *Monitor) SetLag(measure func() int64) { m.lag.Store(&measure) }

// Unread returns the bytes of input files that are not read yet, as far as they are known. For files that are
// followed it lists them, so it is true while the run is stalled, and takes that time.
func (m *Monitor) Unread() int64 {
	if measure := m.lag.Load(); measure != nil {
		return (*measure)()
	}
	return max(m.Total.Load()-m.Bytes.Load(), 0)
}

// Snapshot does not block, and any goroutine may call it at any time.
func (m *Monitor) Snapshot() Snapshot {
	s := Snapshot{
		Bytes: m.Bytes.Load(), Total: m.Total.Load(), ResumedAt: m.ResumedAt.Load(),
		Files: m.Files.Load(), TotalFiles: m.TotalFiles.Load(),
		Records: m.Records.Load(), Rejects: m.Rejects.Load(), Written: m.Written.Load(),
		ToMerge: m.ToMerge.Load(), Merged: m.Merged.Load(), Waiting: WaitCPU,
	}
	switch {
	case m.Writing.busy():
		s.Waiting = WaitOutput
	case m.Pacing.busy():
		s.Waiting = WaitRate
	case m.Reading.busy():
		s.Waiting = WaitInput
	}
	return s
}

// A Gauge counts the goroutines that are waiting for one kind of thing.
type Gauge struct{ waiting atomic.Int32 }

// Enter counts a goroutine in, until it calls Leave.
func (g *Gauge) Enter() { g.waiting.Add(1) }

// Leave undoes Enter.
func (g *Gauge) Leave() { g.waiting.Add(-1) }

func (g *Gauge) busy() bool { return g.waiting.Load() > 0 }
