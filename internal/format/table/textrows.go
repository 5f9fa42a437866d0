package table

import (
	"errors"
	"fmt"
	"io"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
)

// A NoColumnError says that a row has a value for which the table has no column.
type NoColumnError struct {
	Name string // that the column would have
}

func (e *NoColumnError) Error() string { return fmt.Sprintf("the table has no column %q", e.Name) }

// NewEncoder implements Table.
func (t *Text) NewEncoder() format.Encoder {
	if t.direct() {
		return &lineEncoder{table: t}
	}
	o := &t.options
	return &rowEncoder{json: value.Format{SortKeys: o.SortKeys}, columns: o.Columns}
}

// A rowEncoder prints a result as a line of JSON, if the table will be able to hold it.
type rowEncoder struct {
	json    value.Format
	columns *shape.Shape // nil: any
	arena   value.Arena
}

func (e *rowEncoder) Append(dst []byte, v value.Value) ([]byte, error) {
	if e.columns != nil {
		e.arena.Reset()
		if name, found := e.columns.Root.Stray(&e.arena, v); found {
			return dst, notInSchema(&NoColumnError{Name: name})
		}
	}
	return append(e.json.Append(dst, v), '\n'), nil
}

func notInSchema(err error) error {
	return option.Errorf("%w: its columns are the properties that %v lists", err, option.OutSchema)
}

// A lineEncoder prints a result as the file will have it.
type lineEncoder struct {
	table *Text
	lines format.Encoder // nil before the first result
	wait  func() error   // nil if results come in order
}

// SetWait implements format.TurnTaker.
func (e *lineEncoder) SetWait(wait func() error) { e.wait = wait }

func (e *lineEncoder) Append(dst []byte, v value.Value) ([]byte, error) {
	if e.lines == nil {
		layout, err := e.layout(v)
		if err != nil {
			return dst, err
		}
		e.lines = layout.(LineLayout).NewLineEncoder()
	}
	dst, err := e.lines.Append(dst, v)
	switch {
	case err == nil:
		return dst, nil
	case e.table.options.FirstResult:
		return dst, option.Errorf("%w: a stream takes its columns from the first result, and %v from all", err, option.Output.With("FILE"))
	}
	return dst, notInSchema(err)
}

// layout returns the table's layout, which it makes of v if that is the first result of all.
func (e *lineEncoder) layout(v value.Value) (Layout, error) {
	t := e.table
	if t.fixed() == nil && e.wait != nil {
		if err := e.wait(); err != nil {
			return nil, err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.layout != nil {
		return t.layout, nil
	}
	first := textObserver{needed: true}
	columns, err := first.Observe(value.Format{SortKeys: t.options.SortKeys}.Append(nil, v))
	if err != nil {
		return nil, err
	}
	if columns.Root.Wide {
		return nil, ErrTooWide
	}
	t.layout, err = t.format(columns)
	return t.layout, err
}

// A Scanner indexes rows that were printed as JSON. The zero Scanner is ready.
type Scanner struct {
	scanner scan.Scanner
	batch   scan.Batch
}

// Each calls visit with one batch of whole rows after another.
func (s *Scanner) Each(rows []byte, visit func(*scan.Batch) error) error {
	if len(rows) > scan.MaxText {
		return errors.New("a result of over 2 GiB cannot be a row")
	}
	s.scanner.Reset(rows)
	for {
		err := s.scanner.Scan(&s.batch)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("a result cannot be a row: %w", err)
		}
		if err := visit(&s.batch); err != nil {
			return err
		}
	}
}
