package job

import (
	"os"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/lake"
)

// The lengths of a period without Definition.Every.
const (
	datasetPeriod  = time.Minute
	positionPeriod = time.Second
)

// Periodic reports whether a run commits as it goes, so that Setup.Stop is a normal way to end it.
func (d *Definition) Periodic() bool { return d.Follow || d.Every > 0 }

// period returns how long a period is, or 0 if the whole run is one.
func (j *Job) period(s Setup) time.Duration {
	d := &j.Definition
	switch {
	case d.Every > 0:
		return d.Every
	case slices.ContainsFunc(d.OutputNames(), lake.IsName):
		return datasetPeriod
	case j.carriesState() || j.holdsBack(): // it must not start afresh, or could not be saved
		return 0
	case d.Position != "" || s.Committed != nil:
		return positionPeriod
	}
	return 0
}

// holdsBack reports whether an output that is written in place is of no use until it has ended.
func (j *Job) holdsBack() bool {
	return slices.ContainsFunc(j.targets(), func(t target) bool {
		return !lake.IsName(t.name) && t.name != os.DevNull && (t.format == format.NameParquet || len(j.Definition.Recipients) > 0)
	})
}
