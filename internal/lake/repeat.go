package lake

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/weir-streams/weir/internal/catalog"
)

// maxRuns is how many fingerprints of runs a dataset keeps.
const maxRuns = 64

// runs returns the fingerprints of the recent runs that are not to be done again.
func (d *Dataset) runs(ctx context.Context) (runs []string, _ error) {
	note, err := d.base.Note(ctx, catalog.NoteRuns)
	if err == nil && note != nil {
		err = json.Unmarshal(note, &runs)
	}
	return runs, err
}

// noteRun has the planned commit add run, if that is set, to the recent ones. One that removes rows
// forgets the earlier runs, whose results the dataset may no longer have.
func (d *Dataset) noteRun(ctx context.Context, run string) error {
	removes := len(d.change.Remove) > 0 && d.mode > Compact
	if run == "" && !removes {
		return nil
	}
	runs, err := d.runs(ctx)
	if removes && runs != nil {
		runs, d.change.Notes[catalog.NoteRuns] = nil, nil
	}
	if err == nil && run != "" {
		d.change.Notes[catalog.NoteRuns], err = json.Marshal(append(runs[max(0, len(runs)+1-maxRuns):], run))
	}
	return err
}

// justReplaced reports whether the last commit replaced files.
func (d *Dataset) justReplaced() bool { return d.state.Replaced == d.state.Version }

// findRepeat reports whether the dataset has the result of this run already. If the run that committed it
// was interrupted, findRepeat also returns its fingerprint, for catalog.Catalog.Forget.
func (d *Dataset) findRepeat(ctx context.Context, o *SinkOptions) (repeats bool, interruptedRun string, err error) {
	var runs []string
	if o.Resume && !o.Takes {
		runs, err = d.runs(ctx)
	}
	interrupted := d.catalog.Interrupted()
	if err != nil || o.Identity == nil || len(interrupted)+len(runs) == 0 {
		return false, "", err // without waiting for the inputs to be listed
	}
	run, err := o.Identity.fingerprint(ctx)
	if err != nil {
		return false, "", err
	}
	if version, found := interrupted[run]; found {
		// After other commits, to replace rows again is a new piece of work. To add them again never is.
		if o.Mode <= Append || version == d.state.Version {
			return true, run, nil
		}
		if err := d.catalog.Forget(ctx, run); err != nil {
			return false, "", err
		}
	}
	files, of, err := o.Identity.committedByVersion2(ctx, runs)
	switch {
	case err != nil || !slices.Contains(runs, run) && files != of:
		return false, "", err
	case o.Identity.Rewritten != nil:
		return d.justReplaced(), "", nil
	case o.Mode == Append:
		return true, "", nil
	}
	// If a partition has been deleted since, the run is due again.
	present, err := d.countFiles(ctx)
	return present >= d.state.Files, "", err
}
