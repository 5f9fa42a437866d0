package job

import (
	"github.com/weir-streams/weir/internal/fault"

	"github.com/weir-streams/weir/internal/option"
)

// MaxWorkers is far above any useful count; each worker holds blocks of its own.
const MaxWorkers = 4096

// checkRanges refuses the numbers that no flag would have taken, but a Go program can give.
func (j *Job) checkRanges() error {
	d := &j.Definition
	switch {
	case d.Indent != nil && (*d.Indent < -1 || *d.Indent > 7):
		return fault.Usagef("%v must be from 0 to 7, or -1 for tabs", option.Indent)
	case d.Workers < 0 || d.Workers > MaxWorkers:
		return fault.Usagef("%v must be from 1 to %d", option.Workers, MaxWorkers)
	case d.Memory < 0:
		return fault.Usagef("%v cannot be negative", option.Memory)
	case !(d.Rate.Bytes >= 0 && d.Rate.Records >= 0): // also NaN
		return fault.Usagef("%v cannot be negative", option.Rate)
	case d.MaxRejects != nil && *d.MaxRejects < 0:
		return fault.Usagef("%v cannot be negative", option.MaxRejects)
	}
	return nil
}
