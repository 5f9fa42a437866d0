package shape

import "github.com/weir-streams/weir/internal/scan"

// An Observer gathers the shape of the values that one goroutine sees. The zero Observer is ready.
type Observer struct {
	shape   Shape
	changed bool // since Changes

	characters []byte // of a string that is being counted
}

// Observe takes in every record of b.
func (o *Observer) Observe(b *scan.Batch) {
	for _, r := range b.Records {
		o.value(&o.shape.Root, &b.Doc, r.Root, 0)
	}
}

// Changes returns a copy of all that o has seen, or nil if it has seen nothing new since the last call.
func (o *Observer) Changes() *Shape {
	if !o.changed {
		return nil
	}
	o.changed = false
	return o.shape.Clone()
}

var kindTypes = [8]Types{
	scan.Null: Null, scan.False: Bool, scan.True: Bool, scan.String: String, scan.Array: Array, scan.Object: Object,
}

func (o *Observer) value(n *Node, d *scan.Doc, at uint32, depth int) {
	e := &d.Tape[at]
	types := kindTypes[e.Kind&7]
	if e.Kind == scan.Number {
		types = NumberTypes(d.Text[e.Start:e.End])
	}
	if types&^n.Types != 0 {
		n.Types |= types
		o.changed = true
	}
	switch {
	case e.Span == 1:
	case e.Kind == scan.Object:
		o.members(n, d, at, depth)
	default:
		o.elements(n, d, at, depth)
	}
}

func (o *Observer) members(n *Node, d *scan.Doc, at uint32, depth int) {
	tape := d.Tape[:at+d.Tape[at].Span]
	next := 0
	for i := at + 1; int(i) < len(tape) && !n.Wide; i += tape[i].Span {
		e := &tape[i]
		if next >= len(n.Fields) || e.Flags&scan.KeyEscaped != 0 || n.Fields[next].Key != string(d.Key(e)) {
			next = n.Find(d, e, next)
		}
		if next < 0 {
			o.changed = true
			if o.shape.member(n, string(scan.Unescape(nil, d.Key(e))), depth) == nil {
				return
			}
			next = len(n.Fields) - 1
		}
		field := n.Fields[next]
		next++
		if e.Kind != scan.String || field.Types&String == 0 {
			o.value(field, d, i, depth+1)
		}
	}
}

func (o *Observer) elements(n *Node, d *scan.Doc, at uint32, depth int) {
	wasWide := n.Wide
	elem := o.shape.element(n, depth)
	if elem == nil {
		o.changed = o.changed || !wasWide
		return
	}
	tape := d.Tape[:at+d.Tape[at].Span]
	for i := at + 1; int(i) < len(tape); i += tape[i].Span {
		o.value(elem, d, i, depth+1)
	}
}
