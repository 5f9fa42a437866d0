package codec

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// firstFrame returns the frame at the start of stored.
func firstFrame(t *testing.T, stored []byte) []byte {
	rest, err := afterFrameHeader(stored)
	must(t, err)
	for last := false; !last; {
		header := int(rest[0]) | int(rest[1])<<8 | int(rest[2])<<16
		size := header >> 3
		if header>>1&3 == runBlock {
			size = 1
		}
		last, rest = header&lastBlockBit != 0, rest[blockHeaderSize+size:]
	}
	return stored[:len(stored)-len(rest)+checksumSize]
}

// periodic repeats short patterns, most of all at the distances that a frame
// starts with as its repeat offsets, between noise and records.
func periodic(rng *rand.Rand, size int) (text []byte) {
	for len(text) < size {
		pattern := make([]byte, []int{1, 4, 8, 1 + rng.IntN(40), 1 + rng.IntN(5000)}[rng.IntN(5)])
		for i := range pattern {
			pattern[i] = byte(rng.Uint32())
		}
		text = append(text, bytes.Repeat(pattern, 1+rng.IntN(1<<rng.IntN(19))/len(pattern))...)
		if rng.IntN(4) == 0 {
			text = append(text, records(rng.IntN(5000), 0)...)
		}
	}
	return text[:size]
}

func TestZstdIsOneFrameWhateverThePieces(t *testing.T) {
	for _, level := range []int{1, 3, 7, 22} {
		c := Compression{Format: Zstd, Level: level}
		compressor := c.NewCompressor()
		for seed := range uint64(4) {
			rng := rand.New(rand.NewPCG(seed, uint64(level)))
			var (
				out  bytes.Buffer
				text []byte
				b    Block
			)
			w := c.NewWriter(&out, State{})
			for range 1 + rng.IntN(16) {
				piece := periodic(rng, rng.IntN([]int{100, minPiece, 2 * minPiece, 5 * minPiece}[rng.IntN(4)]))
				text = append(text, piece...)
				compressor.Compress(&b, piece)
				must(t, w.WriteBlock(&b))
				if rng.IntN(4) == 0 {
					must(t, w.Flush())
				}
				if rng.IntN(4) == 0 { // the Writer does another output in between
					paused, err := w.Pause()
					must(t, err)
					w.Reset(new(bytes.Buffer), State{})
					must(t, w.WriteBlock(&b))
					w.Reset(&out, paused)
				}
			}
			must(t, w.Finish())
			if got := tool(t, firstFrame(t, out.Bytes()), "zstd", "-dc"); !bytes.Equal(got, text) {
				t.Errorf("level %d, seed %d: the first frame has %d of %d bytes", level, seed, len(got), len(text))
			}
		}
	}
}

func TestASmallZstdFrameStatesItsSize(t *testing.T) {
	for _, size := range []int{0, 100, 300 << 10} {
		text := records(size, 0)
		var header zstd.Header
		must(t, header.Decode(pack(t, Compression{Format: Zstd}, text, 100<<10)))
		if !header.HasFCS || !header.HasCheckSum || header.FrameContentSize != uint64(len(text)) {
			t.Errorf("%d bytes have the header %+v", len(text), header)
		}
	}
}
