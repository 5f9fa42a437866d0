package delta_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/weir-streams/weir/internal/delta"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/store"
)

// threeVersions makes t/ hold the rows 1, then 1 and 2, then 2 alone.
func threeVersions(t *testing.T) {
	t.Chdir(t.TempDir())
	at := func(second int) string { return fmt.Sprintf(`{"commitInfo":{"timestamp":%d000}}`, second) }
	writeCommit(0, at(10), plainProtocol, metaData(fieldN, ""), add(t, "a.parquet", "{n: 1}", ""))
	writeCommit(1, at(20), add(t, "b.parquet", "{n: 2}", ""))
	writeCommit(2, at(30), `{"remove":{"path":"%61.parquet","dataChange":true}}`, `{"unknown":{}}`)
}

func TestTheLogChoosesTheFiles(t *testing.T) {
	threeVersions(t)
	for _, name := range []string{"t", "t/*", "t/*.parquet", "**/*.parquet", "."} {
		wantRows(t, ".n", name, "2")
	}
	for at, want := range map[string]string{"0": "1", "1": "1 2", "1970-01-01T00:00:29Z": "1 2", "1970-01-02": "2"} {
		if got, _, err := output(t, job.Definition{Program: ".n", Inputs: []string{"t"}, At: at}); got != want || err != nil {
			t.Errorf("at %s: got %s, %v", at, got, err)
		}
	}
	for at, words := range map[string]string{"3": "no version 3", "1970-01-01": "no commit as early as", "noon": "a version, or a time"} {
		_, _, err := output(t, job.Definition{Program: ".n", Inputs: []string{"t"}, At: at})
		wantFailure(t, err, words)
	}
	_, _, err := output(t, job.Definition{Program: ".n", Inputs: []string{"t/b.parquet"}, At: "0"})
	wantFailure(t, err, "Delta table")
}

func TestALogThatCannotBeTrustedIsAnError(t *testing.T) {
	adding := func(path string) func() {
		return func() { writeCommit(3, fmt.Sprintf(`{"add":{"path":%q,"partitionValues":{},"size":1}}`, path)) }
	}
	for words, damage := range map[string]func(){
		"version 1 of its Delta log cannot be read: its commit is missing": func() { must(0, os.Remove(commitName(1))) },
		"version 0 of its Delta log":                                       func() { must(0, os.Remove(commitName(0))) },
		"version 2 of its Delta log cannot be read: the file is empty":     func() { write(commitName(2), "") },
		"version 3 of its Delta log":                                       func() { write(commitName(3), `{"remove":{"path":"b.par`) },
		"version 4 of its Delta log":                                       func() { writeCommit(3, plainProtocol); write("t/_delta_log/00000000000000000004.crc", "{}") },
		"version 7 of its Delta log":                                       func() { write("t/_delta_log/_last_checkpoint", `{"version":7}`) },
		"version 2 of its Delta log cannot be read: damaged Parquet": func() {
			write("t/_delta_log/00000000000000000002.checkpoint.parquet", "PAR1")
		},
		`the feature "catalogManaged"`: func() {
			writeCommit(3, `{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["catalogManaged"],"writerFeatures":[]}}`)
		},
		`the type "variant"`:     func() { writeCommit(3, metaData(`{"name":"v","type":"variant"}`, "")) },
		`"../secret.parquet"`:    adding("../secret.parquet"),
		`"%2E%2E/secret"`:        adding("%2E%2E/secret"),
		`"s3://bucket/x"`:        adding("s3://bucket/x"),
		"gone.parquet: no such ": adding("gone.parquet"),
	} {
		threeVersions(t)
		damage()
		_, err := query(t, ".n", "t")
		wantFailure(t, err, words)
	}
}

func TestAnAbsolutePathIsReadAndNeverDeleted(t *testing.T) {
	threeVersions(t)
	do(t, job.Definition{Program: "{n: 3}", NullInput: true, Output: "outside.parquet"})
	uri := "file:///" + strings.TrimPrefix(filepath.ToSlash(must(filepath.Abs("outside.parquet"))), "/")
	writeCommit(3, fmt.Sprintf(`{"add":{"path":%q,"partitionValues":{},"size":1,"modificationTime":2}}`, uri))
	wantRows(t, ".n", "t", "2 3")
	writeCommit(4, fmt.Sprintf(`{"remove":{"path":%q}}`, uri), `{"remove":{"path":"../outside.parquet"}}`)
	write("t/unknown.parquet", "")
	must(0, job.Compact(t.Context(), job.Definition{Output: "t/"}, job.Setup{}))
	wantRows(t, ".n", "outside.parquet", "3")
	if got := filepath.ToSlash(strings.Join(dataFiles(), " ")); got != "t/b.parquet t/unknown.parquet" {
		t.Errorf("the files are %s", got)
	}
}

