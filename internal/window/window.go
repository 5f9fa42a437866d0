// Package window divides records among windows of their own time, and holds each window until it closes.
//
// A [Sorting] finds the window of each record, on every core. A [Store] holds the records, in memory up to
// the run's budget and then in the spool. A [Mark] says how far the inputs have come, and so which
// windows are closed. Times are nanoseconds since 1970.
package window

import (
	"math"
	"time"

	"github.com/weir-streams/weir/internal/jq/value"
)

// Never and Always lie before and after the time of every record.
const (
	Never  = math.MinInt64
	Always = math.MaxInt64
)

// A Window is the time from Start up to, but not including, End.
type Window struct{ Start, End int64 }

// Of returns the window of the given length that has a time. Windows are aligned to 1970.
func Of(t int64, length time.Duration) Window {
	past := t % int64(length)
	if past < 0 {
		past += int64(length)
	}
	return Window{t - past, t - past + int64(length)}
}

// Value returns w as programs see it in $window.
func (w Window) Value() value.Value {
	return value.ObjectOf(value.Member{Key: "start", Value: value.Constant(text(w.Start))}, value.Member{Key: "end", Value: value.Constant(text(w.End))})
}

func text(t int64) string { return time.Unix(0, t).UTC().Format(time.RFC3339Nano) }

// A Mark is how far the inputs of a run that does not end have come in their own time. Its fields are a
// stored format.
type Mark struct {
	// Closed is the end of the last window that is closed. A record before it is late.
	Closed int64 `json:"closed,string"`
	// Passed is the time that the inputs had reached when they were last busy, which was At by the clock.
	Passed int64 `json:"passed,string"`
	At     int64 `json:"at,string"`
	// Quiet is for how long after that they are known to have been quiet.
	Quiet time.Duration `json:"quiet,string"`
}

// NewMark returns the Mark of a job that has had no record.
func NewMark() Mark { return Mark{Closed: Never, Passed: Never} }

// Reach notes that the inputs are busy now, and have all passed a time, which may be Never.
func (m *Mark) Reach(passed int64, now time.Time) {
	m.Passed, m.At, m.Quiet = max(m.Passed+int64(m.Quiet), passed), now.UnixNano(), 0
}

// Rest notes that all inputs have been quiet since the last Reach, so that their time has passed as ours has.
func (m *Mark) Rest(now time.Time) {
	if m.Passed != Never {
		m.Quiet = max(m.Quiet, now.Sub(time.Unix(0, m.At)))
	}
}

// Close closes the windows whose end the inputs have passed by late. It never runs ahead of the clock.
func (m *Mark) Close(length, late time.Duration, now time.Time) {
	if m.Passed != Never {
		passed := min(m.Passed+int64(m.Quiet), now.UnixNano())
		m.Closed = max(m.Closed, Of(passed-int64(late), length).Start)
	}
}
