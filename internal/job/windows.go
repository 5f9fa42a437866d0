package job

import (
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/source"
	"github.com/weir-streams/weir/internal/window"
)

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
