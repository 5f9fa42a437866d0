package shape

import "github.com/weir-streams/weir/internal/jq/value"

// Stray returns the dotted name of a member of v for which n has no place, if there is one. Any keys
// will do where n has none, or where the values are of several types, since those are kept as JSON.
func (n *Node) Stray(a *value.Arena, v value.Value) (name string, found bool) {
	switch types := n.Types &^ Null; {
	case v.Kind() == value.KindArray && types == Array && n.Elem != nil:
		for c := v.Children(); c.Next() && !found; {
			name, found = n.Elem.Stray(a, c.Value())
		}
	case v.Kind() == value.KindObject && types == Object && len(n.Fields) > 0:
		return n.strayMember(a, v)
	}
	return name, found
}

func (n *Node) strayMember(a *value.Arena, object value.Value) (name string, found bool) {
	next := 0
	for c := object.Children(); c.Next(); next++ {
		key := c.Key(a)
		if next >= len(n.Fields) || n.Fields[next].Key != key {
			next, found = n.index[key]
			if !found {
				return key, true
			}
		}
		if inner, found := n.Fields[next].Stray(a, c.Value()); found {
			return key + "." + inner, true
		}
	}
	return "", false
}
