package eval

import (
	"context"
	"errors"
	"slices"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/whole"
	"github.com/weir-streams/weir/stream"
)

// This file runs the branches that have a Plan. The evaluators extract from the records, the parts
// travel with their Results, and when those have ended each program's remainder prints.

func (s *Stage) hasPlans() bool {
	return slices.ContainsFunc(s.branches(), func(b Branch) bool { return b.Plan != nil })
}

// newExtractor makes b extract for a plan, in place of running a machine.
func (e *evaluator) newExtractor(ctx context.Context, b *branch, plan *whole.Plan, line func() int) {
	b.extractor = plan.NewExtractor(ctx, whole.Work{
		Options: e.options.Whole, Full: e.flush, PartSize: e.options.ChunkSize, Filename: e.filename, Line: line,
		MayStopShort: e.options.Periods.Salvage, Place: func() (int, int) { return e.batch.Place(e.index) },
	})
	e.extracting = append(e.extracting, b)
}

// extract gives the extractors a record that has passed all other branches.
func (e *evaluator) extract(v value.Value) error {
	for _, b := range e.extracting {
		if err := b.extractor.Add(v); err != nil {
			return e.blame(b, err)
		}
	}
	return nil
}

// onlyExtracts reports whether a record needs nothing but the main program's extractor.
func (e *evaluator) onlyExtracts() bool {
	return len(e.branches) == 1 && e.main.extractor != nil && e.options.FlushEveryRecords == 0
}

// extractBatch is Records for that case, without the bookkeeping of apply for each record.
func (e *evaluator) extractBatch(b *format.Batch) error {
	if err := e.main.extractor.AddBatch(b.Values(), &e.index); err != nil {
		e.results.Records += int64(e.index + 1)
		return e.blame(e.main, err)
	}
	e.results.Records += int64(b.Len())
	return nil
}

// originOf returns where a block begins, given the lines of its file before it.
func originOf(b *format.Block, linesBefore int64) whole.Origin {
	if b == nil {
		return whole.Origin{}
	}
	o := whole.Origin{File: b.File.Label, Line: b.Line, Offset: b.Offset}
	if b.Line == 0 && b.File.Start() == 0 {
		o.Line = linesBefore + 1
	}
	return o
}

