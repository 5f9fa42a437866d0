package whole

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/stream"
)

// A Range is the keys of a table at the top, from one up to another. Its fields are a stored format.
type Range struct {
	Table int    `json:"table"`
	From  []byte `json:"from,omitempty"`
	To    []byte `json:"to,omitempty"` // empty: no end
}

func (r Range) has(key []byte) bool {
	return bytes.Compare(key, r.From) >= 0 && (len(r.To) == 0 || bytes.Compare(key, r.To) < 0)
}

// A Division says how partial states become a program's results. Its fields are a stored format.
type Division struct {
	// Each of Merged is loaded from every piece, and saved.
	Merged []Range `json:"merged"`
	// Each of Printed is loaded from every piece, beside all that was merged, and finished. Their results,
	// in this order, are the program's. If there are none, one State finishes all that was merged.
	Printed []Range `json:"printed,omitempty"`
}

// Divide cuts each table into ranges of about size bytes, or into the most that are allowed. indexes
// are those of all pieces.
func (p *Plan) Divide(ctx context.Context, s *spool.Spool, indexes stream.Stream[*Index], size int64, most int) (d Division, _ error) {
	tables := p.sources[0].tables
	printed := p.printedByRange()
	marks, weights := make([]*spool.Sorter, len(tables)), make([]int64, len(tables))
	for i := range marks {
		marks[i] = s.NewSorter()
	}
	defer func() {
		for _, sorter := range marks {
			sorter.Close()
		}
	}()
	err := indexes(ctx, func(index *Index) error {
		for _, section := range index.Sections {
			if section.Table < 0 || section.Table >= len(tables) {
				return ErrDamaged
			}
			for _, m := range section.Marks {
				weights[section.Table] += m.Weight
				if err := marks[section.Table].Add(m.Key, binary.AppendVarint(nil, m.Weight)); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return d, err
	}
	for i, u := range tables {
		if !u.atTop() {
			continue
		}
		if err := marks[i].Sort(ctx); err != nil {
			return d, err
		}
		ranges, err := cutRanges(i, marks[i].Rows(), max(size, weights[i]/int64(most)+1))
		if err != nil {
			return d, err
		}
		if u == printed {
			d.Printed = ranges
		} else {
			d.Merged = append(d.Merged, ranges...)
		}
	}
	return d, nil
}

// cutRanges begins a new range at the first mark of another key once the last has size bytes.
func cutRanges(table int, marks spool.Cursor, size int64) ([]Range, error) {
	ranges := []Range{{Table: table}}
	var filled int64
	var previous []byte
	for marks.Next() {
		key, stored := marks.Row()
		if filled >= size && !bytes.Equal(key, previous) {
			last := &ranges[len(ranges)-1]
			last.To = bytes.Clone(key)
			ranges, filled = append(ranges, Range{Table: table, From: last.To}), 0
		}
		weight, _ := binary.Varint(stored)
		filled, previous = filled+weight, append(previous[:0], key...)
	}
	return ranges, marks.Err()
}

// printedByRange returns the table through which the remainder goes once, giving for each element
// results that depend on no other, or nil if it does anything else. Any range of that table can be
// finished by itself, given the reducers of all records.
func (p *Plan) printedByRange() *use {
	w := rangeWalk{records: p.sources[0], handles: map[*syntax.Symbol]*source{}}
	return w.loopOf(p.remainder, w.records)
}

// A rangeWalk follows the stages of a remainder. It knows each value as the source whose handle it
// is, or as nil.
type rangeWalk struct {
	records *source
	handles map[*syntax.Symbol]*source
	divided *use // the table of the records, once a loop has gone through it
}

// loopOf is printedByRange for a part of the remainder.
func (w *rangeWalk) loopOf(n node, in *source) *use {
	stages := flatten(n)
	for i, stage := range stages {
		if out, ok := w.single(stage, in); ok {
			in = out
			continue
		}
		op, ok := stage.Operation.(*operation)
		switch {
		case !ok:
			return nil
		case op.feeds != nil && op.table == nil:
			if w.loopOf(stage.Args[0], in) == nil {
				return nil
			}
		case op.name != "feed" && op.name != "print" && op.each == nil, !w.goesThrough(op.table):
			return nil
		case op.feeds == nil:
			if slices.ContainsFunc(stages[i+1:], w.readsHandle) {
				return nil
			}
			return w.divided
		}
		in = op.feeds
	}
	return nil
}

// goesThrough reports whether a loop over u keeps the ranges apart: u is the first table that is read,
// or lists in their order what an earlier loop has given.
func (w *rangeWalk) goesThrough(u *use) bool {
	switch {
	case u == nil || !u.atTop():
		return false
	case u.flow.scope.source != w.records:
		return w.divided != nil && u.request == request{kind: tableList}
	case w.divided != nil:
		return false
	}
	w.divided = u
	return true
}

// single reports whether n has at most one output, which is the same for every range, and what that is.
func (w *rangeWalk) single(n node, in *source) (out *source, ok bool) {
	switch n.Op {
	case syntax.Identity:
		return in, true
	case syntax.Const:
		return nil, true
	case syntax.Var:
		return w.handles[n.Symbol], true
	case syntax.Store:
		w.handles[n.Symbol], ok = w.single(n.Args[0], in)
		return in, ok
	case syntax.Pipe:
		out, ok = w.single(n.Args[0], in)
		if !ok {
			return nil, false
		}
		return w.single(n.Args[1], out)
	case syntax.Binary, syntax.Index, syntax.Negate, syntax.Object:
		return nil, !slices.ContainsFunc(n.Args, func(arg node) bool {
			_, isSingle := w.single(arg, in)
			return !isSingle
		})
	case syntax.Foreign:
		op, isOperation := n.Operation.(*operation)
		if isOperation && op.name == "check" { // a failure in any range fails them all
			return in, true
		}
		return nil, isOperation && op.isPlainReducer() && in == w.records
	default:
		return nil, false
	}
}

// isPlainReducer reports whether o gives one value from the state of a reducer.
func (o *operation) isPlainReducer() bool { return o.handleOnly && o.name != ".[]" }

func (w *rangeWalk) readsHandle(n node) bool {
	return contains(n, func(part node) bool { return part.Op == syntax.Var && w.handles[part.Symbol] != nil })
}

// flatten returns the stages of a planned pipeline, without its declarations.
func flatten(n node) []node {
	switch n.Op {
	case syntax.Pipe:
		return append(flatten(n.Args[0]), flatten(n.Args[1])...)
	case syntax.Scope, syntax.Define:
		return flatten(n.Args[0])
	default:
		return []node{n}
	}
}
