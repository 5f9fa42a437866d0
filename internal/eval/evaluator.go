package eval

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
)

// An evaluator runs the programs on records and gathers what they give into Results. It serves one
// goroutine.
type evaluator struct {
	ctx        context.Context //nolint:containedctx // that of its machines
	stage      *Stage
	options    *Options
	branches   []*branch // in the order of Stage.branches
	running    []*branch // those that have a machine
	tees       []*branch // those of them that are tees
	extracting []*branch // those that have an extractor
	main       *branch
	// plain says that a record needs nothing but the main program.
	plain bool

	emit    func(*Results) error
	stopped error // what emit returned, after which it is not called again

	block    *format.Block     // whose results are being made; nil before the first
	array    *format.ArrayPart // of that block, or nil
	batch    *format.Batch     // holds the current record, if there is one
	index    int
	results  *Results
	badBytes int // in results.bad

	columns *columnWork // nil until rows have been offered as columns
}

// newPrinters returns an evaluator whose branches can print, and run nothing yet.
func (s *Stage) newPrinters(ctx context.Context) *evaluator {
	o := &s.options
	e := &evaluator{ctx: ctx, stage: s, options: o}
	for _, described := range s.branches() {
		b := &branch{limit: o.ChunkSize, encoder: described.Encoding.NewEncoder(ctx), flush: e.flush, tee: described.Name}
		b.ender, _ = b.encoder.(format.RecordEnder)
		if user, ok := b.encoder.(format.FilenameUser); ok {
			user.SetFilename(e.filename)
		}
		b.once = described.Plan != nil
		e.branches = append(e.branches, b)
	}
	e.main = e.branches[len(o.Tees)]
	e.main.tee, e.main.once = "", o.Null || o.Slurp
	return e
}

// newEvaluator takes the sequence that gives the main program its records, or nil for a worker's.
func (s *Stage) newEvaluator(ctx context.Context, in *sequence) *evaluator {
	e, o := s.newPrinters(ctx), &s.options
	host := jq.Host{Filename: e.filename, Line: e.line, Stderr: e.stderr}
	if in != nil {
		host.Input, host.Line = in.input, in.line
	}
	for i, described := range s.branches() {
		b := e.branches[i]
		if described.Plan != nil {
			e.newExtractor(ctx, b, described.Plan, host.Line)
			continue
		}
		host.Emit = b.printer()
		if in != nil && b == e.main {
			host.Carry = in.carry
		}
		b.machine = described.Program.NewMachine(ctx, host)
		e.running = append(e.running, b)
		if b != e.main {
			e.tees = append(e.tees, b)
		}
	}
	e.plain = len(o.Tees) == 0 && o.Main.Plan == nil && o.Rejects == nil && o.FlushEveryRecords == 0 && (!o.Periods.Salvage || e.main.machine.Single())
	return e
}

// newWorker returns the function by which one goroutine turns blocks into packed Results.
func (s *Stage) newWorker() func(context.Context, *format.Block, func(*Results) error) error {
	var (
		e      *evaluator
		loader format.Loader
		packer = s.newPacker()
	)
	return func(ctx context.Context, b *format.Block, emit func(*Results) error) error {
		if e == nil {
			e = s.newEvaluator(ctx, nil)
			e.takeTurns()
			loader.Done = ctx.Done()
		}
		e.emit = packer.before(emit)
		e.begin(b)
		e.turnTo(b.Array())
		lines, err := loader.Visit(b, e)
		if err == nil {
			err = e.endArray()
		}
		if err != nil {
			return e.fail(err)
		}
		return e.endBlock(lines)
	}
}

// Records runs the programs on each record of b.
func (e *evaluator) Records(b *format.Batch) error {
	e.batch = b
	if e.onlyExtracts() && !b.Strings {
		return e.extractBatch(b)
	}
	if !e.plain || b.Strings {
		for e.index = range b.Len() {
			if _, err := e.apply(b.Value(e.index), e.running); err != nil {
				return err
			}
		}
		return nil
	}
	// The same without apply's bookkeeping, which would show in BenchmarkRun.
	e.main.record = &e.index
	err := e.main.machine.RunBatch(b.Values(), &e.index)
	e.main.record = nil
	e.main.endRecord()
	if err != nil {
		e.results.Records += int64(e.index + 1)
		return e.blame(e.main, err)
	}
	e.results.Records += int64(b.Len())
	return nil
}

