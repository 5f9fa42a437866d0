package eval

import (
	"cmp"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/vector"
	"github.com/weir-streams/weir/internal/vector/compute"
)

// A copier takes the rows that pass the leading tests of a program to its output, a column at a time.
type copier struct {
	to        format.Copier
	projector *compute.Projector // of the rest of the program
}

// copier returns nil unless the run has one program, which may be run apart from its records, and an output that copies.
func (e *evaluator) copier() *copier {
	o := e.options
	to, ok := e.main.encoder.(format.Copier)
	if !ok || len(o.Tees) > 0 || o.Main.Plan != nil || e.main.once || o.FlushEveryRecords > 0 {
		return nil
	}
	_, rest := filter.Split(o.Main.Program, o.Main.Program.Tree())
	rest = cmp.Or(rest, syntax.Chain())
	reads, copies := to.Reads()
	if !copies || !jq.PurityOf(rest).Pure {
		return nil
	}
	return &copier{to, compute.NewProjector(e.ctx, o.Main.Program, rest, reads)}
}

// copyRows gives the copier as many of the first rows of b as it takes, and leaves b with the others.
func (e *evaluator) copyRows(c *copier, b *vector.Batch) error {
	main, projection := e.main, c.projector.Of(b.Table)
	if projection == nil {
		return nil
	}
	for {
		text, copied, err := c.to.Copy(main.text, b, b.Rows, projection)
		if err != nil || copied == 0 {
			return err
		}
		main.text, main.values, main.truthy = text, main.values+int64(copied), true
		e.results.Records, b.Rows = e.results.Records+int64(copied), b.Rows[copied:]
		if len(text) >= main.limit {
			if err := e.flush(); err != nil {
				return err
			}
		}
	}
}
