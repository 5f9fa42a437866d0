package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/disk/disktest"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/store/storetest"
	"github.com/weir-streams/weir/internal/testenv"
)

// This file runs random histories of commands on a dataset, kills them at random steps and repeats them,
// and holds the dataset to a plain list of rows. WEIR_HISTORIES says how many, WEIR_SEED which is the first,
// and WEIR_FORMAT may name the one format of their files:
//
//	WEIR_HISTORIES=10000 go test ./cmd/weir -run 'TestHistories' -timeout 2h
//	WEIR_HISTORIES=200 go test ./cmd/weir -run 'TestS3/histories' -timeout 2h

func seeds(t *testing.T, usual int) (first, count int) {
	first, err := strconv.Atoi(cmp.Or(os.Getenv("WEIR_SEED"), "1"))
	storetest.Must(t, err)
	count, err = strconv.Atoi(cmp.Or(os.Getenv("WEIR_HISTORIES"), strconv.Itoa(usual)))
	storetest.Must(t, err)
	return first, count
}

func TestHistories(t *testing.T) {
	first, count := seeds(t, 40)
	lanes := runtime.GOMAXPROCS(0)
	for lane := range lanes {
		t.Run(fmt.Sprint("lane ", lane), func(t *testing.T) {
			t.Parallel()
			var total tally
			for seed := first + lane; seed < first+count; seed += lanes {
				dir, err := os.MkdirTemp("/dev/shm", "weir") //nolint:usetesting // a disk would take most of the time
				if err != nil {
					dir = t.TempDir()
				}
				newHistory(t, seed, dir, dir+"/", nil, &total).play()
				storetest.Must(t, os.RemoveAll(dir))
			}
			t.Logf("%+v", total)
		})
	}
}

func testHistoriesOnS3(t *testing.T, server *testenv.S3Server) {
	first, count := seeds(t, 8)
	link := newFaultyLink(t, server)
	var total tally
	for seed := first; seed < first+count; seed++ {
		newHistory(t, seed, t.TempDir(), server.URL(fmt.Sprintf("history-%d/", seed)), link, &total).play()
	}
	t.Logf("%+v", total)
}

// A tally shows that histories reach the cases that they are meant for.
type tally struct{ Histories, OfDelta, Commands, Kills, KilledAfterCommit, Guarded int }

// A history is one dataset with its rejects, and the model of what they hold.
type history struct {
	t     *testing.T
	rng   *rand.Rand
	tally *tally
	link  *faultyLink // nil for a local dataset
	log   []string

	inputs        string // a local folder
	lake, rejects string
	layout        job.Definition   // the options that the first command gives
	partitionOf   func(row) string // as the layout has it

	exists   bool
	ingested bool  // the folder of inputs has files
	rows     []row // in the order in which they are read
	torn     int   // lines that are among the rejects
	serial   int
}

func newHistory(t *testing.T, seed int, inputs, root string, link *faultyLink, total *tally) *history {
	h := &history{t: t, rng: rand.New(rand.NewPCG(uint64(seed), 22)), tally: total, link: link, inputs: inputs, lake: root + "lake/", rejects: root + "bad/"}
	h.chooseLayout()
	h.log = []string{fmt.Sprintf("WEIR_SEED=%d WEIR_HISTORIES=1, as %q %q %q", seed, h.layout.To, h.layout.Compress, h.layout.PartitionBy)}
	storetest.Must(t, os.Mkdir(filepath.Join(inputs, "in"), 0o777))
	return h
}

func (h *history) fatalf(format string, args ...any) {
	h.t.Helper()
	h.t.Fatalf("%s\n%s", strings.Join(h.log, "\n"), fmt.Sprintf(format, args...))
}

func (h *history) play() {
	h.tally.Histories++
	for range 3 + h.rng.IntN(5) {
		h.do(h.nextCommand())
	}
	if h.layout.To == format.NameDelta {
		h.tally.OfDelta++
	}
	if _, stderr, status := execute(h.t, "", "verify", h.lake); status != 0 {
		h.fatalf("verify: %s", stderr)
	}
}

// do runs a command until it succeeds. Every try but the last may be killed.
func (h *history) do(c command) {
	h.tally.Commands++
	h.log = append(h.log, c.describe())
	for kills := h.rng.IntN(4); ; kills-- {
		killed, err := h.try(c, kills > 0)
		// A run that has lost its disk may have left its journal, even if it came as far as the guard.
		if c.guarded && !killed && errors.As(err, new(*fault.GateError)) {
			h.tally.Guarded++
			c.want, c.torn, err = h.rows, 0, nil
		}
		if err == nil {
			break
		}
		if !killed {
			h.fatalf("%v", err)
		}
		h.tally.Kills++
		if h.afterKill(c) {
			break
		}
	}
	got := h.read()
	if !h.same(got, c.want, c.keepsOrder) {
		h.fatalf("got  %v\nwant %v", got, c.want)
	}
	h.exists, h.rows, h.torn = true, got, h.torn+c.torn
	if c.torn > 0 {
		if got := h.capture(h.rejects, "1"); strings.Count(got, "\n") != h.torn {
			h.fatalf("%d rejects, want %d", strings.Count(got, "\n"), h.torn)
		}
	}
}

