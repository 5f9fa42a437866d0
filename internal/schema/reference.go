package schema

import (
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/jq/value"
)

// follow compiles what a $ref at p leads to. It returns nil unless that is a document or a JSON
// Pointer into one, with no other $id on the way.
func (c *compiler) follow(p place, ref string) *node {
	uri, err := p.document.base.Parse(ref)
	if err != nil || ref == "" {
		return nil
	}
	steps := strings.Split(uri.Fragment, "/")
	uri.Fragment = ""
	target := place{document: c.library.documents[uri.String()]}
	if target.document == nil || steps[0] != "" {
		return nil
	}
	v := target.document.root
	for _, step := range steps[1:] {
		step = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
		key := value.String(step)
		if i, err := strconv.Atoi(step); err == nil && v.Kind() == value.KindArray {
			key = value.Int(int64(i))
		}
		if id, _ := c.arena.Index(v, value.String("$id")); id.Kind() == value.KindString && target.pointer != "" {
			return nil
		}
		v, err = c.arena.Index(v, key)
		if err != nil || v.Kind() == value.KindNull {
			return nil
		}
		target = target.child(step)
	}
	return c.node(target, v)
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
