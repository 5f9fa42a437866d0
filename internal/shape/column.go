package shape

import (
	"fmt"
	"strings"
)

// A Column is the one type that can hold every value of a place, as a typed table needs.
type Column uint8

// The types of column. Any of them may hold nulls.
const (
	NullColumn Column = iota // nothing but nulls was seen
	BoolColumn
	Int64Column
	DoubleColumn
	StringColumn
	ListColumn   // of Elem, which may be nil
	StructColumn // of Fields
	JSONColumn   // each value as its text
)

// Column returns the type of an inner place, and for a JSONColumn the reason, such as "it has no keys".
func (n *Node) Column() (column Column, reason string) {
	switch types := n.Types &^ Null; {
	case types == 0:
		return NullColumn, ""
	case types == Bool:
		return BoolColumn, ""
	case types == String:
		return StringColumn, ""
	case types&^NotDouble == Integer:
		return Int64Column, ""
	case types&^Integer == Fraction:
		return DoubleColumn, ""
	case types&(Bool|String|Array|Object) == 0:
		return JSONColumn, "its numbers fit neither INT64 nor DOUBLE exactly"
	case types != Array && types != Object:
		return JSONColumn, "its values are of several types"
	case n.Wide:
		return JSONColumn, "it has too many different keys or levels"
	case types == Array:
		return ListColumn, ""
	case len(n.Fields) == 0:
		return JSONColumn, "it has no keys"
	}
	if a, b, ok := n.KeysAlikeButForCase(); ok {
		return JSONColumn, fmt.Sprintf("its keys %q and %q differ only in case", a, b)
	}
	return StructColumn, ""
}

// KeysAlikeButForCase returns two keys of n that many readers of tables cannot tell apart, if there are any.
func (n *Node) KeysAlikeButForCase() (a, b string, found bool) {
	seen := make(map[string]string, len(n.Fields))
	for _, field := range n.Fields {
		lower := strings.ToLower(field.Key)
		if earlier, ok := seen[lower]; ok {
			return earlier, field.Key, true
		}
		seen[lower] = field.Key
	}
	return "", "", false
}
