package job_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/job"
)

// A reader leaves out what no program can reach. A tee of whole records keeps it from that.
func TestReadersLeaveOutNothingThatIsUsed(t *testing.T) {
	var records, rows strings.Builder
	rows.WriteString("id,group,size\n")
	for i := range 3000 {
		fmt.Fprintf(&records, `{"id":%d,"inner":{"tags":["a%d"],"n":1},"group":"g%d","size":%d}`+"\n", i, i%3, i%5, i%7)
		fmt.Fprintf(&rows, "%d,g%d,%d\n", i, i%5, i%7)
	}
	teeing := func(program string) []job.Tee { return []job.Tee{{Program: program, Output: "tee"}} }
	for _, d := range []job.Definition{
		{Program: `.inner.tags[0] // .group`},
		{Program: `[.id, input.size]`},
		{Program: `reduce inputs as $r ({}; .[$r.group] += $r.size)`, NullInput: true},
		{Program: `[inputs] | max_by(.size).id`, NullInput: true},
		{Program: `group_by(.group) | map([.[0].id, (map(.size) | add)])`, Slurp: true},
		{Program: `input | map(.size) | add`, Slurp: true, NullInput: true},
		{Program: `.id`, Tees: teeing(`.size`)},
		{Program: `.id`, Tees: teeing(`[inputs.size] | add`)},
		{Program: `.id`, Tees: teeing(`reduce inputs as $r (0; . + $r.size)`)},
		{Program: `length`, Slurp: true, Tees: teeing(`[inputs.group] | unique`)},
	} {
		for name, content := range map[string]string{"in.json": records.String(), "in.csv": rows.String()} {
			outputs := func(d job.Definition) string {
				var tee strings.Builder
				main, _, err := capture(t, d, writing(writing(from(text(name, content)), "tee", &tee), "all", io.Discard))
				if err != nil {
					t.Fatalf("%s: %v", d.Program, err)
				}
				return tee.String() + main
			}
			plain := d
			plain.Tees = append(slices.Clone(d.Tees), job.Tee{Program: ".", Output: "all"})
			if got, want := outputs(d), outputs(plain); got != want {
				t.Errorf("%s with tees %v on %s gave %.80q, want %.80q", d.Program, d.Tees, name, got, want)
			}
		}
	}
}
