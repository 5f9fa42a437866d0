package job

import (
	"os"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/source"
	"github.com/weir-streams/weir/internal/window"
)

// defaultLate is how long a window waits for records, unless Definition.Late says otherwise.
const defaultLate = time.Minute

// checkWindows refuses the options of event time that cannot work.
func (j *Job) checkWindows() error {
	d := &j.Definition
	switch {
	case d.Time == "" && d.Late != nil:
		return fault.Usagef("%v needs %v", option.Late, option.Time)
	case d.Time == "":
		return nil
	case d.Every <= 0:
		return fault.Usagef("%v needs %v, the length of a window", option.Time, option.Every.With("TIME"))
	case d.Every > window.Longest || d.late() < 0 || d.late() > window.Longest:
		return fault.Usagef("with %v, %v and %v must be between nothing and ten years", option.Time, option.Every, option.Late)
	case j.time.Stateful() || j.time.Halts() || j.time.UsesLine():
		return fault.Usagef("%v sees one record at a time, so it cannot use input, inputs, input_line_number or halt", option.Time)
	case d.Resume && !d.Follow:
		return fault.Usagef("%v cannot save the windows of %v", option.Resume, option.Time)
	case d.streams():
		return fault.Usagef("%v cannot be combined with %v, whose events have no time", option.Time, option.Stream)
	}
	return nil
}

func (d *Definition) late() time.Duration {
	if d.Late == nil {
		return defaultLate
	}
	return *d.Late
}

// windowsEnd reports whether the job has windows, and its inputs are sure to end. All windows then close
// at that end, and the run has one commit like any other.
func (d *Definition) windowsEnd() bool {
	return d.Time != "" && !d.Follow && len(d.Inputs) > 0 && !slices.ContainsFunc(d.Inputs, func(name string) bool {
		info, err := os.Stat(name)
		return name == Standard || err == nil && !info.Mode().IsRegular() && !info.IsDir()
	})
}

// compileTime compiles the program that gives a record's time.
func (j *Job) compileTime() (err error) {
	if j.Definition.Time != "" {
		j.time, err = jq.Compile(j.Definition.Time, j.options)
	}
	if err != nil {
		return fault.Usagef("%v: %v", option.Time, err)
	}
	return nil
}

// optionsIn returns what the main program and the tees see in a window. A variable is a constant to the
// compiler, so they are compiled for each. Before the first, they are compiled for the zero Window.
func (j *Job) optionsIn(w window.Window) jq.Options {
	o := j.options
	if j.Definition.Time != "" {
		o.Recompiled = true
		o.Named = append(slices.Clone(o.Named), value.Member{Key: "window", Value: w.Value()})
	}
	return o
}

// inWindow returns the job with its programs compiled for a window.
func (j Job) inWindow(w window.Window) (*Job, error) {
	j.tees = nil
	if err := j.compileBranches(j.optionsIn(w)); err != nil {
		return nil, err
	}
	j.plans = j.makePlans()
	return &j, nil
}

// windowed returns the source that gives the records of another by windows.
func (w *wiring) windowed(records source.Source) source.Source {
	j, d := w.job, &w.job.Definition
	return &source.Windowed{
		Input: records, Late: d.late(), Monitor: w.setup.Monitor,
		Sorting: window.Sorting{Time: j.time, Needs: j.needs(), Length: d.Every, Workers: w.sizes.workers, Diverting: d.Rejects != ""},
		Store: window.Store{
			Spool: w.spool, Length: d.Every, BlockSize: w.sizes.block,
			Reader: format.NewReader(format.Options{BlockSize: w.sizes.block, MaxRecord: scan.MaxText, Tapes: w.setup.Tapes}),
		},
	}
}
