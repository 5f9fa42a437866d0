package job_test

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/schema"
	"github.com/weir-streams/weir/internal/testenv"
)

var (
	columnSeed     = flag.Int("column-seed", 1, "the seed of the random tables, and of the programs that run on them")
	columnPrograms = flag.Int("column-programs", 80, "how many programs run on each of those tables")
)

// A questioner makes random programs about the tables of testdata/typed_tables.py.
type questioner struct{ *rand.Rand }

func (q questioner) oneOf(choices ...string) string { return choices[q.IntN(len(choices))] }

func (q questioner) number() string {
	return q.oneOf(".n", ".n", ".i", ".u", ".u32", ".f", ".f", ".f32", ".dec", ".o.n", ".id", ".key")
}

func (q questioner) path() string {
	if q.IntN(2) == 0 {
		return q.number()
	}
	return q.oneOf(".s", ".long", ".at", ".day", ".ok", ".bytes", ".o.s", ".o", ".o.l", ".m.a", ".l[0].s", ".none", ".none.x", ".s.x")
}

func (q questioner) test(depth int) string {
	operator := q.oneOf("<", "<=", "==", "!=", ">=", ">")
	switch kind := q.IntN(10); {
	case depth > 0 && kind < 3:
		return fmt.Sprintf("(%s %s %s)", q.test(depth-1), q.oneOf("and", "and", "or"), q.test(depth-1))
	case depth > 0 && kind == 3:
		return fmt.Sprintf("(%s | not)", q.test(depth-1))
	case kind == 4:
		return q.formula(1) + operator + q.formula(1)
	case kind < 7:
		return q.number() + operator + q.oneOf("0", " -0", "1.10", "2.5", "5", "12", "19", "1e300", "9007199254740993", "9223372036854775807", "null", `"a"`, "infinite")
	case kind < 9:
		return q.oneOf(".at", ".day", ".at[:10]", ".long", ".long[:5]", ".long[:2]", ".s[:1]", ".s", ".o.s", ".bytes", ".ok", q.path()) + operator +
			q.oneOf(`"2026-01-02"`, `"2026-01-02T04:00:00.001"`, `"2026-01-15"`, `"aaa07"`, `"aaa15"`, `"ab"`, `"b"`, `"é"`, `""`, `"MA=="`, "true", "null", "3")
	}
	return q.oneOf(".ok", q.path(), `(.s // "" | test("a"))`, `(.long | startswith("aaa1"))`, "(.i | IN(1, 2, null))", ".n > .f", `(.o.l | length > 1)`,
		`any(.l[]?; .s > "b")`, ".i + 1 > 5", `has("none")`, `(.key | . % 2 == 0)`, `(.f | isnan)`, `.o.l[]? > 5`, `(.i | numbers > 2)`)
}

// formula mostly keeps to the columns that can have plain numbers and no nulls.
func (q questioner) formula(depth int) string {
	if depth == 0 {
		return q.oneOf(".id", ".id", ".x", ".x", ".cents", ".cents", ".n", ".f", ".i", q.number(), q.oneOf("0", "1", "2.50", "0.1", "(-3)", "1e14"))
	}
	a, b := q.formula(q.IntN(depth)), q.formula(q.IntN(depth))
	return "(" + q.oneOf(a+q.oneOf("+", "-", "*", "/", "%")+b, a+"+"+b, a+"*"+b, "-"+a, a+" | "+q.oneOf("floor", "ceil", "round", "trunc", ". * .", ". / 4", "7"),
		"if "+q.test(0)+" then "+a+" else "+b+" end") + ")"
}

func (q questioner) value() string {
	return q.oneOf(q.number(), q.number(), q.number(), q.path(), "-"+q.number(), "(-("+q.number()+" // 0))", "("+q.number()+" // 1) * 1.5", "(.s | length)",
		"("+q.number()+" | values)", ".word", q.formula(0), q.formula(1), q.formula(2), q.formula(3))
}

func (q questioner) key() string {
	return q.oneOf(q.path(), q.path(), ".word", ".tags[0]", ".s, .ok", "[.i, .o.s]", "[.at[:13], .s, .key]", ".long[:4]", ".s[:1]", ".f > 5", "("+q.formula(1)+" | floor)",
		".at["+q.oneOf(":7", ":10", ":14", "11:13", ":16", ":19", ":23")+"]", `if `+q.test(0)+` then "a" elif `+q.test(0)+` then 1.0 else 1 end`)
}

// update is one of a reduce that is divided among workers.
func (q questioner) update() string {
	place, amount := ".[$r | "+q.oneOf(".s", `.s // "none"`, ".long[:4]", ".at[:10] | tostring")+"]", "($r | "+q.value()+")"
	return q.oneOf("0; . + "+amount, "null; . + "+amount, `""; . + `+amount, "{}; "+place+" += 1", "{}; "+place+" += "+amount,
		"{}; "+place+" |= ([., "+amount+"] | max)", `{a: "", b: []}; .a += `+amount+" | .b += $r.id", "{}; "+place+" |= {n: (.n + 1), sum: (.sum + "+amount+")}")
}

