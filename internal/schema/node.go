package schema

import (
	"maps"
	"math"
	"regexp"
	"slices"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
)

// anyType is what a schema with no type allows.
const anyType = shape.Null | shape.Scalar | shape.Array | shape.Object

// typeNames are the values of the keyword type.
var typeNames = [...]struct {
	name  string
	types shape.Types
}{
	{"object", shape.Object}, {"array", shape.Array}, {"string", shape.String}, {"number", shape.Integer | shape.Fraction},
	{"integer", shape.Integer}, {"boolean", shape.Bool}, {"null", shape.Null},
}

// kindTypes has the types that a value of each kind may be of.
var kindTypes = [8]shape.Types{
	scan.Null: shape.Null, scan.False: shape.Bool, scan.True: shape.Bool, scan.Number: shape.Integer | shape.Fraction,
	scan.String: shape.String, scan.Array: shape.Array, scan.Object: shape.Object,
}

// A node is a compiled schema or subschema. A nil *node stands for a keyword that is absent.
type node struct {
	types shape.Types // allowed; none for the schema false
	// ruled are the types of which a keyword here has more to say. A value of another allowed type fits.
	ruled shape.Types
	// forbiddenBy is the keyword whose value is this schema, if that is false.
	forbiddenBy string

	choices []choice // enum and const
	bounds  []bound
	divisor *divisor

	size    [3]span // of a string, an array and an object
	pattern *regexp.Regexp
	format  string

	prefix []*node // for the first items
	items  *node   // for the others
	unique bool

	properties []property
	index      map[string]int // into properties
	required   int            // how many of them are
	patterns   []patternProperty
	additional *node

	combines        bool    // it has one of the following
	allOf           []*node // with the target of $ref
	anyOf, oneOf    []*node
	not             *node
	when, then, els *node

	rare *rare // nil if it has none of those keywords
}

// A choice is an enum, or a const.
type choice struct {
	keyword string
	given   value.Value
	strings map[string]bool
	others  []value.Value
}

// A bound is a limit on numbers.
type bound struct {
	keyword string
	limit   value.Value
	holds   [3]bool // for a number that is less, equal and greater
}

// A span is the least and the most of a count.
type span struct{ least, most int }

var anySize = [3]span{{0, math.MaxInt}, {0, math.MaxInt}, {0, math.MaxInt}}

// sizeKeywords are those of node.size, whose index is a scan.Kind less scan.String.
var sizeKeywords = [3][2]string{{"minLength", "maxLength"}, {"minItems", "maxItems"}, {"minProperties", "maxProperties"}}

// A property is a key that properties or required names.
type property struct {
	key      string
	schema   *node // nil if only required names it
	required bool
	// plain has a bit for each scan.Kind whose values fit with no closer look.
	plain uint8
}

type patternProperty struct {
	pattern *regexp.Regexp
	schema  *node
}

// property returns n's property with this key, which it adds if need be.
func (n *node) property(key string) *property {
	i, ok := n.index[key]
	if !ok {
		if n.index == nil {
			n.index = map[string]int{}
		}
		i = len(n.properties)
		n.index[key], n.properties = i, append(n.properties, property{key: key})
	}
	return &n.properties[i]
}

// plainKinds returns a bit for each scan.Kind whose values all fit n.
func (n *node) plainKinds() (kinds uint8) {
	for kind, types := range kindTypes {
		if types != 0 && types&(n.types&^n.ruled) == types {
			kinds |= 1 << kind
		}
	}
	return kinds
}

// inPlace returns the schemas that n applies to the same value. Some may be nil.
func (n *node) inPlace() []*node {
	all := slices.Concat([]*node{n.not, n.when, n.then, n.els}, n.allOf, n.anyOf, n.oneOf)
	if n.rare != nil {
		for _, d := range n.rare.dependents {
			all = append(all, d.schema)
		}
		all = slices.AppendSeq(all, maps.Values(n.rare.dynamicTargets))
	}
	return all
}
