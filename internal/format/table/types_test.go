package table_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/shape"
	"github.com/weir-streams/weir/internal/testenv"
)

func given(path, text string) table.ParquetOptions {
	return table.ParquetOptions{Given: []shape.Given{{Path: must(shape.ParsePath(path)), Type: must(column.Parse(text))}}}
}

// rowsOf returns a row for each value, which has it as v.
func rowsOf(cells string) (rows []value.Value) {
	for _, v := range values(cells) {
		rows = append(rows, value.ObjectOf(value.Member{Key: "v", Value: v}))
	}
	return rows
}

// cellsOf is the reverse of rowsOf.
func cellsOf(rows string) string {
	return strings.TrimSpace(strings.NewReplacer(`{"v":`, "", "}\n", " ").Replace(rows))
}

// Each type has values that read back as they are, and values that do not fit.
var samples = map[string]struct{ fit, misfit string }{
	"boolean":             {`true false`, `0 "true"`},
	"int8":                {`-128 127`, `128 -129 0.5 "1" NaN`},
	"int64":               {`-9223372036854775808 9223372036854775807`, `9223372036854775808 1.0000000000000000001 1e19`},
	"uint32":              {`0 4294967295`, `-1 4294967296`},
	"uint64":              {`1 18446744073709551615`, `18446744073709551616`},
	"float16":             {`-1.5 65504`, `65536 0.1`},
	"float":               {`0.1 7.038531e-26`, `1e39 16777217`},
	"double":              {`0.1 -2`, `9007199254740993 1e999`},
	"decimal(9,2)":        {`-0.05 9999999.99`, `0.001 10000000 NaN`},
	"decimal(38,9)":       {`-12345678901234567890.123456789 0.000000000`, `1e29 1e999999999999`},
	"string":              {`"" "é"`, `1 []`},
	"date":                {`"0001-01-01" "2024-02-29"`, `"2023-02-29" "2024-1-1" "2024-01-01T00:00:00Z" 0`},
	"time(ms,local)":      {`"00:00:00.000" "23:59:59.999"`, `"00:00:00.0001" "25:00:00"`},
	"timestamp":           {`"1969-12-31T23:59:59.000001Z"`, `"2026-01-01T00:00:00.0000001Z" "2026-01-01" "2026-01-01T00:00:60Z"`},
	"timestamp(ns)":       {`"1677-09-21T00:12:43.145224193Z" "2262-04-11T23:47:16.854775807Z"`, `"2262-04-11T23:47:16.854775808Z" "1600-01-01T00:00:00Z"`},
	"timestamp(ms,local)": {`"2026-01-01T12:00:00.000"`, `"2026-01-01T12:00:00Z"`},
	"int96":               {`"1969-12-31T23:59:59.000000001Z"`, `"noon"`},
	"uuid":                {`"01234567-89ab-cdef-0123-456789abcdef"`, `"01234567-89ab-cdef-0123-456789abcdeg"`},
	"binary":              {`"" "/wA="`, `"not base64"`},
	"binary(2)":           {`"/wA="`, `"/w=="`},
	"interval":            {`{"months":1,"days":2,"milliseconds":3}`, `{"months":1}`},
	"json":                {`1.0 "a" [{"b":null}]`, ``},
	"list<date>":          {`[] ["2026-01-01",null]`, `[1] {}`},
	"map<int32,string>":   {`{} {"1":"a","-2":null}`, `{"a":"b"} {"01":"b"} {"1":2}`},
}

func TestGivenTypes(t *testing.T) {
	for name, c := range samples {
		got := must(write(t, newParquet(given(".v", name)), rowsOf(c.fit+" "+c.misfit+" null"), seeded(1)))
		if cells := cellsOf(read(t, got.file)); cells != c.fit+" null" || len(got.refused) != len(values(c.misfit)) {
			t.Errorf("%s: got %s, and refused %q", name, cells, got.refused)
		}
	}
}

