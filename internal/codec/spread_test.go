package codec

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"

	"github.com/weir-streams/weir/stream"
)

// readSpread takes the text of src by Lend where that works, and now and then by Read all the same.
func readSpread(src io.Reader, rng *rand.Rand) (text []byte, lent int, err error) {
	r, err := NewReader(src, Options{Decoders: 2 + rng.IntN(3)})
	if err != nil {
		return nil, 0, err
	}
	defer r.Close()
	r.Spread(&stream.Pool{Size: 4 << (10 + rng.IntN(7)), Poison: true})
	buf := make([]byte, 8<<10)
	for err == nil {
		if rng.IntN(50) > 0 {
			if piece := r.Lend(); piece != nil {
				text, lent = append(text, piece.Bytes...), lent+len(piece.Bytes)
				piece.Release()
				continue
			}
		}
		var n int
		n, err = r.Read(buf[:1+rng.IntN(len(buf))])
		text = append(text, buf[:n]...)
	}
	if !failed(err) {
		err = nil
	}
	return text, lent, err
}

func inParts(text []byte, size int, pack func([]byte) []byte) (stored []byte) {
	for part := range slices.Chunk(text, size) {
		stored = append(stored, pack(part)...)
	}
	return stored
}

func gzipAt(level int) func([]byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, level)
	return func(text []byte) []byte {
		out.Reset()
		w.Reset(&out)
		_, _ = w.Write(text)
		_ = w.Close()
		return bytes.Clone(out.Bytes())
	}
}

// markedGzip has a mark after each 100 KB, and blocks that look back past it unless they are independent.
func markedGzip(text []byte, independent func(part int) bool) []byte {
	out := bytes.NewBufferString(gzipHeader)
	w, _ := flate.NewWriter(out, 2)
	for i, part := range slices.Collect(slices.Chunk(text, 100_000)) {
		if independent(i) {
			w.Reset(out)
		}
		_, _ = w.Write(part)
		_ = w.Flush()
		out.WriteString(emptyStoredBlock)
	}
	_ = w.Close()
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(out.Bytes(), crc32.ChecksumIEEE(text)), uint32(len(text)))
}

type seamCase struct {
	stored  []byte
	spreads bool // a good share of the text can be decoded apart
}

func seamCases(t *testing.T, text []byte) map[string]seamCase {
	encoder := newZstdEncoder(1)
	frame := func(text []byte) []byte { return encoder.EncodeAll(text, nil) }
	own := func(f Format) func([]byte) []byte {
		return func(text []byte) []byte { return pack(t, Compression{f, 1}, text, 300<<10) }
	}
	skippable := []byte(skippableFrame + "\x02\x00\x00\x00ab")
	return map[string]seamCase{
		"own gzip":               {pack(t, Compression{Format: Gzip}, text, 300<<10), true},
		"own gzip, small pieces": {pack(t, Compression{Gzip, 1}, text, 5000), true},
		"own gzip in a row":      {inParts(text, 2200<<10, own(Gzip)), false},
		"gzip members":           {inParts(text, 60_000, gzipAt(1)), true},
		"gzip members and zeros": {inParts(text, 60_000, func(p []byte) []byte { return append(gzipAt(1)(p), 0, 0) }), true},
		"one gzip member":        {gzipAt(1)(text), false},
		"true marks":             {markedGzip(text, func(int) bool { return true }), true},
		"false marks":            {markedGzip(text, func(int) bool { return false }), false},
		"marks that turn false":  {markedGzip(text, func(i int) bool { return i < 30 }), true},
		"own zstd":               {own(Zstd)(text), true},
		"own zstd, small pieces": {pack(t, Compression{Format: Zstd}, text, 5000), true},
		"own zstd in a row":      {inParts(text, 2200<<10, own(Zstd)), false},
		"zstd frames":            {inParts(text, 200_000, frame), true},
		"zstd with an index":     {inParts(text, 200_000, func(p []byte) []byte { return append(frame(p), skippable...) }), true},
		"one zstd frame":         {frame(text), false},
		"members in a frame":     {frame(inParts(text, 60_000, gzipAt(1))), true},
	}
}

// The plain decoders are the twins: whatever is done to the data, text and error must be theirs.
func TestSpreadingChangesNothing(t *testing.T) {
	text := records(4500<<10, 0)
	for name, c := range seamCases(t, text) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(uint64(len(c.stored)), 0))
			got, lent, err := readSpread(bytes.NewReader(c.stored), rng)
			if err != nil || !bytes.Equal(got, text) || c.spreads && lent < len(text)/3 {
				t.Fatalf("%d of %d bytes, %d of them lent: %v", len(got), len(text), lent, err)
			}
			at, nearEnd := 100+rng.IntN(len(c.stored)-100), len(c.stored)-1-rng.IntN(8)
			for damage, stored := range map[string][]byte{
				"cut":              c.stored[:at],
				"cut near the end": c.stored[:nearEnd],
				"flipped":          flip(c.stored, at),
				"flipped sum":      flip(c.stored, nearEnd),
				"followed":         append(slices.Clip(c.stored), "junk"[:1+rng.IntN(4)]...),
			} {
				want, wantErr := unpack(stored, Options{})
				got, _, err := readSpread(bytes.NewReader(stored), rng)
				if !sameOutcome(got, err, want, wantErr) {
					t.Errorf("%s: %d bytes and %v, want %d and %v", damage, len(got), err, len(want), wantErr)
				}
			}
			broken := errors.New("disk on fire")
			got, _, err = readSpread(io.MultiReader(bytes.NewReader(c.stored[:at]), iotest.ErrReader(broken)), rng)
			if !errors.Is(err, broken) || errors.As(err, new(*Error)) || !bytes.HasPrefix(text, got) {
				t.Errorf("a source that fails: %d bytes and %v", len(got), err)
			}
		})
	}
}

