package whole_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/spool"
)

// join returns a program for each record, which looks into an index of $side.
func (g *generator) join() string {
	key := g.pick(".s", ".s", ".s", ".k", ".id", ".any", ".tags[]?", "(.s, .k)", "(.n as $n | $n % 5)", "(.n + 1)")
	index := fmt.Sprintf(g.pick("INDEX($side[]; %s)", "INDEX($side[]; %s)", "($side | INDEX(%s))", "INDEX($side[] | select(.ok); %s)",
		"INDEX($side[] | {s, k, id, n, o: .f}; %s)", "INDEX($side[].o; .x // %s)", "INDEX($side[:3][]; %s)"), key)
	by := g.pick(".s", ".s", "(.k | tostring)", "(.any | tostring)", ".any", "(.s, \"key-1\")", ".tags[]?")
	found := g.pick("", "", ".id", ".o.x", ".any", " | {n, f}", " | length", " | keys?", " // \"none\"", " | type", " | .n += 1")
	body := g.pick("(I[K]F)", "(I[K]F)", "[.id, (I[K]?F)]", "I as $i | ($i[K]F)", "K as $k | I | .[$k]F", "K as $k | I | has($k)", "K | in(I)",
		"def i: I; . + {other: (i[K]F)}", "I as $i | ($i[K]F), ($i | length)", "JOIN(I; .; K; .[1]F)", "[.] | JOIN(I; K) | map(.[1]F)",
		"I as $i | JOIN($i; .; K)", "def f($t): $t[K]F; f(I)", "try (I[K]F) catch .", "(I[K]F), $side[0].n, ($side | length)",
		"$side as $all | (INDEX($all[]; .s)[K]F)", "if .ok then I[K]F else $ARGS.named.side[1].id end", ".id", "($side | map(.n) | add)")
	return strings.NewReplacer("I as", index+" as", "I[", index+"[", "I;", index+";", "I)", index+")", "| I |", "| "+index+" |", "K", by, "F", found).Replace(body)
}

// A joinTrial is a generated program with the records that it runs on and those of $side.
type joinTrial struct {
	definition    job.Definition
	records, side string
}

func newJoinTrial(t *testing.T, seed, number uint64) joinTrial {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, number))}
	trial := joinTrial{records: g.records(1+g.IntN(40), false), side: g.records(g.IntN(3)*g.IntN(150), g.oneIn(5))}
	file := filepath.Join(t.TempDir(), "side.ndjson")
	if err := os.WriteFile(file, []byte(trial.side), 0o600); err != nil {
		t.Fatal(err)
	}
	trial.definition = job.Definition{
		Program: g.join(), Named: []job.Argument{{Name: "side", Input: file}},
		Workers: 1 + g.IntN(5), Memory: 1 << (10 + g.IntN(12)), SpoolDir: filepath.Dir(file),
	}
	if g.oneIn(5) {
		trial.definition.Program, trial.definition.Slurp = "map("+trial.definition.Program+") | unique", true
	}
	return trial
}

// The same variable, given as JSON, is a real array, of which INDEX makes a real object.
func TestJoinsAgreeWithThePlainPath(t *testing.T) {
	seed, count := setting(t, "WEIR_TEST_SEED", 1), setting(t, "WEIR_TEST_PROGRAMS", 1000)/3
	var indexed, spooled uint64
	for number := range count {
		trial := newJoinTrial(t, seed, number)
		d, budget := trial.definition, spool.NewBudget(trial.definition.Memory)
		compiled := compile(t, d)
		got, result, _ := run(t.Context(), compiled, job.Setup{Memory: budget}, trial.records)
		d.Named = []job.Argument{{Name: "side", JSON: "[" + strings.ReplaceAll(strings.TrimSpace(trial.side), "\n", ",") + "]"}}
		want, _, _ := run(t.Context(), compile(t, d), job.Setup{}, trial.records)
		if got != want || budget.Held() != 0 {
			t.Errorf("trial %d, which still holds %d bytes: %s%s", number, budget.Held(), d.Program, difference(got, want))
		}
		if steps := compiled.Explain(); strings.Contains(steps, "index by") && !strings.Contains(steps, "make a real array; ") {
			indexed++
		}
		if result.Spooled > 0 {
			spooled++
		}
	}
	if count >= 300 && (indexed < count/3 || spooled < count/20) {
		t.Errorf("the trials no longer show much: of %d, %d had only an index and %d spooled", count, indexed, spooled)
	}
}

