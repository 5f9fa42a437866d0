package table

import (
	"bytes"
	"cmp"
	"context"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/format/parquet/shred"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/shape"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/vector"
)

// A parquetSink is a groupSink that has most results from the workers as columns, and encodes them as they come.
type parquetSink struct {
	groupSink
	parquet *Parquet
	plan    atomic.Pointer[shred.Plan] // that workers shred by, or nil

	shelf  *Shelf
	draft  *Draft       // if the columns may change
	direct *ParquetFile // if they are known
	source *column.Type // the first that a chunk had
}

// A gathered is the Detail of a chunk of a parquetSink.
type gathered struct {
	fragment *shred.Fragment // or nil
	columns  *shape.Shape    // that the other rows may have added
	source   *column.Type    // that the results of a file's rows would have, or nil
}

// A fileEncoder is the encoder of a parquetSink.
type fileEncoder struct {
	sink     *parquetSink
	gatherer *Gatherer
	rows     format.Encoder
	source   *column.Type // see gathered
}

func (s *parquetSink) NewEncoder(context.Context) format.Encoder {
	return &fileEncoder{sink: s, gatherer: s.parquet.NewGatherer(shred.Omission{}), rows: s.parquet.NewEncoder()}
}

// BeginChunk implements format.Gatherer.
func (e *fileEncoder) BeginChunk() { e.gatherer.Begin(e.sink.plan.Load()) }

func (e *fileEncoder) Append(dst []byte, v value.Value) ([]byte, error) {
	if longer, ok := e.gatherer.Gather(dst, v); ok {
		return longer, nil
	}
	return e.rows.Append(dst, v)
}

// Copy implements format.Copier.
func (e *fileEncoder) Copy(dst []byte, b *vector.Batch, rows []int32, p *vector.Projection) ([]byte, int, error) {
	if e.source == nil {
		e.source = typeOfResults(p)
	}
	return e.gatherer.Copy(dst, b, rows, p, nil)
}

// Reads implements format.Copier.
func (e *fileEncoder) Reads() (*reach.Set, bool) { return nil, true }

// typeOfResults returns that of the rows of a Projection, in which a computed member has only nulls.
func typeOfResults(p *vector.Projection) *column.Type {
	row := column.Of(column.Struct)
	for _, m := range p.Members {
		t := column.Of(column.Null)
		if m.Stored.Valid() {
			t = m.Stored
		}
		row.Fields = append(row.Fields, column.Field{Name: m.Name, Type: t})
	}
	return row
}

// EndChunk implements format.Gatherer.
func (e *fileEncoder) EndChunk(text []byte, _ any) any {
	return &gathered{fragment: e.gatherer.End(text), source: e.source}
}

func (s *parquetSink) NewPacker(sink.Compressors) sink.Packer {
	observer := s.table.NewObserver()
	return func(c *sink.Chunk) (err error) {
		g, ok := c.Detail.(*gathered)
		if !ok {
			g = new(gathered)
			c.Detail = g
		}
		g.columns, err = observer.Observe(AfterFragment(g.fragment, c.Text))
		return err
	}
}

func (s *parquetSink) Begin() (sink.Txn, error) {
	_, err := s.File.Begin()
	switch {
	case err != nil || s.draft != nil || s.direct != nil:
	case s.table.Waits():
		s.draft = s.parquet.NewDraft(s.ctx, s.shelf)
		if s.CanRewind() {
			s.draft.GoAhead(s)
		}
	default:
		s.direct, err = s.parquet.newFile(s)
		s.plan.Store(s.direct.Plan())
	}
	return s, err
}

func (s *parquetSink) Write(c *sink.Chunk) error {
	g, ok := c.Detail.(*gathered)
	if !ok {
		return nil // it has had no results
	}
	fragment, rows, columns := g.fragment, AfterFragment(g.fragment, c.Text), g.columns
	s.source = cmp.Or(s.source, g.source)
	*g = gathered{}
	add, write := s.draft.Add, s.draft.Write
	if s.direct != nil {
		add, write = s.direct.Add, s.direct.Write
	}
	if fragment != nil {
		if err := add(fragment); err != nil {
			return err
		}
	}
	if err := s.count(columns, c.Values); err != nil {
		return err
	}
	err := write(rows)
	if s.draft != nil {
		s.plan.Store(s.draft.Plan())
	}
	return err
}

func (s *parquetSink) Prepare(at progress.Position) (_ progress.Output, err error) {
	switch {
	case !s.ends(at):
	case s.direct != nil:
		err = s.direct.Finish()
	default:
		if s.Result().Records == 0 && s.source != nil { // a table with no rows still has its columns
			err = s.table.Add(shape.Hinted(s.source))
		}
		if err == nil {
			_, err = s.draft.Finish(s)
		}
	}
	if err != nil {
		return progress.Output{}, err
	}
	return s.fileSink.Prepare(at)
}

func (s *parquetSink) Close() error {
	s.shelf.Close()
	return s.fileSink.Close()
}

// ParquetOf returns a whole file for some objects in JSON, whose columns begin with those of row.
func ParquetOf(row *column.Type, objects []byte, o ParquetOptions) ([]byte, error) {
	t := NewParquet(o, Options{Workers: 1})
	defer t.Close()
	if err := t.Keep(shape.Of(row), Rules{}); err != nil {
		return nil, err
	}
	var rows []byte
	encoder := t.NewEncoder()
	err := new(shred.RowReader).Each(objects, func(v value.Value) (err error) {
		rows, err = encoder.Append(rows, v)
		return err
	})
	if err != nil {
		return nil, err
	}
	columns, err := t.NewObserver().Observe(rows)
	if err == nil {
		err = t.Add(columns)
	}
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	out := codec.Compression{}.NewWriter(&file, codec.State{})
	f, err := t.NewFile(out)
	for _, step := range []func() error{func() error { return f.Write(rows) }, func() error { return f.Finish() }, out.Finish} {
		if err == nil {
			err = step()
		}
	}
	return file.Bytes(), err
}
