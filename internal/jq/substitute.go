package jq

import (
	"cmp"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// substitute compiles sub and gsub. A replacement with several outputs makes several
// results: each takes the output of its own rank at every match.
func (m *Machine) substitute(args []*syntax.Node, s setting, global bool) code {
	a, flags := &m.arena, null()
	if len(args) > 2 {
		flags = args[2]
	}
	var (
		before  string   // the text before the present match
		results [][]byte // so far
		used    int      // of results
		rank    int
		pieces  value.Value
		notText error // of an output at the present match; a later failure of the replacement comes first
	)
	replacement := m.operand(args[1], s)
	replace := replacement.into(func(v value.Value) error {
		if v.Kind() != value.KindString && v.Kind() != value.KindNull {
			_, err := a.Add(value.String(before), v)
			notText = cmp.Or(notText, err)
			return nil
		}
		if rank == len(results) {
			results = append(results, nil)
		}
		if rank == used {
			results[rank], used = results[rank][:0], used+1
		}
		results[rank] = append(results[rank], before...)
		if v.Kind() == value.KindString {
			results[rank] = v.AppendText(results[rank])
		}
		rank++
		return nil
	})
	c := storing(m.operand(call("_cut", args[0], flags, syntax.Constant(value.Bool(global))), s), &pieces).then(code{many: func(next sink) sink {
		return func(in value.Value) error {
			items := a.Items(pieces)
			for used = 0; len(items) > 1; items = items[2:] {
				before, rank, notText = a.Str(items[0]), 0, nil
				if err := replace(items[1]); err != nil {
					return err
				}
				if notText != nil {
					return notText
				}
			}
			if used == 0 {
				return next(in)
			}
			for _, text := range results[:used] {
				if err := next(value.String(a.Take(items[0].AppendText(append(a.Buffer(), text...))))); err != nil {
					return err
				}
			}
			return nil
		}
	}})
	if replacement.one != nil && args[0].Op == syntax.Const && flags.Op == syntax.Const {
		return code{one: c.first()}
	}
	return c
}
