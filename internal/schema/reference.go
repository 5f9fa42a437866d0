package schema

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/jq/value"
)

// A resource is a document, or a schema in one that has an $id. References and anchors are relative to it.
type resource struct {
	base    *url.URL
	root    located
	anchors map[string]located
}

// A located is a schema with its place.
type located struct {
	place
	schema value.Value
}

// findResources notes the resources and the anchors of all documents.
func (c *compiler) findResources() {
	for name, d := range c.library.documents {
		root := located{place{document: d}, d.root}
		if c.roots[root.place] == nil {
			c.survey(root, c.addResource(root, d.base))
		}
		c.resources[name] = c.roots[root.place]
	}
}

func (c *compiler) addResource(root located, base *url.URL) *resource {
	r := &resource{base: base, root: root, anchors: map[string]located{}}
	c.resources[base.String()], c.roots[root.place] = r, r
	return r
}

// textOf returns the string that a keyword of a schema has, or "".
func (c *compiler) textOf(schema value.Value, keyword string) string {
	if v, _ := c.arena.Index(schema, value.String(keyword)); v.Kind() == value.KindString {
		return c.text(v)
	}
	return ""
}

// survey notes the resources and anchors of a schema, or of a list of them, that lies in r.
func (c *compiler) survey(s located, r *resource) {
	if s.schema.Kind() == value.KindArray {
		for i, item := range c.arena.Items(s.schema) {
			c.survey(located{s.child(strconv.Itoa(i)), item}, r)
		}
	}
	if s.schema.Kind() != value.KindObject {
		return
	}
	old := c.library.draft() == draft7
	if id := c.textOf(s.schema, "$id"); id != "" && (!old || c.textOf(s.schema, "$ref") == "") {
		if uri, err := r.base.Parse(id); err == nil && uri.Fragment != "" {
			r.anchors[uri.Fragment] = s
		} else if err == nil && s.pointer != "" {
			r = c.addResource(s, uri)
		}
	}
	for _, m := range c.arena.Members(s.schema) {
		inner := located{s.child(m.Key), m.Value}
		switch m.Key {
		case "$anchor", "$dynamicAnchor":
			r.anchors[c.textOf(s.schema, m.Key)] = s
		case "$dynamicRef":
			c.dynamic = true
		case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies":
			if m.Value.Kind() == value.KindObject {
				for _, named := range c.arena.Members(m.Value) {
					c.survey(located{inner.child(named.Key), named.Value}, r)
				}
			}
		case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
			"unevaluatedProperties", "propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema":
			c.survey(inner, r)
		}
	}
}

// resourceOf returns the innermost resource that a place lies in.
func (c *compiler) resourceOf(p place) *resource {
	for c.roots[p] == nil {
		p.pointer = p.pointer[:strings.LastIndexByte(p.pointer, '/')]
	}
	return c.roots[p]
}

// follow compiles what a reference at p leads to.
func (c *compiler) follow(p place, ref string) *node {
	target, ok := c.find(p, ref)
	if !ok {
		c.refuse(p, "the reference %q leads nowhere", ref)
		return &node{types: anyType, size: anySize}
	}
	return c.node(target.place, target.schema)
}

func (c *compiler) find(p place, ref string) (target located, ok bool) {
	uri, err := c.resourceOf(p).base.Parse(ref)
	if err != nil {
		return target, false
	}
	fragment := uri.Fragment
	uri.Fragment = ""
	r := c.resources[uri.String()]
	if r == nil {
		return target, false
	}
	steps := strings.Split(fragment, "/")
	if steps[0] != "" {
		target, ok = r.anchors[fragment]
		return target, ok
	}
	target = r.root
	for _, step := range steps[1:] {
		step = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
		key := value.String(step)
		if i, err := strconv.Atoi(step); err == nil && target.schema.Kind() == value.KindArray {
			key = value.Int(int64(i))
		}
		inner, err := c.arena.Index(target.schema, key)
		if err != nil || inner.Kind() == value.KindNull {
			return target, false
		}
		target = located{target.child(step), inner}
	}
	return target, true
}

// followDynamic compiles all that a $dynamicRef at p may lead to, by the resource in whose scope it
// does. Under nil is where it leads in the scope of none.
func (c *compiler) followDynamic(p place, ref string) map[*resource]*node {
	targets := map[*resource]*node{nil: c.follow(p, ref)}
	_, name, _ := strings.Cut(ref, "#")
	if first, ok := c.find(p, ref); !ok || name == "" || c.textOf(first.schema, "$dynamicAnchor") != name {
		return targets
	}
	for _, r := range c.roots {
		if s, ok := r.anchors[name]; ok && c.textOf(s.schema, "$dynamicAnchor") == name {
			targets[r] = c.node(s.place, s.schema)
		}
	}
	return targets
}

// refersToItself reports whether checking a value against n could come back to n with the same
// value, and so never end. done has false for the nodes on the way to n, and true for those cleared.
func refersToItself(n *node, done map[*node]bool) bool {
	if cleared, met := done[n]; met || n == nil {
		return met && !cleared
	}
	done[n] = false
	for _, next := range n.inPlace() {
		if refersToItself(next, done) {
			return true
		}
	}
	done[n] = true
	return false
}
