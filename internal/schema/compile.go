package schema

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/shape"
)

// A Schema is compiled, and serves any number of goroutines.
type Schema struct {
	root      *node
	annotates bool // as of a compiler
}

// Compile reads no file. Its error says what is wrong with the schema.
func Compile(source *Source) (*Schema, error) { return compile(source, nil) }

func compile(source *Source, fetch fetcher) (*Schema, error) {
	l, err := newLibrary(source, fetch)
	if err != nil {
		return nil, err
	}
	c := &compiler{library: l, nodes: map[place]*node{}, resources: map[string]*resource{}, roots: map[place]*resource{}}
	first := place{document: l.first}
	c.findResources()
	root := c.node(first, l.first.root)
	done := map[*node]bool{}
	for _, n := range c.nodes {
		if refersToItself(n, done) {
			return nil, errors.New("a $ref leads back to its own schema without going into the value")
		}
		for i := range n.properties {
			if p := &n.properties[i]; p.schema != nil && n.patterns == nil {
				p.plain = p.schema.plainKinds()
			}
		}
	}
	return &Schema{root, c.annotates}, c.err
}

// A place is where a schema stands.
type place struct {
	document *document
	pointer  string // a JSON Pointer
}

func (p place) child(name string) place {
	return place{p.document, p.pointer + "/" + strings.ReplaceAll(strings.ReplaceAll(name, "~", "~0"), "/", "~1")}
}

// A compiler makes the nodes of a schema that the library has accepted. It reads the text itself,
// since the library keeps neither the order of properties nor all the digits of numbers.
type compiler struct {
	library *library
	arena   value.Arena
	nodes   map[place]*node
	err     error

	resources map[string]*resource // by each URI that names one
	roots     map[place]*resource
	dynamic   bool // some schema has a $dynamicRef
	annotates bool // some schema has unevaluatedItems or unevaluatedProperties
}

func (c *compiler) refuse(p place, what string, args ...any) {
	c.err = cmp.Or(c.err, fmt.Errorf("#%s: %s", p.pointer, fmt.Sprintf(what, args...)))
}

// node compiles the schema v, which stands at p.
func (c *compiler) node(p place, v value.Value) *node {
	if n := c.nodes[p]; n != nil {
		return n
	}
	n := &node{types: anyType, size: anySize}
	c.nodes[p] = n
	if v.Kind() != value.KindObject {
		if !v.Truthy() {
			n.types = 0
		}
		return n
	}
	if c.dynamic {
		n.more(anyType).resource = c.resourceOf(p)
	}
	if ref, ok := c.arena.Get(v, "$ref"); ok && c.library.draft() == draft7 {
		c.keyword(n, p, "$ref", ref) // which hides the others
		return n
	}
	for members := v.Children(); members.Next(); {
		c.keyword(n, p, members.Key(&c.arena), members.Value())
	}
	if more, ok := c.arena.Get(v, "additionalItems"); ok && n.prefix != nil && c.library.draft() == draft7 {
		n.items = c.member(p, "additionalItems", more)
	}
	return n
}

// member compiles the value of a keyword that applies to members or items.
func (c *compiler) member(p place, keyword string, v value.Value) *node {
	n := c.node(p.child(keyword), v)
	n.forbiddenBy = keyword
	return n
}

func (c *compiler) list(p place, v value.Value) []*node {
	nodes := []*node{}
	for items := v.Children(); items.Next(); {
		nodes = append(nodes, c.node(p.child(strconv.Itoa(len(nodes))), items.Value()))
	}
	return nodes
}

func (c *compiler) text(v value.Value) string { return strings.Clone(c.arena.Str(v)) }

// keyword adds a keyword to n, which stands at p.
func (c *compiler) keyword(n *node, p place, keyword string, v value.Value) {
	if v.Kind() == value.KindNull && keyword != "const" {
		return // as the library does
	}
	switch keyword {
	case "type":
		n.types = c.types(p, v)
	case "enum", "const":
		n.choices, n.ruled = append(n.choices, c.choice(keyword, v)), anyType
	case "format":
		n.format = c.text(v)
	default:
		c.scalarKeyword(n, p, keyword, v)
		c.arrayKeyword(n, p, keyword, v)
		c.objectKeyword(n, p, keyword, v)
		c.combiningKeyword(n, p, keyword, v)
		c.sizeKeyword(n, keyword, v)
		c.rareKeyword(n, p, keyword, v)
	}
}

func (c *compiler) types(p place, v value.Value) (types shape.Types) {
	if v.Kind() == value.KindArray {
		for names := v.Children(); names.Next(); {
			types |= c.types(p, names.Value())
		}
		return types
	}
	for _, t := range typeNames {
		if c.arena.Equal(v, value.String(t.name)) {
			return t.types
		}
	}
	c.refuse(p, "%s is not a type; those are object, array, string, number, integer, boolean and null", value.Brief(v))
	return 0
}

