package job

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/format/csv"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/store"
)

// A column of CSV has one type in all the inputs of a run. This file lets a run find that out by reading
// its inputs a second time: to survey their cells, or to begin again after a wrong guess.

// withTables calls attempt with a Setup that has the tables of a run, and once more if it has failed
// because their types were guessed wrong. The Setup has its defaults.
func (j *Job) withTables(ctx context.Context, s Setup, attempt func(context.Context, Setup) (Result, error)) (Result, error) {
	began, inputs := time.Now(), j.newRereader(s)
	s.tables = j.newTables(s, inputs)
	if err := s.tables.Restore(s.Types, false); err != nil {
		return Result{}, err
	}
	result, err := attempt(ctx, s)
	shown := s.Writers[j.Definition.mainName()] != nil && result.Output.Size > 0
	if err != nil && !shown && s.tables.Reconsider(ctx, err) && inputs.rewind() == nil {
		result, err = attempt(ctx, s)
		result.Elapsed = time.Since(began)
	}
	return result, err
}

// SurveyTables reads every cell of the CSV inputs, as [csv.Tables.Survey] does. Setup.Store is required.
func (j Job) SurveyTables(ctx context.Context, s Setup) (json.RawMessage, error) {
	s = s.withDefaults()
	return j.newTables(s, j.newRereader(s)).Survey(ctx)
}

// newTables returns what the CSV inputs of a run share. If inputs is nil, they can be read only once.
func (j *Job) newTables(s Setup, inputs *rereader) *csv.Tables {
	d := &j.Definition
	o := csv.RunOptions{
		Workers: d.workers(), MaxRecord: d.maxRecord(), Partial: d.Shard.Count > 0 || s.surveysFirst, Warn: s.Warn,
		Unseen:       !d.Periodic() && !slices.ContainsFunc(j.targets(), func(t target) bool { return j.showsEarly(t, s, inputs != nil) }),
		MayStopEarly: j.main.Halts() || j.main.Reads() && j.plans.main == nil,
	}
	if inputs != nil {
		o.List = inputs.list
	}
	if s.Summarize != nil {
		o.Explain = s.Notify
	}
	return csv.NewTables(o, j.csvFormats()...)
}

// showsEarly reports whether anything may reach a target for good before the input has ended.
func (j *Job) showsEarly(t target, s Setup, mayBeginAgain bool) bool {
	d := &j.Definition
	_, renamed := localTarget(t.name)
	published := renamed || kindOf(t.name).transactional || store.KindOf(t.name) == store.S3
	if s.Writers[t.name] == nil && (published || t.name == os.DevNull) || s.HeldBack && !mayBeginAgain {
		return false
	}
	overWholeInput := d.Slurp || j.plans.main != nil || s.Summarize != nil
	return t.role != roleMain || !overWholeInput || d.Compress != "" || len(d.Recipients) > 0
}

// A rereader finds the inputs of a run afresh.
type rereader struct {
	job      *Job
	setup    Setup
	requests []input.Request
	// starts has the offset of each input that is an open file, as standard input can be.
	starts map[*os.File]int64
}

// newRereader returns nil if some input can be read only once, or is another run's to survey.
func (j *Job) newRereader(s Setup) *rereader {
	if s.Posted != nil || s.Stages != nil {
		return nil
	}
	r := &rereader{job: j, setup: s, requests: slices.Clone(j.requests(s)), starts: map[*os.File]int64{}}
	for i := range r.requests {
		request := &r.requests[i]
		if request.Reader == nil && request.Name == Standard {
			request.Reader = os.Stdin
		}
		if request.Reader != nil && !r.noteStart(request.Reader) {
			return nil
		}
	}
	return r
}

// noteStart reports whether a reader is a regular file.
func (r *rereader) noteStart(reader io.Reader) bool {
	file, isFile := reader.(*os.File)
	if !isFile || store.StatReader(file).Size < 0 {
		return false
	}
	var err error
	r.starts[file], err = file.Seek(0, io.SeekCurrent)
	return err == nil
}

// rewind puts the inputs that are open files back where the run found them.
func (r *rereader) rewind() error {
	for file, start := range r.starts {
		if _, err := file.Seek(start, io.SeekStart); err != nil {
			return err
		}
	}
	return nil
}

// list gives visit all the inputs, also those of other shards. It leaves alone the files that the run has open.
func (r *rereader) list(ctx context.Context, visit func(*input.List) error) error {
	requests := slices.Clone(r.requests)
	for i := range requests {
		if file, isOpen := requests[i].Reader.(*os.File); isOpen {
			info, err := file.Stat()
			if err != nil {
				return err
			}
			requests[i].Size = info.Size() - r.starts[file]
			requests[i].Reader = io.NewSectionReader(file, r.starts[file], requests[i].Size)
		}
	}
	j, s, ignore := r.job, r.setup, func(string) {}
	held := j.NewSpool(s)
	defer held.Close()
	selection := input.Selection{
		Requests: requests, MissingInTurn: true, Filter: j.filter(), ParquetColumns: j.parquetColumns(s.Store), ReadTable: j.tableReader(s.Store),
	}
	list, err := input.NewList(ctx, selection, input.Options{
		Store: s.Store, Monitor: new(progress.Monitor), Spool: held, Workers: j.Definition.workers(), Warn: ignore, Notify: ignore,
		Codec: j.codecOptions(s),
	})
	if err != nil {
		return err
	}
	defer list.Close() //nolint:errcheck // the run finds a file that has changed
	return visit(list)
}
