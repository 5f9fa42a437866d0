package whole_test

import (
	"bytes"
	"context"
	"os/exec"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/testenv"
)

func referenceJQ(t *testing.T) string {
	t.Helper()
	jq := testenv.Program(t, "jq")
	if version, _ := exec.CommandContext(t.Context(), jq, "--version").Output(); !bytes.HasPrefix(version, []byte("jq-1.8")) {
		t.Skip("jq 1.8 is not first on PATH")
	}
	return jq
}

// TestPlansAgreeWithJQ runs WEIR_TEST_JQ_PROGRAMS trials of WEIR_TEST_SEED. A message is compared
// only where a program catches it.
func TestPlansAgreeWithJQ(t *testing.T) {
	jq := referenceJQ(t)
	seed, count := setting(t, "WEIR_TEST_SEED", 1), setting(t, "WEIR_TEST_JQ_PROGRAMS", 150)
	var skipped uint64
	for number := range count {
		trial := newTrial(seed, number, false)
		d := trial.definition
		d.Indent, d.SortKeys, d.RawOutput, d.OutSchema, d.SpoolDir = nil, false, false, nil, t.TempDir()
		mode := "-cn"
		if d.Slurp {
			mode = "-cs"
		}
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		cmd := exec.CommandContext(ctx, jq, mode, d.Program)
		cmd.Stdin = strings.NewReader(trial.records)
		printed, jqErr := cmd.Output()
		cancel()
		if status := cmd.ProcessState.ExitCode(); status != 0 && status != 5 || len(printed) > mostOutput {
			skipped++
			continue
		}
		got, _, err := run(t.Context(), compile(t, d), job.Setup{BlockSize: trial.blockSize}, trial.records)
		if got.stdout != string(printed) || (err == nil) != (jqErr == nil) {
			t.Errorf("trial %d: %s%s\njq ended with %v", number, d.Program, difference(got, outcome{stdout: string(printed)}), jqErr)
		}
	}
	if skipped > count/20 {
		t.Errorf("jq crashed or ran away on %d programs of %d", skipped, count)
	}
}