func TestGivenTypesConvert(t *testing.T) {
	for _, c := range [][3]string{
		{"timestamp", `"2026-01-01T13:00:00+01:00" "2026-01-01 12:00:00"`, `"2026-01-01T12:00:00.000000Z" "2026-01-01T12:00:00.000000Z"`},
		{"decimal(3,2)", `1.1 25e-2 -0`, `1.10 0.25 0.00`},
		{"int16", `1.0 1e3`, `1 1000`},
		{"float", `3.14159265358979`, `3.1415927`},
	} {
		if got := cellsOf(read(t, must(write(t, newParquet(given("v", c[0])), rowsOf(c[1]), seeded(1))).file)); got != c[2] {
			t.Errorf("%s: got %s, want %s", c[0], got, c[2])
		}
	}
}

func TestAGivenColumnThatNoRowHas(t *testing.T) {
	got := must(write(t, newParquet(given(`.typo."a b"[]`, "date")), rowsOf("1"), seeded(1)))
	if read(t, got.file) != `{"v":1,"typo":null}`+"\n" || len(got.notes) != 1 || !strings.Contains(got.notes[0], `.typo."a b"[]`) {
		t.Errorf("got %s, with the notes %q", read(t, got.file), got.notes)
	}
}

func TestPeersReadEachType(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	for i, name := range slices.Sorted(maps.Keys(samples)) {
		file := must(write(t, newParquet(given(".v", name)), rowsOf(samples[name].fit+" null"), seeded(1))).file
		must(0, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%02d.parquet", i)), file, 0o600))
	}
	got := testenv.Python(t, "testdata/peers.py", folder, testenv.Program(t, "duckdb"))
	if want := must(os.ReadFile("testdata/peers.txt")); string(got) != string(want) {
		t.Errorf("got\n%s", got)
	}
}

func TestMarksGiveTheType(t *testing.T) {
	// Each value is JSON, with the type of its mark before an @ if it has one.
	for cells, want := range map[string]string{
		`int8@1 null`:                           "int8",
		`int8@1 uint8@200`:                      "int16",
		`int8@1 1000`:                           "int64",
		`double@2`:                              "double",
		`double@2 int64@9007199254740993`:       "json",
		`decimal(9,2)@1.10 0`:                   "decimal(21,2)",
		`date@"2026-01-01" "soon"`:              "string",
		`date@"cut"`:                            "string",
		`date@null`:                             "date",
		`date@null 1`:                           "int64",
		`json@"a"`:                              "json",
		`list<date>@[] list<date>@null`:         "list<date>",
		`struct<a:int8>@null`:                   "struct<a:int8>",
		`map<int8,date>@{} {}`:                  "map<int8,date>",
		`map<int8,date>@{"a":1}`:                "struct<a:int64>",
		`map<string,int64>@{"a":1} {"other":2}`: "json",
	} {
		var rows []value.Value
		for cell := range strings.FieldsSeq(cells) {
			v := values(cell[strings.IndexByte(cell, '@')+1:])[0]
			if name, _, marked := strings.Cut(cell, "@"); marked {
				v = v.Marked(must(column.Parse(name)).Mark())
			}
			// So many that the later ones meet a file which is being encoded.
			rows = append(rows, slices.Repeat([]value.Value{value.ObjectOf(value.Member{Key: "v", Value: v})}, 400)...)
		}
		for range 2 {
			to := newParquet(table.ParquetOptions{GroupWeight: 4 << 10})
			if _, err := write(t, to, rows, seeded(1)); err != nil || to.Schema().Field("v").String() != want {
				t.Errorf("%s: got %s, want %s: %v", cells, to.Schema(), want, err)
			}
			slices.Reverse(rows)
		}
	}
}

func TestStoredColumnsKeepTheirTypes(t *testing.T) {
	yes := func() bool { return true }
	small, large, delta := table.Rules{Rewrite: yes}, table.Rules{Name: "my lake/"}, table.Rules{Rewrite: yes, AddsFreely: true}
	for _, c := range []struct {
		stored, rows string
		rules        table.Rules
		want         string // the new type, and then "!" if the older files must be rewritten
		said         string // in a refusal or a note
	}{
		{`{"v":0.5}`, `{"v":1}`, small, "v:double", ""},
		{`{"v":1}`, `{"v":2.0}`, small, "v:int64", ""},
		{`{"v":1}`, `{"v":0.4}`, small, "v:double!", ""},
		{`{"v":9007199254740993}`, `{"v":0.4}`, small, "v:int64", ".v is int64, and cannot hold number (0.4)"},
		{`{"v":1}`, `{"v":"slow"}`, small, "v:int64", "cannot hold string"},
		{`{"v":[{"a":"x"}]}`, `{"v":[{"a":1}]}`, small, "v:list<struct<a:string>>", ".v[].a is string"},
		{`{"v":1} {"v":"a"}`, `{"v":[]}`, small, "v:json", ""},
		{`{"v":null}`, `{"v":"x"}`, small, "v:string!", ""},
		{`{"v":1}`, `{"w":1}`, small, "v:int64,w:int64!", ""},
		{`{"v":1}`, `{"w":1}`, delta, "v:int64,w:int64", ""},
		{`{"v":1}`, `{"v":0.4}`, delta, "v:double!", ""},
		{`{"v":1}`, `{"w":1}`, large, "v:int64,w:int64", "join their schemas by name"},
		{`{"v":1}`, `{"v":0.4}`, large, "v:int64", "weir . 'my lake/' -o 'my lake/' --replace-where true --out-type .v=double"},
		{`{"v":null}`, `{"v":"x"}`, large, "v:null", "--out-type .v=string"},
	} {
		first, second := newParquet(table.ParquetOptions{}), newParquet(table.ParquetOptions{})
		must(write(t, first, values(c.stored), seeded(1)))
		var stored shape.Shape
		must(0, stored.UnmarshalJSON(must(first.Columns().MarshalJSON())))
		must(0, second.Keep(&stored, c.rules))
		w := must(write(t, second, values(c.rows), seeded(1)))
		got := strings.TrimSuffix(strings.TrimPrefix(second.Schema().String(), "struct<"), ">")
		if second.Outgrows() {
			got += "!"
		}
		if said := strings.Join(append(w.refused, w.notes...), "\n"); got != c.want || !strings.Contains(said, c.said) || c.said == "" && said != "" {
			t.Errorf("%s, then %s: got %s, want %s; it said %q", c.stored, c.rows, got, c.want, said)
		}
	}
}

func TestStoredIntegersThatCanNeitherStayNorBecomeDoubles(t *testing.T) {
	to := newParquet(table.ParquetOptions{})
	must(0, to.Keep(shape.Of(must(column.Parse("struct<v:list<int64>>"))), table.Rules{Rewrite: func() bool { return true }}))
	_, err := write(t, to, rowsOf("[9007199254740993] [0.5]"), seeded(1))
	if !errors.As(err, new(*fault.GateError)) || !strings.Contains(err.Error(), "'.v[]=int64'") {
		t.Errorf("got %v", err)
	}
}

func TestNanosecondsAreBadRecordsForDelta(t *testing.T) {
	var rows []value.Value
	for _, at := range []string{"2026-01-01T00:00:00.000001000Z", "2026-01-01T00:00:00.000000001Z"} {
		times := value.ArrayOf([]value.Value{value.String(at).Marked(must(column.Parse("timestamp(ns)")).Mark())})
		rows = append(rows, value.ObjectOf(value.Member{Key: "v", Value: times}))
	}
	got := must(write(t, newParquet(table.ParquetOptions{Delta: true}), rows, seeded(1)))
	if cellsOf(read(t, got.file)) != `["2026-01-01T00:00:00.000001Z"]` || len(got.refused) != 1 || !strings.Contains(got.refused[0], ".v[] is timestamp") {
		t.Errorf("got %s, and refused %q", read(t, got.file), got.refused)
	}
}

func TestTimesFromASchema(t *testing.T) {
	columns := new(shape.Shape)
	columns.Root.Types = shape.Object
	at := columns.Field(&columns.Root, "v")
	at.Types, at.Format = shape.String, "date-time"
	to := table.NewParquet(table.ParquetOptions{}, table.Options{Columns: columns, Workers: 1})
	got := must(write(t, to, values(`{"v":"1969-12-31t23:59:59.1234567-01:00"} {"w":1}`), seeded(1)))
	if cellsOf(read(t, got.file)) != `"1970-01-01T00:59:59.123456Z"` || len(got.refused) != 1 || !strings.Contains(fmt.Sprint(got.notes), "microsecond") {
		t.Errorf("got %s, refused %q and noted %q", read(t, got.file), got.refused, got.notes)
	}
}