func TestJoinsAgreeWithJQ(t *testing.T) {
	jq := referenceJQ(t)
	seed, count := setting(t, "WEIR_TEST_SEED", 1), setting(t, "WEIR_TEST_JQ_PROGRAMS", 150)/2
	for number := range count {
		trial := newJoinTrial(t, seed, number)
		d := trial.definition
		// Unlike weir, jq goes on after a record that fails.
		d.Program = "try (" + d.Program + `) catch "failed"`
		mode := "-c"
		if d.Slurp {
			mode = "-cs"
		}
		cmd := exec.CommandContext(t.Context(), jq, mode, "--slurpfile", "side", d.Named[0].Input, d.Program)
		cmd.Stdin = strings.NewReader(trial.records)
		printed, jqErr := cmd.Output()
		got, _, err := run(t.Context(), compile(t, d), job.Setup{}, trial.records)
		if got.stdout != string(printed) || errors.Join(err, jqErr) != nil {
			t.Errorf("trial %d: %s%s\njq ended with %v", number, d.Program, difference(got, outcome{stdout: string(printed)}), jqErr)
		}
	}
}

func TestALookupSideLargerThanTheBudget(t *testing.T) {
	const users, memory = 40_000, 128 << 10
	side, file := visits(users, users), filepath.Join(t.TempDir(), "side.ndjson")
	if err := os.WriteFile(file, []byte(side), 0o600); err != nil {
		t.Fatal(err)
	}
	d := job.Definition{Program: `INDEX($side[]; .user)[.user]`, Named: []job.Argument{{Name: "side", Input: file}}, Workers: 3, SpoolDir: t.TempDir()}
	compiled, budget := compile(t, d), spool.NewBudget(memory)
	release, err := compiled.ReadVariables(t.Context(), job.Setup{Memory: budget})
	if err != nil {
		t.Fatal(err)
	}
	held := budget.Held()
	got, result, err := run(t.Context(), compiled, job.Setup{Memory: budget}, side)
	release()
	if err != nil || got.stdout != side || result.Spooled < 10*memory || held > memory/2 || budget.Held() != 0 {
		t.Errorf("spooled %d bytes, held %d and then %d: %v%s", result.Spooled, held, budget.Held(), err, difference(got, outcome{stdout: side}))
	}
}

func TestExplainOfVariables(t *testing.T) {
	compiled := compile(t, job.Definition{
		Program: `INDEX($users[] | select(.active); .id) as $byID | [$byID[.user].plan, $rates[0].usd]`,
		Named:   []job.Argument{{Name: "users", Input: "u.csv"}, {Name: "rates", Input: "r.json"}, {Name: "spare", Input: "s.json"}},
	})
	const want = `First, on every core, with each record of $users:
  with each output of select(.active):
    index by .id; holds the keys and their .plan, spooled past --memory
First, on every core, with each record of $rates:
  make a real array; holds their .usd, and CANNOT be spooled
First, on every core, with each record of $spare:
  only look for errors; holds nothing
On every core, with each record:
  run the program; holds nothing
`
	if got := compiled.Explain(); got != want {
		t.Errorf("got\n%s", got)
	}
}

func joinOfVisits(t testing.TB, program string, users int) job.Job {
	file := filepath.Join(t.TempDir(), "side.ndjson")
	if err := os.WriteFile(file, []byte(visits(users, users)), 0o600); err != nil {
		t.Fatal(err)
	}
	return compile(t, job.Definition{Program: program, Named: []job.Argument{{Name: "side", Input: file}}, Workers: 2})
}

// In a table of this size, the keys of later records are looked at before their turn.
func TestALargeTableInMemory(t *testing.T) {
	const users = 30_000
	records := visits(users, users)
	for _, program := range []string{`INDEX($side[]; .user)[.user]`, `INDEX($side[]; .id)[.id | tostring]`, `{id: .user} | INDEX($side[]; .user)[.id]`} {
		got, result, err := run(t.Context(), joinOfVisits(t, program, users), job.Setup{}, records+"7\n")
		if got.stdout != records || result.Spooled > 0 || !strings.Contains(got.failure, ":30001: Cannot index number") {
			t.Errorf("%s: %v%s", program, err, difference(got, outcome{stdout: records}))
		}
	}
}

func BenchmarkJoin(b *testing.B) {
	const users = 500_000
	compiled, records := joinOfVisits(b, `INDEX($side[]; .user)[.user].status`, users), visits(4*users, users)
	b.SetBytes(int64(len(records)))
	for b.Loop() {
		if _, _, err := run(b.Context(), compiled, job.Setup{}, records); err != nil {
			b.Fatal(err)
		}
	}
}
