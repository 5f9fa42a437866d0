package eval

import (
	"context"
	"errors"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/stream"
)

// State is how far a run has come.
type State struct {
	Position input.Position // after the last whole block
	Tally    progress.Tally
	Causes   *Causes // of this run's rejects; nil while it has none
	Carried  string  // the state of the main program when it was last saved; see jq.Carry
}

// A ledger sees all results in order, so it alone knows the line of a bad record and how many came before.
type ledger struct {
	stage *Stage
	state State
	// inLaterRange says that the present file is read from its middle, so its lines are not known.
	inLaterRange bool

	rejectEncoder format.Encoder
	rejectPacker  sink.Packer
}

// account fills in the State of each Results, and prints its rejects.
func (s *Stage) account(results stream.Stream[*Results], from State) stream.Stream[*Results] {
	return func(ctx context.Context, emit func(*Results) error) error {
		l := &ledger{stage: s, state: from}
		if rejects := s.options.Rejects; rejects != nil {
			l.rejectEncoder, l.rejectPacker = rejects.Encoding.NewEncoder(ctx), rejects.Encoding.NewPacker(sink.Compressors{})
		}
		err := results(ctx, func(r *Results) error { return l.pass(r, emit) })
		if bad, ok := errors.AsType[*format.BadRecord](err); ok {
			return l.resolve(bad)
		}
		return err
	}
}

func (l *ledger) pass(r *Results, emit func(*Results) error) error {
	if r.turn != nil {
		close(r.turn)
	}
	l.inLaterRange = r.block != nil && r.block.File.Start() > 0
	excess, err := l.divert(r)
	if err != nil {
		return err
	}
	l.count(r)
	r.State = l.state
	if err := emit(r); err != nil {
		return err
	}
	if excess != nil {
		if o := l.stage.options; l.stage.hasPlans() || o.Null || o.Slurp || o.Main.Program.Reads() {
			l.stage.torn.Store(true) // the program has run ahead
		}
		return excess
	}
	if r.endsBlock {
		r.block.Delivered()
	}
	l.stage.recycle(r)
	return nil
}

// resolve completes a bad record of the block whose results came last.
func (l *ledger) resolve(bad *format.BadRecord) *fault.RecordError {
	if l.inLaterRange {
		return bad.Resolve(-1)
	}
	return bad.Resolve(l.state.Position.Lines)
}

// divert prints the rejects of r. If one is too many, it cuts r short before that one, and returns it.
func (l *ledger) divert(r *Results) (excess *fault.RecordError, err error) {
	if len(r.bad) == 0 {
		return nil, nil
	}
	if l.state.Causes == nil {
		l.state.Causes = new(Causes)
	}
	chunk := &r.Chunks.Rejects
	for _, bad := range r.bad {
		record := l.resolve(bad.record)
		if l.state.Tally.Rejects == l.stage.options.Rejects.Max {
			excess, record.OverLimit = record, true
			if err := l.cutAt(r, bad); err != nil {
				return nil, err
			}
			break
		}
		chunk.Text, err = l.rejectEncoder.Append(chunk.Text, rejectOf(record))
		if err != nil {
			return nil, err
		}
		if ender, ok := l.rejectEncoder.(format.RecordEnder); ok {
			chunk.Text = ender.EndRecord(chunk.Text)
		}
		chunk.Values++
		l.state.Tally.Rejects++
		l.state.Causes.add(record)
	}
	return excess, l.rejectPacker(chunk)
}

// cutAt takes out of r all that came after a bad record.
func (l *ledger) cutAt(r *Results, bad badRecord) error {
	for i, chunk := range r.printed {
		chunk.Text, chunk.Values = chunk.Text[:bad.marks[i].text], bad.marks[i].values
	}
	r.Records, r.Messages, r.endsBlock, r.last = bad.records, nil, false, progress.LastNone
	return l.stage.newPacker().pack(r)
}

func (l *ledger) count(r *Results) {
	tally, position := &l.state.Tally, &l.state.Position
	tally.Records += r.Records
	if r.last != progress.LastNone {
		tally.Last = r.last
	}
	if r.saved {
		l.state.Carried = r.carried
	}
	if !r.endsBlock {
		return
	}
	b := r.block
	tally.Bytes = max(tally.Bytes, b.Done)
	if b.EndFile {
		*position = b.File.End()
	} else if !b.Shared() {
		position.Member, position.Offset = b.File.Member, b.Offset+int64(b.Size)
		position.Lines += int64(r.lines)
	}
	// The end of a record that is too large is not known yet.
	r.Bytes, r.AtBlockBoundary = b.Size, !b.TooLarge && !b.MidRecord && !b.Shared() && (r.saved || !l.stage.options.Periods.Carry)
}
