package schema

import (
	"fmt"
	"math"
	"slices"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
)

// rare has the keywords that few schemas use, so that the others do not pay for them.
type rare struct {
	contains   *node
	contained  span // how many items must fit contains
	names      *node
	dependents []dependent

	unevaluatedItems, unevaluatedMembers *node

	resource       *resource // that the schema lies in, if any schema has a $dynamicRef
	dynamicTargets map[*resource]*node
}

// A dependent is what an object must also meet if it has a key.
type dependent struct {
	keyword, key string
	required     []string
	schema       *node // or nil
}

// more returns the rare keywords of n, for one that has something to say of these types.
func (n *node) more(types shape.Types) *rare {
	if n.rare == nil {
		n.rare = &rare{contained: span{1, math.MaxInt}}
	}
	n.ruled |= types
	return n.rare
}

func (c *compiler) rareKeyword(n *node, p place, keyword string, v value.Value) {
	switch keyword {
	case "contains":
		n.more(shape.Array).contains = c.node(p.child(keyword), v)
	case "propertyNames":
		n.more(shape.Object).names = c.node(p.child(keyword), v)
	case "dependencies":
		c.onlyInDraft7(p, keyword)
		c.dependents(n, p, keyword, v)
	case "dependentRequired", "dependentSchemas":
		c.dependents(n, p, keyword, v)
	case "minContains":
		n.more(0).contained.least = int(v.Float())
	case "maxContains":
		n.more(0).contained.most = int(v.Float())
	case "unevaluatedItems":
		n.more(shape.Array).unevaluatedItems, c.annotates = c.member(p, keyword, v), true
	case "unevaluatedProperties":
		n.more(shape.Object).unevaluatedMembers, c.annotates = c.member(p, keyword, v), true
	case "$dynamicRef":
		n.more(anyType).dynamicTargets = c.followDynamic(p, c.text(v))
	}
}

func (c *compiler) dependents(n *node, p place, keyword string, byKey value.Value) {
	r := n.more(shape.Object)
	for _, m := range c.arena.Members(byKey) {
		d := dependent{keyword: keyword, key: c.text(value.String(m.Key))}
		if m.Value.Kind() == value.KindArray {
			var keys node
			c.require(&keys, p, m.Value)
			for _, required := range keys.properties {
				d.required = append(d.required, required.key)
			}
		} else if m.Value.Kind() != value.KindNull {
			d.schema = c.node(p.child(keyword).child(m.Key), m.Value)
		}
		r.dependents = append(r.dependents, d)
	}
}

// fitsWithRare is fitsCommon for a node that has rare keywords too.
func (c *Checker) fitsWithRare(n *node, at uint32) bool {
	r := n.rare
	defer c.leave(c.enter(n))
	if !c.fitsCommon(n, at) || r.dynamicTargets != nil && !c.fits(c.dynamicTarget(r), at) {
		return false
	}
	switch c.doc.Tape[at].Kind {
	case scan.Array:
		return c.containsEnough(r, at) && c.fitsUnevaluated(n, r.unevaluatedItems, at)
	case scan.Object:
		return c.namesFit(r, at) && c.dependentsFit(r, at) && c.fitsUnevaluated(n, r.unevaluatedMembers, at)
	default:
		return true
	}
}

// enter adds the resource of n to the scope, if that matters, and returns what leave needs.
func (c *Checker) enter(n *node) (depth int) {
	depth = len(c.scope)
	if n.rare != nil && n.rare.resource != nil && !slices.Contains(c.scope, n.rare.resource) {
		c.scope = append(c.scope, n.rare.resource)
	}
	return depth
}

func (c *Checker) leave(depth int) { c.scope = c.scope[:depth] }

func (c *Checker) dynamicTarget(r *rare) *node {
	for _, outermost := range c.scope {
		if target := r.dynamicTargets[outermost]; target != nil {
			return target
		}
	}
	return r.dynamicTargets[nil]
}

// say notes a broken rule by its words, and returns false.
func (c *Checker) say(at uint32, words string, args ...any) bool {
	c.broken = rule{at: at, words: fmt.Sprintf(words, args...)}
	return false
}

// children returns the places of those of a container.
func (c *Checker) children(at uint32) (places []uint32) {
	for i, tape := at+1, c.doc.Tape; i < at+tape[at].Span; i += tape[i].Span {
		places = append(places, i)
	}
	return places
}

func (c *Checker) containsEnough(r *rare, at uint32) bool {
	if r.contains == nil {
		return true
	}
	count := len(slices.DeleteFunc(c.children(at), func(item uint32) bool { return !c.tries(r.contains, item) }))
	switch {
	case count < r.contained.least:
		return c.say(at, "contains wants at least %d of its items to fit, found %d", r.contained.least, count)
	case count > r.contained.most:
		return c.say(at, "contains wants at most %d of its items to fit, found %d", r.contained.most, count)
	}
	return true
}

