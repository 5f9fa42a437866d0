package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"

	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/flags"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
)

// stats is the document of --stats. It is never encrypted, so it holds no text of any record but
// the names of partitions.
type stats struct {
	Status           *int          `json:"status"` // null until the run has ended
	Records          int64         `json:"records"`
	Rejects          int64         `json:"rejects"`
	Bytes            int64         `json:"bytes"`
	TotalBytes       int64         `json:"total_bytes,omitzero"`
	UnreadBytes      *int64        `json:"unread_bytes,omitzero"` // of followed files
	ResumedAt        int64         `json:"resumed_at"`
	Spooled          int64         `json:"spooled_bytes"`
	FilesSkipped     int64         `json:"files_skipped"`
	RowGroupsSkipped int64         `json:"row_groups_skipped"`
	RowsSkipped      int64         `json:"rows_skipped"`
	Seconds          float64       `json:"seconds"`
	BytesPerSecond   int64         `json:"bytes_per_second"`
	Waiting          waitShares    `json:"waiting"`
	Outputs          []outputStats `json:"outputs"`
}

type waitShares struct {
	Input  float64 `json:"input"`
	CPU    float64 `json:"cpu"`
	Output float64 `json:"output"`
	Rate   float64 `json:"rate"`
}

type outputStats struct {
	Name    string `json:"name"`
	Size    int64  `json:"bytes"`
	Records int64  `json:"records"`
	SHA256  string `json:"sha256,omitzero"`
	// Files are those that were committed to a dataset, by their paths in it.
	Files []outputStats `json:"files,omitzero"`
}

// A statsFile is where --stats goes. The zero statsFile takes it nowhere.
type statsFile struct {
	stdout  io.Writer
	create  func() (store.Output, error)
	file    store.Output // that has been created, and not written
	follows bool
}

// statusRunning stands for the status of a run that goes on.
const statusRunning = -1

// createStats runs before the job, so that a bad name does not come to light hours later.
func createStats(ctx context.Context, env *Env, o *flags.Options, s *store.Store) (statsFile, error) {
	d := &o.Definition
	switch {
	case o.Stats == "":
		return statsFile{}, nil
	case o.Stats == "-" && standardUses(d) > 0:
		return statsFile{}, flags.Usagef("--stats - would mix with the records on standard output; name their output with -o")
	case o.Stats == "-":
		return statsFile{stdout: env.Stdout, follows: d.Follow}, nil
	}
	taken := append(d.OutputNames(), d.ProgramFile, d.Position)
	for _, name := range d.OutputNames() {
		taken = append(taken, name+".sha256")
	}
	for _, name := range append(taken, d.Inputs...) {
		if isPublished(name) && samePath(name, o.Stats) {
			return statsFile{}, flags.Usagef("--stats would overwrite %s", name)
		}
	}
	if err := d.CheckReport(ctx, s, o.Stats); err != nil {
		return statsFile{}, err
	}
	// A run that a signal stopped has a summary too.
	create := func() (store.Output, error) { return s.Create(context.WithoutCancel(ctx), o.Stats) }
	file, err := create()
	if err != nil {
		return statsFile{}, fmt.Errorf("--stats: %w", err)
	}
	return statsFile{create: create, file: file, follows: d.Follow}, nil
}

// samePath reports whether two names are one file, or will be once it is created.
func samePath(a, b string) bool {
	targetA, errA := disk.Resolve(a)
	targetB, errB := disk.Resolve(b)
	return a == b || errA == nil && errB == nil && targetA.Path == targetB.Path
}

// write replaces the file, or adds a line to standard output.
func (f *statsFile) write(result job.Result, t totals, status int) (err error) {
	s := newStats(result, t)
	if status != statusRunning {
		s.Status = &status
	}
	if f.follows {
		s.UnreadBytes = &result.Unread
	}
	switch {
	case f.stdout != nil:
		err = json.NewEncoder(f.stdout).Encode(s)
	case f.create != nil:
		err = f.replace(s)
	}
	if err != nil {
		return fmt.Errorf("--stats: %w", err)
	}
	return nil
}

func (f *statsFile) replace(s stats) (err error) {
	file := f.file
	f.file = nil
	if file == nil {
		file, err = f.create()
		if err != nil {
			return err
		}
	}
	defer file.Abort() //nolint:errcheck // it only tidies up after the error that is returned
	if err := json.NewEncoder(file).Encode(s); err != nil {
		return err
	}
	return file.Commit()
}

func newStats(result job.Result, t totals) stats {
	samples := 0
	for _, n := range t.waits {
		samples += n
	}
	share := func(w progress.Wait) float64 {
		return math.Round(100*float64(t.waits[w])/float64(max(samples, 1))) / 100
	}
	s := stats{
		Records: result.Records, Rejects: result.Rejects,
		Bytes: result.Bytes, TotalBytes: t.input, ResumedAt: result.ResumedAt, Spooled: result.Spooled,
		FilesSkipped: result.FilesSkipped, RowGroupsSkipped: result.RowGroupsSkipped, RowsSkipped: result.RowsSkipped,
		Seconds:        float64(result.Elapsed.Microseconds()) / 1e6,
		BytesPerSecond: int64(perSecond(result.Bytes-result.ResumedAt, result.Elapsed)),
		Waiting:        waitShares{share(progress.WaitInput), share(progress.WaitCPU), share(progress.WaitOutput), share(progress.WaitRate)},
		Outputs:        []outputStats{},
	}
	for _, out := range result.Outputs() {
		s.Outputs = append(s.Outputs, newOutputStats(out))
	}
	return s
}

func newOutputStats(out sink.Result) outputStats {
	s := outputStats{Name: out.Name, Size: out.Size, Records: out.Records, SHA256: out.SHA256}
	if out.Files != nil {
		s.Files = make([]outputStats, len(out.Files))
	}
	for i, f := range out.Files {
		s.Files[i] = outputStats{Name: f.Name, Size: f.Size, Records: f.Records, SHA256: f.SHA256}
	}
	return s
}
