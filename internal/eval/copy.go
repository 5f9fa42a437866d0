package eval

import (
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/vector"
)

// copier returns the main encoder if it can take rows as they are, and the one program of the run does
// nothing else with those that pass its tests. It returns nil otherwise.
func (e *evaluator) copier() format.Copier {
	o := e.options
	copier, ok := e.main.encoder.(format.Copier)
	if !ok || len(o.Tees) > 0 || o.Main.Plan != nil || e.main.once || o.FlushEveryRecords > 0 {
		return nil
	}
	if _, rest := filter.Split(o.Main.Program, o.Main.Program.Tree()); rest != nil {
		return nil
	}
	return copier
}

// copyRows gives the copier as many of the first rows of b as it takes, and leaves b with the others.
func (e *evaluator) copyRows(to format.Copier, b *vector.Batch) error {
	main := e.main
	for {
		text, copied, err := to.Copy(main.text, b, b.Rows)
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
