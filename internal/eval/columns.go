package eval

import (
	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/vector"
	"github.com/weir-streams/weir/internal/vector/compute"
	"github.com/weir-streams/weir/internal/whole"
)

// Filter returns a test that is False only for records which none of the branches would do anything with.
// Each branch must have a Plan, or else run on one record at a time.
func Filter(branches []Branch) *filter.Test {
	tests := make([]*filter.Test, len(branches))
	for i, b := range branches {
		if b.Plan != nil {
			tests[i] = b.Plan.Filter()
		} else {
			tests[i], _ = filter.Split(b.Program, b.Program.Tree())
		}
	}
	return filter.Either(tests...)
}

// columnWork is what an evaluator does with rows before they are made into records.
type columnWork struct {
	copier    *copier                // nil unless the output takes columns
	sieve     *compute.Sieve         // nil if every row goes on
	extractor *whole.ColumnExtractor // of the main program, if that is the only one and has a plan that allows it
}

func (e *evaluator) newColumnWork() *columnWork {
	w := &columnWork{copier: e.copier()}
	if test := Filter(e.stage.branches()); test != nil && e.options.FlushEveryRecords == 0 {
		w.sieve = compute.NewSieve(e.ctx, test)
	}
	if e.onlyExtracts() && e.options.Rejects == nil {
		w.extractor = e.options.Main.Plan.NewColumnExtractor(e.ctx, e.main.extractor)
	}
	return w
}

// Columns implements format.ColumnTaker. It passes over the rows that no program would do anything with, and
// reduces those that a plan can take as columns.
func (e *evaluator) Columns(b *vector.Batch) error {
	if e.columns == nil {
		e.columns = e.newColumnWork()
	}
	e.batch = nil
	e.results.Records += b.Skipped
	if x := e.columns.extractor; x != nil && len(b.Rows) > 0 {
		taken, err := x.Add(b)
		e.results.Records, b.Rows = e.results.Records+int64(taken), b.Rows[taken:]
		if err != nil {
			return err
		}
	}
	allPass := true
	if sieve := e.columns.sieve; sieve != nil {
		passed, sure, err := sieve.Sift(b, b.Rows)
		if err != nil {
			return err
		}
		e.results.Records += int64(len(b.Rows) - len(passed))
		b.Rows, allPass = passed, sure
	}
	if copier := e.columns.copier; copier != nil && allPass {
		return e.copyRows(copier, b)
	}
	return nil
}