func (c *compiler) choice(keyword string, v value.Value) choice {
	made := choice{keyword: keyword, given: value.Freeze(v), strings: map[string]bool{}}
	if keyword == "const" {
		v = value.ArrayOf([]value.Value{v})
	}
	for items := v.Children(); items.Next(); {
		if item := items.Value(); item.Kind() == value.KindString {
			made.strings[c.text(item)] = true
		} else {
			made.others = append(made.others, value.Freeze(item))
		}
	}
	return made
}

func (c *compiler) sizeKeyword(n *node, keyword string, v value.Value) {
	for i, types := range [3]shape.Types{shape.String, shape.Array, shape.Object} {
		switch keyword {
		case sizeKeywords[i][0]:
			n.size[i].least, n.ruled = int(v.Float()), n.ruled|types
		case sizeKeywords[i][1]:
			n.size[i].most, n.ruled = int(v.Float()), n.ruled|types
		}
	}
}

func (c *compiler) scalarKeyword(n *node, p place, keyword string, v value.Value) {
	const numbers = shape.Integer | shape.Fraction
	addBound := func(less, equal, greater bool) {
		limit := value.Freeze(v)
		if quicker := value.Simplify(limit); !quicker.IsFloat() { // a float would compare as one, and not by its digits
			limit = quicker
		}
		n.bounds = append(n.bounds, bound{keyword, limit, [3]bool{less, equal, greater}})
		n.ruled |= numbers
	}
	switch keyword {
	case "minimum":
		addBound(false, true, true)
	case "exclusiveMinimum":
		addBound(false, false, true)
	case "maximum":
		addBound(true, true, false)
	case "exclusiveMaximum":
		addBound(true, false, false)
	case "multipleOf":
		n.divisor, n.ruled = newDivisor(value.AppendJSON(nil, v)), n.ruled|numbers
		if n.divisor == nil {
			c.refuse(p, "multipleOf must be above 0, with at most %d significant digits", maxDivisorDigits)
		}
	case "pattern":
		n.pattern, n.ruled = c.regexp(p, c.text(v)), n.ruled|shape.String
	}
}

func (c *compiler) regexp(p place, pattern string) *regexp.Regexp {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		c.refuse(p, "%v", err)
	}
	return compiled
}

// onlyInDraft7 refuses a keyword that the later draft would pass over, so that nothing was checked.
func (c *compiler) onlyInDraft7(p place, what string) {
	if c.library.draft() != draft7 {
		c.refuse(p, "%s belongs to draft 7, which needs \"$schema\": %q", what, draft7)
	}
}

func (c *compiler) arrayKeyword(n *node, p place, keyword string, v value.Value) {
	switch {
	case keyword == "items" && v.Kind() == value.KindArray:
		c.onlyInDraft7(p, "an array in items")
		n.prefix = c.list(p.child(keyword), v)
	case keyword == "items":
		n.items = c.member(p, keyword, v)
	case keyword == "prefixItems" && c.library.draft() != draft7:
		n.prefix = c.list(p.child(keyword), v)
	case keyword == "uniqueItems":
		n.unique = v.Truthy()
	default:
		return
	}
	n.ruled |= shape.Array
}

func (c *compiler) objectKeyword(n *node, p place, keyword string, v value.Value) {
	switch keyword {
	case "properties":
		for members := v.Children(); members.Next(); {
			key := strings.Clone(members.Key(&c.arena))
			schema := c.node(p.child(keyword).child(key), members.Value())
			n.property(key).schema = schema
		}
	case "patternProperties":
		for members := v.Children(); members.Next(); {
			key := strings.Clone(members.Key(&c.arena))
			n.patterns = append(n.patterns, patternProperty{c.regexp(p, key), c.node(p.child(keyword).child(key), members.Value())})
		}
	case "additionalProperties":
		n.additional = c.member(p, keyword, v)
	case "required":
		c.require(n, p, v)
	default:
		return
	}
	n.ruled |= shape.Object
}

func (c *compiler) require(n *node, p place, keys value.Value) {
	for items := keys.Children(); items.Next(); {
		if items.Value().Kind() != value.KindString {
			c.refuse(p, "required must list strings")
		} else if property := n.property(c.text(items.Value())); !property.required {
			property.required = true
			n.required++
		}
	}
}

func (c *compiler) combiningKeyword(n *node, p place, keyword string, v value.Value) {
	switch keyword {
	case "$ref":
		n.allOf = append(n.allOf, c.follow(p, c.text(v)))
	case "allOf":
		all := c.list(p.child(keyword), v)
		n.allOf = append(n.allOf, all...)
	case "anyOf":
		n.anyOf = c.list(p.child(keyword), v)
	case "oneOf":
		n.oneOf = c.list(p.child(keyword), v)
	case "not":
		n.not = c.node(p.child(keyword), v)
	case "if":
		n.when = c.node(p.child(keyword), v)
	case "then":
		n.then = c.node(p.child(keyword), v)
	case "else":
		n.els = c.node(p.child(keyword), v)
	default:
		return
	}
	n.combines, n.ruled = true, anyType
}