// Bad diverts a bad record, or without rejects returns it as the error.
func (e *evaluator) Bad(bad *format.BadRecord) error {
	const overhead = 256 // of a BadRecord, roughly
	r := e.results
	r.Records++
	if e.options.Rejects == nil {
		return bad
	}
	marks := make([]mark, len(e.branches))
	for i, b := range e.branches {
		marks[i] = b.mark()
	}
	r.bad = append(r.bad, badRecord{bad, r.Records, marks})
	e.badBytes += len(bad.Record) + overhead
	if e.badBytes >= e.options.ChunkSize || r.Records == e.options.FlushEveryRecords {
		return e.flush()
	}
	return nil
}

// apply runs branches on the current record, v, and reports whether it passed them all. With
// rejects, a record that does not leaves nothing in any of them.
func (e *evaluator) apply(v value.Value, branches []*branch) (passed bool, err error) {
	e.results.Records++
	if e.options.Rejects != nil || e.options.Periods.Salvage {
		for _, b := range branches {
			b.hold(e.options.MaxRecord)
		}
	}
	for _, b := range branches {
		if err := b.machine.Run(v); err != nil {
			return false, e.recordFailed(b, branches, err)
		}
	}
	for _, b := range branches {
		b.endRecord()
	}
	full := e.endHold(branches)
	if err := e.extract(v); err != nil {
		return false, err
	}
	if full || e.results.Records == e.options.FlushEveryRecords {
		return true, e.flush()
	}
	return true, nil
}

// recordFailed diverts the current record, on which one of branches returned err, if it can.
func (e *evaluator) recordFailed(failed *branch, branches []*branch, err error) error {
	err = e.blame(failed, err)
	bad, ok := errors.AsType[*format.BadRecord](err)
	if !ok || !failed.held {
		return err
	}
	for _, b := range branches {
		b.takeBack()
	}
	e.endHold(branches)
	e.results.Records-- // Bad counts it
	return e.Bad(bad)
}

// endHold makes what branches have printed final, and reports whether any is full.
func (e *evaluator) endHold(branches []*branch) (full bool) {
	for _, b := range branches {
		b.held, b.limit = false, e.options.ChunkSize
		full = full || len(b.text) >= b.limit
	}
	return full
}

// blame turns a failure of b's program into one of the current record. Other errors pass.
func (e *evaluator) blame(b *branch, err error) error {
	cause := fault.CauseProgram
	unprintable, isEncoding := errors.AsType[encodingError](err)
	switch {
	case e.stopped != nil || errors.As(err, new(*format.BadRecord)): // the latter is one that the program asked for
		return err
	case errors.Is(err, errOverflow):
		cause, err = fault.CauseTooLarge, fault.TooLarge("the record's output", e.options.MaxRecord)
	case isEncoding && e.ctx.Err() != nil: // which may be why the encoder's own program failed
		return context.Cause(e.ctx)
	case isEncoding:
		err = unprintable.cause
	case !errors.As(err, new(*jq.Error)):
		return err
	}
	bad := &format.BadRecord{RecordError: fault.RecordError{Cause: cause, Err: err}}
	if e.batch != nil {
		bad = e.batch.Bad(e.index, cause, err)
	}
	bad.Tee = b.tee
	return bad
}

// stderr sends a message at once, so that it shows even if the program never ends. If that fails
// the run is stopping, which the machine learns from its context.
func (e *evaluator) stderr(text []byte) {
	if !slices.ContainsFunc(e.branches, func(b *branch) bool { return b.held }) {
		e.results.Messages = bytes.Clone(text)
		_ = e.flush()
		return
	}
	alone := e.stage.newResults()
	alone.block, alone.Messages = e.block, bytes.Clone(text)
	_ = e.handOn(alone)
}

func (e *evaluator) filename() value.Value {
	switch {
	case e.batch != nil:
		return validText(e.batch.Block.File.Label)
	case e.block == nil:
		return value.Value{}
	}
	return validText(e.block.File.Label)
}

func (e *evaluator) line() int {
	if e.batch == nil {
		return 0
	}
	return e.batch.LineNumber(e.index)
}