func (q questioner) reducer() string {
	prefix := q.oneOf("", "", "", "map(select("+q.test(1)+")) | ", "map(.o) | map({n, s, f: .n, id: .l}) | ")
	if q.IntN(8) == 0 {
		return "(" + prefix + "map(" + q.oneOf(".tags[]", ".tags[] | length", ".tags[] | select(. > \"a\")", ".o.l[]?", ".o.l[]", ".o.l[]? | values * 2") + ") | " +
			q.oneOf("length", "add", "max", "min", "unique", "group_by(.) | map([.[0], length])", ".[-2:]") + ")"
	}
	return "(" + prefix + q.oneOf("length", "map("+q.formula(2)+") | add", "group_by("+q.key()+") | map([length, (map(.x) | add)])",
		"map("+q.value()+") | "+q.oneOf("add", "add", "add | -(. // 0)", "min", "max", "length", "unique", "sort[:3]"),
		q.oneOf("min_by", "max_by")+"("+q.value()+") | [.id, .s]", ".[0].id", ".[-1].id", ".[:3] | map(.id)",
		"sort_by("+q.value()+") | "+q.oneOf(".[:4]", ".[-4:]", "reverse | .[:2]")+" | map(.id)") + ")"
}

func (q questioner) definition() job.Definition {
	key := q.key()
	switch q.IntN(10) {
	case 8, 9:
		return job.Definition{Program: "reduce " + q.oneOf("inputs", "(inputs | select("+q.test(0)+"))") + " as $r (" + q.update() + ")", NullInput: true}
	case 0, 1:
		return job.Definition{Program: "select(" + q.test(2) + ") | " + q.oneOf(".id", "[.id, .long, .l, .o]", "select("+q.test(0)+") | [.id, input_line_number]")}
	case 2:
		return job.Definition{Program: "[inputs | select(" + q.test(1) + ")] | " + q.reducer(), NullInput: true}
	case 3, 4:
		return job.Definition{Program: "[" + q.reducer() + ", " + q.reducer() + "]", Slurp: true}
	case 5:
		return job.Definition{Program: "unique_by(" + key + ") | " + q.oneOf("length", "map(.id)"), Slurp: true}
	}
	return job.Definition{Program: fmt.Sprintf("%sgroup_by(%s)[] | [(.[0] | [%s]), %s, %s]", q.oneOf("", "map(select("+q.test(1)+")) | "), key, key, q.reducer(), q.reducer()), Slurp: true}
}

// blurStatistics takes out some of what a file's footer says of its values, and cuts the bounds of some texts short.
func blurStatistics(t *testing.T, name string, r *rand.Rand) {
	t.Helper()
	file := must(os.ReadFile(name))
	start := len(file) - 8 - int(binary.LittleEndian.Uint32(file[len(file)-8:]))
	var footer format.FileMetaData
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), bytes.Clone(file[start:len(file)-8]), &footer); err != nil {
		t.Fatal(err)
	}
	for _, group := range footer.RowGroups {
		for i := range group.Columns {
			s, length := &group.Columns[i].MetaData.Statistics, 1+r.IntN(4)
			switch r.IntN(8) {
			case 0:
				s.Min, s.Max, s.MinValue, s.MaxValue = nil, nil, nil, nil
			case 1:
				s.Min, s.Max, s.MinValue = nil, nil, nil
			case 2, 3, 4:
				if group.Columns[i].MetaData.Type == format.ByteArray && len(s.MaxValue) > length && s.MaxValue[length-1] < 0xff {
					s.MinValue, s.MaxValue = s.MinValue[:min(length, len(s.MinValue))], append(s.MaxValue[:length-1], s.MaxValue[length-1]+1)
				}
			}
		}
	}
	encoded := must(thrift.Marshal(new(thrift.CompactProtocol), &footer))
	file = binary.LittleEndian.AppendUint32(append(file[:start], encoded...), uint32(len(encoded)))
	if err := os.WriteFile(name, append(file, "PAR1"...), 0o600); err != nil {
		t.Fatal(err)
	}
}

// Under a schema every row is made a record with all its columns, so no shortcut is taken.
var anyRecord = &schema.Source{URI: "file:///any", Texts: map[string]string{"file:///any": "{}"}}