// afterKill checks that the dataset is old or new, and sometimes lets another run commit before the repeat.
// It reports whether the command has thereby been completed, and is not to be repeated.
func (h *history) afterKill(c command) (completed bool) {
	if !h.exists {
		return false
	}
	interrupted := h.rng.IntN(4) == 0
	if interrupted {
		// The second must read the dataset as it is once the dead run's commit has been settled.
		other := []job.Definition{
			{Program: "empty", NullInput: true, Output: h.lake, Append: true},
			{Program: ".", Inputs: []string{h.lake}, Output: h.lake, Replace: true},
		}[h.rng.IntN(2)]
		if h.layout.To == format.NameDelta { // whose log does not name the datasets that commit with it
			other.Rejects = h.rejects
		}
		h.log = append(h.log, "  another run commits: "+other.Program)
		if _, err := h.try(command{Definition: other}, false); err != nil {
			h.fatalf("%v", err)
		}
	}
	got := h.read()
	isOld, isNew := h.same(got, h.rows, true), h.same(got, c.want, c.keepsOrder)
	if !isOld && !isNew {
		h.fatalf("after the kill, got %v\nwant %v\nor   %v", got, h.rows, c.want)
	}
	if !isOld {
		h.tally.KilledAfterCommit++
	}
	// After another commit, only a command that adds is still known to have been done.
	if interrupted && !c.Append && isOld && isNew && c.torn > 0 {
		return strings.Count(h.capture(h.rejects, "1"), "\n") > h.torn
	}
	return interrupted && !c.Append && !isOld
}

// try runs a command once. With mayDie, it loses its disk or its network at some step.
func (h *history) try(c command, mayDie bool) (killed bool, err error) {
	ctx, cancel := context.WithCancel(h.t.Context())
	defer cancel()
	fsys := &disktest.FS{Dead: true}
	setup := job.Setup{Store: &store.Store{FS: fsys}, BlockSize: 128, CheckpointEvery: time.Nanosecond, Warn: func(text string) {
		if strings.Contains(text, "trying again") { // a follower waits for its outputs
			cancel()
		}
	}}
	defer setup.Store.Close()
	run := func() { err = c.run(ctx, setup) }
	switch {
	case !mayDie:
		run()
		return false, err
	case h.link != nil:
		step, way := 1+h.rng.IntN(20+h.rng.IntN(60)), staysDown+h.rng.IntN(2)
		killed = h.link.during(step, way, run)
		h.log = append(h.log, fmt.Sprintf("  request %d fails in way %d: %v", step, way, err))
		return killed, err
	}
	fsys.FailAt = 1 + h.rng.IntN(20+h.rng.IntN(100))
	run()
	powerCut := fsys.Failed() && h.rng.IntN(2) == 0
	if powerCut {
		storetest.Must(h.t, fsys.PowerCut(h.rng))
	}
	if fsys.Failed() {
		h.log = append(h.log, fmt.Sprintf("  step %d (%s) fails, power cut %t: %v", fsys.FailAt, fsys.Steps()[fsys.FailAt-1], powerCut, err))
	}
	return fsys.Failed(), err
}

// capture returns the results of a program on a dataset, or nothing if there is no such dataset.
func (h *history) capture(dataset, program string) string {
	var out strings.Builder
	c := command{Definition: job.Definition{Program: program, Inputs: []string{dataset}, RawOutput: true}}
	err := c.run(h.t.Context(), job.Setup{Writers: map[string]io.Writer{job.Standard: &out}, BlockSize: 4096})
	if err != nil && (dataset == h.lake || h.torn > 0) {
		h.fatalf("reading %s: %v", dataset, err)
	}
	return out.String()
}

func (h *history) read() (rows []row) {
	for line := range strings.Lines(h.capture(h.lake, `"\(.serial) \(.id) \(.day) \(.n)"`)) {
		var r row
		if _, err := fmt.Sscan(line, &r.serial, &r.id, &r.day, &r.n); err != nil {
			h.fatalf("read %q", line)
		}
		rows = append(rows, r)
	}
	return rows
}

// same reports whether two lists have the same rows and, if ordered, the same order in each partition.
func (h *history) same(a, b []row, ordered bool) bool {
	compare := func(x, y row) int { return cmp.Compare(x.serial, y.serial) }
	if ordered {
		compare = func(x, y row) int { return strings.Compare(h.partitionOf(x), h.partitionOf(y)) }
	}
	return slices.Equal(slices.SortedStableFunc(slices.Values(a), compare), slices.SortedStableFunc(slices.Values(b), compare))
}
