package table

import (
	"fmt"
	"strings"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/format/parquet/shred"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/shape"
)

// NewEncoder implements Table.
func (t *Parquet) NewEncoder() format.Encoder { return &typedEncoder{table: t} }

// A typedEncoder appends a result as a row that keeps its marks, if the table will be able to hold it.
type typedEncoder struct {
	table   *Parquet
	checker shape.Checker
	arena   value.Arena
}

func (e *typedEncoder) Append(dst []byte, v value.Value) ([]byte, error) {
	row, err := e.rowOf(v)
	if err != nil {
		return dst, err
	}
	return e.appendRow(dst, row)
}

// rowOf returns the row that a result stands for, which is valid until the next call.
func (e *typedEncoder) rowOf(v value.Value) (value.Value, error) {
	if v.Kind() != value.KindObject {
		return v, fmt.Errorf("a row must be an object, not %s; {value: .} would make one", v.Kind())
	}
	e.arena.Reset()
	if e.table.options.SortKeys {
		return withSortedKeys(&e.arena, v), nil
	}
	return v, nil
}

func (e *typedEncoder) appendRow(dst []byte, row value.Value) ([]byte, error) {
	if listed := e.table.options.Columns; listed != nil {
		if name, found := listed.Root.Stray(&e.arena, row); found {
			return dst, notInSchema(&NoColumnError{Name: name})
		}
	}
	if terms := e.table.terms.Load(); !terms.columns.TakeAnything() {
		if misfit := e.checker.Check(terms.columns, row); misfit != nil {
			return dst, terms.explain(misfit)
		}
	}
	return shred.AppendRow(dst, &e.arena, row), nil
}

func (t *terms) explain(misfit *shape.MisfitError) error {
	if misfit.Column != nil && misfit.Column.Kind == column.String && strings.HasPrefix(misfit.Value, "number") {
		return option.Errorf("%w; tostring makes it text, and %v reads a column of CSV as text", misfit, option.ColumnTypes.With("NAME=string"))
	}
	if misfit.Wider == nil || t.dataset.Name == "" {
		return misfit
	}
	return fmt.Errorf("%w; %s", misfit, rewriteCommand(t.dataset.Name, misfit.Path, misfit.Wider))
}

// rewriteCommand tells how to change the type of a column in all the files of a dataset.
func rewriteCommand(dataset string, path shape.Path, t *column.Type) string {
	return fmt.Sprintf("this rewrites it: weir . %s %v %[1]s %[3]v true %v %s",
		shellWord(dataset), option.Output, option.ReplaceWhere, option.OutTypes, shellWord(path.String()+"="+t.String()))
}

func shellWord(text string) string {
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:=") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// withSortedKeys returns v with the members of each of its objects in the order of their keys.
func withSortedKeys(a *value.Arena, v value.Value) value.Value {
	switch v.Kind() {
	case value.KindObject:
		members := a.Sorted(v)
		for i := range members {
			members[i].Value = withSortedKeys(a, members[i].Value)
		}
		return a.Object(members).Marked(v.Mark())
	case value.KindArray:
		items := a.Values(a.Len(v))
		for c := v.Children(); c.Next(); {
			items = append(items, withSortedKeys(a, c.Value()))
		}
		return a.Array(items).Marked(v.Mark())
	default:
		return v
	}
}

// NewObserver implements Table.
func (t *Parquet) NewObserver() Observer { return &typedObserver{table: t} }

// A typedObserver tries rows on the table's plan, which is the quickest way to see that they have
// nothing new. From the first that has, it observes them.
type typedObserver struct {
	table *Parquet
	rows  shred.RowReader
	trial *shred.Shredder
	typer *shape.Typer
}

func (o *typedObserver) Observe(rows []byte) (*shape.Shape, error) {
	if !o.table.Waits() || len(rows) == 0 {
		return nil, nil
	}
	if rules := o.table.terms.Load().columns; o.typer == nil || o.typer.Rules() != rules {
		o.typer = rules.NewTyper()
	}
	if plan := o.table.plan.Load(); o.trial.Plan() != plan {
		o.trial = plan.NewTrialShredder()
	}
	fits := true
	err := o.rows.Each(rows, func(row value.Value) error {
		fits = fits && o.trial.Add(row) == nil
		if !fits {
			o.typer.Observe(row)
		}
		return nil
	})
	o.trial.Take().Release()
	return o.typer.Changes(), err
}

// take returns what a shredder has, for a file.
func (t *Parquet) take(s *shred.Shredder) *shred.Fragment {
	if s.CutTimes > 0 {
		t.cutTimes.Add(s.CutTimes)
		s.CutTimes = 0
	}
	return s.Take()
}
