package table

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/weir-streams/weir/internal/format/parquet/shred"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/stream"
)

// A feed has rows shredded on the table's crew, and hands the fragments on in order.
type feed struct {
	table *Parquet
	take  func(*shred.Fragment) error
	ahead []*piece
}

// A piece is rows on their way to being a fragment.
type piece struct {
	wait     func() error // nil if it was a fragment from the start
	fragment *shred.Fragment
	err      error
}

var pieces = stream.Pool{Size: pieceSize + pieceSize/8}

// write takes whole rows that the plan's shape has taken in, and keeps nothing of the slice.
func (f *feed) write(plan *shred.Plan, rows []byte) (err error) {
	for len(rows) > 0 && err == nil {
		length := shred.CutRows(rows, pieceSize)
		if length == 0 {
			return errCutRow
		}
		text, p := pieces.Get(), new(piece)
		text.Bytes, rows = append(text.Bytes, rows[:length]...), rows[length:]
		p.wait, err = f.table.crew.Go(func() {
			defer text.Release()
			p.fragment, p.err = f.table.shred(plan, text.Bytes)
		})
		if err == nil {
			err = f.push(p, length)
		}
	}
	return err
}

var errCutRow = errors.New("the rows that were set aside are damaged")

// add takes over a fragment.
func (f *feed) add(fragment *shred.Fragment) error {
	if len(f.ahead) == 0 {
		return f.take(fragment)
	}
	return f.push(&piece{fragment: fragment}, fragment.Weight())
}

func (f *feed) push(p *piece, size int) error {
	f.ahead = append(f.ahead, p)
	if size > 8*pieceSize { // which only a huge row makes
		return f.drain(0)
	}
	const mostAhead = 12 // since a dataset has several files at once
	return f.drain(min(2*f.table.crew.Workers()+2, mostAhead))
}

// drain hands on the oldest pieces, until only so many are left.
func (f *feed) drain(left int) error {
	for len(f.ahead) > 0 && (len(f.ahead) > left || f.ahead[0].wait == nil) {
		p := f.ahead[0]
		f.ahead[0], f.ahead = nil, f.ahead[1:]
		if p.wait != nil {
			if err := p.wait(); err != nil {
				return err
			}
		}
		if p.err != nil {
			return p.err
		}
		if err := f.take(p.fragment); err != nil {
			return err
		}
	}
	return nil
}

// A rowShredder is what the shredding of one piece after another can reuse.
type rowShredder struct {
	rows     shred.RowReader
	shredder *shred.Shredder
}

func (t *Parquet) shred(plan *shred.Plan, rows []byte) (*shred.Fragment, error) {
	s, ok := t.shredders.Get().(*rowShredder)
	if !ok {
		s = new(rowShredder)
		s.rows.Bundle = func(b shred.Bundle) error { return t.addBundle(s.shredder, b) }
	}
	defer t.shredders.Put(s)
	if s.shredder.Plan() != plan {
		s.shredder = plan.NewShredder()
	}
	err := s.rows.Each(rows, func(row value.Value) error { return addRow(s.shredder, row) })
	return t.take(s.shredder), err
}

// addRow is s.Add with a plain error.
func addRow(s *shred.Shredder, row value.Value) error {
	if misfit := s.Add(row); misfit != nil {
		return misfit
	}
	return nil
}

// eachPiece calls visit with one piece of whole rows after another, which is valid during the call.
func eachPiece(ctx context.Context, rows io.Reader, visit func([]byte) error) error {
	var buf []byte
	for ctx.Err() == nil {
		buf = slices.Grow(buf, max(pieceSize, len(buf)))
		n, readErr := rows.Read(buf[len(buf):cap(buf)])
		buf = buf[:len(buf)+n]
		whole := shred.CutRows(buf, len(buf))
		if err := visit(buf[:whole]); err != nil {
			return err
		}
		buf = buf[:copy(buf, buf[whole:])]
		switch {
		case readErr == io.EOF && len(buf) > 0: // a wrapped EOF is a failure
			return errCutRow
		case readErr == io.EOF:
			return nil
		case readErr != nil:
			return readErr
		}
	}
	return context.Cause(ctx)
}