// namesFit checks each key of an object as the one string on a tape of its own.
func (c *Checker) namesFit(r *rare, at uint32) bool {
	if r.names == nil {
		return true
	}
	tape, key := c.doc.Tape, make([]scan.Entry, 1)
	defer func() { c.doc.Tape = tape }()
	for _, member := range c.children(at) {
		start := tape[member].Start - tape[member].KeyBack - 1
		key[0] = scan.Entry{Start: start, End: start + tape[member].KeyLen + 2, Span: 1, Kind: scan.String, Flags: scan.Escaped}
		c.doc.Tape = key
		if !c.fits(r.names, 0) {
			return c.say(member, "propertyNames does not allow this key")
		}
	}
	return true
}

func (c *Checker) has(object uint32, key string) bool {
	return slices.ContainsFunc(c.children(object), func(member uint32) bool { return string(c.keyOf(&c.doc.Tape[member])) == key })
}

func (c *Checker) dependentsFit(r *rare, at uint32) bool {
	for _, d := range r.dependents {
		if !c.has(at, d.key) {
			continue
		}
		for _, key := range d.required {
			if !c.has(at, key) {
				return c.say(at, "%s wants the key %q beside %q", d.keyword, key, d.key)
			}
		}
		if d.schema != nil && !c.fits(d.schema, at) {
			return false
		}
	}
	return true
}

// A trial is a schema with the place of a value.
type trial struct {
	schema *node
	at     uint32
}

// tries is fits for a schema that the value need not fit. It remembers the answer for a container if
// fitsUnevaluated may ask again, which would otherwise double the time with each level of nesting.
func (c *Checker) tries(n *node, at uint32) bool {
	fits := c.fits(n, at)
	if c.verdicts != nil && c.doc.Tape[at].Kind >= scan.Array {
		c.verdicts[trial{n, at}] = fits
	}
	return fits
}

func (c *Checker) tried(n *node, at uint32) bool {
	if fits, known := c.verdicts[trial{n, at}]; known && c.doc.Tape[at].Kind >= scan.Array {
		return fits
	}
	return c.tries(n, at)
}

// fitsUnevaluated holds to rest, which may be nil, those children of a container that no other keyword
// of n has applied to. The container fits those keywords.
func (c *Checker) fitsUnevaluated(n, rest *node, at uint32) bool {
	if rest == nil {
		return true
	}
	children := c.children(at)
	evaluated := make([]bool, len(children))
	c.markEvaluated(n, at, children, evaluated)
	for i, child := range children {
		if !evaluated[i] && !c.fits(rest, child) {
			return false
		}
	}
	return true
}

func (c *Checker) markEvaluated(n *node, at uint32, children []uint32, evaluated []bool) {
	defer c.leave(c.enter(n))
	isArray := c.doc.Tape[at].Kind == scan.Array
	for i, child := range children {
		evaluated[i] = evaluated[i] || isArray && c.evaluatesItem(n, i, child) || !isArray && c.evaluatesMember(n, child)
	}
	for _, part := range c.applied(n, at) {
		c.markEvaluated(part, at, children, evaluated)
		if r := part.rare; r != nil && (isArray && r.unevaluatedItems != nil || !isArray && r.unevaluatedMembers != nil) {
			for i := range evaluated {
				evaluated[i] = true
			}
		}
	}
}

func (c *Checker) evaluatesItem(n *node, index int, item uint32) bool {
	return index < len(n.prefix) || n.items != nil || n.rare != nil && n.rare.contains != nil && c.tried(n.rare.contains, item)
}

func (c *Checker) evaluatesMember(n *node, member uint32) bool {
	key := c.keyOf(&c.doc.Tape[member])
	if i, listed := n.index[string(key)]; n.additional != nil || listed && n.properties[i].schema != nil {
		return true
	}
	return slices.ContainsFunc(n.patterns, func(p patternProperty) bool { return p.pattern.Match(key) })
}

// applied returns the schemas that n has applied to a value which fits it, and that the value fits too.
func (c *Checker) applied(n *node, at uint32) []*node {
	parts := slices.DeleteFunc(slices.Concat(n.anyOf, n.oneOf), func(part *node) bool { return !c.tried(part, at) })
	parts = append(parts, n.allOf...)
	if n.when != nil && c.tried(n.when, at) {
		parts = append(parts, n.when, n.then)
	} else if n.when != nil {
		parts = append(parts, n.els)
	}
	if n.rare != nil {
		parts = append(parts, c.dynamicTarget(n.rare))
		for _, d := range n.rare.dependents {
			if c.doc.Tape[at].Kind == scan.Object && c.has(at, d.key) {
				parts = append(parts, d.schema)
			}
		}
	}
	return slices.DeleteFunc(parts, func(part *node) bool { return part == nil })
}
