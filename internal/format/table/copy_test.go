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
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/internal/testenv"
	"github.com/weir-streams/weir/internal/vector"
	"github.com/weir-streams/weir/internal/vector/compute"
	"github.com/weir-streams/weir/internal/view"
)

// passOn writes what a program makes of most rows of some files to a new one, either from vector to vector
// wherever that can be done, or else only as values. It also returns how many went the first way.
func passOn(t *testing.T, text string, files [][]byte, copying bool) (_ []byte, copied int, _ error) {
	t.Helper()
	var file bytes.Buffer
	held, r := spool.New(spool.Options{Dir: t.TempDir()}), seeded(1)
	defer held.Close()
	o := sink.FileOptions{Name: "out", Writer: &file, Monitor: new(progress.Monitor)}
	out := must(table.NewSink(newParquet(table.ParquetOptions{GroupWeight: 32 << 10}), o, held, func(string) {}))
	defer func() { must(0, out.Close()) }()
	must(out.Recover(t.Context()))
	txn, encoder, pack := must(out.Begin()), out.NewEncoder(t.Context()), out.NewPacker(sink.Compressors{})
	copier, program := encoder.(format.Copier), must(jq.Compile(text, jq.Options{}))
	projector := compute.NewProjector(t.Context(), program, program.Tree(), nil)
	var c *sink.Chunk
	machine := program.NewMachine(t.Context(), jq.Host{Emit: func(result value.Value) (err error) {
		c.Text, err = encoder.Append(c.Text, result)
		return err
	}})

	writeChunk := func(b *vector.Batch, rows []int32) (err error) {
		c = &sink.Chunk{Values: int64(len(rows))}
		n := 0
		copier.BeginChunk()
		if copying {
			c.Text, n, err = copier.Copy(nil, b, rows, projector.Of(b.Table))
			copied += n
		}
		if err == nil {
			err = vector.NewBuilder(b.Table.Root).Each(b, rows[n:], func(_ int, row value.Value) error { return machine.Run(row) })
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
func checkCopy(t *testing.T, name any, program string, files ...[]byte) (copied int) {
	t.Helper()
	got, copied, gotErr := passOn(t, program, files, true)
	want, _, wantErr := passOn(t, program, files, false)
	if !bytes.Equal(got, want) || (gotErr == nil) != (wantErr == nil) {
		t.Errorf("%v, %s: copying gives %d bytes and %v, and values give %d and %v", name, program, len(got), gotErr, len(want), wantErr)
	}
	return copied
}

// program returns one whose keys can be told beforehand.
func (m maker) program() string {
	pick := func(options ...string) string { return options[m.IntN(len(options))] }
	key := func() string { return pick("key0", "key1", "key2", "key3", "folder", "new") }
	part := func() string {
		path := "." + key()
		return pick(path, path, path, path, path+"."+key(), "("+path+" | tostring)", "("+path+" // 0)", "("+path+" | numbers)", "{a: "+path+"}", "[1]")
	}
	stages := make([]string, 1+m.IntN(2))
	for i := range stages {
		object := "{" + key() + ", " + key() + ": " + part() + ", last: " + part() + "}"
		stages[i] = pick(object, object, ". + "+object, `{a: 1} + .`, "."+key()+" = "+part(), "."+key()+" |= "+pick("length", "numbers", "not"),
			"del(."+key()+", ."+key()+")", "del(."+key()+"."+key()+")", "."+key()+" as $v | ."+key()+" = $v")
	}
	return strings.Join(stages, " | ")
}

func TestCopyingChangesNothing(t *testing.T) {
	copied, projected := 0, 0
	for seed := range uint64(32) {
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
		copied += checkCopy(t, seed, ".", files...)
		for range 3 {
			projected += checkCopy(t, seed, m.program(), files...)
		}
	}
	if copied < 16_000 || projected < 30_000 {
		t.Errorf("only %d rows were copied whole, and %d in part", copied, projected)
	}
}

func TestCopyingEachType(t *testing.T) {
	for name, c := range samples {
		file := must(write(t, newParquet(given(".v", name)), rowsOf(strings.Repeat(c.fit+" null ", 200)), seeded(1))).file
		if checkCopy(t, name, "{v, n: 1, folder}", file) == 0 && name != "json" && !strings.HasPrefix(name, "map") {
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
	if checkCopy(t, "sound", ".", file) == 0 {
		t.Error("no row was copied")
	}
	for seed := range uint64(60) {
		damaged, r := bytes.Clone(file), seeded(seed)
		damaged[r.IntN(len(file))] ^= 1 << r.IntN(8)
		checkCopy(t, seed, ".", damaged)
	}
}
