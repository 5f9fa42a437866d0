package eval

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/whole"
	"github.com/weir-streams/weir/stream"
)

// maxScanners is more workers than one machine can keep up with. Each more would only add to the
// tapes that wait for it.
const maxScanners = 8

// A step is the next thing in a block, on its way from a worker to the one machine of a sequential
// run: some records, a bad one, or with neither, the block's end.
type step struct {
	block *format.Block
	batch *format.Batch
	bad   *format.BadRecord
	lines int // at the end, the block's newlines
}

// A stepper is the format.Visitor that emits steps.
type stepper struct {
	block *format.Block
	emit  func(step) error
}

func (s stepper) Records(b *format.Batch) error   { return s.emit(step{block: s.block, batch: b}) }
func (s stepper) Bad(bad *format.BadRecord) error { return s.emit(step{block: s.block, bad: bad}) }

// newScanner returns the function by which one goroutine validates and indexes blocks.
func newScanner() func(context.Context, *format.Block, func(step) error) error {
	var loader format.Loader
	return func(ctx context.Context, b *format.Block, emit func(step) error) error {
		loader.Done = ctx.Done()
		lines, err := loader.Keep(b, stepper{b, emit})
		if err != nil {
			return err
		}
		return emit(step{block: b, lines: lines})
	}
}

// A sequence gives the records, in order, to one evaluator.
type sequence struct {
	e       *evaluator
	pull    func() (step, bool)
	pullErr error // why there is no more to pull

	count      int  // records in e.batch
	lines      int  // in the current file, up to the end of the last block, if the splitter counts them
	linesAtEnd int  // in the last file that ended
	pinned     bool // the program's input is a view of the current block
	direct     bool // taking a record involves nothing else
	slurped    bool
	took       bool // some record has come

	carry   *jq.Carry // nil unless the program is carried
	saveDue time.Time
	failure error // of the input, which the program has been told is its end

	notice           *whole.Notice
	bytes, watchedAt int64 // of the blocks that have ended: now, and when memory was last looked at
}

// inSequence runs the main program on one goroutine, while others scan. Nothing is read before it asks.
func (st *Stage) inSequence(blocks stream.Stream[*format.Block], carried string) stream.Stream[*Results] {
	o := st.options
	steps := stream.Ordered(blocks, min(o.Workers, maxScanners), newScanner)
	return func(ctx context.Context, emit func(*Results) error) (err error) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		s := &sequence{notice: whole.NewNotice(o.Whole), direct: len(o.Tees) == 0 && o.FlushEveryRecords == 0}
		if o.Periods.Carry {
			s.carry, err = jq.NewCarry(carried)
			if err != nil {
				return err
			}
		}
		var stop func()
		s.pull, stop = iter.Pull(func(yield func(step) bool) {
			s.pullErr = steps(ctx, func(next step) error {
				if !yield(next) {
					return stream.ErrAborted
				}
				return nil
			})
		})
		defer stop()
		s.e = st.newEvaluator(ctx, s)
		s.e.emit = cancelling(emit, cancel)
		s.e.startResults()
		if err := s.runAll(); err != nil && !errors.Is(err, errPaused) {
			st.torn.Store(o.Null || o.Slurp || o.Main.Program.Reads())
			return s.e.fail(err)
		}
		if s.failure != nil {
			return s.e.fail(s.failure)
		}
		return s.e.send()
	}
}

func (s *sequence) runAll() (err error) {
	e := s.e
	if !e.options.Null && !e.options.Slurp {
		return s.runEach()
	}
	var in value.Value
	if !e.options.Null {
		in, err = s.slurp()
		if err != nil {
			return err
		}
	}
	if err := e.main.machine.Run(in); err != nil {
		return e.blame(e.main, err)
	}
	// The tees get the records that the program did not ask for, too.
	for (len(e.options.Tees) > 0 || e.options.ReadAll) && err == nil {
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
		_, err := s.e.apply(s.e.batch.Value(s.e.index), s.e.running)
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
	if s.e.main.held {
		// A failure from here on cannot be put down to one record.
		s.e.endHold(s.e.branches)
	}
	if s.e.options.Slurp {
		return s.slurp()
	}
	return s.take()
}

// take returns the next record that passes the tees.
func (s *sequence) take() (value.Value, error) {
	e := s.e
	for {
		if e.index+1 < s.count {
			e.index++
		} else if err := s.advance(); err != nil {
			return value.Value{}, s.stop(err)
		}
		if e.batch.Rows == nil {
			e.batch.Scanned.Prefetch(e.index)
		}
		v := e.batch.Value(e.index)
		if s.direct {
			e.results.Records++
			return v, nil
		}
		if passed, err := e.apply(v, e.tees); passed || err != nil {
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
	asText := s.e.options.SlurpText
	var items []value.Value
	var text []byte
	for {
		switch v, err := s.take(); {
		case err != nil && asText:
			return value.View(text), ignoreEOF(err)
		case err != nil:
			return value.ArrayOf(items), ignoreEOF(err)
		case asText:
			text = v.AppendText(text)
		default:
			items = append(items, value.Keep(v))
		}
	}
}

// watchMemory is called after each block.
func (s *sequence) watchMemory() {
	const every = 256 << 10
	switch {
	case s.bytes-s.watchedAt < every:
		return
	case s.slurped:
		s.notice.Holds("the whole input as one value", s.bytes)
	default:
		s.notice.Builds()
	}
	s.watchedAt = s.bytes
}

// advance makes the next record the current one.
func (s *sequence) advance() error {
	e := s.e
	e.index++
	if e.index < s.count {
		return nil
	}
	if s.failure != nil {
		return io.EOF
	}
	if e.batch != nil && !s.pinned {
		e.batch.Recycle()
	}
	e.batch, s.count = nil, 0
	for {
		next, ok := s.pull()
		if !ok && s.pullErr != nil {
			return s.pullErr
		} else if !ok {
			return io.EOF
		}
		e.begin(next.block)
		var err error
		switch {
		case next.batch != nil:
			e.batch, e.index, s.count, s.took = next.batch, 0, next.batch.Len(), true
			return nil
		case next.bad != nil:
			err = e.Bad(next.bad)
		default:
			err = s.endBlock(next)
		}
		if err != nil {
			return err
		}
	}
}

// endBlock hands on the block's output before waiting for the next, so idle input holds none back.
func (s *sequence) endBlock(end step) error {
	b := end.block
	s.bytes += int64(b.Size)
	s.watchMemory()
	if b.EndFile {
		s.linesAtEnd, s.lines = s.lines, 0
	} else {
		s.lines = int(b.Line) - 1 + end.lines
	}
	if b.Slab != nil && !s.pinned { // else it is left to the garbage collector
		b.Slab.Release()
	}
	s.pinned = false
	s.saveIfDue()
	err := s.e.endBlock(end.lines)
	s.e.startResults()
	return err
}

func (s *sequence) line() int {
	if s.e.batch == nil {
		return s.linesAtEnd
	}
	return s.e.line()
}
