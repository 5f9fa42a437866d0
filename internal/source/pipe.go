package source

import (
	"context"
	"errors"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/stream"
)

// A Pipe is the Source of inputs that are read once, and committed a period at a time. It has no Place.
// The inputs go on being read between periods.
type Pipe struct {
	Files  *input.List    // Close closes it
	Reader *format.Reader // and this
	Period time.Duration
	// TellsEnd gives the last period Blocks even if it has no records, for a program that is waiting for them.
	TellsEnd bool
	// Ticks has periods go by while no record comes, for windows that time closes.
	Ticks bool

	reading *stream.Handle
	arrived chan *format.Block
	first   *format.Block  // of the next period
	reached input.Position // by the last
	done    bool
}

// Read implements Source.
func (p *Pipe) Read(ctx context.Context, _ progress.Position) (stream.Stream[Period], error) {
	p.arrived = make(chan *format.Block)
	blocks := p.Reader.Blocks(p.Files.Files(input.Position{}))
	p.reading = stream.Start(ctx, blocks, func(ctx context.Context, s stream.Stream[*format.Block]) error {
		return stream.ToChan(ctx, s, p.arrived)
	})
	return inPeriods(p, p.Period), nil
}

// next returns nil at the end of the input, and when due has a value.
func (p *Pipe) next(ctx context.Context, due <-chan time.Time) (*format.Block, error) {
	select {
	case b := <-p.arrived:
		return b, nil
	case <-due:
		return nil, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-p.reading.Done():
		p.done = true
		if err := p.reading.Wait(); !errors.Is(err, input.ErrStopped) {
			return nil, err
		}
		return nil, nil
	}
}

func (p *Pipe) await(ctx context.Context) (found bool, err error) {
	var due <-chan time.Time
	if p.Ticks {
		due = time.After(p.Period)
	}
	for {
		p.first, err = p.next(ctx, due)
		if p.first == nil || !p.first.Blank() {
			return p.first != nil || p.TellsEnd, err
		}
		if p.first.EndFile {
			p.reached = p.first.File.End()
		}
		p.first.Discard()
	}
}

func (p *Pipe) period(until time.Time) Period {
	blocks := func(ctx context.Context, emit func(*format.Block) error) (err error) {
		timer := time.NewTimer(time.Until(until))
		defer timer.Stop()
		for b := p.first; b != nil; {
			if err := emit(b); err != nil {
				return err
			}
			b, err = p.next(ctx, timer.C)
		}
		return err
	}
	return Period{Blocks: blocks, From: p.reached, Continues: func() bool { return !p.done }, End: p.end}
}

// end lets the results before a bad record or a broken input be committed, since no later run could
// read their records again.
func (p *Pipe) end(_ context.Context, r Reached) (progress.Position, error) {
	p.reached = r.After
	at := progress.Position{Stage: stageOf(p.done)}
	if !p.done && !r.Halted && r.Failure == nil {
		return at, nil
	}
	if err := p.stop(); err != nil {
		return at, err
	}
	if bad, ok := errors.AsType[*fault.RecordError](r.Failure); ok && bad.File != "" || errors.As(r.Failure, new(*fault.InputError)) {
		return at, nil
	}
	return at, r.Failure
}

// stop ends the reading. Its error says that a file has changed while it was read.
func (p *Pipe) stop() error {
	if p.reading != nil {
		p.reading.Cancel()
		_ = p.reading.Wait() // if it failed before, next has said so
	}
	return p.Files.Close()
}

// Stats implements Source.
func (p *Pipe) Stats() Stats { return Stats{Files: int64(p.reached.File)} }

// Close implements Source.
func (p *Pipe) Close() {
	_ = p.stop() // end has reported its error, if the run got that far
	p.Reader.Close()
}
