package input_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/store"
)

// randomFiles fills the folder t with files of every size that reading ahead tells apart.
func randomFiles(r *rand.Rand, count int) (names, texts []string) {
	for i := range count {
		lines := r.IntN(30)
		if r.IntN(40) == 0 {
			lines = r.IntN(1 << (10 + r.IntN(10)))
		}
		name, text := fmt.Sprintf("t/%d/%04d", i/100, i), strings.Repeat(fmt.Sprintf("[%d,%d]\n", i, r.Uint32()), lines)
		if r.IntN(2) == 0 {
			write(name, gzipped(text))
		} else {
			write(name, text)
		}
		names, texts = append(names, name), append(texts, text)
	}
	return names, texts
}

func TestReadingAheadIsAsReadingOneByOne(t *testing.T) {
	inFolder(t)
	r := rand.New(rand.NewPCG(1, 1))
	names, texts := randomFiles(r, 600)
	for _, first := range []int{0, 1, 377, 599, 600} {
		from, want := input.Position{File: first}, slices.Clone(texts[first:])
		if len(want) > 0 {
			from.Offset = int64(len(want[0]) / 2)
			want[0] = want[0][from.Offset:]
		}
		got := read(t, named("t"), from)
		if got.err != nil || !slices.Equal(got.labels, names[first:]) || !slices.Equal(got.texts, want) {
			t.Errorf("from %+v: %d files, %v", from, len(got.labels), got.err)
		}
	}

	// A failure that was met ahead waits for its turn.
	packed := gzipped("1\n")
	write(names[300], packed[:len(packed)-1])
	got := readAll(t, "t")
	wantFailure(t, got.err, names[300]+": gzip: the data is cut short")
	if !slices.Equal(got.texts, append(texts[:300:300], "1\n")) {
		t.Errorf("%d files came before the failure", len(got.texts))
	}
}

func TestAMissingFile(t *testing.T) {
	inFolder(t, "a", "1", "b", "2")
	for inTurn, want := range map[bool]string{false: "", true: "a"} {
		s := named("a", "none", "b")
		s.MissingInTurn = inTurn
		if r := read(t, s, input.Position{}); !errors.Is(r.err, os.ErrNotExist) || r.names() != want {
			t.Errorf("in turn: %v; got %q, %v", inTurn, r.names(), r.err)
		}
	}
}

func TestShardsTileTheFiles(t *testing.T) {
	inFolder(t)
	names, _ := randomFiles(rand.New(rand.NewPCG(2, 2)), 40)
	for _, count := range []int{1, 3, 50} {
		reached := map[string]int64{}
		for index := range count {
			s := named("t")
			s.Shard = input.Shard{Index: index + 1, Count: count}
			list := must(new(reading).newList(t, s))
			must(0, list.All()(t.Context(), func(f *input.File) error {
				if f.Start() != reached[f.Label] {
					t.Errorf("%v takes %s from %d, and not %d", s.Shard, f.Label, f.Start(), reached[f.Label])
				}
				reached[f.Label] += f.Share()
				return nil
			}))
			must(0, list.Close())
		}
		for _, name := range names {
			if size := must(os.Stat(name)).Size(); reached[name] != size {
				t.Errorf("%d shards took %d of the %d bytes of %s", count, reached[name], size, name)
			}
		}
	}
}

func TestSmallURLsAreFetchedAtOnce(t *testing.T) {
	const together = 8
	var waiting sync.WaitGroup
	waiting.Add(together)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/0" { // that one shows that they are small
			waiting.Done()
			waiting.Wait()
		}
		fmt.Fprint(w, r.URL.Path[1:])
	}))
	defer server.Close()
	var urls []string
	for i := range 1 + together {
		urls = append(urls, fmt.Sprint(server.URL, "/", i))
	}
	if r := readAll(t, urls...); r.err != nil || strings.Join(r.texts, "") != "012345678" {
		t.Errorf("got %q, %v", r.texts, r.err)
	}
}

func TestAFileThatChangesWhileItIsRead(t *testing.T) {
	before := strings.Repeat("1234567\n", 20_000)
	for name, c := range map[string]struct {
		after   string
		changed bool
	}{
		"appended to":  {before + "8\n", false},
		"cut":          {before[:800], true},
		"written over": {"0\n" + before, true},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, "log", before)
			list := must(new(reading).newList(t, named("log")))
			_ = list.Files(input.Position{})(t.Context(), func(f *input.File) error { // Close has the verdict
				text := must(f.Open(t.Context()))
				write("log", c.after)
				must(io.Copy(io.Discard, text))
				return text.Close(0)
			})
			if err := list.Close(); errors.Is(err, store.ErrChanged) != c.changed || !c.changed && err != nil {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestCutterGathersSmallInputsAndDividesLargeOnes(t *testing.T) {
	c := input.NewCutter(100)
	c.Add(30, false)
	c.Add(60, true)
	c.Add(0, false)
	c.Add(150, false)
	c.Add(20, false)
	c.Add(250, true)
	const want = "[[{0 0 30} {1 0 60}] [{3 0 75}] [{3 75 150} {4 0 20}] [{5 0 250}]]"
	if got := fmt.Sprint(c.Pieces()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
