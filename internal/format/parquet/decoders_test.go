package parquet

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/plain"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

// These hold the decoders of this package to parquet-go's.

// addSamples seeds a fuzz test with bytes that have both runs and noise, each with a number.
func addSamples(f *testing.F) {
	r := rand.New(rand.NewPCG(1, 25))
	for number := range 70 {
		var data []byte
		for range r.IntN(1 << r.IntN(10)) {
			word := binary.LittleEndian.AppendUint32(nil, r.Uint32()>>r.IntN(33))
			data = append(data, bytes.Repeat(word, max(1, r.IntN(100)-85))...)
		}
		f.Add(data, uint8(number))
	}
}

func sameAfter[T comparable](t *testing.T, what string, got, want []T, err error) {
	t.Helper()
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("%s: got %v (%v), want %v", what, got, err, want)
	}
}

func FuzzRuns(f *testing.F) {
	addSamples(f)
	f.Fuzz(func(t *testing.T, data []byte, number uint8) {
		width := int(number) % 33
		numbers := make([]uint32, len(data)/4)
		for i := range numbers {
			numbers[i] = uint32(uint64(binary.LittleEndian.Uint32(data[4*i:])) & (1<<width - 1))
		}
		theirs := &rle.Encoding{BitWidth: width}
		encoded, err := theirs.EncodeInt32(nil, unsafecast.Slice[int32](numbers))
		if err != nil {
			t.Fatal(err)
		}
		got := make([]uint32, len(numbers))
		sameAfter(t, "indices", got, numbers, decodeRuns(got, encoded, width))
		checkBelow(t, got, width)

		if width <= 8 {
			want, levels := make([]uint8, len(numbers)), make([]uint8, len(numbers))
			for i, n := range numbers {
				want[i] = uint8(n)
			}
			sameAfter(t, "levels", levels, want, decodeRuns(levels, encoded, width))
			checkBelow(t, levels, width)
		}

		// Of any bytes, what both accept is the same. The library makes room for all that a run says it has.
		if decodeRuns(got, data, width) != nil || !hasShortRuns(data, width) {
			return
		}
		if want, err := theirs.DecodeInt32(nil, append(make([]byte, 0, len(data)+64), data...)); err == nil && len(want) >= len(got) {
			sameAfter(t, "any bytes", got, unsafecast.Slice[uint32](want[:len(got)]), nil)
		}
	})
}

// hasShortRuns reports whether src is whole runs, none of them empty or long.
func hasShortRuns(src []byte, width int) bool {
	for len(src) > 0 {
		header, size := int(src[0]), 1+(width+7)/8
		if header&1 != 0 {
			size = 1 + header>>1*width
		}
		if header < 2 || header >= 0x80 || size > len(src) {
			return false
		}
		src = src[size:]
	}
	return true
}

func checkBelow[T uint8 | uint32](t *testing.T, numbers []T, width int) {
	t.Helper()
	if len(numbers) == 0 {
		return
	}
	if most := int(slices.Max(numbers)); allBelow(numbers, width, most) || !allBelow(numbers, width, most+1) {
		t.Fatalf("%d is not found to be the greatest of %v", most, numbers)
	}
}

func FuzzByteArrays(f *testing.F) {
	addSamples(f)
	f.Add([]byte("ab,é,\xc3,\xa9,,"+string(bytes.Repeat([]byte("é"), 100))), uint8(','))
	f.Fuzz(func(t *testing.T, data []byte, separator uint8) {
		var encoded []byte
		for part := range bytes.SplitSeq(data, []byte{separator}) {
			encoded = plain.AppendByteArray(encoded, part)
		}
		for _, src := range [][]byte{encoded, data} {
			var want [][]byte
			damage := plain.RangeByteArray(src, func(v []byte) error {
				want = append(want, v)
				return nil
			})
			values, err := indexByteArrays(src, len(want), nil)
			for i := range want {
				sameAfter(t, "a value", values.At(i), want[i], err)
			}
			if allUTF8(&values, len(want)) == slices.ContainsFunc(want, func(v []byte) bool { return !utf8.Valid(v) }) {
				t.Fatalf("%q is judged wrongly as text", want)
			}
			if _, err := indexByteArrays(src, len(want)+1, nil); err == nil {
				t.Fatalf("a value is found after the last, where the library says %v", damage)
			}
		}
	})
}

func FuzzStreams(f *testing.F) {
	addSamples(f)
	f.Fuzz(func(t *testing.T, data []byte, number uint8) {
		width := 1 + int(number)%16
		data = data[:len(data)/width*width]
		want, err := new(bytestreamsplit.Encoding).DecodeFixedLenByteArray(nil, data, width)
		if err != nil {
			t.Fatal(err)
		}
		got, err := joinStreams(data, width, len(data)/width, nil)
		sameAfter(t, "values", got.Data, want, err)
	})
}

func FuzzBooleans(f *testing.F) {
	addSamples(f)
	f.Fuzz(func(t *testing.T, bits []byte, spare uint8) {
		want := make([]uint32, max(8*len(bits)-int(spare%8), 0))
		for i := range want {
			want[i] = uint32(bits[i/8] >> (i % 8) & 1)
		}
		runs, err := new(rle.Encoding).EncodeBoolean(nil, bits)
		if err != nil {
			t.Fatal(err)
		}
		for encoding, src := range map[format.Encoding][]byte{format.Plain: bits, format.RLE: runs} {
			d := pageDecoder{page: &page{entries: len(want)}}
			err := d.decodeBooleans(encoding, src, len(want))
			sameAfter(t, encoding.String(), d.page.vector.Indices, want, err)
		}
	})
}
