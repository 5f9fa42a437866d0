package source

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/stream"
)

// Posted is the Source of texts that other goroutines add, such as the results of requests. Each text is
// committed whole or not at all, and those that are waiting when a period begins share it.
//
// A Posted outlives the run that reads it. When a run fails, call Fail and then Wait, and start another.
type Posted struct {
	// Gather is how long a period waits for more texts, after its first.
	Gather time.Duration
	// Stop ends the input, once it is closed. No Add may follow.
	Stop <-chan struct{}
	// Ready is called whenever a run has opened its outputs.
	Ready func()
	// Reader and PieceSize are set by each run.
	Reader    *format.Reader
	PieceSize int

	arrivals chan *post
	pending  []*post // that have arrived, and are not committed
	tried    int     // how many of them the present period has
	most     int     // that a period may have, while the one that fails a run is searched for; 0 is all
	unfit    bool    // the last period failed on its records, before anything was prepared
	bytes    int64
}

// A post is one text that waits for its commit.
type post struct {
	text *io.SectionReader
	done chan error
}

// NewPosted returns a Posted that has no texts yet.
func NewPosted() *Posted { return &Posted{arrivals: make(chan *post)} }

// Add blocks until text, which is whole lines of JSON, has been committed or has failed. Any goroutine may
// call it. After a *fault.OutputError, the commit may yet have come about.
func (p *Posted) Add(text *io.SectionReader) error {
	added := &post{text: text, done: make(chan error, 1)}
	p.arrivals <- added
	return <-added.done
}

// Wait blocks until a text is waiting, and reports false if the input ends first.
func (p *Posted) Wait(ctx context.Context) bool {
	if len(p.pending) > 0 {
		return true
	}
	select {
	case added := <-p.arrivals:
		p.pending = append(p.pending, added)
	case <-p.Stop:
	case <-ctx.Done():
	}
	return len(p.pending) > 0
}

// gather takes in the texts that are waiting, and those that arrive within the given time.
func (p *Posted) gather(ctx context.Context, within time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	for {
		select {
		case added := <-p.arrivals: // first, since a select would choose at random
			p.pending = append(p.pending, added)
			continue
		default:
		}
		select {
		case added := <-p.arrivals:
			p.pending = append(p.pending, added)
		case <-ctx.Done():
			return
		}
	}
}

// Read implements Source.
func (p *Posted) Read(context.Context, progress.Position) (stream.Stream[Period], error) {
	return func(ctx context.Context, emit func(Period) error) error {
		p.Ready()
		for p.Wait(ctx) {
			if p.most == 0 {
				p.gather(ctx, p.Gather)
			}
			p.tried = min(len(p.pending), cmp.Or(p.most, len(p.pending)))
			if err := emit(Period{Blocks: p.Reader.Blocks(p.pieces), End: p.end(progress.PeriodEnded)}); err != nil {
				return err
			}
			p.answer(p.tried, nil)
		}
		return emit(Period{End: p.end(progress.RunEnded)})
	}, nil
}

func (p *Posted) end(stage progress.Stage) func(context.Context, Reached) (progress.Position, error) {
	return func(_ context.Context, r Reached) (progress.Position, error) {
		p.unfit = r.Failure != nil
		return progress.Position{Stage: stage}, r.Failure
	}
}

// pieces gives the texts of the present period, cut after newlines.
func (p *Posted) pieces(_ context.Context, emit func(*input.File) error) error {
	var texts []io.Reader
	var left int64
	for _, added := range p.pending[:p.tried] {
		texts, left = append(texts, io.NewSectionReader(added.text, 0, added.text.Size())), left+added.text.Size()
	}
	lines := bufio.NewReader(io.MultiReader(texts...))
	for left > 0 {
		text := make([]byte, min(left, int64(p.PieceSize))-1)
		if _, err := io.ReadFull(lines, text); err != nil {
			return err
		}
		rest, err := lines.ReadBytes('\n')
		if err != nil {
			return err
		}
		piece := input.Piece{Name: "<results>", Text: append(text, rest...)}
		if err := emit(piece.File(p.bytes)); err != nil {
			return err
		}
		left, p.bytes = left-int64(len(piece.Text)), p.bytes+int64(len(piece.Text))
	}
	return nil
}

// answer ends the Add of the first n pending texts.
func (p *Posted) answer(n int, err error) {
	for _, added := range p.pending[:n] {
		added.done <- err
	}
	p.pending, p.tried = slices.Delete(p.pending, 0, n), 0
	if len(p.pending) == 0 {
		p.most = 0
	}
}

// Fail is told the error of a run that has ended. If the outputs have refused a period, it is tried again
// in halves, so that only the text which they cannot take fails.
func (p *Posted) Fail(err error) {
	refused := errors.As(err, new(*fault.RecordError)) || errors.As(err, new(*fault.UsageError))
	switch {
	case refused && p.tried > 1:
		p.most, p.tried = p.tried/2, 0
	case refused && p.tried == 1:
		if p.unfit {
			err = Refused{err}
		}
		p.answer(1, err)
		p.most = 0
	default:
		p.answer(len(p.pending), err)
	}
}

// Refused is the error of a text whose own records the outputs could not take.
type Refused struct{ Err error }

func (r Refused) Error() string { return r.Err.Error() }
func (r Refused) Unwrap() error { return r.Err }

// Stats implements Source.
func (p *Posted) Stats() Stats { return Stats{} }

// Close implements Source.
func (p *Posted) Close() { p.Reader.Close() }
