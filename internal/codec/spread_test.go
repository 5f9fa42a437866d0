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

// markedGzip has a mark after each 20 KB. After the first parts, its blocks look back past them.
func markedGzip(text []byte, independentParts int) []byte {
	out := bytes.NewBufferString(gzipHeader)
	w, _ := flate.NewWriter(out, 2)
	for i, part := range slices.Collect(slices.Chunk(text, 20_000)) {
		if i < independentParts {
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
	text    []byte
	pack    func(text []byte) []byte
	spreads bool // a good share of the text can be decoded apart
}

func seamCases(t *testing.T) map[string]seamCase {
	// A Writer leaves few seams, so its text has to be long. It repeats itself, which makes it quick to decode.
	short, long := records(400<<10, 0), bytes.Repeat(records(24<<10, 0), 140)
	own := func(f Format, piece int) func([]byte) []byte {
		return func(text []byte) []byte { return pack(t, Compression{Format: f}, text, piece) }
	}
	parts := func(size int, pack func([]byte) []byte, between string) func([]byte) []byte {
		return func(text []byte) []byte {
			return inParts(text, size, func(part []byte) []byte { return append(pack(part), between...) })
		}
	}
	marked := func(independentParts int) func([]byte) []byte {
		return func(text []byte) []byte { return markedGzip(text, independentParts) }
	}
	encoder := newZstdEncoder(1)
	frame := func(text []byte) []byte { return encoder.EncodeAll(text, nil) }
	members := parts(20_000, gzipAt(1), "")
	return map[string]seamCase{
		"own gzip":               {long, own(Gzip, 300<<10), true},
		"own gzip, small pieces": {long, own(Gzip, 5000), true},
		"own gzip in a row":      {long, parts(2200<<10, own(Gzip, 300<<10), ""), false},
		"gzip members":           {short, members, true},
		"gzip members and zeros": {short, parts(20_000, gzipAt(1), "\x00\x00"), true},
		"true marks":             {short, marked(100), true},
		"false marks":            {short, marked(0), false},
		"marks that turn false":  {short, marked(15), true},
		"own zstd":               {long, own(Zstd, 300<<10), true},
		"own zstd, small pieces": {long, own(Zstd, 5000), true},
		"own zstd in a row":      {long, parts(2200<<10, own(Zstd, 300<<10), ""), false},
		"zstd frames":            {short, parts(20_000, frame, ""), true},
		"zstd with an index":     {short, parts(20_000, frame, skippableFrame+"\x02\x00\x00\x00ab"), true},
		"members in a frame":     {short, func(text []byte) []byte { return frame(members(text)) }, true},
	}
}

// The plain decoders are the twins: whatever is done to the data, text and error must be theirs.
func TestSpreadingChangesNothing(t *testing.T) {
	for name, c := range seamCases(t) {
		whole := c.pack(c.text)
		t.Run(name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(uint64(len(whole)), 0))
			got, lent, err := readSpread(bytes.NewReader(whole), rng)
			if err != nil || !bytes.Equal(got, c.text) || c.spreads && lent < len(c.text)/4 {
				t.Fatalf("%d of %d bytes, %d of them lent: %v", len(got), len(c.text), lent, err)
			}
			at, nearEnd := 100+rng.IntN(len(whole)-100), len(whole)-1-rng.IntN(4)
			for damage, stored := range map[string][]byte{
				"cut":              whole[:at],
				"cut near the end": whole[:nearEnd],
				"flipped":          flip(whole, at),
				"flipped sum":      flip(whole, nearEnd),
				"followed":         append(slices.Clip(whole), "junk"[:1+rng.IntN(4)]...),
			} {
				want, wantErr := unpack(stored, Options{})
				got, _, err := readSpread(bytes.NewReader(stored), rng)
				if !sameOutcome(got, err, want, wantErr) {
					t.Errorf("%s: %d bytes and %v, want %d and %v", damage, len(got), err, len(want), wantErr)
				}
			}
			broken := errors.New("disk on fire")
			got, _, err = readSpread(io.MultiReader(bytes.NewReader(whole[:at]), iotest.ErrReader(broken)), rng)
			if !errors.Is(err, broken) || errors.As(err, new(*Error)) || !bytes.HasPrefix(c.text, got) {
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
	text := bytes.Repeat(slices.Concat(records(3000, 0), []byte(gzipSeam+gzipHeader+zstdSeam+gz("1\n"))), 200)
	stored := func(p []byte) []byte { return gzipAt(gzip.NoCompression)(p) }
	for name, packed := range map[string][]byte{
		"members": inParts(text, 100_000, stored),
		"marks":   slices.Concat(markedGzip(text[:200_000], 100), stored(text[200_000:])),
	} {
		if got, _, err := readSpread(bytes.NewReader(packed), rand.New(rand.NewPCG(1, 1))); err != nil || !bytes.Equal(got, text) {
			t.Errorf("%s: %d of %d bytes, %v", name, len(got), len(text), err)
		}
	}
}

func TestASectionWithTooMuchTextIsNotHeld(t *testing.T) {
	encoder := newZstdEncoder(1)
	small, large := records(200<<10, 0), bytes.Repeat([]byte("\n"), maxSectionText+1<<20)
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
	text := bytes.Repeat(records(25<<10, 0), 100)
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
	r, err := NewReader(bytes.NewReader(inParts(records(600<<10, 0), 60_000, gzipAt(1))), Options{Decoders: 4})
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
