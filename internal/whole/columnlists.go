package whole

import (
	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/vector"
)

// A columnList takes a flow whose elements come from those of a list in each row, as under map(.tags[]).
type columnList struct {
	c        *ColumnExtractor
	path     []string
	optional bool
	flow     columnStep
	elements vector.Elements
	batch    *vector.Batch // of the elements
}

// list compiles f, whose elements n makes from the rows. It returns nil unless n begins by going through
// the list at a path.
func (c *ColumnExtractor) list(f *flow, n node, groups *rowGroups) columnStep {
	path, rest := filter.CutPath(n)
	if rest == nil || groups.filters != nil || c.inList {
		return nil
	}
	each, rest := rest, self()
	if each.Op == syntax.Pipe {
		each, rest = each.Args[0], each.Args[1]
	}
	if each.Op != syntax.Iterate || each.Args[0].Op != syntax.Identity {
		return nil
	}
	c.inList = true
	inner := c.flow(f, rest, groups)
	c.inList = false
	if inner == nil {
		return nil
	}
	return &columnList{c: c, path: path, optional: each.Optional, flow: inner}
}

func (l *columnList) prepare(b *vector.Batch, rows []int32) (ok bool, err error) {
	var entries int
	l.batch, entries, err = l.elements.Of(b, l.path, rows, l.optional)
	if entries > 0 {
		l.c.overfull = float64(entries) / vector.MaxRows
	}
	if l.batch == nil {
		return false, err
	}
	return l.flow.prepare(l.batch, l.batch.Rows)
}

func (l *columnList) apply(*vector.Batch) error { return l.flow.apply(l.batch) }
