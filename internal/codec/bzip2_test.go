package codec

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"
)

func unpackBlocks(src io.Reader) ([]byte, error) {
	z := newBzip2Reader(src, 3)
	defer z.release()
	return io.ReadAll(z)
}

// textWithMarker returns text whose every block holds the bits of a marker. A block begins with a map of
// the bytes that it uses: 16 bits for the ranges of 16 bytes, and then 16 bits for each range in use.
func textWithMarker(marker uint64, size int) []byte {
	var used []byte
	maps := []uint16{uint16(marker >> 16), uint16(marker)}
	for high := range 16 {
		if marker>>32&(0x8000>>high) == 0 {
			continue
		}
		maps = append(maps, 1)
		for low := range 16 {
			if maps[0]&(0x8000>>low) != 0 {
				used = append(used, byte(high<<4|low))
			}
		}
		maps = maps[1:]
	}
	return bytes.Repeat(used, size/len(used))
}

func TestBzip2BlocksEqualTheWholeStream(t *testing.T) {
	var stored, text []byte
	for _, part := range [][]byte{
		records(400_000, 0), nil, bytes.Repeat([]byte{'x'}, 3<<20),
		textWithMarker(bzip2BlockMarker, 150_000), textWithMarker(bzip2EndMarker, 150_000), nil,
	} {
		stored, text = append(stored, tool(t, part, "bzip2", "-1")...), append(text, part...)
	}
	if got, err := unpackBlocks(iotest.HalfReader(bytes.NewReader(stored))); err != nil || !bytes.Equal(got, text) {
		t.Errorf("got %d bytes of %d, %v", len(got), len(text), err)
	}
}

func TestBzip2MarkersByChanceAreCutAt(t *testing.T) {
	for _, marker := range []uint64{bzip2BlockMarker, bzip2EndMarker} {
		cutter, pieces := newBzip2Cutter(bytes.NewReader(tool(t, textWithMarker(marker, 1000), "bzip2"))), 0
		for err := error(nil); err == nil; pieces++ {
			_, err = cutter.next()
		}
		if pieces != 4 {
			t.Errorf("%x: %d pieces, want the header, two of the block and the end", marker, pieces)
		}
	}
}

func TestDamagedBzip2IsAnError(t *testing.T) {
	text := records(400, 0)
	one := tool(t, text, "bzip2", "-1")
	stored := slices.Concat(one, one)
	for n := range len(stored) {
		if _, err := unpackBlocks(bytes.NewReader(stored[:n])); err == nil && n != len(one) {
			t.Fatalf("a cut at %d of %d passes", n, len(stored))
		}
		broken := io.MultiReader(bytes.NewReader(stored[:n]), iotest.ErrReader(iotest.ErrTimeout))
		if _, err := unpackBlocks(broken); !errors.Is(err, iotest.ErrTimeout) {
			t.Fatalf("a source that fails at %d gives %v", n, err)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		changed := slices.Clone(stored)
		changed[random.IntN(len(changed))] ^= 1 << random.IntN(8)
		if got, err := unpackBlocks(bytes.NewReader(changed)); err == nil && !bytes.Equal(got, slices.Concat(text, text)) {
			t.Fatalf("%x passes with another text", changed)
		}
	}
	if _, err := unpackBlocks(bytes.NewReader(append(stored, "more text\n"...))); err == nil {
		t.Error("text after the end is passed over")
	}
}

func FuzzBzip2(f *testing.F) {
	f.Add([]byte("\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x32\x29\x21\xbd\x00\x00\x00\xc8\x00\x00\x10\x20\x00\x20\x00\x21\x00\x82\xb1\x77\x24\x53\x85\x09\x03\x22\x92\x1b\xd0")) // of "1\n"
	f.Fuzz(func(t *testing.T, stored []byte) {
		got, err := unpackBlocks(bytes.NewReader(stored))
		want, wantErr := io.ReadAll(bzip2.NewReader(bytes.NewReader(stored)))
		if wantErr == nil && err == nil && !bytes.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func BenchmarkBzip2(b *testing.B) {
	text := records(8<<20, 0)
	stored := tool(b, text, "bzip2")
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		z := newBzip2Reader(bytes.NewReader(stored), 2)
		if _, err := io.Copy(io.Discard, z); err != nil {
			b.Fatal(err)
		}
	}
}
