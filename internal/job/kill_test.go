package job_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/progress"
)

// victimVariable holds the Definition, as JSON, that the test binary runs in place of the tests.
const victimVariable = "WEIR_TEST_VICTIM"

// runVictim prints a line after each rename: at each checkpoint, and at each step of the commit. The
// line says where the run took up the input.
func runVictim(definition string) int {
	var d job.Definition
	must(0, json.Unmarshal([]byte(definition), &d))
	var monitor progress.Monitor
	say := func() { fmt.Println(monitor.ResumedAt.Load()) }
	s := job.Setup{Monitor: &monitor, BlockSize: 128 << 10} // large enough for the workers to compress
	if _, err := run(context.Background(), d, on(s, renameHook{disk.OS{}, say}, everyBlock)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// attempt runs a victim, and kills it some time after so many renames.
func attempt(t *testing.T, d job.Definition, renames int, later time.Duration) (resumedAt int64, killed bool) {
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), must(os.Executable()))
	cmd.Env = append(os.Environ(), victimVariable+"="+string(must(json.Marshal(d))), "GORACE=atexit_sleep_ms=0")
	cmd.Stderr = &stderr
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	killer := time.AfterFunc(time.Hour, func() { _ = cmd.Process.Kill() })
	defer killer.Stop()
	for seen := 1; lines.Scan(); seen++ {
		resumedAt = must(strconv.ParseInt(lines.Text(), 10, 64))
		if seen == renames {
			killer.Reset(later)
		}
	}
	err := cmd.Wait()
	if stderr.Len() > 0 {
		t.Fatalf("%v: %s", err, stderr.String())
	}
	return resumedAt, err != nil
}

func killsWanted(usual int) int {
	return must(strconv.Atoi(cmp.Or(os.Getenv("WEIR_KILLS"), strconv.Itoa(usual))))
}

// TestKilledAtRandom kills a real process WEIR_KILLS times, 12 by default.
func TestKilledAtRandom(t *testing.T) {
	wanted := killsWanted(12)
	s := newScene(t, 25_000)
	r := rand.New(rand.NewPCG(6, 6))
	kills, continued := 0, 0
	for kills < wanted {
		s.reset()
		var reached int64 // where the last attempt took up the input
		for {
			_, err := os.Stat("out.gz.journal")
			if err != nil {
				reached = 0 // the last attempt was killed as it ended, or there was none
			}
			resumedAt, killed := attempt(t, everything(), 1+r.IntN(6), time.Duration(r.Int64N(int64(3*time.Millisecond))))
			// An attempt that was not killed may have found nothing to rename, and so said nothing.
			if err == nil && killed && (resumedAt == 0 || resumedAt < reached) {
				t.Fatalf("after kill %d the run went back from byte %d to %d", kills, reached, resumedAt)
			}
			if resumedAt > reached {
				continued++
			}
			reached = resumedAt
			if !killed {
				break
			}
			kills++
			s.check(fmt.Sprint("after kill ", kills))
		}
		s.checkDone(fmt.Sprint("after kill ", kills))
	}
	if continued < kills/3 {
		t.Errorf("only %d runs continued after %d kills", continued, kills)
	}
}
