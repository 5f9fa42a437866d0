package job

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/stream"
)

// flowPipe is flow for inputs that are read once, and committed a period at a time.
func (r *run) flowPipe(ctx context.Context) error {
	sizes := r.job.chooseSizes(r.setup.BlockSize, r.outputs)
	reader := r.job.newReader(r.setup, sizes, r.spool)
	defer reader.Close()
	p := &pipe{arrived: make(chan *format.Block)}
	p.reading = stream.Start(ctx, reader.Blocks(r.source.Files(input.Position{})), func(ctx context.Context, s stream.Stream[*format.Block]) error {
		return stream.ToChan(ctx, s, p.arrived)
	})
	err := r.flowPeriods(ctx, p, sizes)
	p.reading.Cancel()
	_ = p.reading.Wait() // if it failed before, that has ended the periods
	return cmp.Or(r.source.Close(), err)
}

// A pipe is the river of one stream of blocks, which goes on being read between periods.
type pipe struct {
	reading *stream.Handle
	arrived chan *format.Block

	first *format.Block // of the next period
	done  bool
}

// next returns nil at the end of the input, and when due has a value.
func (p *pipe) next(ctx context.Context, due <-chan time.Time) (*format.Block, error) {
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

func (p *pipe) await(ctx context.Context) (found bool, err error) {
	for {
		p.first, err = p.next(ctx, nil)
		if p.first == nil || !p.first.Blank() {
			return p.first != nil, err
		}
		p.first.Discard()
	}
}

func (p *pipe) blocks(until time.Time) stream.Stream[*format.Block] {
	return func(ctx context.Context, emit func(*format.Block) error) (err error) {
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
}

func (p *pipe) ended() bool      { return p.done }
func (p *pipe) position() []byte { return nil }
