package job

import (
	"context"
	"io"
	"iter"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/stream"
)

// An indexed is a step through a block, from a worker to the one machine of a sequential run: some
// records, a bad one, or the block's end.
type indexed struct {
	batch
	bad  *fault
	ends bool
	// At the end, the block's newlines, and its text to release.
	total int
	slab  *stream.Slab
}

// newIndexer returns the function by which one goroutine validates and indexes blocks.
func (r *run) newIndexer() func(context.Context, block, func(*indexed) error) error {
	d := decoder{run: r, all: true}
	return func(_ context.Context, b block, emit func(*indexed) error) error {
		slab := b.Slab
		if slab == nil {
			slab = r.slabs.Get()
		}
		text, err := r.load(b, slab.Bytes)
		if err != nil {
			return err
		}
		d.reset(b, text)
		for {
			step, ok := r.steps.Get().(*indexed)
			if !ok {
				step = &indexed{}
			}
			bad, more := d.next(&step.batch)
			if !more {
				r.steps.Put(step)
				return emit(&indexed{batch: batch{block: b}, ends: true, total: d.lines, slab: slab})
			}
			if bad != nil {
				r.steps.Put(step)
				step = &indexed{batch: batch{block: b}, bad: bad}
			}
			if err := emit(step); err != nil {
				return err
			}
		}
	}
}

// A sequence gives the records, in order, to one machine.
type sequence struct {
	*evaluator
	pull    func() (*indexed, bool)
	pullErr error // why there is no more to pull

	step     *indexed // holds the current record
	count    int      // records in step
	lines    int64    // in the current source, before the current block
	newlines int64    // in the last source that ended
	pinned   bool     // the program's input is a view of the current block
	direct   bool     // taking a record involves nothing else
	slurped  bool
}

// inSequence runs the main program on one goroutine. Nothing is read before it asks.
func (r *run) inSequence(steps stream.Stream[*indexed]) stream.Stream[*piece] {
	return func(ctx context.Context, emit func(*piece) error) error {
		s := &sequence{direct: len(r.Tees) == 0 && r.grain == 0}
		var stop func()
		s.pull, stop = iter.Pull(func(yield func(*indexed) bool) {
			s.pullErr = steps(ctx, func(step *indexed) error {
				if !yield(step) {
					return stream.ErrAborted
				}
				return nil
			})
		})
		defer stop()
		s.evaluator = r.newEvaluator(ctx, s.input, s.line)
		s.emit = emit
		s.begin(block{})
		if err := s.runAll(); err != nil {
			return s.fail(err)
		}
		return s.send()
	}
}

// pack compresses the pieces of a sequential run in parallel.
func (r *run) pack(pieces stream.Stream[*piece]) stream.Stream[*piece] {
	if !r.packs() {
		packer := r.newPacker()
		return stream.Map(pieces, func(p *piece) (*piece, error) {
			packer.pack(p)
			return p, nil
		})
	}
	return stream.Ordered(pieces, r.Workers, func() func(context.Context, *piece, func(*piece) error) error {
		packer := r.newPacker()
		return func(_ context.Context, p *piece, emit func(*piece) error) error {
			packer.pack(p)
			return emit(p)
		}
	})
}

func (s *sequence) runAll() (err error) {
	if !s.Read.Null && !s.Read.Slurp {
		return s.runEach()
	}
	var in value.Value
	if !s.Read.Null {
		in, err = s.slurp()
		if err != nil {
			return err
		}
	}
	if err := s.main.machine.Run(in); err != nil {
		return s.blame(s.main, err)
	}
	// The tees get the records that the program did not ask for, too.
	for len(s.Tees) > 0 && err == nil {
		_, err = s.take()
	}
	return ignoreEOF(err)
}

func (s *sequence) runEach() error {
	for {
		if err := s.advance(); err != nil {
			return ignoreEOF(err)
		}
		s.pinned = true
		_, err := s.apply(s.record(), s.branches)
		s.pinned = false
		if err != nil {
			return err
		}
	}
}

func ignoreEOF(err error) error {
	if err == io.EOF { //nolint:errorlint // an InputError may wrap one
		return nil
	}
	return err
}

// input is jq.Host.Input.
func (s *sequence) input() (value.Value, error) {
	if s.main.held {
		// A failure from here on cannot be put down to one record.
		s.letGo(s.branches)
	}
	if s.Read.Slurp {
		return s.slurp()
	}
	return s.take()
}

// take returns the next record that passes the tees.
func (s *sequence) take() (value.Value, error) {
	for {
		if s.index+1 < s.count {
			s.index++
		} else if err := s.advance(); err != nil {
			return value.Value{}, err
		}
		s.batch.Prefetch(s.index)
		v := s.record()
		if s.direct {
			s.piece.records++
			return v, nil
		}
		if passed, err := s.apply(v, s.branches[:len(s.Tees)]); passed || err != nil {
			return v, err
		}
	}
}

// slurp returns all records as one value, once.
func (s *sequence) slurp() (value.Value, error) {
	if s.slurped {
		return value.Value{}, io.EOF
	}
	s.slurped = true
	var items []value.Value
	var text []byte
	for {
		switch v, err := s.take(); {
		case err != nil && s.Read.Raw:
			return value.View(text), ignoreEOF(err)
		case err != nil:
			return value.ArrayOf(items), ignoreEOF(err)
		case s.Read.Raw:
			text = v.AppendText(text)
		default:
			items = append(items, value.Keep(v))
		}
	}
}

// advance makes the next record the current one.
func (s *sequence) advance() error {
	s.index++
	if s.index < s.count {
		return nil
	}
	if s.step != nil && !s.pinned && len(s.step.Text) <= 4*s.BlockSize {
		s.steps.Put(s.step)
	}
	s.step, s.batch, s.count = nil, nil, 0
	for {
		step, ok := s.pull()
		if !ok && s.pullErr != nil {
			return s.pullErr
		} else if !ok {
			return io.EOF
		}
		if step.block.Line == 0 {
			step.block.Line = s.lines + 1
			if step.bad != nil {
				step.bad.Line, step.bad.relative = step.bad.Line+s.lines, false
			}
		}
		s.begin(step.block)
		var err error
		switch {
		case step.bad != nil:
			err = s.refuse(step.bad)
		case step.ends:
			err = s.endBlock(step)
		default:
			s.step, s.batch, s.index, s.count = step, &step.batch, 0, len(step.Records)
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// endBlock hands on the block's output before waiting for the next, so idle input holds none back.
func (s *sequence) endBlock(step *indexed) error {
	if step.block.last {
		s.newlines, s.lines = s.lines, 0
	} else {
		s.lines = step.block.Line - 1 + int64(step.total)
	}
	if !s.pinned { // else it is left to the garbage collector
		step.slab.Release()
	}
	s.pinned = false
	s.piece.ends, s.piece.lines = true, step.total
	return s.flush()
}

func (s *sequence) line() int {
	if s.batch == nil {
		return int(s.newlines)
	}
	return s.evaluator.line()
}
