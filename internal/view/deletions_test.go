package view

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

func TestMoreRowsAreNumberedAsAReaderMeetsThem(t *testing.T) {
	var d *Deletions
	for _, more := range [][]uint64{{0, 2, 3}, {0, 1, 4}} { // the second are of the rows 1, 4, 5, 6, 7
		var err error
		d, err = d.With(t.Context(), nil, roaring64.BitmapOf(more...))
		if err != nil {
			t.Fatal(err)
		}
	}
	rows, err := d.Load(t.Context(), nil)
	if got := slices.Collect(rows.Within(1, 9)); !slices.Equal(got, []int64{1, 2, 3, 4, 7}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func FuzzDeletionVector(f *testing.F) {
	runs := roaring64.BitmapOf(1 << 40)
	runs.AddRange(5, 70_000)
	runs.RunOptimize()
	for _, rows := range []*roaring64.Bitmap{roaring64.New(), roaring64.BitmapOf(3, 4, 1<<20), runs} {
		portable, err := rows.MarshalBinary()
		if err != nil {
			f.Fatal(err)
		}
		f.Add(portable)
	}
	f.Fuzz(func(t *testing.T, portable []byte) {
		rows, err := decodeVector(append(binary.LittleEndian.AppendUint32(nil, vectorMagic), portable...))
		if err != nil || rows.GetCardinality() > 1<<17 {
			return
		}
		last := int64(-1)
		for row := range (&RowSet{rows}).Within(0, math.MaxInt64) {
			if row <= last {
				t.Fatalf("row %d comes after %d", row, last)
			}
			last = row
		}
	})
}
