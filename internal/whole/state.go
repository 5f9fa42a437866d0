package whole

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/spool"
)

// Options say what a State has to work with.
type Options struct {
	Spool   *spool.Spool
	Piece   int               // orders its records among those of other States, with which it is to be merged
	Workers int               // for the shards of a grouping and the loops of the remainder; 0 is 1
	Monitor *progress.Monitor // if not nil, is told how far the merging is
	Notify  func(text string) // if not nil, is told once of a step that has passed the budget
}

// A State is one run of a Plan, on one goroutine. Call Add for each Part in input order, then
// Finish, and in any case Close. An error of the spool is a *[spool.Error].
type State struct {
	plan    *Plan
	options Options
	stores  []*store // that of the records, and then those that the remainder has fed

	spareParts, spareBatches sync.Pool // of the loops that are spread

	long  longPayloads
	files list   // the names of the inputs, for the places of folds
	file  string // the last of them

	holding atomic.Int64 // bytes that cannot spill
	notice  *Notice
}

// NewState returns a State that has seen no records.
func (p *Plan) NewState(o Options) *State {
	if o.Monitor == nil {
		o.Monitor = new(progress.Monitor)
	}
	o.Workers = max(o.Workers, 1)
	s := &State{plan: p, options: o, notice: NewNotice(o), long: longPayloads{spool: o.Spool}, files: list{spool: o.Spool}}
	s.newStore(p.sources[0], o.shards())
	return s
}

// Add takes in p, which has records of the block that begins at from. It must then be emptied before
// it is used again. The error may be [ErrFailed].
func (s *State) Add(p *Part, from Origin) error {
	if s.plan.strict != nil && (s.files.count == 0 || from.File != s.file) {
		s.file = from.File
		if err := s.files.add([]byte(from.File)); err != nil {
			return err
		}
	}
	p.origin.file, p.origin.line, p.origin.offset = uint64(max(s.files.count-1, 0)), uint64(from.Line), uint64(from.Offset)
	if err := s.stores[0].add(p); err != nil || !s.hasFailed() {
		return err
	}
	return ErrFailed
}

func (s *State) newMerger() merger {
	return merger{program: s.plan.program, laterPiece: s.options.Piece > 0, long: &s.long}
}

// An Output takes the results of a program. Each value is valid during the call.
type Output interface {
	// Value takes a result, or the next element of the array that was opened last.
	Value(value.Value) error
	// Container is Value for an array or object that is given as compact JSON, as jq would print it.
	Container(json []byte) error
	// WantsJSON reports whether Container only copies its text, so that any array or object may come as that.
	WantsJSON() bool
	// Open begins an array in the place of a Value, and Close ends it.
	Open() error
	Close() error
	// An object begins with Open too. It has Member before each of its values, and ends with CloseObject.
	Member(name string)
	CloseObject() error
	// SortsKeys reports whether the members must come in the order of their names.
	SortsKeys() bool
}

// Finish runs the remainder of the program, which takes the Filename and Stderr of host. Its error
// is as that of [jq.Machine.Run], or one of out or the spool.
func (s *State) Finish(ctx context.Context, host jq.Host, out Output) error {
	r := s.newReader(ctx, host, out)
	handle, err := s.stores[0].appendTopHandle(ctx, nil)
	if err != nil {
		return err
	}
	if s.plan.replayed != nil {
		return r.replay(host, handle)
	}
	return r.evaluator.Run(r.evaluator.Compile(s.plan.remainder, out.Value), value.View(handle))
}

// replay runs the program as it is, on records that it reads from their list.
func (r *reader) replay(host jq.Host, handle []byte) error {
	records, err := r.state.spanIn(r.ctx, handle, r.state.plan.replayed)
	if err != nil {
		return err
	}
	var arena value.Arena
	var next int64
	var filename value.Value
	var line int
	if r.state.plan.first != nil {
		host.Filename, host.Line = func() value.Value { return filename }, func() int { return line }
	}
	host.Emit = r.out.Value
	host.Input = func() (value.Value, error) {
		if next == records.count {
			return value.Value{}, io.EOF
		}
		payload, err := r.payloadAt(records, next)
		if err != nil {
			return value.Value{}, err
		}
		next++
		arena.Reset()
		record, _ := arena.Unpack(payload)
		if r.state.plan.first != nil {
			filename, line = value.Keep(arena.At(record, 1)), int(arena.At(record, 2).Float())
			record = arena.At(record, 0)
		}
		return record, nil
	}
	return r.state.plan.program.NewMachine(r.ctx, host).Run(value.Value{})
}

// Close frees the State's memory and files.
func (s *State) Close() {
	for _, st := range s.stores {
		st.empty()
	}
	s.long.close()
	s.files.empty()
	s.options.Monitor.ToMerge.Store(0)
	s.options.Monitor.Merged.Store(0)
}

// hold counts bytes that a step keeps in memory and cannot spill, or with a negative size gives them back.
func (s *State) hold(size int64, step string) {
	s.options.Spool.Overdraw(size)
	s.notice.Holds(step, s.holding.Add(size))
}
