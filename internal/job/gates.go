package job

import (
	"errors"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/progress"
)

// PassGates returns a *fault.GateError if a run with these totals must not be published. records
// counts those that were read, and results what the main program gave.
func (d *Definition) PassGates(records, rejects, results int64) error {
	// Both sides are the nearest float64 to a quotient, so a share that is just at the limit passes.
	if most := d.MaxRejectsPercent; most != nil && rejects > 0 && float64(100*rejects)/float64(records) > *most {
		return fault.Gatef("%s of %s records are bad, which is more than the %v%% that %v allows",
			humanize.Comma(rejects), humanize.Comma(records), *most, option.MaxRejects)
	}
	if results < d.MinRecords {
		return fault.Gatef("the program gave %s %s, and %v asks for %s",
			humanize.Comma(results), english.PluralWord(int(min(results, 2)), "result", ""), option.MinRecords, humanize.Comma(d.MinRecords))
	}
	return nil
}

// The ends of a run under Definition.ExitStatus, for which jq exits with 1 and 4.
var (
	ErrFalsy    = errors.New("the last result is false or null")
	ErrNoResult = errors.New("there is no result")
)

// judge returns why a run that has come to its end must not be published, or nil.
func (j *Job) judge(r Result) error {
	if err := j.Definition.PassGates(r.Records, r.Rejects, r.Output.Records); err != nil {
		return err
	}
	switch {
	case !j.Definition.ExitStatus || r.Halted || r.Last == progress.LastTruthy:
		return nil
	case r.Last == progress.LastFalsy:
		return ErrFalsy
	}
	return ErrNoResult
}
