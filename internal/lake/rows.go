package lake

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/view"
	"github.com/weir-streams/weir/stream"
)

// A holding is the files of a dataset, for a run that needs to look into them.
type holding struct {
	options   *SinkOptions
	dir       string
	layout    catalog.Layout
	files     []catalog.File
	storedKey func(view.Field) (view.Field, error) // as in catalog.Snapshot
	// textKeys has the keys that are text in a file with no catalog.File.Kinds, as not all are integers.
	textKeys map[string]bool
}

func newHolding(ctx context.Context, o *SinkOptions, dir string, base catalog.Snapshot) (h *holding, err error) {
	h = &holding{options: o, dir: dir, layout: base.State().Layout, storedKey: base.StoredKey, textKeys: map[string]bool{}}
	if o.Rule != nil && h.layout.Format == textFormat {
		return nil, fault.Usagef("%s holds lines of text, which have no fields for %v", store.Display(o.Name), o.Rule.Name)
	}
	h.files, err = stream.Collect(ctx, base.Files(nil), math.MaxInt)
	for _, f := range h.files {
		if f.View != nil {
			continue
		}
		for _, key := range view.KeysOf(f.Name) {
			h.textKeys[key.Name] = h.textKeys[key.Name] || !key.Null && !key.IsInteger()
		}
	}
	return h, err
}

func (h *holding) isParquet() bool { return h.layout.Format == string(format.NameParquet) }

// request asks for the rows of f as any reader of the dataset gets them.
func (h *holding) request(f catalog.File) input.Request {
	r := input.Request{Name: f.Location(h.dir)}
	if f.View != nil {
		r.View = *f.View
	} else {
		r.View.Fields = f.Fields()
	}
	r.View.InManifest = true
	if r.View.Fields != nil {
		return r
	}
	r.View.Fields = []view.Field{} // so that the folders around the dataset give none
	for _, key := range view.KeysOf(f.Partition()) {
		r.View.Fields = append(r.View.Fields, key.Field(!h.textKeys[key.Name]))
	}
	return r
}

// A scanner is the Destination of a Scan whose program gives one result for each row. A worker turns each
// result into a mark, and visit is given the marks that are not empty, in order, with the numbers of their rows.
type scanner struct {
	// newMarker returns, for one goroutine, what appends the mark of a result.
	newMarker func() func(dst []byte, result value.Value) []byte
	visit     func(row int64, mark []byte) error
	// forget, if set, undoes all visits. A scan of CSV begins again if it has guessed a column's type wrong.
	forget func()

	rows    int64
	failure error // of visit
}

// run blocks until s has seen every row of the files.
func (s *scanner) run(ctx context.Context, h *holding, program string, files []catalog.File) error {
	if len(files) == 0 {
		return nil
	}
	requests := make([]input.Request, len(files))
	for i, f := range files {
		requests[i] = h.request(f)
	}
	err := h.options.Jobs.Scan(ctx, program, requests, !hasHeader(h.layout.Columns), s)
	return cmp.Or(s.failure, err)
}

// runAll is run for a caller that goes by the numbers of the rows, which must be those of the catalog.
func (s *scanner) runAll(ctx context.Context, h *holding, program string, files []catalog.File) error {
	if err := s.run(ctx, h, program, files); err != nil {
		return err
	}
	if _, listed := catalog.Total(files); s.rows != listed {
		return fault.Usagef("the files of %s have %s, and not the %d that were written; weir verify says which is damaged", store.Display(h.dir), countRows(s.rows), listed)
	}
	return nil
}

// A markEncoder prints each mark after its size.
type markEncoder struct {
	marker func(dst []byte, result value.Value) []byte
	mark   []byte
}

func (e *markEncoder) Append(dst []byte, v value.Value) ([]byte, error) {
	e.mark = e.marker(e.mark[:0], v)
	return append(binary.AppendUvarint(dst, uint64(len(e.mark))), e.mark...), nil
}

func (s *scanner) Begin() (sink.Txn, error) {
	s.rows = 0
	if s.forget != nil {
		s.forget()
	}
	return s, nil
}

func (s *scanner) Write(c *sink.Chunk) error {
	for text := c.Text; len(text) > 0 && s.failure == nil; s.rows++ {
		size, n := binary.Uvarint(text)
		if size > 0 {
			s.failure = s.visit(s.rows, text[n:][:size])
		}
		text = text[n+int(size):]
	}
	return s.failure
}

func (s *scanner) NewEncoder(context.Context) format.Encoder {
	return &markEncoder{marker: s.newMarker()}
}
func (s *scanner) NewPacker(sink.Compressors) sink.Packer {
	return func(*sink.Chunk) error { return nil }
}
func (s *scanner) Costly() bool { return false }
func (s *scanner) Recover(context.Context) (progress.Position, error) {
	return progress.Position{}, nil
}
func (s *scanner) Flush() error                                       { return nil }
func (s *scanner) Prepare(progress.Position) (progress.Output, error) { return progress.Output{}, nil }
func (s *scanner) Commit() error                                      { return nil }
func (s *scanner) Abort() error                                       { return nil }
func (s *scanner) Close() error                                       { return nil }
func (s *scanner) Result() sink.Result {
	return sink.Result{Name: "the search for rows", Records: s.rows}
}

// markTruth is a scanner's marker for the rows whose result is neither false nor null.
func markTruth() func([]byte, value.Value) []byte {
	return func(dst []byte, result value.Value) []byte {
		if result.Truthy() {
			return append(dst, 1)
		}
		return dst
	}
}

// A choice is some of the rows of one file.
type choice struct {
	file catalog.File
	rows *roaring64.Bitmap // their numbers, from 0
}

func (c choice) count() int64 { return int64(c.rows.GetCardinality()) }

// others returns the rest of the file's rows.
func (c choice) others() choice {
	return choice{c.file, roaring64.Flip(c.rows, 0, uint64(c.file.Records))}
}

func noRows(f catalog.File) choice  { return choice{f, roaring64.New()} }
func allRows(f catalog.File) choice { return noRows(f).others() }

// divide returns a choice for each file that has some of the rows, which are numbered across all the files.
func divide(files []catalog.File, rows *roaring64.Bitmap) (choices []choice) {
	var first uint64
	next := rows.Iterator()
	for _, f := range files {
		c, end := noRows(f), first+uint64(f.Records)
		for next.HasNext() && next.PeekNext() < end {
			c.rows.Add(next.Next() - first)
		}
		if c.count() > 0 {
			choices = append(choices, c)
		}
		first = end
	}
	return choices
}

// parquetRequest asks for just the chosen rows of a Parquet file.
func (h *holding) parquetRequest(ctx context.Context, c choice) (r input.Request, err error) {
	r = h.request(c.file)
	if c.count() < c.file.Records {
		r.View.Deletions, err = r.View.Deletions.With(ctx, h.options.Store, c.others().rows)
	}
	return r, err
}
