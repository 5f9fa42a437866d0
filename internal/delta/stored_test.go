package delta_test

import (
	"os"
	"testing"

	"github.com/weir-streams/weir/internal/job"
)

// TestStoredTablesOpenAndContinue uses tables that weir wrote, which must never change. On another host, a
// follower of 400 lines has written t, and two rows were appended. A checkpoint stands for its first commits.
// The table copy has taken all rows of t but the last.
func TestStoredTablesOpenAndContinue(t *testing.T) {
	dir := t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS("testdata/v1")))
	t.Chdir(dir)
	wantRows(t, "select(.n < 2)", "t", `{"n":0,"any":1,"late":null,"odd":0} {"n":1,"any":"s","late":null,"odd":1}`)

	do(t, job.Definition{Program: `{n: (range(400), 402), any: 1, late: null} | .any = [1, "s"][.n % 2]`, NullInput: true, Output: "log"})
	do(t, following("log"))
	wantRows(t, "select(.n > 398) | [.n, .odd]", "t", "[400,0] [402,0] [399,1] [401,1]")

	const everyRowOnce = "map(.n) | sort == [range(403)]"
	if got, _, err := output(t, job.Definition{Program: everyRowOnce, Slurp: true, Inputs: []string{"t"}}); got != "true" {
		t.Errorf("the table gives %s, %v", got, err)
	}
	do(t, job.Definition{Program: "{n}", Inputs: []string{"t"}, Output: "copy/", Append: true, Resume: true})
	if got, _, err := output(t, job.Definition{Program: everyRowOnce, Slurp: true, Inputs: []string{"copy"}}); got != "true" {
		t.Errorf("the copy gives %s, %v", got, err)
	}
}
