package xz

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weir-streams/weir/internal/testenv"
)

func pack(t testing.TB, text []byte, options string) []byte {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, "xz"), strings.Fields(options)...)
	cmd.Stdin = bytes.NewReader(text)
	stored, err := cmd.Output()
	if err != nil {
		t.Fatalf("xz %s: %v", options, err)
	}
	return stored
}

func unpack(stored []byte) ([]byte, error) {
	return io.ReadAll(NewReader(bytes.NewReader(stored), 64<<20))
}

// mixture returns records, runs, copies of earlier text, and stretches of noise of up to the given length.
func mixture(size, noise int) (text []byte) {
	random := rand.NewChaCha8([32]byte{})
	for r := rand.New(random); len(text) < size; {
		switch kind := r.IntN(2000); {
		case kind == 0:
			stretch := make([]byte, r.IntN(noise))
			_, _ = random.Read(stretch)
			text = append(text, stretch...)
		case kind < 100:
			text = append(text, bytes.Repeat([]byte("a pattern of twenty!")[r.IntN(20):], r.IntN(40))...)
		case kind < 400:
			earlier := text[len(text)-min(r.IntN(4<<r.IntN(18)), len(text)):]
			text = append(text, earlier[:min(r.IntN(300), len(earlier))]...)
		default:
			text = fmt.Appendf(text, `{"id":%d,"level":"%s"}`+"\n", r.IntN(1e4), []string{"info", "warn", "error"}[r.IntN(3)])
		}
	}
	return text
}

func TestTextIsWhatTheProgramPacked(t *testing.T) {
	text := mixture(5<<20, 200<<10)
	for _, c := range []struct {
		size    int
		options string
	}{
		{0, "-1"}, {1, "-6"}, {300_000, "-6"},
		{len(text), "--lzma2=preset=0,dict=4KiB"}, // several laps of the window
		{len(text), "--lzma2=preset=0,dict=384KiB,lc=0,lp=4,pb=4"},
		{300_000, "--lzma2=preset=1,lc=4,pb=0 --check=sha256"},
		{300_000, "--lzma2=preset=1,lc=2,lp=1,pb=3 --check=none"},
		{300_000, "-0 --check=crc32 --block-size=70001 --threads=2"}, // which states the sizes in each header
	} {
		if got, err := unpack(pack(t, text[:c.size], c.options)); err != nil || !bytes.Equal(got, text[:c.size]) {
			t.Errorf("xz %s: %d bytes of %d, %v", c.options, len(got), c.size, err)
		}
	}
}

// With a period of the window's size, every match is as far back as can be, also across the end of a lap.
func TestFarthestMatches(t *testing.T) {
	for _, period := range []int{4096, 4095, 4081} {
		text := make([]byte, period)
		_, _ = rand.NewChaCha8([32]byte{}).Read(text)
		text = bytes.Repeat(text, 7<<20/period)
		if got, err := unpack(pack(t, text, "--lzma2=preset=0,dict=4KiB")); err != nil || !bytes.Equal(got, text) {
			t.Errorf("a period of %d: %d bytes of %d, %v", period, len(got), len(text), err)
		}
	}
}

func TestDamageIsAnError(t *testing.T) {
	text := mixture(1500, 1)
	one := pack(t, text, "-0 --block-size=1000 --threads=2")
	stored, twice := slices.Concat(one, make([]byte, 4), one), slices.Concat(text, text)
	for n := range len(stored) {
		got, err := unpack(stored[:n])
		if between := n == len(one) || n == len(one)+4; between != (err == nil) || !bytes.HasPrefix(twice, got) {
			t.Fatalf("a cut at %d of %d gives %q, %v", n, len(stored), got, err)
		}
		if n == len(one)/3 && len(got) == 0 {
			t.Error("the text before a cut in a chunk is not delivered")
		}
		broken := io.MultiReader(bytes.NewReader(stored[:n]), iotest.ErrReader(iotest.ErrTimeout))
		if _, err := io.ReadAll(NewReader(broken, 1<<20)); !errors.Is(err, iotest.ErrTimeout) {
			t.Fatalf("a source that fails at %d gives %v", n, err)
		}
		changed := slices.Clone(stored)
		changed[n] ^= 1 << (n % 7)
		if got, err := unpack(changed); err == nil && !bytes.Equal(got, twice) {
			t.Fatalf("a change at %d of %d passes with another text", n, len(stored))
		}
	}
}

func TestOtherFiltersAreRefused(t *testing.T) {
	if _, err := unpack(pack(t, []byte("1\n"), "--x86 --lzma2")); !errors.Is(err, errFilter) {
		t.Errorf("got %v", err)
	}
}

func FuzzReader(f *testing.F) {
	f.Add(pack(f, mixture(600, 1), "-0 --check=none"))
	f.Fuzz(func(t *testing.T, stored []byte) {
		got, err := io.ReadAll(io.LimitReader(NewReader(bytes.NewReader(stored), 1<<20), 16<<20))
		if err != nil || len(got) == 16<<20 {
			return
		}
		if want := pack(t, stored, "--decompress"); !bytes.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func BenchmarkReader(b *testing.B) {
	text := mixture(8<<20, 1)
	stored := pack(b, text, "-1")
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, err := io.Copy(io.Discard, NewReader(bytes.NewReader(stored), 1<<20)); err != nil {
			b.Fatal(err)
		}
	}
}
