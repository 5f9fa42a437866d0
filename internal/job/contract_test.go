package job_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/weir-streams/weir/internal/delta"
	"github.com/weir-streams/weir/internal/disk/disktest"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
)

// This file holds every kind of output to the contract of sink.Destination, with a failure at each step.
// A new kind is a row of destinations.

// A destination is one kind of output, and what it promises.
type destination struct {
	job.Definition // Output is a name in the working folder, Standard, or "url"

	atomic  bool // nothing shows before a commit, and nothing shows twice
	resumes bool // from a checkpoint
	periods bool // it can be committed to more than once
}

var destinations = map[string]destination{
	"file":              {Definition: job.Definition{Output: "out", SHA256: true}, atomic: true, resumes: true},
	"compressed file":   {Definition: job.Definition{Output: "out.zst"}, atomic: true, resumes: true},
	"CSV file":          {Definition: job.Definition{Output: "out.csv.gz"}, atomic: true, resumes: true},
	"Parquet file":      {Definition: job.Definition{Output: "out.parquet"}, atomic: true, resumes: true},
	"writer":            {Definition: job.Definition{Output: job.Standard}, periods: true},
	"endpoint":          {Definition: job.Definition{Output: "url", FileRecords: 1}, resumes: true, periods: true},
	"dataset":           {Definition: job.Definition{Output: "out/", PartitionBy: "{odd: (.n % 2)}"}, atomic: true, resumes: true, periods: true},
	"dataset of tables": {Definition: job.Definition{Output: "out/", To: "parquet"}, atomic: true, resumes: true},
	"Delta table":       {Definition: job.Definition{Output: "out/", To: "delta", PartitionBy: "{odd: (.n % 2)}"}, atomic: true, resumes: true, periods: true},
}

// contractRows is how many results a trial writes, and contractStride how many lie between two Prepares.
const contractRows, contractStride = 4, 2

// A trial writes numbered rows to one destination, in as many runs as it takes.
type trial struct {
	t *testing.T
	destination

	mu   sync.Mutex
	fsys *disktest.FS // of the present run; a write to the writer or the endpoint is one of its steps
	sent bytes.Buffer // what those two have got
}

func newTrial(t *testing.T, kind destination, follow bool) *trial {
	t.Chdir(t.TempDir())
	r := &trial{t: t, destination: kind}
	r.Program, r.Inputs, r.Follow, r.Resume = ".", []string{file(t, "")}, follow, kind.resumes && !follow
	if follow && !kind.atomic {
		r.Position = "position"
	}
	if r.Output == "url" {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if _, err := r.Write(must(io.ReadAll(request.Body))); err != nil {
				w.WriteHeader(http.StatusBadRequest)
			}
		}))
		t.Cleanup(server.Close)
		r.Output = server.URL
	}
	return r
}

// Write takes p or not, and then perhaps reports a failure all the same.
func (r *trial) Write(p []byte) (int, error) {
	if err := r.step(); err != nil {
		return 0, err
	}
	r.mu.Lock()
	r.sent.Write(p)
	r.mu.Unlock()
	return len(p), r.step()
}

// step is one that changes nothing, and may be the one that fails.
func (r *trial) step() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.fsys.SyncDir(os.TempDir())
}

// visible returns the numbers of the rows that a reader finds, sorted.
func (r *trial) visible() (rows []int) {
	r.mu.Lock()
	text := r.sent.String()
	r.mu.Unlock()
	if _, err := os.Stat(r.Output); err == nil || store.KindOf(r.Output) == store.S3 {
		text, _, err = capture(r.t, job.Definition{Program: "{n}", Inputs: []string{r.Output}}, job.Setup{})
		unborn := errors.Is(err, delta.ErrNoCommit) || r.To == "delta" && strings.Contains(fmt.Sprint(err), "; left out ") ||
			strings.HasSuffix(fmt.Sprint(err), "no object has this prefix")
		if err != nil && !unborn {
			r.t.Fatal(err)
		}
	}
	for line := range strings.Lines(text) {
		var row struct{ N int }
		must(0, json.Unmarshal([]byte(line), &row))
		rows = append(rows, row.N)
	}
	slices.Sort(rows)
	return rows
}

// holdsFirst reports whether the destination shows the first n rows, as often as it promises.
func (r *trial) holdsFirst(n int) bool {
	rows := r.visible()
	if !r.atomic {
		rows = slices.DeleteFunc(slices.Compact(rows), func(row int) bool { return row >= n })
	}
	return len(rows) == n && slices.Equal(rows, slices.Compact(slices.Clone(rows))) && (n == 0 || rows[n-1] == n-1)
}

