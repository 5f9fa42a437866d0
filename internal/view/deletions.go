package view

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/weir-streams/weir/internal/store"
)

// Deletions locate a deletion vector of a Delta table: the numbers of the rows of one file that no
// longer count.
type Deletions struct {
	// Inline is the vector itself, if the log holds it. Otherwise it has Size bytes, and File holds it at
	// Offset, after its size and before its checksum.
	Inline []byte `json:"inline,omitempty"`
	File   string `json:"file,omitempty"`
	Offset int64  `json:"offset,omitempty"`
	Size   int64  `json:"size,omitempty"`
	Count  int64  `json:"count"` // of deleted rows
}

// RowSet is a set of row numbers, which count from 0 in a file. Any number of goroutines may read it.
// A nil RowSet is empty.
type RowSet struct{ rows *roaring64.Bitmap }

// Within gives the rows from first up to, but not including, end, in rising order.
func (s *RowSet) Within(first, end int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		if s == nil {
			return
		}
		rows := s.rows.Iterator()
		rows.AdvanceIfNeeded(uint64(first))
		for rows.HasNext() {
			if row := rows.Next(); row >= uint64(end) || !yield(int64(row)) {
				return
			}
		}
	}
}

// Load blocks until it has read and checked the vector. For nil Deletions it returns nil.
func (d *Deletions) Load(ctx context.Context, s *store.Store) (*RowSet, error) {
	if d == nil {
		return nil, nil
	}
	vector, err := d.read(ctx, s)
	if err != nil {
		return nil, fmt.Errorf("cannot read its deletion vector: %w", err)
	}
	rows, err := decodeVector(vector)
	if err == nil && rows.GetCardinality() != uint64(d.Count) {
		err = fmt.Errorf("it has %d rows, and the log says %d", rows.GetCardinality(), d.Count)
	}
	if err != nil {
		return nil, fmt.Errorf("its deletion vector is damaged: %w", err)
	}
	return &RowSet{rows}, nil
}

func (d *Deletions) read(ctx context.Context, s *store.Store) ([]byte, error) {
	const word = 4 // the size before the vector, and the checksum after it
	if d.File == "" {
		return d.Inline, nil
	}
	in, err := s.Open(ctx, d.File, store.Range{Offset: d.Offset, Length: word + d.Size + word})
	if err != nil {
		return nil, err
	}
	defer in.Close()
	framed, err := io.ReadAll(in)
	if err != nil {
		return nil, err
	}
	if d.Size < 0 || int64(len(framed)) != word+d.Size+word || int64(binary.BigEndian.Uint32(framed)) != d.Size {
		return nil, fmt.Errorf("%s has no vector of %d bytes at offset %d", store.Display(d.File), d.Size, d.Offset)
	}
	vector, sum := framed[word:word+d.Size], framed[word+d.Size:]
	if crc32.ChecksumIEEE(vector) != binary.BigEndian.Uint32(sum) {
		return nil, fmt.Errorf("%s: the checksum is wrong", store.Display(d.File))
	}
	return vector, nil
}

const vectorMagic = 1681511377

// decodeVector reads a magic number and a 64-bit Roaring bitmap in its portable form.
func decodeVector(vector []byte) (_ *roaring64.Bitmap, err error) {
	const header = 4 + 8 // the second number counts the 32-bit bitmaps that follow
	if len(vector) < header || binary.LittleEndian.Uint32(vector) != vectorMagic {
		return nil, errors.New("it does not begin as one")
	}
	// The library reserves memory by that count, and may panic on bitmaps that are not valid.
	if binary.LittleEndian.Uint64(vector[4:]) > uint64(len(vector)) {
		return nil, io.ErrUnexpectedEOF
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	rows := roaring64.New()
	if err := rows.UnmarshalBinary(vector[4:]); err != nil {
		return nil, err
	}
	return rows, rows.Validate()
}

// With returns the Deletions of d, which may be nil, and of more rows. Those are numbered as a reader
// meets them, so the rows of d do not count.
func (d *Deletions) With(ctx context.Context, s *store.Store, more *roaring64.Bitmap) (*Deletions, error) {
	all := more
	if d != nil {
		earlier, err := d.Load(ctx, s)
		if err != nil {
			return nil, err
		}
		all = earlier.rows.Clone()
		var passed uint64 // rows of d before the present one
		for deleted, rows := earlier.rows.Iterator(), more.Iterator(); rows.HasNext(); {
			row := rows.Next()
			for ; deleted.HasNext() && deleted.PeekNext() <= row+passed; passed++ {
				deleted.Next()
			}
			all.Add(row + passed)
		}
	}
	vector, err := all.MarshalBinary()
	return &Deletions{Inline: append(binary.LittleEndian.AppendUint32(nil, vectorMagic), vector...), Count: int64(all.GetCardinality())}, err
}
