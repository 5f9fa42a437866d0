package table_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/format/csv"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/internal/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// values returns those of some JSON text.
func values(text string) (all []value.Value) {
	must(0, new(table.Scanner).Each([]byte(text), func(b *scan.Batch) error {
		for i := range b.Records {
			all = append(all, value.Share(value.Keep(value.Record(b, i))))
		}
		return nil
	}))
	return all
}

// A written is what came of writing results to a table's sink.
type written struct {
	file    []byte
	notes   []string
	refused []string // why each result that was a bad record was one
}

// write takes results to a sink as a run does, and leaves to r what a run leaves to chance: where chunks
// end, how many are on their way at once, and which stray results are printed and then taken back.
func write(t *testing.T, to table.Table, results []value.Value, r *rand.Rand) (w written, _ error) {
	t.Helper()
	var file bytes.Buffer
	held := spool.New(spool.Options{Dir: t.TempDir()})
	defer held.Close()
	o := sink.FileOptions{Name: filepath.Join(t.TempDir(), "out"), Store: new(store.Store), Hash: true, Monitor: new(progress.Monitor)}
	if r.IntN(2) == 0 { // which cannot be rewound
		o.Writer = &file
	}
	out := must(table.NewSink(to, o, held, func(note string) { w.notes = append(w.notes, note) }))
	defer func() { must(0, out.Close()) }()
	must(out.Recover(t.Context()))
	txn, encoder, pack := must(out.Begin()), out.NewEncoder(t.Context()), out.NewPacker(sink.Compressors{})
	gatherer, _ := encoder.(format.Gatherer)
	strays := append(values(`{"stray":[1]}`), results[:min(len(results), 1)]...)

	var ahead []*sink.Chunk
	for len(results)+len(ahead) > 0 {
		if len(results) == 0 || len(ahead) > r.IntN(4) {
			if err := txn.Write(ahead[0]); err != nil {
				return w, err
			}
			ahead = ahead[1:]
			continue
		}
		c, count := new(sink.Chunk), min(1+r.IntN(60), len(results))
		if gatherer != nil {
			gatherer.BeginChunk()
		}
		for _, v := range results[:count] {
			text, err := encoder.Append(c.Text, v)
			if err != nil {
				w.refused = append(w.refused, err.Error())
				continue
			}
			c.Text, c.Values = text, c.Values+1
			if r.IntN(100) == 0 {
				_, _ = encoder.Append(c.Text, strays[r.IntN(len(strays))])
			}
		}
		if gatherer != nil {
			c.Detail = gatherer.EndChunk(c.Text, nil)
		}
		must(0, pack(c))
		results, ahead = results[count:], append(ahead, c)
	}
	if _, err := txn.Prepare(progress.Position{Stage: progress.RunEnded}); err != nil {
		return w, err
	}
	must(0, txn.Commit())
	w.file = file.Bytes()
	if o.Writer == nil {
		w.file = must(os.ReadFile(o.Name))
	}
	if got := out.Result(); got.Size != int64(len(w.file)) || got.SHA256 != fmt.Sprintf("%x", sha256.Sum256(w.file)) {
		t.Errorf("a file of %d bytes is described as %+v", len(w.file), got)
	}
	return w, nil
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 25)) }

func newCSV(o table.Options) table.Table {
	o.Workers = 3
	return must(table.NewText(func(s *shape.Shape) (table.Layout, error) {
		return csv.NewLayout(s, csv.WriteOptions{Separator: ','}), nil
	}, o))
}

func TestTextWaitsForItsLastColumn(t *testing.T) {
	var rows, want strings.Builder
	want.WriteString("n,pad,late.key\n")
	for i := range 4000 { // several groups
		fmt.Fprintf(&rows, `{"n":%d,"pad":"%0500d"}`, i, i)
		fmt.Fprintf(&want, "%d,%0500d,\n", i, i)
	}
	got := must(write(t, newCSV(table.Options{}), values(rows.String()+`{"late":{"key":true}}`), seeded(1)))
	if string(got.file) != want.String()+",,true\n" {
		t.Errorf("got %.200q", got.file)
	}
}

func TestTextThatIsReadAsItIsWritten(t *testing.T) {
	got := must(write(t, newCSV(table.Options{FirstResult: true}), values(`{"a":1} {"a":2,"b":3} {"a":4}`), seeded(1)))
	if string(got.file) != "a\n1\n4\n" || len(got.refused) != 1 || !strings.Contains(got.refused[0], `no column "b"`) {
		t.Errorf("got %q, and refused %q", got.file, got.refused)
	}
}

func TestTooManyColumns(t *testing.T) {
	var rows strings.Builder
	for i := range shape.MaxRootKeys/1000 + 1 {
		rows.WriteString(`{"k":0`)
		for j := range 1000 {
			fmt.Fprintf(&rows, `,"k%d":0`, 1000*i+j)
		}
		rows.WriteString("}")
	}
	for _, to := range []table.Table{newCSV(table.Options{}), newParquet(table.ParquetOptions{})} {
		if _, err := write(t, to, values(rows.String()), seeded(1)); err == nil || err.Error() != table.ErrTooWide.Error() {
			t.Errorf("%T: %v", to, err)
		}
	}
}
