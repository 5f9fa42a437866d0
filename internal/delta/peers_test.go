package delta_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/testenv"
)

const peerImports = `
import datetime, decimal, json, random, polars, pyarrow
from deltalake import DeltaTable, QueryBuilder, write_deltalake
def ask(sql):
    return pyarrow.table(QueryBuilder().register("t", DeltaTable("t")).execute(sql).read_all()).to_pylist()
`

func TestPeersReadWhatIsWritten(t *testing.T) {
	t.Chdir(t.TempDir())
	d := appending(`range(4) as $n | {$n, k: ["a b", "x/%41+:", null, "é"][$n], any: [1, "s"][$n], u: {tags: ["x"]}, late: null, s: ("z" * 40 + "\($n)")}`)
	d.PartitionBy = "{k}"
	do(t, d)
	do(t, job.Definition{Program: "empty", NullInput: true, Output: "t/", ReplaceWhere: ".n == 3"})
	for n := range 100 {
		do(t, appending(fmt.Sprintf(`{n: %d, k: "many", late: 0.5}`, 10+n)))
	}
	got := testenv.Python(t, "-c", peerImports+`
import glob, os
for name in sorted(glob.glob("t/_delta_log/*.json"))[:99]: os.remove(name)
print(json.dumps([ask("select n, k, \"any\", u from t where n < 9 order by n"), ask("select sum(late) as x from t"),
    ask("select n from t where s = '" + "z" * 40 + "1'"), polars.read_delta("t").height, DeltaTable("t").protocol().min_writer_version], separators=(",", ":")))
DeltaTable("t").optimize.compact()
DeltaTable("t").create_checkpoint()
DeltaTable("t").vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)`)
	const want = `[[{"n":0,"k":"a b","any":"1","u":{"tags":["x"]}},{"n":1,"k":"x/%41+:","any":"\"s\"","u":{"tags":["x"]}},` +
		`{"n":2,"k":null,"any":null,"u":{"tags":["x"]}}],[{"x":50.0}],[{"n":1}],103,2]`
	if strings.TrimSpace(string(got)) != want {
		t.Errorf("got %s", got)
	}
	wantRows(t, "select(.n < 2 or .n == 109) | [.n, .any]", "t", `[0,1] [109,null] [1,"s"]`)
}

func TestDeltaRsRemovesTheFilesThatWereAdded(t *testing.T) {
	t.Chdir(t.TempDir())
	d := appending(`((range(32; 127), 233) | [97, .] | implode) as $k | {"@k": $k, n: (1, 2)}`)
	d.PartitionBy = `{"@k": ."@k"}`
	do(t, d)
	do(t, d)
	got := testenv.Python(t, "-c", peerImports+`
DeltaTable("t").delete("n = 2")
DeltaTable("t").create_checkpoint()
print(DeltaTable("t").to_pyarrow_table()["n"].to_pylist() == [1] * 192)`)
	if strings.TrimSpace(string(got)) != "True" {
		t.Error("delta-rs has other rows than those that it left")
	}
	wantRows(t, "select(.n == 2)", "t", "")
}

func TestDeltaRsFiltersFindValuesThatHaveNoBounds(t *testing.T) {
	t.Chdir(t.TempDir())
	do(t, appending(`{n: 1, v: (1.5, nan), any: ("a", 5)}`))
	do(t, appending(`{n: 2, v: 7.5, any: ("a", 5)}`))
	got := testenv.Python(t, "-c", peerImports+`
print(*(DeltaTable("t").to_pyarrow_table(filters=[test]).num_rows for test in [("v", "<", 2), ("any", "=", "5"), ("n", "=", 1)]))`)
	if strings.TrimSpace(string(got)) != "2 3 4" {
		t.Errorf("got %s", got)
	}
}

func TestFaultsOfDeltaRsCostNoRows(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.Python(t, "-c", peerImports+`
long = pyarrow.array([decimal.Decimal(n) for n in (0, 10**19, 1)], pyarrow.decimal128(38, 0))
write_deltalake("t", pyarrow.table({"k": [None, "a", "a"], "v": long}), partition_by=["k"])
DeltaTable("t").delete("k is null")
DeltaTable("t").create_checkpoint()`)
	wantRows(t, "select(.v > 9500000000000000000).v", "t", "10000000000000000000")
	if err := job.Compact(t.Context(), job.Definition{Output: "t/"}, job.Setup{}); err != nil {
		t.Error(err)
	}
}

// TestSkippingChangesNoResult reads a table of delta-rs, and weir's copy of it, with tests that skip files
// and with the same tests where they cannot.
func TestSkippingChangesNoResult(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.Python(t, "-c", peerImports+`
random.seed(1)
noon = datetime.datetime(2026, 1, 1, 12)
for file in range(12):
    def column(make, kind):
        return pyarrow.array([None if random.random() < file % 3 / 2 else make(file * 3 + random.randrange(4)) for _ in range(4)], kind)
    write_deltalake("t", pyarrow.table({
        "i": column(int, pyarrow.int32()), "f": column(lambda n: float("nan") if n % 7 == 0 else n / 10, pyarrow.float32()),
        "d": column(lambda n: decimal.Decimal(n) / 10, pyarrow.decimal128(20, 2)), "s": column(lambda n: "%02d" % n + "\U0001F600" * 70, pyarrow.string()),
        "at": column(lambda n: noon + datetime.timedelta(microseconds=300 * n), pyarrow.timestamp("us", "UTC")),
        "local": column(lambda n: noon + datetime.timedelta(microseconds=300 * n), pyarrow.timestamp("us")),
        "day": column(lambda n: noon.date() + datetime.timedelta(n), pyarrow.date32()),
        "o": column(lambda n: {"b": n > 20}, pyarrow.struct([("b", pyarrow.bool_())])), "k": [file // 4] * 4,
    }), mode="append", partition_by=["k"])
    if file == 8: DeltaTable("t").create_checkpoint()`)
	do(t, job.Definition{Program: ".", Inputs: []string{"t"}, Output: "copy/", To: "delta", FileRecords: 4})
	wantRows(t, ".", "copy", must(query(t, ".", "t")))
	if got := testenv.Python(t, "-c", peerImports+`print([(f.name, f.type) for f in DeltaTable("t").schema().fields if f.name != "k"] == [(f.name, f.type) for f in DeltaTable("copy").schema().fields if f.name != "k"])`); string(got) != "True\n" {
		t.Errorf("the copy has other types")
	}
	r := rand.New(rand.NewPCG(3, 4))
	for _, path := range []string{".i", ".f", ".d", ".s", ".at", ".local", ".day", ".o.b", ".k"} {
		constants, skipped := strings.Fields(must(query(t, path, "t"))), map[string]int64{}
		for range 12 {
			test := fmt.Sprintf("%s %s %s", path, []string{"<", "<=", "==", ">=", ">", "!="}[r.IntN(6)], constants[r.IntN(len(constants))])
			want := must(query(t, "[.] | .[] | select("+test+")", "t"))
			for _, table := range []string{"t", "copy"} {
				got, result, err := output(t, job.Definition{Program: "select(" + test + ")", Inputs: []string{table}})
				if got != want || err != nil {
					t.Errorf("%s of %s gave %d bytes, not %d: %v", test, table, len(got), len(want), err)
				}
				skipped[table] += result.FilesSkipped
			}
		}
		if skipped["t"] == 0 || skipped["copy"] == 0 {
			t.Errorf("tests of %s have skipped %v", path, skipped)
		}
	}
}
