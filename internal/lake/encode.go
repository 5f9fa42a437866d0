package lake

import (
	"context"
	"encoding/binary"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/shape"
	"github.com/weir-streams/weir/internal/sink"
)

// The text of a sink.Chunk on its way to a Sink is a series of frames, so that it can be cut back to the
// end of any result. A frame begins with one of these bytes. After rowFrame come the sizes of the row, of
// the id of its partition and of its key, in eight bytes, two and four, and then those three.
const (
	rowFrame  = 'r'
	endFrame  = 'e' // of a record
	rowHeader = 1 + 8 + 2 + 4
)

// A frame is one result, or the end of a record.
type frame struct {
	isRow               bool
	row, partition, key []byte
}

// cutFrame returns the first frame of text, and its size.
func cutFrame(text []byte) (_ frame, size int) {
	if text[0] == endFrame {
		return frame{}, 1
	}
	rowEnd := rowHeader + int(binary.LittleEndian.Uint64(text[1:]))
	partitionEnd := rowEnd + int(binary.LittleEndian.Uint16(text[9:]))
	size = partitionEnd + int(binary.LittleEndian.Uint32(text[11:]))
	return frame{true, text[rowHeader:rowEnd], text[rowEnd:partitionEnd], text[partitionEnd:size]}, size
}

// An encoder prints results as frames, on one goroutine.
type encoder struct {
	rows  format.Encoder
	arena value.Arena

	partition   []byte       // the id for all results, if there is no partitioner
	partitioner *partitioner // nil without a program
	// columns are those that a table has already. A key that is among them gets its value in every row,
	// which would otherwise read as null. With dropsKeys, any other key is stored in the folder alone.
	columns   map[string]bool
	dropsKeys bool

	rule *ruleRunner // nil without SinkOptions.Rule
}

// NewEncoder implements sink.Encoding.
func (s *Sink) NewEncoder(ctx context.Context) format.Encoder {
	o := &s.options
	e := &encoder{rows: &o.Printer, columns: s.columnNames, dropsKeys: o.Layout.Format == string(format.NameParquet)}
	if o.Table != nil {
		e.rows = o.Table.NewEncoder()
	}
	if o.Stage != nil {
		e.partition = []byte(o.Stage.partition)
	}
	if o.Rule != nil {
		e.rule = o.Rule.newRunner(ctx, s.upsert)
	}
	if o.PartitionBy != nil {
		e.partitioner = newPartitioner(ctx, o.PartitionBy, &e.arena)
		e.partitioner.alwaysKeep, e.partitioner.columns = e.rule != nil, e.columns
	}
	if o.Files.Parquet != nil && o.Mode != Upsert {
		return &gatherer{encoder: e, sink: s, columns: o.Files.Parquet.NewGatherer()}
	}
	return e
}

func (e *encoder) Append(dst []byte, v value.Value) ([]byte, error) {
	r, err := e.route(v)
	if err != nil {
		return dst, err
	}
	return e.appendFrame(dst, r)
}

// A routed is a result as its file is to store it, with the id of its partition and its key.
type routed struct {
	row            value.Value
	partition, key []byte
}

// route returns what is valid until the next call.
func (e *encoder) route(v value.Value) (_ routed, err error) {
	partition, stored, read := e.partition, v, v
	if e.partitioner != nil {
		e.arena.Reset()
		v = value.Share(v)
		partition, err = e.partitioner.of(v)
		if err == nil {
			stored, read, err = e.placeKeys(v)
		}
	}
	var key []byte
	if err == nil && e.rule != nil {
		key, err = e.rule.apply(read)
	}
	return routed{stored, partition, key}, err
}

func (e *encoder) appendFrame(dst []byte, r routed) ([]byte, error) {
	start, partition, key := len(dst), r.partition, r.key
	dst, err := e.rows.Append(append(dst, make([]byte, rowHeader)...), r.row)
	if err != nil {
		return dst[:start], err
	}
	dst[start] = rowFrame
	binary.LittleEndian.PutUint64(dst[start+1:], uint64(len(dst)-start-rowHeader))
	binary.LittleEndian.PutUint16(dst[start+9:], uint16(len(partition))) // catalog.AppendFolder bounds it
	binary.LittleEndian.PutUint32(dst[start+11:], uint32(len(key)))
	return append(append(dst, partition...), key...), nil
}

// placeKeys returns a result as its file is to store it and, if a rule needs that, as it will be read,
// with the keys of its partition as fields.
func (e *encoder) placeKeys(result value.Value) (stored, read value.Value, err error) {
	stored, read = result, result
	if e.columns == nil && e.rule == nil {
		return stored, read, nil
	}
	for _, key := range e.partitioner.fields() {
		_, has := e.arena.Get(result, key.Key)
		if !has && e.rule != nil {
			read = e.arena.Set(read, key.Key, key.Value)
		}
		switch isColumn := e.columns[key.Key]; {
		case isColumn && !has:
			stored = e.arena.Set(stored, key.Key, key.Value)
		case !isColumn && has && e.dropsKeys:
			stored, err = e.arena.Delete(stored, [][]value.Value{{value.String(key.Key)}})
		}
	}
	return stored, read, err
}

// EndRecord implements format.RecordEnder.
func (e *encoder) EndRecord(dst []byte) []byte { return append(dst, endFrame) }

// SetFilename implements format.FilenameUser.
func (e *encoder) SetFilename(filename func() value.Value) {
	if e.partitioner != nil {
		e.partitioner.filename = filename
	}
}

// packed is the Detail of a sink.Chunk that is ready for a Writer.
type packed struct {
	lead    lead // until the chunk has it
	chunk   Chunk
	columns *shape.Shape // that the rows of a table may have added
}

// NewPacker implements sink.Encoding. The results of an upsert are packed once it is known which count.
func (s *Sink) NewPacker(all sink.Compressors) sink.Packer {
	if s.options.Mode == Upsert {
		return func(*sink.Chunk) error { return nil }
	}
	return s.newPacker(all)
}

func (s *Sink) newPacker(all sink.Compressors) sink.Packer {
	if s.options.Table != nil {
		return newTablePacker(s.options.Table)
	}
	compressor := all.For(s.options.Files.Compression)
	return func(c *sink.Chunk) error {
		unframe(c).chunk.Pack(compressor)
		return nil
	}
}

// Costly implements sink.Encoding.
func (s *Sink) Costly() bool {
	return s.options.Table == nil && s.options.Files.Compression.Format.Ending() != ""
}

// unframe adds the rows in the text of c to its Detail.
func unframe(c *sink.Chunk) *packed {
	p, ok := c.Detail.(*packed)
	if !ok {
		p = new(packed)
		c.Detail = p
	}
	p.chunk.Reset()
	text := table.AfterFragment(p.lead.fragment, c.Text)
	p.chunk.begin(p.lead)
	for len(text) > 0 {
		f, size := cutFrame(text)
		if f.isRow {
			p.chunk.Add(f.row, f.partition)
		} else {
			p.chunk.EndRecord()
		}
		text = text[size:]
	}
	return p
}
