package shape

import (
	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/column/cell"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A Typer is an [Observer] for the rows of a typed table. It takes values, since they may have marks.
type Typer struct {
	rules   *Rules
	shape   Shape
	changed bool // since Changes
	cells   cells
	marks   map[*Node][2]column.Mark // the last that each place has taken in, as Carried and as Hinted
}

// NewTyper returns a Typer for rows that the rules have let pass.
func (r *Rules) NewTyper() *Typer { return &Typer{rules: r, marks: map[*Node][2]column.Mark{}} }

// Rules returns those that t was made by.
func (t *Typer) Rules() *Rules { return t.rules }

// Observe takes in a row.
func (t *Typer) Observe(row value.Value) {
	t.cells.arena.Reset()
	t.add(&t.shape.Root, Object)
	t.members(&t.shape.Root, &t.rules.columns.Root, row, 0)
}

// Changes returns a copy of all that t has seen, or nil if it has seen nothing new since the last call.
func (t *Typer) Changes() *Shape {
	if !t.changed {
		return nil
	}
	t.changed = false
	return t.shape.Clone()
}

// IsTyped reports whether v is not null, and has a mark that says all of how it is stored.
func IsTyped(v value.Value) bool {
	m := v.Mark()
	return m != 0 && v.Kind() != value.KindNull && (m.Kind().IsLeaf() || m.Kind() == column.Map)
}

func (t *Typer) add(n *Node, types Types) {
	t.changed = t.changed || types&^n.Types != 0
	n.Types |= types
}

func (t *Typer) join(to **column.Type, with *column.Type) {
	if joined := column.Join(*to, with); !joined.Equal(*to) {
		*to, t.changed = joined, true
	}
}

// value takes in v at n. The rule is the place of the rules that n stands for, or nil.
func (t *Typer) value(n, rule *Node, v value.Value, depth int) {
	if rule != nil && rule.Fixed != nil {
		t.fix(n, rule, v)
	} else {
		v = t.takeMark(n, v)
		t.add(n, TypesOf(v))
	}
	switch kind := v.Kind(); {
	case kind < value.KindArray:
	case n.Fixed != nil && n.Fixed.Kind.IsLeaf(), n.Fixed == nil && IsTyped(v) && v.Mark().Kind().IsLeaf():
	case kind == value.KindArray, n.Fixed != nil && n.Fixed.Kind == column.Map, n.Fixed == nil && IsTyped(v):
		t.elements(n, rule, v, depth)
	default:
		t.members(n, rule, v, depth)
	}
}

// fix gives n the type of its rule, or the wider one that v needs.
func (t *Typer) fix(n, rule *Node, v value.Value) {
	if n.Fixed == nil {
		n.Fixed, n.Accepts, t.changed = rule.Fixed, rule.Accepts, true
	}
	if v.Kind() == value.KindNumber && rule.Fixed.Kind.IsInteger() {
		t.add(n, TypesOf(v)&NotDouble)
		if t.cells.fit(rule.Fixed, v) != cell.Exact {
			t.join(&n.Fixed, t.cells.wider(rule, v))
		}
	}
}

// takeMark takes in the mark of v. It returns v without the mark if that is not known, or if an edit
// has left v unfit for it.
func (t *Typer) takeMark(n *Node, v value.Value) value.Value {
	m, which, to := v.Mark(), 1, &n.Hinted
	if m == 0 {
		return v
	}
	if IsTyped(v) {
		which, to = 0, &n.Carried
	}
	last := t.marks[n]
	if last[which] == m && (which == 1 || v.Kind() != value.KindObject) {
		return v
	}
	marked := m.Type()
	if marked == nil || which == 0 && !t.cells.suits(marked, v) {
		return v.Marked(0)
	}
	t.join(to, marked)
	last[which] = m
	t.marks[n] = last
	return v
}

func (t *Typer) members(n, rule *Node, object value.Value, depth int) {
	next := 0
	for c := object.Children(); !n.Wide && c.Next(); next++ {
		key := c.Key(&t.cells.arena)
		next = n.Place(key, next)
		if next < 0 {
			t.changed = true
			if t.rules.delta != nil && !column.IsDeltaName(key) {
				t.shape.widen(n) // The Checker lets such a key pass only in a new inner object, which can be JSON.
			}
			if t.shape.member(n, string(value.Bytes(key)), depth) == nil {
				return
			}
			next = len(n.Fields) - 1
		}
		t.value(n.Fields[next], rule.Member(key), c.Value(), depth+1)
	}
}

// elements takes in those of an array, or the values of a map.
func (t *Typer) elements(n, rule *Node, container value.Value, depth int) {
	if rule != nil {
		rule = rule.Elem
	}
	for c := container.Children(); c.Next(); {
		t.changed = t.changed || n.Elem == nil && !n.Wide
		elem := t.shape.element(n, depth)
		if elem == nil {
			return
		}
		t.value(elem, rule, c.Value(), depth+1)
	}
}

// cells tries values in columns, on one goroutine.
type cells struct {
	arena   value.Arena
	scratch []byte
}

// fit returns how well v, which is not null, fits a leaf.
func (c *cells) fit(t *column.Type, v value.Value) (fit cell.Fit) {
	if t.Kind == column.JSON || t.Kind == column.String && v.Kind() == value.KindString {
		return cell.Exact
	}
	c.scratch, fit = cell.Append(c.scratch[:0], &c.arena, t, v)
	return fit
}

func (c *cells) keyFits(t *column.Type, key string) bool {
	var fit cell.Fit
	c.scratch, fit = cell.AppendKey(c.scratch[:0], &c.arena, t, key)
	return fit == cell.Exact
}

// suits reports whether v fits a leaf exactly, or is an object whose keys fit a map.
func (c *cells) suits(t *column.Type, v value.Value) bool {
	if t.Kind != column.Map {
		return c.fit(t, v) == cell.Exact
	}
	for members := v.Children(); members.Next(); {
		if !c.keyFits(t.Key, members.Key(&c.arena)) {
			return false
		}
	}
	return true
}

// wider returns the type that a stored column of integers can be given so that it holds v, or nil.
func (c *cells) wider(rule *Node, v value.Value) *column.Type {
	if !rule.Fixed.Kind.IsInteger() || rule.Accepts != cell.Exact || v.Kind() != value.KindNumber {
		return nil
	}
	own := column.Of(column.Int64)
	if v.Mark().Kind().IsInteger() {
		own = v.Mark().Type()
	}
	t := column.Join(rule.Fixed, own)
	if t.Kind.IsInteger() && c.fit(t, v) == cell.Exact {
		return t
	}
	t = column.Join(rule.Fixed, column.Of(column.Double))
	if rule.Types&NotDouble == 0 && c.fit(t, v) == cell.Exact {
		return t
	}
	return nil
}
