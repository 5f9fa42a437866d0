package eval_test

import (
	"cmp"
	"context"
	"io"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/eval"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/internal/store"
)

func TestMain(m *testing.M) {
	value.PoisonReleased()
	goleak.VerifyTestMain(m)
}

// An encoding prints with its Printer, and packs a chunk by copying its text to Detail.
type encoding struct {
	printer format.Printer
	costly  bool
}

func (e encoding) NewEncoder(context.Context) format.Encoder { return &e.printer }
func (e encoding) Costly() bool                              { return e.costly }

func (encoding) NewPacker(sink.Compressors) sink.Packer {
	return func(c *sink.Chunk) error {
		c.Detail = string(c.Text)
		return nil
	}
}

func branch(t *testing.T, program string) eval.Branch {
	t.Helper()
	compiled, err := jq.Compile(program, jq.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return eval.Branch{Program: compiled, Encoding: encoding{}, Name: "of " + program}
}

func rejectsUpTo(most int64) *eval.Rejects { return &eval.Rejects{Encoding: encoding{}, Max: most} }

// A trial is one run of a Stage on a file named "in". Sizes that are left out get small ones.
type trial struct {
	eval.Options
	blockSize int
	from      eval.State
	each      func(*eval.Results) error // if set, sees each Results
}

// An outcome is all that a Stage gave.
type outcome struct {
	main, rejects, messages string
	tees                    []string
	state                   eval.State
	err                     error
}

func (tr trial) on(t *testing.T, text string) outcome {
	t.Helper()
	return tr.reading(t, strings.NewReader(text))
}

func (tr trial) reading(t *testing.T, source io.Reader) outcome {
	t.Helper()
	o := tr.Options
	o.Workers, o.ChunkSize, o.MaxRecord = cmp.Or(o.Workers, 3), cmp.Or(o.ChunkSize, 256), cmp.Or(o.MaxRecord, 1<<16)
	held := spool.New(spool.Options{Dir: t.TempDir()})
	defer held.Close()
	o.Whole.Spool, o.Whole.Monitor = held, new(progress.Monitor)

	ignore := func(string) {}
	files, err := input.NewList(t.Context(), input.Selection{Requests: []input.Request{{Name: "in", Reader: source}}},
		input.Options{Store: new(store.Store), Monitor: new(progress.Monitor), Spool: held, Workers: 1, Warn: ignore, Notify: ignore})
	if err != nil {
		t.Fatal(err)
	}
	defer files.Close() //nolint:errcheck // only read
	reader := format.NewReader(format.Options{
		Formats:   []format.Format{&format.JSON{Diverting: o.Rejects != nil, CountLines: true}},
		BlockSize: cmp.Or(tr.blockSize, 512), MaxRecord: o.MaxRecord, Spool: held,
	})
	defer reader.Close()

	got := outcome{tees: make([]string, len(o.Tees)), state: tr.from}
	got.err = eval.New(o).Results(reader.Blocks(files.Files(input.Position{})), tr.from)(t.Context(), func(r *eval.Results) error {
		got.main += packed(t, &r.Chunks.Main)
		got.rejects += packed(t, &r.Chunks.Rejects)
		for i := range r.Chunks.Tees {
			got.tees[i] += packed(t, &r.Chunks.Tees[i])
		}
		got.messages, got.state = got.messages+string(r.Messages), r.State
		if tr.each != nil {
			return tr.each(r)
		}
		return nil
	})
	return got
}

// packed returns the text of a chunk, and checks that it was packed and counted as it now stands.
func packed(t *testing.T, c *sink.Chunk) string {
	t.Helper()
	text := string(c.Text)
	if text != "" && c.Detail != text {
		t.Errorf("the chunk %q was packed as %q", text, c.Detail)
	}
	if ends := strings.Count(text, "\n") + strings.Count(text, "\x00"); int64(ends) != c.Values {
		t.Errorf("the chunk %q is said to have %d values", text, c.Values)
	}
	return text
}
