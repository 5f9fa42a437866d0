package lake

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/shape"
	"github.com/weir-streams/weir/internal/sink"
)

// The text of an sink.Chunk on its way to a Sink is a series of frames, so that it can be cut back
// to the end of any result. A frame is one of these bytes. After rowFrame come the sizes of the row
// and of its partition, in eight bytes and two, and then those two.
const (
	rowFrame  = 'r'
	endFrame  = 'e' // of a record
	rowHeader = 1 + 8 + 2
)

// An encoder prints results as frames, on one goroutine.
type encoder struct {
	rows        format.Encoder
	partitioner *partitioner // nil if the dataset is not partitioned
}

// NewEncoder implements sink.Encoding.
func (s *Sink) NewEncoder(ctx context.Context) format.Encoder {
	o := &s.options
	e := &encoder{rows: &o.Printer}
	if o.Table != nil {
		e.rows = o.Table.NewEncoder()
	}
	if o.PartitionBy != nil {
		e.partitioner = newPartitioner(ctx, o.PartitionBy)
	}
	return e
}

func (e *encoder) Append(dst []byte, v value.Value) ([]byte, error) {
	start := len(dst)
	dst = append(dst, make([]byte, rowHeader)...)
	dst, err := e.rows.Append(dst, v)
	size := len(dst) - start - rowHeader
	var partition []byte
	if err == nil && e.partitioner != nil {
		partition, err = e.partitioner.of(v)
	}
	if err != nil {
		return dst[:start], err
	}
	dst[start] = rowFrame
	binary.LittleEndian.PutUint64(dst[start+1:], uint64(size))
	binary.LittleEndian.PutUint16(dst[start+9:], uint16(len(partition))) // AppendFolder bounds it
	return append(dst, partition...), nil
}

// EndRecord implements format.RecordEnder.
func (e *encoder) EndRecord(dst []byte) []byte { return append(dst, endFrame) }

// SetFilename implements format.FilenameUser.
func (e *encoder) SetFilename(filename func() value.Value) {
	if e.partitioner != nil {
		e.partitioner.filename = filename
	}
}

// A partitioner runs the program of --partition-by, on one goroutine.
type partitioner struct {
	machine  *jq.Machine
	filename func() value.Value
	arena    value.Arena

	outputs    int
	path, text []byte
}

func newPartitioner(ctx context.Context, program *jq.Program) *partitioner {
	p := &partitioner{filename: func() value.Value { return value.Value{} }}
	p.machine = program.NewMachine(ctx, jq.Host{Emit: p.take, Filename: func() value.Value { return p.filename() }})
	return p
}

// of returns the path of the partition of a result, which is valid until the next call.
func (p *partitioner) of(result value.Value) ([]byte, error) {
	p.outputs, p.path = 0, p.path[:0]
	err := p.machine.Run(value.Share(result))
	if err == nil && p.outputs == 0 {
		err = errors.New("it must give an object for each result, and gave nothing")
	}
	if err != nil {
		return nil, option.Errorf("%v: %w", option.PartitionBy, err)
	}
	return p.path, nil
}

func (p *partitioner) take(keys value.Value) (err error) {
	p.outputs++
	switch {
	case p.outputs > 1:
		return errors.New("it must give one object for each result, and gave several")
	case keys.Kind() != value.KindObject:
		return fmt.Errorf("it must give an object such as {day: .ts[:10]}, not %s", value.Describe(keys))
	}
	p.arena.Reset()
	for c := keys.Children(); err == nil && c.Next(); {
		key := c.Key(&p.arena)
		switch v := c.Value(); v.Kind() {
		case value.KindObject, value.KindArray:
			err = fmt.Errorf("%.64q is %s, which cannot name a folder", key, value.Describe(v))
		case value.KindNull:
			p.path, err = catalog.AppendFolder(p.path, value.Bytes(key), nil)
		default:
			p.text = v.AppendText(p.text[:0])
			p.path, err = catalog.AppendFolder(p.path, value.Bytes(key), p.text)
		}
	}
	return err
}

// packed is the Detail of an sink.Chunk that is ready for a Sink.
type packed struct {
	chunk   Chunk
	columns *shape.Shape // that the rows of a table may have added
}

// NewPacker implements sink.Encoding.
func (s *Sink) NewPacker(all sink.Compressors) sink.Packer {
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
	for text := c.Text; len(text) > 0; {
		if text[0] == endFrame {
			p.chunk.EndRecord()
			text = text[1:]
			continue
		}
		rowEnd := rowHeader + int(binary.LittleEndian.Uint64(text[1:]))
		end := rowEnd + int(binary.LittleEndian.Uint16(text[9:]))
		p.chunk.Add(text[rowHeader:rowEnd], text[rowEnd:end])
		text = text[end:]
	}
	return p
}
