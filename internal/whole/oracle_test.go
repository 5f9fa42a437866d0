package whole_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/schema"
)

// A trial is a generated program with its input and its settings.
type trial struct {
	definition job.Definition
	records    string
	blockSize  int
}

// newTrial returns the same trial for the same seed and number. Most are small, with budgets and blocks
// to match, since that finds as much in less time.
func newTrial(seed, number uint64, odd bool) trial {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, number)), odd: odd}
	d := job.Definition{Program: g.program(), Slurp: true, Workers: 1 + g.IntN(8)}
	if g.oneIn(4) {
		d.Program, d.Slurp, d.NullInput = g.collecting(), false, true
	}
	if g.oneIn(10) {
		indent := 1 + g.IntN(2)
		d.Indent, d.SortKeys, d.RawOutput = &indent, g.oneIn(2), g.oneIn(2)
	}
	if g.oneIn(20) { // results must then be put together
		d.OutSchema = &schema.Source{URI: "file:///any", Texts: map[string]string{"file:///any": "{}"}}
	}
	count, blockSize := g.IntN(4)*g.IntN(25), 1<<(6+g.IntN(7))
	d.Memory = 1 << (10 + g.IntN(8))
	if g.oneIn(12) {
		count, blockSize = 500+g.IntN(1500), 1<<(11+g.IntN(8))
		d.Memory = 64 << 10 << (g.IntN(3) * g.IntN(4))
	}
	return trial{d, g.records(count, g.oneIn(4)), blockSize}
}

// patience is how long the plain path gets. A few generated programs take the cube of their input.
const patience = 2 * time.Second

// TestPlansAgreeWithThePlainPath runs WEIR_TEST_PROGRAMS trials of WEIR_TEST_SEED, from number WEIR_TEST_FIRST on.
func TestPlansAgreeWithThePlainPath(t *testing.T) {
	seed, first, count := setting(t, "WEIR_TEST_SEED", 1), setting(t, "WEIR_TEST_FIRST", 0), setting(t, "WEIR_TEST_PROGRAMS", 1000)
	var planned, spooled, failed, skipped, wrong uint64
	dir, number := t.TempDir(), first
	defer func() {
		if number < first+count {
			t.Logf("stopped at trial %d: %s", number, newTrial(seed, number, true).definition.Program)
		}
	}()
	for ; number < first+count && wrong < 10; number++ {
		trial := newTrial(seed, number, true)
		d := trial.definition
		d.SpoolDir = dir
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		want, _, err := run(ctx, plain(t, d), job.Setup{}, trial.records)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errTooMuch) {
			skipped++
			continue
		}
		compiled := compile(t, d)
		got, result, err := run(t.Context(), compiled, job.Setup{BlockSize: trial.blockSize}, trial.records)
		if got != want {
			wrong++
			t.Errorf("trial %d, %d records, %d bytes of memory: %s%s",
				number, strings.Count(trial.records, "\n"), d.Memory, d.Program, difference(got, want))
		}
		if strings.Contains(compiled.Explain(), "On every core") {
			planned++
		}
		if result.Spooled > 0 {
			spooled++
		}
		if err != nil {
			failed++
		}
	}
	t.Logf("of %d programs %d had a plan, %d spooled, %d failed as they should, and %d were too costly to compare", count, planned, spooled, failed, skipped)
	if count >= 1000 && wrong == 0 && (planned < count*9/10 || spooled < count/10 || failed > count/3 || skipped > count/50) {
		t.Error("the trials no longer show much")
	}
}