// vectorOf returns the deletion vector of some rows.
func vectorOf(rows ...uint64) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, 1681511377), must(roaring64.BitmapOf(rows...).MarshalBinary())...)
}

func TestDeletionVectors(t *testing.T) {
	t.Chdir(t.TempDir())
	vector := vectorOf(0, 70_000, 99_999)
	framed := append(binary.BigEndian.AppendUint32([]byte{1}, uint32(len(vector))), vector...)
	// The protocol's own example of a name.
	const file = "t/ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin"
	write(file, string(binary.BigEndian.AppendUint32(framed, crc32.ChecksumIEEE(vector))))
	located := fmt.Sprintf(`,"deletionVector":{"storageType":"u","pathOrInlineDv":"ab^-aqEH.-t@S}K{vb[*k^","offset":1,"sizeInBytes":%d,"cardinality":3}`, len(vector))
	writeCommit(0, plainProtocol, metaData(fieldN, ""), add(t, "a.parquet", "{n: range(100000)}", ""))
	writeCommit(1, add(t, "a.parquet", "{n: range(100000)}", located), `{"remove":{"path":"a.parquet"}}`)
	const some = "select(.n % 10000 == 0 or .n > 99997).n"
	wantRows(t, some, "t", "10000 20000 30000 40000 50000 60000 80000 90000 99998")
	if got, _, err := output(t, job.Definition{Program: "length", Slurp: true, Inputs: []string{"t"}}); got != "99997" {
		t.Errorf("the count is %s, %v", got, err)
	}

	do(t, job.Definition{Program: "empty", NullInput: true, Output: "t/", ReplaceWhere: ".n == 80000"})
	wantRows(t, some, "t", "10000 20000 30000 40000 50000 60000 90000 99998")

	write(file, string(framed)+"\x00\x00\x00\x00")
	_, _, err := output(t, job.Definition{Program: ".", Inputs: []string{"t"}, At: "1"})
	wantFailure(t, err, "the checksum is wrong")
}

func TestColumnsAreMappedAndWidened(t *testing.T) {
	t.Chdir(t.TempDir())
	mapped := func(name, stored, typ string) string {
		return fmt.Sprintf(`{"name":%q,"type":%s,"nullable":true,"metadata":{"delta.columnMapping.id":1,"delta.columnMapping.physicalName":%q}}`, name, typ, stored)
	}
	inner := `{"type":"array","containsNull":true,"elementType":{"type":"struct","fields":[` + mapped("x", "c4", `"decimal(22,2)"`) + "," + mapped("y", "c5", `"string"`) + `]}}`
	writeCommit(0, `{"protocol":{"minReaderVersion":2,"minWriterVersion":5}}`,
		metaData(mapped("list", "c3", inner)+","+mapped("new", "c6", `"date"`)+","+mapped("n", "c1", `"double"`), `"delta.columnMapping.mode":"name"`),
		add(t, "a.parquet", `{c1: 1, c2: "dropped", n: 5, c3: [{c4: 7}, null]}`, `,"stats":"{\"minValues\":{\"c1\":1,\"n\":5},\"maxValues\":{\"c1\":1,\"n\":5}}"`))
	wantRows(t, "select(.n == 1)", "t", `{"list":[{"x":7.00,"y":null},null],"new":null,"n":1}`)
	_, err := runJob(t.Context(), appending("{n: 2}"), job.Setup{})
	wantFailure(t, err, "columnMapping")
}

func FuzzLog(f *testing.F) {
	f.Add(plainProtocol + metaData(fieldN, "") + `{"add":{"path":"a%20b","partitionValues":{},"stats":"{\"minValues\":{\"n\":1},\"maxValues\":{\"n\":2}}"}}`)
	f.Add(plainProtocol + strings.Replace(metaData(`{"name":"n","type":"decimal(9,2)"}`, ""), "[],", `["n"],`, 1) +
		`{"add":{"path":"a","partitionValues":{"n":"1e2"},"deletionVector":{"storageType":"i","pathOrInlineDv":"^Bg9^0rr910000000000iXQKl0rr91000005c8Xg00000","sizeInBytes":34,"cardinality":1}}}`)
	f.Chdir(f.TempDir())
	program := must(jq.Compile("select(.n > 1)", jq.Options{}))
	test, _ := filter.Split(program, program.Tree())
	f.Fuzz(func(t *testing.T, commit string) {
		write(commitName(0), commit)
		s := new(store.Store)
		_ = delta.Reader(s, delta.Moment{})("t/", input.TableQuery{Filter: test, Skipped: func() {}})(t.Context(), func(file input.Listed) error {
			if !filepath.IsAbs(file.Name) && !strings.HasPrefix(filepath.ToSlash(filepath.Clean(file.Name)), "t") {
				t.Errorf("%q is outside the table", file.Name)
			}
			if d := file.View.Deletions; d != nil && d.File == "" {
				_, _ = d.Load(t.Context(), s)
			}
			return nil
		})
	})
}
