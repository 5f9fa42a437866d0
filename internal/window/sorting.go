package window

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/stream"
)

// Longest is the most that a window, and the wait for late records, may last. With the range of a record's
// time, it keeps every sum within an int64.
const Longest = 10 * 366 * 24 * time.Hour

// furthest is how many seconds a record's time may lie from 1970: it reaches from 1717 to 2223.
const furthest = 8e9

// A Sorting finds the windows of the records of some blocks.
type Sorting struct {
	Time      *jq.Program // gives the time of a record
	Needs     *reach.Set  // of a record, which is all that is held
	Length    time.Duration
	Closed    int64 // as in a Mark
	Workers   int
	Diverting bool // bad records are kept; otherwise the first is the error
}

// Sorted are the records of one block, for a Store.
type Sorted struct {
	Block  *format.Block
	Latest int64 // the latest time of a record, or Never
	Fresh  bool  // there is a record that no earlier run has had

	groups  []group
	bad     []*fault.RecordError
	failure error // which comes after the records
}

// A group is records of one file and one window: the file's label, and then the line and the JSON of each
// record, each of the texts after its length.
type group struct {
	start int64 // of the window
	rows  []byte
}

// Sort gives the records of each block, in order. Its error comes after the records before it.
func (s Sorting) Sort(blocks stream.Stream[*format.Block]) stream.Stream[*Sorted] {
	sorted := stream.Ordered(blocks, s.Workers, func() func(context.Context, *format.Block, func(*Sorted) error) error {
		w := &sorter{Sorting: s, groupOf: map[int64]int{}}
		return w.sort
	})
	return func(ctx context.Context, emit func(*Sorted) error) error {
		return sorted(ctx, func(records *Sorted) error {
			defer records.Block.Delivered()
			if err := emit(records); err != nil {
				return err
			}
			return records.failure
		})
	}
}

// A sorter is the Sorting of one goroutine, and the format.Visitor of its blocks.
type sorter struct {
	Sorting Sorting
	loader  format.Loader
	machine *jq.Machine
	arena   value.Arena
	prune   func(value.Value) value.Value
	json    []byte

	sorted  *Sorted
	label   string        // of the file that the groups in groupOf are of
	groupOf map[int64]int // by the start of the window

	// What the program has given for the present record.
	outputs int
	time    int64
	badTime error
}

func (w *sorter) sort(ctx context.Context, b *format.Block, emit func(*Sorted) error) error {
	if w.machine == nil {
		w.prune = w.Sorting.Needs.Pruner(&w.arena)
		w.machine = w.Sorting.Time.NewMachine(ctx, jq.Host{Emit: w.takeTime, Filename: func() value.Value {
			return value.String(strings.ToValidUTF8(w.label, "\ufffd"))
		}})
	}
	w.sorted = &Sorted{Block: b, Latest: Never}
	clear(w.groupOf)
	_, w.sorted.failure = w.loader.Visit(b, w)
	return emit(w.sorted)
}

// Records implements format.Visitor.
func (w *sorter) Records(b *format.Batch) error {
	if label := b.Block.File.Label; label != w.label {
		w.label = label
		clear(w.groupOf)
	}
	for i := range b.Len() {
		record := b.Value(i)
		w.outputs = 0
		err := w.machine.Run(record)
		if err != nil && !errors.As(err, new(*jq.Error)) {
			return err
		}
		if why := w.refusal(err); why != nil {
			if err := w.Bad(b.Bad(i, fault.CauseProgram, why)); err != nil {
				return err
			}
			continue
		}
		line, repeated := b.Whence(i)
		w.sorted.Fresh = w.sorted.Fresh || !repeated
		w.add(w.prune(record), line)
	}
	return nil
}

// refusal says why the present record has no open window, given how the program ended on it.
func (w *sorter) refusal(failure error) error {
	switch {
	case failure != nil:
		return option.Errorf("%v: %w", option.Time, failure)
	case w.outputs != 1:
		return option.Errorf("%v must give one value for a record, and gave %d", option.Time, w.outputs)
	case w.badTime != nil:
		return w.badTime
	}
	w.sorted.Latest = max(w.sorted.Latest, w.time)
	if w.time < w.Sorting.Closed {
		return option.Errorf("the record is late: the window of its time (%s) has closed; a longer %v waits for such records", text(w.time), option.Late)
	}
	return nil
}

func (w *sorter) takeTime(v value.Value) error {
	w.outputs++
	w.arena.Reset()
	w.time, w.badTime = timeOf(&w.arena, v)
	return nil
}

func timeOf(a *value.Arena, v value.Value) (int64, error) {
	var t time.Time
	switch v.Kind() {
	case value.KindNumber:
		seconds, fraction := math.Modf(v.Float())
		if !(math.Abs(seconds) < furthest) {
			return 0, option.Errorf("%v gave %s, which is too far from 1970 to be seconds", option.Time, value.Describe(v))
		}
		// A float has no more than microseconds, and 0.3 must not fall before 0.3 seconds.
		return int64(seconds)*1e9 + int64(math.Round(fraction*1e6))*1e3, nil
	case value.KindString:
		written := a.Str(v)
		if len(written) > 10 && written[10] != 'T' { // RFC 3339 allows a space, and lower case
			written = strings.ToUpper(strings.Replace(written, " ", "T", 1))
		}
		t, _ = time.Parse(time.RFC3339, written) // the zero time is refused below
	}
	if math.Abs(float64(t.Unix())) >= furthest {
		return 0, option.Errorf("%v gave %s, which is neither seconds nor an RFC 3339 time with a zone, between the years 1717 and 2223", option.Time, value.Describe(v))
	}
	return t.UnixNano(), nil
}

func (w *sorter) add(record value.Value, line int64) {
	start, groups := Of(w.time, w.Sorting.Length).Start, w.sorted.groups
	i, known := w.groupOf[start]
	if !known {
		i, groups = len(groups), append(groups, group{start, appendText(nil, value.Bytes(w.label))})
		w.groupOf[start], w.sorted.groups = i, groups
	}
	w.json = value.AppendJSON(w.json[:0], record)
	groups[i].rows = appendText(binary.AppendUvarint(groups[i].rows, uint64(line)), w.json)
}

func appendText(dst, text []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

// Bad implements format.Visitor. An earlier run has dealt with a bad record that it has had too, and has
// written the closed window of a late one.
func (w *sorter) Bad(bad *format.BadRecord) error {
	if bad.Repeated {
		return nil
	}
	record := bad.Resolve(-1) // blocks know their lines, in a run that has windows
	if !w.Sorting.Diverting {
		return record
	}
	w.sorted.bad = append(w.sorted.bad, record)
	return nil
}