// run goes on from where the last run stopped. Unless commit is set, it gives up just before its first commit.
func (r *trial) run(fsys *disktest.FS, commit bool) (err error) {
	r.mu.Lock()
	r.fsys = fsys
	r.mu.Unlock()
	ctx, setup := r.t.Context(), writing(on(job.Setup{}, fsys, 0), job.Standard, r)
	outputs, free, err := must(job.Compile(r.Definition, job.Access{})).Outputs(ctx, setup)
	defer free()
	if err != nil {
		return err
	}
	defer func() { outputs.Close(ctx, err != nil) }()

	at, err := outputs.Recover(ctx)
	if err != nil || at.Stage == progress.Published {
		return err
	}
	next, _ := strconv.Atoi(string(at.Place))
	if r.Follow && !r.holdsFirst(next) {
		r.t.Fatalf("the position is after %d rows, and a reader finds %v", next, r.visible())
	}
	err = outputs.Begin(ctx, at)
	for committed := next; err == nil; {
		for end := min(next+contractStride, contractRows); err == nil && next < end; next++ {
			err = outputs.Write(rowChunks(ctx, outputs.Main, next))
		}
		at = progress.Position{Place: strconv.AppendInt(nil, int64(next), 10), Periods: int64(next)}
		if next == contractRows {
			at.Stage = progress.RunEnded
		} else if r.Follow {
			at.Stage = progress.PeriodEnded
		}
		if err == nil && (at.Stage != progress.Working || r.Resume && store.KindOf(r.Output) != store.S3) {
			err = outputs.Prepare(ctx, at)
		}
		if err != nil || at.Stage == progress.Working {
			continue
		}
		if r.atomic && r.Follow && !r.holdsFirst(committed) {
			r.t.Fatalf("%d rows are committed, and a reader finds %v", committed, r.visible())
		}
		if !commit {
			return nil
		}
		err, committed = outputs.Commit(ctx), next
		if err != nil || at.Stage == progress.RunEnded {
			break
		}
		err = outputs.Begin(ctx, at)
	}
	return err
}

// rowChunks returns the row with the number n, as a worker would hand it on.
func rowChunks(ctx context.Context, to sink.Encoding, n int) *sink.Chunks {
	encoder := to.NewEncoder(ctx)
	text := must(encoder.Append(nil, must(value.Parse([]byte(counted(n, n+1))))))
	if ender, ok := encoder.(format.RecordEnder); ok {
		text = ender.EndRecord(text)
	}
	chunks := &sink.Chunks{Main: sink.Chunk{Text: text, Values: 1}}
	must(0, to.NewPacker(sink.Compressors{})(&chunks.Main))
	return chunks
}

// eachTrial runs test on every destination, for a run that ends and, where it can have them, one of periods.
func eachTrial(t *testing.T, test func(t *testing.T, newTrial func() *trial)) {
	useMemoryDisk(t)
	for name, kind := range destinations {
		t.Run(name, func(t *testing.T) { test(t, func() *trial { return newTrial(t, kind, false) }) })
		if kind.periods {
			t.Run(name+" in periods", func(t *testing.T) { test(t, func() *trial { return newTrial(t, kind, true) }) })
		}
	}
}

func TestDestinationsShowNothingThatIsAborted(t *testing.T) {
	eachTrial(t, func(t *testing.T, newTrial func() *trial) {
		r := newTrial()
		must(0, r.run(new(disktest.FS), false))
		if left := strings.TrimSuffix(listing("."), "position"); left != "" {
			t.Errorf("it has left %s", left)
		}
		if err := r.run(new(disktest.FS), true); err != nil || !r.holdsFirst(contractRows) {
			t.Errorf("the next run gave %v and %v", r.visible(), err)
		}
	})
}

func TestDestinationsOutlastAFailureAtEachStep(t *testing.T) { eachTrial(t, failEachStep) }

func failEachStep(t *testing.T, newTrial func() *trial) {
	for _, powerCut := range []bool{false, true} {
		for step := 1; ; step++ {
			r, fsys := newTrial(), &disktest.FS{FailAt: step, Dead: powerCut}
			err := r.run(fsys, true)
			if powerCut {
				must(0, fsys.PowerCut(rand.New(rand.NewPCG(uint64(step), 0))))
			}
			if !fsys.Failed() {
				if err != nil || step == 1 || !r.holdsFirst(contractRows) {
					t.Fatalf("with no failure in %d steps: got %v and %v", step-1, r.visible(), err)
				}
				break
			}
			when := fmt.Sprintf("step %d (%s), power cut %t", step, fsys.Steps()[step-1], powerCut)
			if err != nil && !errors.As(err, new(*fault.OutputError)) {
				t.Fatalf("%s: got %v", when, err)
			}
			if err == nil && !r.holdsFirst(contractRows) || r.atomic && !r.Follow && !r.holdsFirst(0) && !r.holdsFirst(contractRows) {
				t.Fatalf("%s: a reader finds %v after %v", when, r.visible(), err)
			}
			if err := r.run(new(disktest.FS), true); err != nil || !r.holdsFirst(contractRows) {
				t.Fatalf("%s: the next run gave %v and %v", when, r.visible(), err)
			}
		}
	}
}
