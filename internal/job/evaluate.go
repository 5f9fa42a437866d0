package job

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
)

// An evaluator runs the programs on records and gathers what they give into pieces. It serves one
// goroutine.
type evaluator struct {
	*run
	branches []*branch // the tees, then the main program, so that it prints nothing for a record that fails a tee
	main     *branch
	emit     func(*piece) error

	block    block  // whose pieces are being made
	batch    *batch // holds the current record, if there is one
	index    int
	piece    *piece
	rejected int // bytes in piece.rejects
}

func (r *run) newEvaluator(ctx context.Context, input func() (value.Value, error), line func() int) *evaluator {
	e := &evaluator{run: r}
	if line == nil {
		line = e.line
	}
	for i := range r.programs {
		i = (i + 1) % len(r.programs)
		b := &branch{limit: r.pieceSize, options: r.Print, flush: e.flush}
		if i > 0 {
			b.tee, b.options.Format.Colors = r.targets[i].Name, nil
		}
		b.machine = r.programs[i].NewMachine(ctx, jq.Host{
			Input: input, Filename: e.filename, Line: line, Stderr: e.stderr, Emit: b.printer(),
		})
		e.branches, e.main = append(e.branches, b), b
	}
	return e
}

// newWorker returns the function by which one goroutine turns blocks into pieces.
func (r *run) newWorker() func(context.Context, block, func(*piece) error) error {
	var (
		e       *evaluator
		d       = decoder{run: r}
		packer  = r.newPacker()
		records batch
		buf     []byte // stays in this core's cache from one block to the next
	)
	return func(ctx context.Context, b block, emit func(*piece) error) error {
		if e == nil {
			e = r.newEvaluator(ctx, nil, nil)
		}
		e.emit = func(p *piece) error {
			packer.pack(p)
			return emit(p)
		}
		if b.Slab != nil {
			defer b.Slab.Release()
		} else if buf == nil && !b.last {
			buf = make([]byte, r.BlockSize)
		}
		text, err := r.load(b, buf)
		if err != nil {
			return err
		}
		e.begin(b)
		d.reset(b, text)
		for err == nil {
			switch bad, more := d.next(&records); {
			case !more:
				return e.end(d.lines)
			case bad != nil:
				err = e.refuse(bad)
			default:
				err = e.evaluate(&records)
			}
		}
		return e.fail(err)
	}
}

// evaluate runs the programs on each record of b.
func (e *evaluator) evaluate(b *batch) error {
	e.batch = b
	if len(e.branches) > 1 || e.Rejects != nil || e.grain > 0 || e.Read.Raw {
		for e.index = range b.Records {
			if _, err := e.apply(e.record(), e.branches); err != nil {
				return err
			}
		}
		return nil
	}
	// The same without apply's bookkeeping, which would show in BenchmarkRun.
	if err := e.main.machine.RunBatch(&b.Batch, &e.index); err != nil {
		e.piece.records += int64(e.index + 1)
		return e.blame(e.main, err)
	}
	e.piece.records += int64(len(b.Records))
	return nil
}

func (e *evaluator) record() value.Value {
	if e.Read.Raw {
		return value.View(e.batch.Source(e.index))
	}
	return value.Record(&e.batch.Batch, e.index)
}

// apply runs branches on the current record, v, and reports whether it passed them all. With
// rejects, a record that does not leaves nothing in any of them.
func (e *evaluator) apply(v value.Value, branches []*branch) (passed bool, err error) {
	e.piece.records++
	if e.Rejects != nil {
		for _, b := range branches {
			b.hold(e.maxRecord)
		}
	}
	for _, b := range branches {
		if err := b.machine.Run(v); err != nil {
			err = e.blame(b, err)
			bad, ok := errors.AsType[*fault](err)
			if !ok || !b.held {
				return false, err
			}
			for _, b := range branches {
				b.takeBack()
			}
			e.piece.records--
			e.letGo(branches)
			return false, e.refuse(bad)
		}
	}
	if e.letGo(branches) || e.piece.records == e.grain {
		return true, e.flush()
	}
	return true, nil
}

// letGo ends the hold on branches, and reports whether any is full.
func (e *evaluator) letGo(branches []*branch) (full bool) {
	for _, b := range branches {
		b.held, b.limit = false, e.pieceSize
		full = full || len(b.text) >= b.limit
	}
	return full
}