func TestShortcutsOnColumnsChangeNothing(t *testing.T) {
	t.Parallel()
	tables, programs := 6, *columnPrograms
	folder := t.TempDir()
	testenv.Python(t, "testdata/typed_tables.py", folder, strconv.Itoa(tables), strconv.Itoa(*columnSeed))
	var skipped, failed int64
	for table := range tables {
		q := questioner{rand.New(rand.NewPCG(uint64(*columnSeed), uint64(table)))}
		mixed, plain := filepath.Join(folder, strconv.Itoa(table), "mixed"), filepath.Join(folder, strconv.Itoa(table), "plain")
		blurStatistics(t, filepath.Join(mixed, "key=4", "a.parquet"), q.Rand)
		for i := range programs {
			d := q.definition()
			if i == 0 {
				d = job.Definition{Program: "."}
			}
			d.Inputs, d.Workers = []string{mixed}, 1+q.IntN(3)
			got, result, err := capture(t, d, job.Setup{BlockSize: []int{0, 0, 500, 4000}[q.IntN(4)]})
			d.Inputs, d.Workers, d.Schema = []string{plain}, 1, anyRecord
			want, wantResult, wantErr := capture(t, d, job.Setup{})
			if got != want || strings.ReplaceAll(fmt.Sprint(err), mixed, plain) != fmt.Sprint(wantErr) {
				t.Fatalf("table %d: %s\ngot  %.600s (%v)\nwant %.600s (%v)", table, d.Program, got, err, want, wantErr)
			}
			if err == nil && result.FilesSkipped == 0 && result.Records != wantResult.Records {
				t.Fatalf("table %d: %s: %d records, want %d", table, d.Program, result.Records, wantResult.Records)
			}
			skipped += result.RowGroupsSkipped
			if err != nil {
				failed++
			}
		}
	}
	if skipped == 0 || failed == 0 || failed > int64(tables*programs/2) {
		t.Errorf("%d row groups were skipped and %d programs failed, so too little was tried", skipped, failed)
	}
}

// Many different keys, and sums that have left memory, take ways that small tables do not.
func TestShortcutsOnColumnsPastTheBudget(t *testing.T) {
	t.Parallel()
	name := filepath.Join(t.TempDir(), "in.parquet")
	writeByArrow(t, name, `{"k": [f"k{random.randrange(30000)}" for _ in range(60000)], "g": [i // 700 for i in range(60000)],
		"l": [[i % 5] * (i % 7) for i in range(60000)],
		"f": [random.random() for _ in range(60000)], "n": [random.randrange(2**57) for _ in range(60000)]}`, `row_group_size=25000, use_dictionary=["g"]`)
	for _, program := range []string{
		"map(.k) | unique | [length, .[:2]]",
		"group_by(.k) | map([.[0].k, length]) | .[:50]",
		"map(.f) | unique | [length, .[-1]]",
		"[group_by(.g)[] | [(map(.f) | add), (map(.n) | add), (max_by(.f) | .k)]], (group_by(.k) | length)",
		"group_by(.k[:4]) | map([(map(.f) | add), (map(.g * 2) | add), (group_by(.g % 3) | map(length))])",
		"reduce .[] as $r ({}; .[$r.k[:3]] += $r.f)",
		"[group_by(.k[:5])[] | [length, (map(.g) | add), (map(.f) | add)]]",
		"[map(.k) | min, max], (sort_by(.g) | .[-3:] | map(.k))",
		"[map(.l[]) | add, length, .[-1], unique]",
	} {
		for _, memory := range []int64{0, 64 << 10} {
			d := job.Definition{Program: program, Slurp: true, Inputs: []string{name}, Workers: 2, Memory: memory}
			got, _, err := capture(t, d, job.Setup{})
			d.Schema, d.Memory = anyRecord, 0
			if want, _, _ := capture(t, d, job.Setup{}); got != want || err != nil {
				t.Errorf("%s in %d bytes:\ngot  %.300s (%v)\nwant %.300s", program, memory, got, err, want)
			}
		}
	}
}

// Integers are added out of order only where no fraction and no overflow can have come before them.
func TestSumsKeepTheirOrderAcrossFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.Python(t, "-c", `import pyarrow as pa, pyarrow.parquet as pq
for name, numbers in {"ones": [1] * 400, "huge": [2**63 - 100], "float": [2.0**53 * 8]}.items():
    pq.write_table(pa.table({"n": numbers, "g": [0] * len(numbers)}), name + ".parquet")
open("float.json", "w").write('{"n": 7e16, "g": 0}')`)
	for _, inputs := range []string{"ones ones", "huge ones", "float ones", "ones float ones", "float.json ones", "ones float.json ones"} {
		d := job.Definition{Program: "[map(.n) | add], (group_by(.g)[] | map(.n) | add), reduce .[] as $r (1e17; . + $r.n)", Slurp: true, Workers: 2}
		for name := range strings.FieldsSeq(inputs) {
			d.Inputs = append(d.Inputs, name+map[string]string{"": ".parquet"}[filepath.Ext(name)])
		}
		got, _, err := capture(t, d, job.Setup{})
		d.Schema = anyRecord
		if want, _, _ := capture(t, d, job.Setup{}); got != want || err != nil {
			t.Errorf("%s: got %s (%v), want %s", inputs, got, err, want)
		}
	}
}