// firstFailure returns the error of a record at which a reduce has failed, if there is one. Complete
// says that the remainders could run.
func (s *Stage) firstFailure(ctx context.Context, states []*whole.State, complete bool) error {
	for i, b := range s.branches() {
		if states[i] == nil || ctx.Err() != nil || complete && s.options.Exchange != nil {
			continue
		}
		err := states[i].Failure(ctx, complete)
		if bad, ok := errors.AsType[*fault.RecordError](err); ok && i < len(s.options.Tees) {
			bad.Tee = b.Name
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// withRemainders gathers the parts of results, and follows those with what the remainders print. Each
// time that emit has returned, lines has those of the present file that are done.
func (s *Stage) withRemainders(results stream.Stream[*Results], lines *int64) stream.Stream[*Results] {
	return func(ctx context.Context, emit func(*Results) error) error {
		states := make([]*whole.State, len(s.branches()))
		for i, b := range s.branches() {
			if b.Plan != nil {
				states[i] = b.Plan.NewState(s.options.Whole)
				defer states[i].Close()
			}
		}
		var filename value.Value
		var records int64
		err := results(ctx, func(r *Results) error {
			for i := range r.parts {
				if states[i] == nil {
					continue
				}
				if err := states[i].Add(&r.parts[i], originOf(r.block, *lines)); err != nil {
					return err
				}
			}
			if r.block != nil && r.block.EndFile {
				filename = validText(r.block.File.Label)
			}
			records += r.Records
			return emit(r)
		})
		owes := s.owesRemainders(err, records)
		if owes || errors.Is(err, whole.ErrFailed) || isBadInput(err) || errors.As(err, new(*format.BadRecord)) {
			if failure := s.firstFailure(ctx, states, owes); failure != nil {
				owes, err = false, failure
			}
		}
		if !owes {
			s.torn.Store(true)
			return err
		}
		if failure := s.exchange(ctx, states); failure != nil {
			return failure
		}
		if failure := s.pack(s.remainders(states, filename))(ctx, emit); failure != nil {
			s.torn.Store(true)
			return failure
		}
		return err
	}
}

// exchange gives the states to Options.Exchange, and leaves those that are to be finished.
func (s *Stage) exchange(ctx context.Context, states []*whole.State) error {
	for i, b := range s.branches() {
		if b.Plan == nil || s.options.Exchange == nil {
			continue
		}
		finish, err := s.options.Exchange(ctx, b.Plan, states[i])
		if err != nil {
			return err
		}
		if !finish {
			states[i] = nil
		}
	}
	return nil
}

// remainders runs what is left of each program that has a state.
func (s *Stage) remainders(states []*whole.State, filename value.Value) stream.Stream[*Results] {
	return func(ctx context.Context, emit func(*Results) error) error {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		e := s.newPrinters(ctx)
		e.emit = cancelling(emit, cancel)
		e.startResults()
		host := jq.Host{Filename: func() value.Value { return filename }, Stderr: e.stderr}
		for i, state := range states {
			if state == nil {
				continue
			}
			b := e.branches[i]
			if err := state.Finish(ctx, host, newResultPrinter(b, state)); err != nil {
				return e.fail(e.blame(b, err))
			}
		}
		return e.send()
	}
}

// cancelling returns emit, which on failure also stops a program that only prints messages.
func cancelling(emit func(*Results) error, cancel context.CancelCauseFunc) func(*Results) error {
	return func(r *Results) error {
		err := emit(r)
		if err != nil {
			cancel(err)
		}
		return err
	}
}

func newResultPrinter(b *branch, state *whole.State) whole.Output {
	if printer, ok := b.encoder.(*format.Printer); ok {
		return &piecePrinter{branch: b, printer: printer}
	}
	return state.Assemble(b.print)
}

// A piecePrinter is the whole.Output that prints a container as its children come.
type piecePrinter struct {
	branch  *branch
	printer *format.Printer
	depth   int  // containers that are open
	empty   bool // the innermost has no child yet
	named   bool // what comes before the next value has been printed, with its name
	arena   value.Arena
}

// start prints what comes before a container, or before any element.
func (p *piecePrinter) start() {
	b := p.branch
	switch {
	case p.named:
		p.named = false
	case p.depth == 0:
		b.text = p.printer.AppendStart(b.text)
	default:
		b.text = p.printer.Format.AppendElementStart(b.text, p.depth, p.empty)
	}
}

// end prints what comes after it.
func (p *piecePrinter) end() error {
	b := p.branch
	p.empty = false
	if p.depth == 0 {
		b.text, b.values, b.truthy = p.printer.AppendEnd(b.text), b.values+1, true
	}
	if len(b.text) < b.limit {
		return nil
	}
	return b.flush()
}

func (p *piecePrinter) Value(v value.Value) error {
	if p.depth == 0 {
		return p.branch.print(v)
	}
	p.start()
	p.branch.text = p.printer.Format.AppendElement(p.branch.text, v, p.depth)
	return p.end()
}

func (p *piecePrinter) WantsJSON() bool { return p.printer.Format == value.Format{} }

func (p *piecePrinter) Container(json []byte) error {
	if !p.WantsJSON() {
		p.arena.Reset()
		v, err := p.arena.Parse(p.arena.Str(value.View(json)))
		if err != nil {
			return err
		}
		return p.Value(v)
	}
	p.start()
	p.branch.text = append(p.branch.text, json...)
	return p.end()
}

func (p *piecePrinter) Open() error {
	p.start()
	p.depth, p.empty = p.depth+1, true
	return nil
}

func (p *piecePrinter) Close() error {
	p.depth--
	p.branch.text = p.printer.Format.AppendArrayEnd(p.branch.text, p.depth, p.empty)
	return p.end()
}

func (p *piecePrinter) SortsKeys() bool { return p.printer.Format.SortKeys }

func (p *piecePrinter) Member(name string) {
	p.branch.text, p.named = p.printer.Format.AppendMemberStart(p.branch.text, name, p.depth, p.empty), true
}

func (p *piecePrinter) CloseObject() error {
	p.depth--
	p.branch.text = p.printer.Format.AppendObjectEnd(p.branch.text, p.depth)
	return p.end()
}
