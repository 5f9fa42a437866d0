package lake

import (
	"context"

	"github.com/weir-streams/weir/internal/catalog"
)

// findRepeat reports whether the dataset has the result of this run already. If the run that committed it
// was interrupted, findRepeat also returns its fingerprint, for catalog.Catalog.Forget.
func (d *Dataset) findRepeat(ctx context.Context, o *SinkOptions) (repeats bool, interruptedRun string, _ error) {
	interrupted := d.catalog.Interrupted()
	if o.Identity == nil || len(interrupted) == 0 && (len(d.runs) == 0 || !o.Resume) {
		return false, "", nil // without waiting for the inputs to be listed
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
	if !o.Resume || o.Takes {
		return false, "", nil
	}
	files, of, err := o.Identity.committedByVersion2(ctx, d.runs)
	switch {
	case err != nil || !d.HasRun(run) && files != of:
		return false, "", err
	case o.Identity.Rewritten != nil:
		return d.JustReplaced(), "", nil
	case o.Mode == Append:
		return true, "", nil
	}
	// If a partition has been deleted since, the run is due again.
	var present int64
	err = d.base.Files(nil)(ctx, func(catalog.File) error {
		present++
		return nil
	})
	return present >= d.state.Files, "", err
}
