package whole_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/spool"
)

// visits returns records of about 60 bytes, with so many users. Nine in ten have the status 200.
func visits(count, users int) string {
	var text strings.Builder
	for i := range count {
		status := 200 + 300*(i%10/9)
		fmt.Fprintf(&text, `{"id":%d,"user":"user-%d","status":%d,"ms":%d.%d}`+"\n", i, i*7919%users, status, i*31%1000, i%9+1)
	}
	return text.String()
}

func onBudget(t testing.TB, program string, memory int64) job.Definition {
	return job.Definition{Program: program, Slurp: true, Memory: memory, SpoolDir: t.TempDir(), Workers: 3}
}

// noting returns a Setup that gathers its notices.
func noting(notices *[]string) job.Setup {
	return job.Setup{Notify: func(text string) { *notices = append(*notices, text) }}
}

// The oracle shows that results are right whatever the plan. This shows that the plans are good.
func TestWhatIsHeld(t *testing.T) {
	records := visits(10_000, 5000)
	for spools, programs := range map[bool][]string{
		false: {
			`length`,
			`map(.ms) | add / length`,
			`add(.[].ms)`,
			`reduce .[] as $r (0; . + $r.id)`,
			`reduce .[] as $r ({}; .[$r.status | tostring] |= {n: (.n + 1), most: ([.most, $r.ms] | max)})`,
			`[.[] as $r | $r.ms] | {low: min, high: max}`,
			`def mean(f): (map(f) | add) / length; group_by(.status) | map({status: first.status, ms: mean(.ms)})`,
			`. as $all | group_by(.status)[] | length / ($all | length)`,
			`group_by(.status) | map(group_by(.id % 3) | map(max_by(.ms).id))`,
			`if any(.status == 500) then map(.status) | unique else last end`,
			`try (map(.user + 1) | length) catch "no"`,
			`sort_by(.ms) | reverse | .[:10]`,
			`sort_by(.ms)[-3:]`,
			`limit(3; sort_by(-.ms)[])`,
			`INDEX({status: 200, name: "ok"}; .status) as $names | map($names[.status | tostring].name) | unique`,
		},
		true: {
			`sort_by(.ms)`,
			`reverse[]`,
			`unique_by(.user) | length`,
			`group_by(.user) | map(last)[]`,
			`group_by(.status)`,
			`group_by(.status) | map({n: length, median: (map(.ms) | sort | .[length / 2 | floor])})`,
			`group_by(.user) | sort_by(-length) | map(map(.id))`,
			`{n: length, rows: sort_by(.ms)}`,
			`group_by(.status) | map({n: length, status: .[0].status, users: map(.user)}) | sort_by(-.n)[] | select(.users | length > 1)`,
			`group_by(.status) | map(sort_by(.ms)) | flatten | .[length / 2]`,
			`group_by(.status) | flatten(1)`,
			`map(keys) | add | unique`,
			`length as $n | map(.ms / $n) | add`,
			`reduce .[] as $r (0; . / 2 + $r.id)`,
			`reduce .[] as $r ({}; .[$r.user] += 1)`,
			`reduce .[] as $r ({}; .[$r.user][$r.status | tostring] += $r.ms) | to_entries | max_by(.value["200"])`,
			`group_by(.user) | range(0; length; 100) as $i | .[$i][0].id, nth($i)[-1].id, has($i), getpath([$i, 1, "id"])`,
			`range(0; length; 100) as $i | .[$i:][:3] | map(.ms) | add`,
		},
	} {
		for _, program := range programs {
			d := onBudget(t, program, 64<<10)
			var notices []string
			got, result, _ := run(t.Context(), compile(t, d), noting(&notices), records)
			want, _, err := run(t.Context(), plain(t, d), job.Setup{}, records)
			if got != want || err != nil {
				t.Errorf("%s: %v%s", program, err, difference(got, want))
			}
			if result.Spooled > 0 != spools || len(notices) > 0 {
				t.Errorf("%s spooled %d bytes, and said %q", program, result.Spooled, notices)
			}
		}
	}
}

func TestOnlyFieldsThatAreReachedAreSpooled(t *testing.T) {
	records := strings.Repeat(`{"a":1,"b":2,"text":"`+strings.Repeat("x", 1000)+`"}`+"\n", 5000)
	_, result, err := run(t.Context(), compile(t, onBudget(t, `sort_by(.a)[].b`, 64<<10)), job.Setup{}, records)
	if err != nil || result.Spooled == 0 || result.Spooled > int64(len(records))/20 {
		t.Errorf("spooled %d bytes of %d: %v", result.Spooled, len(records), err)
	}
}

