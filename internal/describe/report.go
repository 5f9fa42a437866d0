// Package describe reports what some records hold: as a table, as JSON lines, or as a JSON Schema.
package describe

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/shape"
)

// An entry is one place of a shape that has tallies.
type entry struct {
	path    string // as a jq program
	node    *shape.Node
	present float64 // the share of the objects around it that have it
}

// entries lists each place before those inside it.
func entries(s *shape.Shape) (all []entry) {
	var visit func(n *shape.Node, path string, among int64)
	visit = func(n *shape.Node, path string, among int64) {
		all = append(all, entry{cmp.Or(path, "."), n, float64(n.Tally.Count()) / float64(among)})
		for _, field := range n.Fields {
			visit(field, path+"."+keyText(field.Key), n.Tally.Kinds[value.KindObject])
		}
		if n.Elem != nil {
			visit(n.Elem, cmp.Or(path, ".")+"[]", n.Elem.Tally.Count())
		}
	}
	if s.Root.Tally != nil {
		visit(&s.Root, "", s.Root.Tally.Count())
	}
	return all
}

// keyText returns a key as it is written after a dot in a program.
func keyText(key string) string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	if key != "" && strings.Contains(letters, key[:1]) && strings.Trim(key, letters+"0123456789") == "" {
		return key
	}
	return string(value.AppendJSON(nil, value.String(key)))
}

// kinds returns those that the place has, the commonest first.
func (e entry) kinds() (kinds []value.Kind) {
	counts := &e.node.Tally.Kinds
	for kind, count := range counts {
		if count > 0 {
			kinds = append(kinds, value.Kind(kind))
		}
	}
	slices.SortStableFunc(kinds, func(a, b value.Kind) int { return cmp.Compare(counts[b], counts[a]) })
	return kinds
}

// bounds returns the range of the place's numbers, or else of its strings. They are null if it has neither.
func (e entry) bounds() (least, most value.Value) {
	switch t := e.node.Tally; {
	case t.Numbers.Min != nil:
		return value.Literal(string(t.Numbers.Min)), value.Literal(string(t.Numbers.Max))
	case t.Strings.Min != nil:
		// They may have been cut inside a character.
		return value.String(strings.ToValidUTF8(string(t.Strings.Min), "")), value.String(strings.ToValidUTF8(string(t.Strings.Max), ""))
	}
	return least, most
}

func (e entry) example() value.Value {
	v, _ := value.Parse(e.node.Tally.Example) // null if there is none
	return v
}

// An object is one that is being built, in the order of its keys.
type object []value.Member

func (o *object) add(key string, v value.Value) { *o = append(*o, value.Member{Key: key, Value: v}) }

func (o object) value() value.Value { return new(value.Arena).Object(o) }

// Lines returns a line of JSON for each place of s, which has tallies.
func Lines(s *shape.Shape) (text []byte) {
	for _, e := range entries(s) {
		t := e.node.Tally
		var line, types object
		for _, kind := range e.kinds() {
			types.add(kind.String(), value.Int(t.Kinds[kind]))
		}
		line.add("path", value.String(e.path))
		line.add("types", types.value())
		line.add("count", value.Int(t.Count()))
		line.add("present", value.Float(roundShare(e.present, 1e6)))
		if least, most := e.bounds(); least.Kind() != value.KindNull {
			line.add("min", least)
			line.add("max", most)
		}
		if t.Kinds[value.KindArray] > 0 {
			line.add("min_length", value.Int(int64(t.Lengths.Min)))
			line.add("max_length", value.Int(int64(t.Lengths.Max)))
		}
		if t.Example != nil {
			line.add("distinct", value.Int(t.Distinct()))
			line.add("example", e.example())
		}
		if e.node.Wide {
			line.add("unlisted", value.Bool(true))
		}
		text = append(value.AppendJSON(text, line.value()), '\n')
	}
	return text
}

// roundShare rounds to so many steps, but never to none or all.
func roundShare(share, steps float64) float64 {
	if share == 1 {
		return 1
	}
	return min(max(math.Round(share*steps), 1), steps-1) / steps
}