func flip(stored []byte, at int) []byte {
	stored = bytes.Clone(stored)
	stored[at] ^= 0x10
	return stored
}

// sameOutcome allows for the zstd library, which keeps back the last block of a frame whose sum is bad,
// and whose words for a corrupt block depend on how much of its frame it has seen.
func sameOutcome(got []byte, err error, want []byte, wantErr error) bool {
	if wanted, ok := errors.AsType[*Error](wantErr); ok && wanted.Layer == "zstd" {
		e, ok := errors.AsType[*Error](err)
		return ok && e.Layer == "zstd" && errors.Is(err, io.ErrUnexpectedEOF) == errors.Is(wantErr, io.ErrUnexpectedEOF) &&
			bytes.HasPrefix(got, want) && len(got)-len(want) <= 128<<10
	}
	return bytes.Equal(got, want) && fmt.Sprint(err) == fmt.Sprint(wantErr)
}

func TestTextThatLooksLikeSeams(t *testing.T) {
	text := bytes.Repeat(slices.Concat(records(3000, 0), []byte(gzipSeam+gzipHeader+zstdSeam+gz("1\n"))), 600)
	stored := func(p []byte) []byte { return gzipAt(gzip.NoCompression)(p) }
	for name, packed := range map[string][]byte{
		"members": inParts(text, 150_000, stored),
		"marks":   slices.Concat(markedGzip(text[:500_000], func(int) bool { return true }), stored(text[500_000:])),
	} {
		if got, _, err := readSpread(bytes.NewReader(packed), rand.New(rand.NewPCG(1, 1))); err != nil || !bytes.Equal(got, text) {
			t.Errorf("%s: %d of %d bytes, %v", name, len(got), len(text), err)
		}
	}
}

func TestASectionWithTooMuchTextIsNotHeld(t *testing.T) {
	encoder := newZstdEncoder(1)
	small, large := records(600<<10, 0), bytes.Repeat([]byte("0\n"), maxSectionText)
	var text, stored []byte
	for _, part := range [][]byte{small, large, small, small} {
		text, stored = append(text, part...), encoder.EncodeAll(part, stored)
	}
	got, lent, err := readSpread(bytes.NewReader(stored), rand.New(rand.NewPCG(1, 1)))
	if err != nil || !bytes.Equal(got, text) || lent > 2*len(small) {
		t.Errorf("%d of %d bytes, %d of them lent: %v", len(got), len(text), lent, err)
	}
}

func TestOtherToolsReadPastSeams(t *testing.T) {
	text := records(2500<<10, 0)
	for format, mark := range map[Format]string{Gzip: gzipSeam, Zstd: zstdSeam} {
		stored := pack(t, Compression{Format: format}, text, 300<<10)
		if marks := bytes.Count(stored, []byte(mark)); marks != 2 {
			t.Errorf("%s has %d marks", format, marks)
		}
		if got := tool(t, stored, string(format), "-dc"); !bytes.Equal(got, text) {
			t.Errorf("%s read %d of %d bytes", format, len(got), len(text))
		}
	}
}

func TestCloseStopsTheSections(t *testing.T) {
	r, err := NewReader(bytes.NewReader(inParts(records(2<<20, 0), 60_000, gzipAt(1))), Options{Decoders: 4})
	must(t, err)
	r.Spread(&stream.Pool{Size: 4 << 10})
	_, err = io.CopyN(io.Discard, r, 100_000)
	must(t, err)
	spreader := r.spreader
	if len(spreader.sections) == 0 {
		t.Fatal("no section is under way")
	}
	r.Close()
	if len(spreader.sections) > 0 || r.Lend() != nil {
		t.Error("text is left after Close")
	}
}

// FuzzSpread repeats its input, so that there is enough of it for sections.
func FuzzSpread(f *testing.F) {
	text := records(2000, 0)
	encoder, _ := zstd.NewWriter(nil)
	f.Add([]byte{}, gzipAt(6)(text), []byte{})
	f.Add([]byte(gzipHeader), append(newDeflater(0).Append(nil, text, 0), emptyStoredBlock...), []byte(lastBlock))
	f.Add([]byte{}, encoder.EncodeAll(text, nil), []byte(skippableFrame))
	f.Fuzz(func(t *testing.T, head, body, tail []byte) {
		stored := slices.Concat(head, bytes.Repeat(body, 100<<10/(len(body)+100)), tail)
		want, wantErr := unpack(stored, Options{})
		got, _, err := readSpread(bytes.NewReader(stored), rand.New(rand.NewPCG(1, 1)))
		if (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got, want) {
			t.Fatalf("%d bytes and %v, want %d and %v", len(got), err, len(want), wantErr)
		}
	})
}
