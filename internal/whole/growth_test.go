package whole_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/progress"
)

// A cost is what a run took, in measures that do not depend on the machine.
type cost struct{ allocated, reads, printed int64 }

// costOf runs d on so many records, which also are those of $side. It reports whether the run got to its end.
func costOf(t *testing.T, d job.Definition, count int) (cost, bool) {
	var text strings.Builder
	for i := range count { // keys and groups grow with the input
		fmt.Fprintf(&text, `{"id":%d,"k":%d,"s":"kéy-%d","n":%d,"f":%d.5,"ok":%v,"any":%d,"tags":["a"],"o":{"x":%d}}`+"\n", i, i/2, i*7919%count, i%97, i, i%3 > 0, i%5, i%4)
	}
	d.Named, d.Workers, d.SpoolDir = []job.Argument{{Name: "side", Input: writeInput(t, text.String())}}, 1, t.TempDir()
	compiled, monitor := compile(t, d), new(progress.Monitor)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, _, err := run(t.Context(), compiled, job.Setup{Monitor: monitor, BlockSize: 8 << 10}, text.String())
	runtime.ReadMemStats(&after)
	return cost{int64(after.TotalAlloc - before.TotalAlloc), monitor.ReadBack.Load(), int64(len(got.stdout))}, err == nil
}

// growing returns a program that takes jq no longer than sorting its input does.
func (g *generator) growing() job.Definition {
	d := job.Definition{Memory: 64 << 10 << (g.IntN(2) * 10)}
	switch g.IntN(5) {
	case 0:
		d.Program = g.join()
		for strings.Contains(d.Program, "$side | map") { // which goes through all of $side for each record
			d.Program = g.join()
		}
	case 1:
		d.Program, d.NullInput = g.reduce("inputs", shape{}), true
	case 2:
		d.Program, d.Slurp = g.reduction(shape{}, 3), true
	default:
		steps, element := g.steps(shape{}, 3)
		d.Program, d.Slurp = steps+" | range(length) as $i | "+g.atPlace(element), true
	}
	return d
}

// growthOf compares the costs of d at two sizes. It can tell nothing of a program that fails, or whose output outgrows its input.
func growthOf(t *testing.T, d job.Definition) (small, large cost, known, tooFast bool) {
	const (
		few, times = 200, 8
		most       = 3 * times
	)
	small, ended := costOf(t, d, few)
	large, alsoEnded := costOf(t, d, few*times)
	known = ended && alsoEnded && large.printed <= most*small.printed
	return small, large, known, known && (large.allocated > most*small.allocated || large.reads > most*max(small.reads, few*times))
}

func TestCostsGrowWithTheInput(t *testing.T) {
	quadratic := job.Definition{Program: `. as $all | .[:length / 4][].id as $id | $all | any(.id == -$id - 1)`, Slurp: true}
	if small, large, _, tooFast := growthOf(t, quadratic); !tooFast {
		t.Errorf("a quadratic program goes unnoticed: from %+v to %+v", small, large)
	}
	seed, count := setting(t, "WEIR_TEST_SEED", 1), setting(t, "WEIR_TEST_PROGRAMS", 1000)/15
	definitions := []job.Definition{
		{Program: `group_by(.k) | range(length) as $i | .[$i][0].k, nth($i)[-1].k, has($i), getpath([$i, 0, "k"])`, Slurp: true},
		{Program: `. as $all | range(1; length) | $all[.].n - $all[. - 1].n`, Slurp: true},
		{Program: `foreach inputs as $x ([]; (. + [$x])[-($side | length) / 2:]; length)`, NullInput: true},
		{Program: `map(.s) | add | range(0; length; 5) as $i | .[$i:][:3]`, Slurp: true},
	}
	for number := range count {
		definitions = append(definitions, (&generator{Rand: rand.New(rand.NewPCG(seed, number))}).growing())
	}
	var compared int
	for _, d := range definitions {
		small, large, known, tooFast := growthOf(t, d)
		if known {
			compared++
		}
		if tooFast {
			t.Errorf("%s: from %+v to %+v, with %d bytes of memory", d.Program, small, large, d.Memory)
		}
	}
	if compared < len(definitions)/2 {
		t.Errorf("only %d programs of %d could be compared", compared, len(definitions))
	}
}
