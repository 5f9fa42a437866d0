package whole

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/weir-streams/weir/internal/spool"
)

// A Partial is a stored partial state.
type Partial struct {
	Index *Index
	// Read gives use a stretch of the file, which is not empty.
	Read func(ctx context.Context, offset, length int64, use func(io.Reader) error) error
}

// Load takes the place of Add. It adds the rows that a piece's partial state has in r. Pieces must
// come in input order.
func (s *State) Load(ctx context.Context, from Partial, r Range) error {
	return s.eachSaved(ctx, from, r, (*table).add)
}

// LoadMerged adds all of a partial state that was made by loading r from every piece. The ranges of a
// table must come in order, and the State can then only be finished.
func (s *State) LoadMerged(ctx context.Context, from Partial, r Range) error {
	return s.eachSaved(ctx, from, Range{Table: r.Table}, func(t *table, key, row []byte) error {
		if !t.use.atTop() || t.use.kind == tableGroups || t.use.kind == tableEntries {
			return t.add(key, row)
		}
		// These are the elements in their final order, so they need no sorter.
		payload, err := (&rowReader{table: t}).payloadOf(ctx, key, row)
		if err != nil {
			return err
		}
		t.listed = true
		return t.list.add(payload)
	})
}

// eachSaved gives take the rows of a partial state that are in r, or in a group that is.
func (s *State) eachSaved(ctx context.Context, from Partial, r Range, take func(t *table, key, row []byte) error) error {
	if err := s.plan.CheckIndex(from.Index); err != nil {
		return err
	}
	offset, end := from.Index.stretchOf(r)
	if offset >= end {
		return nil
	}
	tables, inRange := s.stores[0].tables, false
	takeRows := func(rows []byte) error {
		for len(rows) > 0 {
			number, n := binary.Uvarint(rows)
			if n <= 0 || number >= uint64(len(tables)) {
				return ErrDamaged
			}
			key, row, size := spool.CutRow(rows[n:])
			if size == 0 {
				return ErrDamaged
			}
			rows = rows[n+size:]
			if int(number) == r.Table {
				inRange = r.has(markOf(key))
			}
			if !inRange {
				continue
			}
			if err := take(tables[number], key, row); err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	}
	return from.Read(ctx, offset, end-offset, func(file io.Reader) error { return eachBlock(file, end-offset, takeRows) })
}

// stretchOf returns the bytes of the file that have all its rows in r, and a few more.
func (index *Index) stretchOf(r Range) (offset, end int64) {
	i := slices.IndexFunc(index.Sections, func(s Section) bool { return s.Table == r.Table })
	if i < 0 || len(index.Sections[i].Marks) == 0 {
		return 0, 0
	}
	marks := index.Sections[i].Marks
	marksBelow := func(key []byte) int {
		n, _ := slices.BinarySearchFunc(marks, key, func(m Mark, key []byte) int { return bytes.Compare(m.Key, key) })
		return n
	}
	offset, end = marks[max(marksBelow(r.From)-1, 0)].Offset, index.Sections[i].End
	if next := marksBelow(r.To); len(r.To) > 0 && next < len(marks) {
		end = marks[next].Offset
	}
	return offset, end
}

// eachBlock gives visit the rows of each block in the next size bytes of file.
func eachBlock(file io.Reader, size int64, visit func(rows []byte) error) error {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer decoder.Close()
	var header [blockHeader]byte
	var frame, rows []byte
	for size > 0 {
		if err := readFull(file, header[:]); err != nil {
			return err
		}
		length := int(binary.LittleEndian.Uint32(header[:]))
		size -= blockHeader + int64(length)
		if size < 0 || length <= 0 {
			return ErrDamaged
		}
		frame = slices.Grow(frame[:0], length)[:length]
		if err := readFull(file, frame); err != nil {
			return err
		}
		if checksum(frame) != binary.LittleEndian.Uint32(header[4:]) {
			return ErrDamaged
		}
		rows, err = decoder.DecodeAll(frame, rows[:0])
		if err != nil {
			return ErrDamaged
		}
		if err := visit(rows); err != nil {
			return err
		}
	}
	return nil
}

// readFull tells a file that is too short from a connection that broke, whose error it passes on.
func readFull(file io.Reader, p []byte) error {
	for len(p) > 0 {
		n, err := file.Read(p)
		p = p[n:]
		switch {
		case len(p) == 0:
		case errors.Is(err, io.EOF):
			return ErrDamaged
		case err != nil:
			return err
		}
	}
	return nil
}