// One key has most rows, after others have filled the budget. Its fractions must still be added in order.
func TestOneKeyWithMostRows(t *testing.T) {
	records := visits(3000, 3000) + visits(30_000, 1)
	d := onBudget(t, `group_by(.user) | map({n: length, ms: (map(.ms) | add), top: (sort_by(.ms) | .[-2:])}) | max_by(.n)`, 64<<10)
	var notices []string
	got, result, _ := run(t.Context(), compile(t, d), noting(&notices), records)
	want, _, err := run(t.Context(), plain(t, d), job.Setup{}, records)
	if got != want || err != nil || result.Spooled == 0 || len(notices) > 0 {
		t.Errorf("spooled %d bytes, and said %q: %v%s", result.Spooled, notices, err, difference(got, want))
	}
}

func TestNoticeOfAStepThatCannotSpill(t *testing.T) {
	records := visits(20_000, 100)
	for step, d := range map[string]job.Definition{
		"tojson":                       {Program: `(tojson | length), (map(.id) | tostring | length)`, Slurp: true},
		"the sum of add":               {Program: `map(.user) | add | length`, Slurp: true},
		"the whole input as one value": {Program: `length`, Slurp: true, RawInput: true},
		"what the program builds":      {Program: `reduce inputs as $r ([]; . + [$r.user * 1500]) | length`, NullInput: true},
	} {
		for memory, want := range map[int64][]string{
			64 << 10: {step + " cannot be spooled, and holds more than --memory (64 KiB); going on"},
			1 << 30:  nil,
		} {
			d.Memory, d.SpoolDir = memory, t.TempDir()
			runtime.GC() // so that no earlier run counts as alive
			var notices []string
			if _, _, err := run(t.Context(), compile(t, d), noting(&notices), records); err != nil || !slices.Equal(notices, want) {
				t.Errorf("%s said %q, want %q: %v", d.Program, notices, want, err)
			}
		}
	}
}

