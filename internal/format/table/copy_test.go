package table_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/format/parquet"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/internal/testenv"
	"github.com/weir-streams/weir/internal/vector"
	"github.com/weir-streams/weir/internal/view"
)

// passOn writes most rows of some files to a new one, either from vector to vector wherever that can be
// done, or else only as values. It also returns how many went the first way.
func passOn(t *testing.T, files [][]byte, copying bool) (_ []byte, copied int, _ error) {
	t.Helper()
	var file bytes.Buffer
	held, r := spool.New(spool.Options{Dir: t.TempDir()}), seeded(1)
	defer held.Close()
	o := sink.FileOptions{Name: "out", Writer: &file, Monitor: new(progress.Monitor)}
	out := must(table.NewSink(newParquet(table.ParquetOptions{GroupWeight: 32 << 10}), o, held, func(string) {}))
	defer func() { must(0, out.Close()) }()
	must(out.Recover(t.Context()))
	txn, encoder, pack := must(out.Begin()), out.NewEncoder(t.Context()), out.NewPacker(sink.Compressors{})
	copier := encoder.(format.Copier)

	writeChunk := func(b *vector.Batch, rows []int32) (err error) {
		c, n := &sink.Chunk{Values: int64(len(rows))}, 0
		copier.BeginChunk()
		if copying {
			c.Text, n, err = copier.Copy(nil, b, rows)
			copied += n
		}
		if err == nil {
			err = vector.NewBuilder(b.Table.Root).Each(b, rows[n:], func(_ int, row value.Value) (err error) {
				c.Text, err = encoder.Append(c.Text, row)
				return err
			})
		}
		c.Detail = copier.EndChunk(c.Text, nil)
		if err != nil {
			return err
		}
		must(0, pack(c))
		return txn.Write(c)
	}
	for _, stored := range files {
		f, err := parquet.Open(bytes.NewReader(stored), int64(len(stored)), 0)
		if err != nil {
			return nil, 0, err
		}
		keys := view.View{Fields: []view.Field{{Name: "folder", JSON: `"a"`}}}
		err = f.ReadBatches(t.Context(), parquet.Options{Needs: reach.All(), EndRow: f.Rows(), View: keys, Marks: true}, func(b *vector.Batch) (err error) {
			for rows := range slices.Chunk(slices.DeleteFunc(slices.Clone(b.Rows), func(int32) bool { return r.IntN(8) == 0 }), 100) {
				if err == nil {
					err = writeChunk(b, rows)
				}
			}
			return err
		})
		if err != nil {
			return nil, 0, err
		}
	}
	_, err := txn.Prepare(progress.Position{Stage: progress.RunEnded})
	return file.Bytes(), copied, err
}

// checkCopy holds the two ways of passOn to the same bytes, or the same error.
func checkCopy(t *testing.T, name any, files ...[]byte) (copied int) {
	t.Helper()
	got, copied, gotErr := passOn(t, files, true)
	want, _, wantErr := passOn(t, files, false)
	if !bytes.Equal(got, want) || (gotErr == nil) != (wantErr == nil) {
		t.Errorf("%v: copying gives %d bytes and %v, and values give %d and %v", name, len(got), gotErr, len(want), wantErr)
	}
	return copied
}

func TestCopyingChangesNothing(t *testing.T) {
	copied := 0
	for seed := range uint64(40) {
		m := maker{seeded(seed), []int{0, 0, 0, 5000}[seed%4]}
		next := m.objectsOf(3)
		files := make([][]byte, 2) // whose types may differ
		for i := range files {
			var text strings.Builder
			for range 700 {
				text.WriteString(next() + "\n")
			}
			files[i] = must(table.ParquetOf(column.Of(column.Struct), []byte(text.String()), table.ParquetOptions{GroupWeight: 20 << 10}))
		}
		copied += checkCopy(t, seed, files...)
	}
	if copied < 20_000 {
		t.Errorf("only %d rows were copied", copied)
	}
}

func TestCopyingEachType(t *testing.T) {
	for name, c := range samples {
		file := must(write(t, newParquet(given(".v", name)), rowsOf(strings.Repeat(c.fit+" null ", 200)), seeded(1))).file
		if checkCopy(t, name, file) == 0 && name != "json" && !strings.HasPrefix(name, "map") {
			t.Errorf("%s: no row was copied", name)
		}
	}
}

// Other writers have required fields, and store decimals in other widths. Their files have no checksums,
// so damage reaches the levels and the values.
func TestCopyingWhatPeersWrite(t *testing.T) {
	t.Parallel()
	name := filepath.Join(t.TempDir(), "required.parquet")
	testenv.Python(t, "testdata/required.py", name)
	file := must(os.ReadFile(name))
	if checkCopy(t, "sound", file) == 0 {
		t.Error("no row was copied")
	}
	for seed := range uint64(60) {
		damaged, r := bytes.Clone(file), seeded(seed)
		damaged[r.IntN(len(file))] ^= 1 << r.IntN(8)
		checkCopy(t, seed, damaged)
	}
}