// blame turns a failure of b's program into a fault of the current record. Other errors pass.
func (e *evaluator) blame(b *branch, err error) error {
	if _, ok := errors.AsType[*fault](err); ok {
		return err // of a record that the program asked for
	}
	cause := CauseProgram
	_, failed := errors.AsType[*jq.Error](err)
	if errors.Is(err, errOverflow) {
		cause, err = CauseTooLarge, e.tooLarge("the record's output")
	} else if !failed && !errors.Is(err, errNUL) {
		return err
	}
	bad := &fault{RecordError: RecordError{Cause: cause, Err: err}}
	if at := e.batch; at != nil {
		line := at.lines + int(at.Records[e.index].Line)
		bad = at.block.fault(at.start+at.Offset(e.index), line, at.Source(e.index), cause, err)
	}
	bad.Tee = b.tee
	return bad
}

// refuse diverts a bad record, or without rejects returns it as the error.
func (e *evaluator) refuse(bad *fault) error {
	const overhead = 256 // of a fault, roughly
	p := e.piece
	p.records++
	if e.Rejects == nil {
		return bad
	}
	p.rejects = append(p.rejects, bad)
	for i := range p.parts {
		p.marks = append(p.marks, len(e.branchOf(i).text))
	}
	e.rejected += len(bad.Record) + overhead
	if e.rejected >= e.pieceSize || p.records == e.grain {
		return e.flush()
	}
	return nil
}

// branchOf returns the branch of program i.
func (e *evaluator) branchOf(i int) *branch {
	return e.branches[(i+len(e.branches)-1)%len(e.branches)]
}

// begin starts the pieces of b.
func (e *evaluator) begin(b block) {
	e.block = b
	if e.piece == nil {
		e.startPiece()
	}
	for _, branch := range e.branches {
		if e.weight(b) > 0 && len(branch.text) == 0 && cap(branch.text) <= 4*e.pieceSize {
			if text, ok := e.longTexts.Get().(*[]byte); ok {
				branch.text = *text
			}
		}
		if cap(branch.text) == 0 {
			// Room for the usual case at once; pages that are never written cost nothing.
			size := min(b.Size, 2*e.BlockSize)
			branch.text = make([]byte, 0, min(size+size/4, e.pieceSize)+size/16)
		}
	}
}

func (e *evaluator) startPiece() {
	e.piece, e.rejected = e.newPiece(), 0
	for i := range e.piece.parts {
		b := e.branchOf(i)
		b.text, b.values = e.piece.parts[i].text, 0
	}
}

// send hands on the piece.
func (e *evaluator) send() error {
	p := e.piece
	for i := range p.parts {
		b := e.branchOf(i)
		p.parts[i].text, p.parts[i].values = b.text, b.values
	}
	if e.main.values > 0 {
		p.last = LastFalsy
		if e.main.truthy {
			p.last = LastTruthy
		}
	}
	p.block, e.piece = e.block, nil
	return e.emit(p)
}

// flush hands on the piece in the middle of a block.
func (e *evaluator) flush() error {
	err := e.send()
	e.startPiece()
	return err
}

// end hands on the last piece of a block that has the given newlines.
func (e *evaluator) end(lines int) error {
	e.piece.ends, e.piece.lines = true, lines
	return e.send()
}

// fail hands on what came before err, and err with it.
func (e *evaluator) fail(err error) error {
	if halt, ok := errors.AsType[*jq.Halt](err); ok {
		e.piece.stderr = bytes.Clone(halt.Message)
	}
	e.piece.err = err
	if stopped := e.send(); stopped != nil {
		return stopped
	}
	return errDelivered
}

// errDelivered stops a stage whose real error travels in a piece, and so arrives first.
var errDelivered = errors.New("job: a failure was lost on its way")

// stderr sends a message at once, so that it shows even if the program never ends. If that fails
// the run is stopping, which the machine learns from its context.
func (e *evaluator) stderr(text []byte) {
	if slices.ContainsFunc(e.branches, func(b *branch) bool { return b.held }) {
		p := e.newPiece()
		p.block, p.stderr = e.block, bytes.Clone(text)
		_ = e.emit(p)
		return
	}
	e.piece.stderr = bytes.Clone(text)
	_ = e.flush()
}

func (e *evaluator) filename() value.Value {
	if e.block.source == nil {
		return value.Value{}
	}
	return e.block.source.filename
}

// line is jq's input_line_number: the newlines that jq has read when it has the current record. It
// reads a line at a time, in chunks of 4 KiB.
func (e *evaluator) line() int {
	b := e.batch
	if b == nil {
		return 0
	}
	record := b.Source(e.index)
	n := int(b.block.Line) - 1 + b.lines + int(b.Records[e.index].Line) + bytes.Count(record, newline)
	rest := b.Text[b.Offset(e.index)+len(record):]
	if bytes.IndexByte(rest[:min(len(rest), cut.NewlineReach)], '\n') >= 0 {
		n++
	}
	return n
}
