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
	data   *shelved // what body has written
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
	return p.body.Flush()
}

// encodeAgain adds the rows of p to a file that has another layout.
func (p *part) encodeAgain(ctx context.Context, f *ParquetFile) error {
	s := f.plan.NewShredder()
	err := p.each(ctx, func(row value.Value) error {
		if err := addRow(s, row); err != nil || s.Weight() < pieceSize {
			return err
		}
		return f.feed.add(s.Take())
	})
	if err != nil {
		return err
	}
	return f.feed.add(s.Take())
}

// each calls visit with each row of a part that has been flushed, as the row was given.
func (p *part) each(ctx context.Context, visit func(value.Value) error) error {
	footer, err := writer.Footer(writer.Describe(p.layout, p.body.Groups(int64(len(writer.Magic))), false))
	if err != nil {
		return err
	}
	file := sections{io.NewSectionReader(strings.NewReader(writer.Magic), 0, int64(len(writer.Magic))),
		p.data.reader(), io.NewSectionReader(bytes.NewReader(footer), 0, int64(len(footer)))}
	exact := bufio.NewReader(p.exact.reader())
	var rows shred.RowReader
	var text bytes.Buffer
	var number uint64
	return parquet.ReadRows(ctx, file, file.size(), reach.All(), func(row value.Value) error {
		number++
		head, err := exact.Peek(exactHead)
		if errors.Is(err, io.EOF) || err == nil && binary.LittleEndian.Uint64(head) >= number {
			return visit(row)
		} else if err != nil {
			return err
		}
		text.Reset()
		if _, err := io.CopyN(&text, exact, exactHead+int64(binary.LittleEndian.Uint32(head[8:]))); err != nil {
			return err
		}
		return rows.Each(text.Bytes()[exactHead:], visit)
	})
}
