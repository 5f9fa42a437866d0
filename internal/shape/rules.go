package shape

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/jq/value"
)

// Rules say which rows a typed table takes: those that fit the columns which it has stored, and those
// which it was given. Any other column takes anything. Several goroutines may use them.
type Rules struct {
	columns  *Shape
	mayWiden func() bool
	required map[*Node][]string // the members that must be there
	requires bool               // a value, at some place
	delta    *deltaNames        // nil unless the table is a Delta table
}

// NewRules takes the [Settled] columns of the table's older files, which may be the zero Shape.
// mayWiden reports whether those files can be rewritten.
func NewRules(stored *Shape, given []Given, mayWiden func() bool) *Rules {
	r := &Rules{columns: stored.Clone(), mayWiden: mayWiden, required: map[*Node][]string{}}
	r.columns.Impose(given, true)
	r.findRequired(&r.columns.Root)
	return r
}

func (r *Rules) findRequired(n *Node) {
	for child := range n.children {
		required := child.Fixed != nil && child.Fixed.Required
		r.requires = r.requires || required
		if required && child != n.Elem {
			r.required[n] = append(r.required[n], child.Key)
		}
		r.findRequired(child)
	}
}

// TakeAnything reports whether every object is a row.
func (r *Rules) TakeAnything() bool { return len(r.columns.Root.Fields) == 0 && r.delta == nil }

// RequiresValues reports whether some member may not be null or absent.
func (r *Rules) RequiresValues() bool { return r.requires }

// A MisfitError says that a row has a value which its column cannot hold.
type MisfitError struct {
	Path   Path
	Column *column.Type
	Value  string // described
	// Wider, if not nil, is a type that would hold the value, and all that the column has stored.
	Wider *column.Type
	// NameFault, if not empty, says why the table can have no column at Path. Column and Value are then not set.
	NameFault string
}

func (e *MisfitError) Error() string {
	if e.NameFault != "" {
		return fmt.Sprintf("a Delta table cannot have the column %s, since %s", e.Path, e.NameFault)
	}
	column := e.Column.Kind.String()
	if e.Column.Kind.IsLeaf() {
		column = e.Column.String()
	}
	if e.Column.Required && e.Value == missing {
		column = "required"
	}
	return fmt.Sprintf("the column %s is %s, and cannot hold %s", e.Path, column, e.Value)
}

const missing = "null"

// Under puts a step before the path of e, which may be nil, and returns e.
func (e *MisfitError) Under(step Step) *MisfitError {
	if e != nil {
		step.Key = strings.Clone(step.Key)
		e.Path = slices.Insert(e.Path, 0, step)
	}
	return e
}

// A Checker holds rows to Rules, on one goroutine. The zero Checker is ready.
type Checker struct {
	rules *Rules
	cells cells
}

// Check returns why the rules refuse a row, which must be an object, or nil.
func (c *Checker) Check(rules *Rules, row value.Value) *MisfitError {
	c.rules = rules
	c.cells.arena.Reset()
	return c.members(&rules.columns.Root, row)
}

func (c *Checker) members(rule *Node, object value.Value) *MisfitError {
	next := 0
	for members := object.Children(); members.Next(); next++ {
		key := members.Key(&c.cells.arena)
		next = rule.Place(key, next)
		var member *Node
		if next >= 0 {
			member = rule.Fields[next]
		} else if err := c.rules.delta.claim(rule, key); err != nil {
			return err.Under(Step{Key: key})
		}
		if err := c.value(member, members.Value()); err != nil {
			return err.Under(Step{Key: key})
		}
	}
	for _, key := range c.rules.required[rule] {
		if _, found := c.cells.arena.Get(object, key); !found {
			return c.value(rule.Member(key), value.Value{}).Under(Step{Key: key})
		}
	}
	return nil
}

// value takes a nil rule for a place that the table does not have yet.
func (c *Checker) value(rule *Node, v value.Value) *MisfitError {
	if rule == nil {
		return c.newValue(v)
	}
	t, kind := rule.Fixed, v.Kind()
	switch {
	case kind == value.KindNull && t != nil && t.Required:
		return &MisfitError{Column: t, Value: missing}
	case kind == value.KindNull:
		return nil
	case t == nil && c.rules.mayWiden():
		return c.newValue(v)
	case t == nil: // it has had only nulls
		return &MisfitError{Column: column.Of(column.Null), Value: value.Describe(v), Wider: c.typeOf(v)}
	case t.Kind.IsLeaf():
		return c.leaf(rule, v)
	case t.Kind == column.Struct && kind == value.KindObject:
		return c.members(rule, v)
	case t.Kind == column.List && kind == value.KindArray, t.Kind == column.Map && kind == value.KindObject && c.cells.suits(t, v):
		for elements := v.Children(); elements.Next(); {
			if err := c.value(rule.Elem, elements.Value()); err != nil {
				return err.Under(Step{Elements: true})
			}
		}
		return nil
	}
	return &MisfitError{Column: t, Value: value.Describe(v)}
}

func (c *Checker) leaf(rule *Node, v value.Value) *MisfitError {
	if c.cells.fit(rule.Fixed, v) <= rule.Accepts {
		return nil
	}
	wider := c.cells.wider(rule, v)
	if wider != nil && c.rules.mayWiden() {
		return nil
	}
	return &MisfitError{Column: rule.Fixed, Value: value.Describe(v), Wider: wider}
}

// typeOf returns the type of a column that has just this value.
func (c *Checker) typeOf(v value.Value) *column.Type {
	t := NewRules(new(Shape), nil, nil).NewTyper()
	t.Observe(value.ObjectOf(value.Member{Value: v}))
	row, _ := t.shape.RowType()
	return row.Fields[0].Type
}
