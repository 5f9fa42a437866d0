package table

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/weir-streams/weir/internal/format/parquet"
	"github.com/weir-streams/weir/internal/format/parquet/shred"
	"github.com/weir-streams/weir/internal/format/parquet/writer"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A part is row groups of one layout.
type part struct {
	layout *shred.Layout
	feed   feed
	body   *writer.Body
	data   *shelved      // what body has written, unless that has gone ahead to the output
	ahead  *bufio.Writer // in that case, the way there
	rows   uint64
	// exact has the rows that the columns would not give back as they were: for each its number in the
	// part, its length, and itself.
	exact *shelved
}

const exactHead = 8 + 4

func (p *part) add(f *shred.Fragment) error {
	var head [exactHead]byte
	for _, e := range f.Exact {
		binary.LittleEndian.PutUint64(head[:], p.rows+uint64(e.Number))
		binary.LittleEndian.PutUint32(head[8:], uint32(len(e.Row)))
		_, _ = p.exact.Write(head[:]) // the next Write returns its error
		if _, err := p.exact.Write(e.Row); err != nil {
			return err
		}
	}
	p.rows += uint64(f.Rows())
	return p.body.Add(f)
}

func (p *part) flush() error {
	if err := p.feed.drain(0); err != nil {
		return err
	}
	if err := p.body.Flush(); err != nil || p.ahead == nil {
		return err
	}
	return p.ahead.Flush()
}

// A partReader gives the rows of a part as they were given to it, in order.
type partReader struct {
	part   *part
	data   *io.SectionReader
	file   *parquet.File
	number int64 // of the next row

	exact *bufio.Reader
	text  bytes.Buffer
	rows  shred.RowReader
}

// open returns a reader of a part that has been flushed.
func (p *part) open() (*partReader, error) {
	footer, err := writer.Footer(writer.Describe(p.layout, p.body.Groups(magicSize), false))
	if err != nil {
		return nil, err
	}
	r := &partReader{part: p, data: p.groups(), exact: bufio.NewReader(p.exact.reader())}
	file := sections{
		io.NewSectionReader(strings.NewReader(writer.Magic), 0, magicSize), r.data, io.NewSectionReader(bytes.NewReader(footer), 0, int64(len(footer))),
	}
	r.file, err = parquet.Open(file, file.size(), 0)
	return r, err
}

const magicSize = int64(len(writer.Magic))

// groups returns what the body has written, with which the data ends.
func (p *part) groups() *io.SectionReader {
	return io.NewSectionReader(p.data, p.data.size-p.body.Size(), p.body.Size())
}

func (r *partReader) left() int64 { return r.file.Rows() - r.number }

// next calls visit with so many rows, each of which has at least what is needed.
func (r *partReader) next(ctx context.Context, count int64, needs *reach.Set, visit func(value.Value) error) error {
	return r.file.ReadRows(ctx, parquet.Options{Needs: needs, FirstRow: r.number, EndRow: r.number + count}, func(row value.Value) error {
		r.number++
		head, err := r.exact.Peek(exactHead)
		if errors.Is(err, io.EOF) || err == nil && binary.LittleEndian.Uint64(head) >= uint64(r.number) {
			return visit(row)
		} else if err != nil {
			return err
		}
		r.text.Reset()
		if _, err := io.CopyN(&r.text, r.exact, exactHead+int64(binary.LittleEndian.Uint32(head[8:]))); err != nil {
			return err
		}
		return r.rows.Each(r.text.Bytes()[exactHead:], visit)
	})
}
