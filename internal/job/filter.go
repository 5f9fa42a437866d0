package job

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/weir-streams/weir/internal/eval"
	"github.com/weir-streams/weir/internal/format/parquet"
	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/whole"
)

// filter returns a test that is False only for records that the run may pass over unread, or nil if it
// must see them all.
func (j *Job) filter() *filter.Test {
	d := &j.Definition
	if j.schema != nil || j.time != nil || d.RawInput || d.Stream || d.Each != "" || j.sequential() {
		return nil
	}
	branches := []eval.Branch{{Program: j.main, Plan: j.plans.main}}
	for i, tee := range j.tees {
		branches = append(branches, eval.Branch{Program: tee, Plan: j.plans.tees[i]})
	}
	return eval.Filter(branches)
}

// rowFilter is filter for the rows within a file. A run that is paced by records looks at each.
func (j *Job) rowFilter() *filter.Test {
	if j.Definition.Rate.Records > 0 {
		return nil
	}
	return j.filter()
}

// parquetColumns returns an input.Selection's function of that name.
func (j *Job) parquetColumns(s *store.Store) func(context.Context, string) ([]string, error) {
	return func(ctx context.Context, name string) (names []string, _ error) {
		err := s.WithOffsets(ctx, name, 0, func(source io.ReaderAt, size int64) error {
			file, err := parquet.Open(source, size, j.Definition.MaxWindow)
			if err != nil {
				return err
			}
			for _, column := range file.Table().Root.Children {
				names = append(names, column.Name)
			}
			return nil
		})
		if errors.As(err, new(*parquet.Error)) {
			return nil, nil
		}
		return names, err
	}
}

// reduces reports whether every program gives little, however many records it is given.
func (j *Job) reduces() bool {
	plans := append([]*whole.Plan{j.plans.main}, j.plans.tees...)
	return j.Definition.Rate == (Rate{}) && !slices.ContainsFunc(plans, func(p *whole.Plan) bool { return p == nil || !p.Reduces() })
}

// explainSkips says which tests of the programs spare the run reading data.
func (j *Job) explainSkips() string {
	test := j.filter()
	switch bounds := test.Bounds(); {
	case test == nil || test.Needs() == nil:
		return ""
	case bounds == "":
		return "In partitions and Parquet:\n  test " + test.Needs().String() + " first, and read the rest only of what passes\n"
	default:
		return "In partitions and Parquet:\n  skip the folders, files, row groups and pages that cannot have " + bounds + "\n"
	}
}

// needs returns the parts of a record that the run can look at.
func (j *Job) needs() *reach.Set {
	if j.needed != nil {
		return j.needed
	}
	if j.schema != nil || j.time != nil && j.Definition.Rejects != "" { // a window holds what a reject shows
		return reach.All()
	}
	d, main := &j.Definition, j.main.Needs()
	needs := reach.Union(reach.Surface(), main.Inputs)
	switch {
	case d.Slurp && d.NullInput: // input gives the array
		needs = reach.Union(reach.Surface(), main.Inputs.Items())
	case d.Slurp:
		needs = reach.Union(reach.Surface(), main.Input.Items())
	case !d.NullInput:
		needs = reach.Union(needs, main.Input)
	}
	if j.time != nil {
		needs = reach.Union(needs, j.time.Needs().Input)
	}
	for _, tee := range j.tees {
		ofTee := tee.Needs()
		needs = reach.Union(needs, ofTee.Input, ofTee.Inputs)
	}
	return needs
}