func TestExplain(t *testing.T) {
	compiled := compile(t, job.Definition{
		Program: `map(select(.ok)) | group_by(.a) | map({n: length, top: max_by(.b).c, all: (map(.d) | join(","))})`, Slurp: true,
		Tees: []job.Tee{{Program: `[inputs.e] | unique`, Output: "e.ndjson"}},
	})
	const want = `On every core, with each record:
  with each output of select(.ok):
    group by .a; holds the keys, spooled past --memory, and in each group:
      count; holds a number
      keep the greatest by .b; holds their .c
      with each output of .d:
        keep all; holds them whole, spooled past --memory
          make a real array for join(","); it CANNOT be spooled
Once the input has ended:
  run the rest of the program; holds what that builds
  with each element of [.[] | {…}]:
    keep all; holds them whole, spooled past --memory
In the same pass, for the tee to e.ndjson:
  On every core, with each output of .e for each record:
    keep the first of each by value; holds the keys and them whole, spooled past --memory
  Once the input has ended:
    run the rest of the program; holds what that builds
`
	if got := compiled.Explain(); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestSummaryInTheSamePass(t *testing.T) {
	records := visits(5000, 700) + "{torn\n" + `{"id":"x","user":"rejected"}` + "\n"
	for _, summary := range []string{
		`[inputs] | group_by(.user) | map({user: .[0].user, n: length})[]`,
		`reduce inputs as $r ({}; .[$r.user] += 1)`,
		`input.id, ([inputs.user] | unique | length)`,
	} {
		want, _, _ := run(t.Context(), plain(t, job.Definition{Program: summary, NullInput: true}), job.Setup{}, visits(5000, 700))
		for _, main := range []job.Definition{{Program: `.id + 1`}, {Program: `first(inputs.id)`, NullInput: true}, {Program: `length`, Slurp: true}} {
			dir := t.TempDir()
			main.Tees = []job.Tee{{Program: summary, Output: filepath.Join(dir, "summary")}, {Program: `.id + 1`, Output: filepath.Join(dir, "ids")}}
			main.Rejects, main.Memory, main.SpoolDir = filepath.Join(dir, "rejects"), 16<<10, dir
			_, result, err := run(t.Context(), compile(t, main), job.Setup{BlockSize: 4 << 10}, records)
			got, _ := os.ReadFile(main.Tees[0].Output)
			if err != nil || result.Rejects != 2 || string(got) != want.stdout {
				t.Errorf("%s beside %s: %d rejects, %v%s", summary, main.Program, result.Rejects, err, difference(outcome{stdout: string(got)}, want))
			}
		}
	}
}

func TestFullSpool(t *testing.T) {
	records := visits(20_000, 20_000)
	for _, program := range []string{`sort_by(.ms)[]`, `try (unique_by(.user) | length) catch 0`, `map(.id)`, `try (sort_by(.ms) | map(.user + .user) | sort | length)`} {
		d := onBudget(t, program, 64<<10)
		d.Output = filepath.Join(d.SpoolDir, "out")
		_, whole, err := run(t.Context(), compile(t, d), job.Setup{}, records)
		if err != nil || os.Remove(d.Output) != nil {
			t.Fatal(err)
		}
		// Early in the input, and as late as can be.
		for _, room := range []int64{1, whole.Spooled / 8} {
			budget := spool.NewBudget(d.Memory)
			_, _, err := run(t.Context(), compile(t, d), job.Setup{MaxSpool: room, Memory: budget}, records)
			left, _ := os.ReadDir(d.SpoolDir)
			if !errors.Is(err, spool.ErrFull) || len(left) > 0 || budget.Held() != 0 {
				t.Errorf("%s with room for %d bytes left %v and holds %d: %v", program, room, left, budget.Held(), err)
			}
		}
	}
}

// A gate is an input's end, which it reaches only when all others of its kind have.
type gate struct{ all *sync.WaitGroup }

func (g gate) Read([]byte) (int, error) {
	g.all.Done()
	g.all.Wait()
	return 0, io.EOF
}

func TestRunsShareOneBudget(t *testing.T) {
	const runs = 8
	records, budget := visits(10_000, 100), spool.NewBudget(4<<20)
	compiled := compile(t, onBudget(t, `sort_by(.ms)[]`, 0))
	want, alone, err := run(t.Context(), compiled, job.Setup{Memory: budget}, records)
	if err != nil || alone.Spooled > 0 {
		t.Fatalf("one run spooled %d bytes: %v", alone.Spooled, err)
	}
	var reading, running sync.WaitGroup
	reading.Add(runs)
	spooled := make([]int64, runs)
	for i := range runs {
		running.Go(func() {
			var out strings.Builder
			result, err := compiled.Run(t.Context(), job.Setup{
				Inputs:  []input.Request{{Name: "in", Reader: io.MultiReader(strings.NewReader(records), gate{&reading})}},
				Writers: map[string]io.Writer{job.Standard: &out}, Memory: budget, BlockSize: 4 << 10,
			})
			if err != nil || out.String() != want.stdout {
				t.Errorf("run %d printed %d bytes of %d: %v", i, out.Len(), len(want.stdout), err)
			}
			spooled[i] = result.Spooled
		})
	}
	running.Wait()
	if slices.Max(spooled) == 0 || budget.Held() != 0 {
		t.Errorf("the runs spooled %v bytes, and still hold %d", spooled, budget.Held())
	}
}

// A watchedOutput looks at the progress of a run whenever that prints.
type watchedOutput struct {
	monitor *progress.Monitor
	seen    []progress.Snapshot
}

func (w *watchedOutput) Write(p []byte) (int, error) {
	w.seen = append(w.seen, w.monitor.Snapshot())
	return len(p), nil
}

func TestProgressThroughTheMerge(t *testing.T) {
	const count = 10 << 12
	out := &watchedOutput{monitor: new(progress.Monitor)}
	compiled := compile(t, onBudget(t, `sort_by(.ms)[]`, 256<<10))
	_, err := compiled.Run(t.Context(), job.Setup{
		Inputs:  []input.Request{{Name: "in", Reader: strings.NewReader(visits(count, 100))}},
		Writers: map[string]io.Writer{job.Standard: out}, Monitor: out.monitor, BlockSize: 16 << 10,
	})
	midway := func(s progress.Snapshot) bool { return s.ToMerge == count && s.Merged > 0 && s.Merged < count }
	if err != nil || !slices.ContainsFunc(out.seen, midway) {
		t.Errorf("saw %+v: %v", out.seen, err)
	}
	// A run that follows its input goes back to reading.
	if last := out.monitor.Snapshot(); last.ToMerge != 0 {
		t.Errorf("ended with %+v", last)
	}
}

func BenchmarkGroups(b *testing.B) {
	compiled := compile(b, onBudget(b, `group_by(.user) | map({user: .[0].user, ms: (map(.ms) | add), most: max_by(.ms).id}) | length`, 0))
	for _, users := range []int{10, 20_000, 500_000} {
		records := visits(500_000, users)
		b.Run(fmt.Sprint(users), func(b *testing.B) {
			b.SetBytes(int64(len(records)))
			for b.Loop() {
				if _, _, err := run(b.Context(), compiled, job.Setup{}, records); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
