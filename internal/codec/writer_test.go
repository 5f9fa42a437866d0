package codec

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// records makes readings, each followed by so many fields that rarely change.
func records(size, fields int) []byte {
	rng := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for len(text) < size {
		text = fmt.Appendf(text, `{"sensor":"roof-%04d","temperatureF":%v`, rng.IntN(2000), float64(rng.IntN(4000))/100*9/5+32)
		for i := range fields {
			text = fmt.Appendf(text, `,"%x":%d`, uint32(i+1)*2654435761, rng.IntN(20)/19)
		}
		text = append(text, "}\n"...)
	}
	return text
}

// pack writes text in pieces of the given size.
func pack(t *testing.T, c Compression, text []byte, piece int) []byte {
	t.Helper()
	var out bytes.Buffer
	var b Block
	w, compressor := c.NewWriter(&out, State{}), c.NewCompressor()
	for ; len(text) > 0; text = text[min(piece, len(text)):] {
		compressor.Compress(&b, text[:min(piece, len(text))])
		must(t, w.WriteBlock(&b))
	}
	must(t, w.Finish())
	return out.Bytes()
}

func unpack(stored []byte, o Options) ([]byte, error) { return unpackFrom(bytes.NewReader(stored), o) }

func unpackFrom(src io.Reader, o Options) ([]byte, error) {
	r, err := NewReader(src, o)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

// tool pipes input through an outside program.
func tool(t testing.TB, input []byte, name string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(testenv.Program(t, name), args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", name, err, &stderr)
	}
	return out
}

func TestAnyMixOfCallsAndResumesDecodesToTheText(t *testing.T) {
	all := records(1<<20, 0)
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 0))
		c := []Compression{{}, {Gzip, 0}, {Gzip, 0}, {Gzip, 1}, {Zstd, 0}}[seed%5]
		var (
			out          bytes.Buffer
			b            Block
			saved        = []byte("{}")
			stored, done int
		)
		text, w, compressor := all[:rng.IntN(len(all))], c.NewWriter(&out, State{}), c.NewCompressor()
		for at := 0; at < len(text); {
			piece := text[at:min(len(text), at+rng.IntN(1<<(10+rng.IntN(10))))]
			compressor.Compress(&b, piece)
			must(t, w.WriteBlock(&b))
			at += len(piece)
			switch rng.IntN(6) {
			case 0:
				must(t, w.Flush())
				if got, _ := unpack(out.Bytes(), Options{}); !bytes.Equal(got, text[:at]) {
					t.Fatalf("seed %d: %d of %d bytes can be read after Flush", seed, len(got), at)
				}
			case 1:
				state, err := w.Checkpoint()
				must(t, err)
				saved, _ = json.Marshal(state)
				stored, done = out.Len(), at
			case 2: // crash and resume
				var state State
				must(t, json.Unmarshal(saved, &state))
				out.Truncate(stored)
				w, at = c.NewWriter(&out, state), done
			}
		}
		must(t, w.Finish())
		if got, err := unpack(out.Bytes(), Options{}); err != nil || !bytes.Equal(got, text) {
			t.Fatalf("seed %d: got %d of %d bytes, %v", seed, len(got), len(text), err)
		}
		if c.Format == Gzip {
			r, err := gzip.NewReader(&out)
			must(t, err)
			r.Multistream(false)
			if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, text) || out.Len() > 0 {
				t.Fatalf("seed %d: the first member has %d of %d bytes, %v", seed, len(got), len(text), err)
			}
		}
	}
}

func TestRealToolsBothWays(t *testing.T) {
	for format, levels := range map[Format][]int{Gzip: {0, 1, 9}, Zstd: {0, 1, 19}} {
		t.Run(string(format), func(t *testing.T) {
			for _, text := range [][]byte{nil, []byte("1\n"), records(300<<10, 0)} {
				for _, level := range levels {
					if got := tool(t, pack(t, Compression{format, level}, text, 100<<10), string(format), "-dc"); !bytes.Equal(got, text) {
						t.Errorf("level %d: the tool read %d of %d bytes", level, len(got), len(text))
					}
				}
				if got, err := unpack(tool(t, text, string(format), "-c"), Options{}); err != nil || !bytes.Equal(got, text) {
					t.Errorf("read %d of the tool's %d bytes, %v", len(got), len(text), err)
				}
			}
		})
	}
}

func TestGzipSizeWhateverThePieces(t *testing.T) {
	c := Compression{Format: Gzip}
	for _, fields := range []int{0, 10, 100} {
		text := records(2<<20, fields)
		usual := len(tool(t, text, "gzip", "-c"))
		for _, piece := range []int{100, 20 << 10, minPiece, 200 << 10, c.PieceSize()} {
			if size := len(pack(t, c, text, piece)); size > usual*105/100 {
				t.Errorf("%d fields, pieces of %d: %d bytes, and gzip makes %d", fields, piece, size, usual)
			}
		}
	}
}

// failOnce fails its first write and counts the bytes of later ones.
type failOnce struct {
	failed bool
	later  int
}

func (f *failOnce) Write(p []byte) (int, error) {
	if !f.failed {
		f.failed = true
		return 0, io.ErrClosedPipe
	}
	f.later += len(p)
	return len(p), nil
}

func TestAFailedOutputIsNeverFinished(t *testing.T) {
	for _, format := range []Format{None, Gzip, Zstd} {
		var dst failOnce
		w := Compression{Format: format}.NewWriter(&dst, State{})
		_, _ = w.Write([]byte("1\n"))
		_ = w.Flush()
		if err := w.Finish(); !errors.Is(err, io.ErrClosedPipe) || dst.later > 0 {
			t.Errorf("%s: Finish gave %v and wrote %d bytes", format, err, dst.later)
		}
	}
}

func TestForNameAndCheck(t *testing.T) {
	for name, want := range map[string]string{"a": "none false", "a.GZ": "gzip false", "a.zst.age": "zstd true", "a.gzip": "gzip false", "a.zstd": "zstd false", "a.age": "none true", "a.gz.txt": "none false"} {
		if format, encrypted := ForName(name); fmt.Sprint(format, " ", encrypted) != want {
			t.Errorf("%s: %s %v", name, format, encrypted)
		}
	}
	for c, ok := range map[Compression]bool{{}: true, {Gzip, 9}: true, {Gzip, 10}: false, {Zstd, 22}: true, {Zstd, -1}: false, {"xz", 0}: false} {
		if err := c.Check(); (err == nil) != ok {
			t.Errorf("%v: %v", c, err)
		}
	}
}
