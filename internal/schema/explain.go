package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
)

// A rule is one that a value has broken. It is put into words only if that is the verdict, which in an
// alternative of anyOf it seldom is.
type rule struct {
	at uint32 // the value's place on the tape

	// One of these:
	keyword string // of node
	words   string // all that is to be said
	column  string // what a column wants

	node *node
}

// explain words c.broken, for the record at root.
func (c *Checker) explain(root uint32) error {
	r := c.broken
	c.arena.Reset()
	path, found := c.path(root, r.at), value.Brief(c.valueOf(&c.doc.Tape[r.at]))
	switch {
	case r.words != "":
		return fmt.Errorf("%s: %s", path, r.words)
	case r.column != "":
		return fmt.Errorf("%s: its column wants %s, found %s", path, r.column, found)
	case r.keyword == "required":
		return fmt.Errorf("%s: required wants the key %s", path, value.AppendJSON(nil, value.String(c.missingKey(r))))
	case r.node.types == 0:
		return fmt.Errorf("%s: %s allows no value here", path, cmp.Or(r.node.forbiddenBy, "the schema"))
	}
	return fmt.Errorf("%s: %s wants %s, found %s", path, r.keyword, r.node.wants(r.keyword), found)
}

// path returns the way from root to a value inside it, as jq spells it.
func (c *Checker) path(root, target uint32) string {
	tape := c.doc.Tape
	var path []byte
	for at := root; at != target; {
		child, index := at+1, 0
		for ; target >= child+tape[child].Span; index++ {
			child += tape[child].Span
		}
		if tape[at].Kind == scan.Array {
			path = fmt.Appendf(path, "[%d]", index)
		} else if key := c.keyOf(&tape[child]); isIdentifier(key) {
			path = append(append(path, '.'), key...)
		} else {
			path = value.AppendJSON(append(path, '.'), value.View(key))
		}
		at = child
	}
	return "." + strings.TrimPrefix(string(path), ".")
}

func isIdentifier(key []byte) bool {
	for i, c := range key {
		if c != '_' && (c|0x20)-'a' >= 26 && (i == 0 || c-'0' >= 10) {
			return false
		}
	}
	return len(key) > 0
}

func (c *Checker) missingKey(r rule) string {
	object := c.valueOf(&c.doc.Tape[r.at])
	i := slices.IndexFunc(r.node.properties, func(p property) bool {
		_, present := c.arena.Get(object, p.key)
		return p.required && !present
	})
	return r.node.properties[i].key
}

// wants says what one of n's keywords asks for.
func (n *node) wants(keyword string) string {
	for _, choice := range n.choices {
		if choice.keyword == keyword {
			const longest = 100
			text := string(value.AppendJSON(nil, choice.given))
			if len(text) > longest {
				text = strings.ToValidUTF8(text[:longest], "") + "..."
			}
			return map[string]string{"enum": "one of "}[keyword] + text
		}
	}
	for _, b := range n.bounds {
		if b.keyword == keyword {
			words := map[string]string{"minimum": "at least", "maximum": "at most", "exclusiveMinimum": "over", "exclusiveMaximum": "under"}
			return fmt.Sprintf("%s %s", words[keyword], value.AppendJSON(nil, b.limit))
		}
	}
	for i, keywords := range sizeKeywords {
		switch keyword {
		case keywords[0]:
			return fmt.Sprintf("at least %d", n.size[i].least)
		case keywords[1]:
			return fmt.Sprintf("at most %d", n.size[i].most)
		}
	}
	switch keyword {
	case "type":
		return nameTypes(n.types)
	case "multipleOf":
		return "a multiple of " + n.divisor.text
	case "pattern":
		return fmt.Sprintf("a match of %q", n.pattern)
	case "uniqueItems":
		return "no item twice"
	case "anyOf":
		return "what fits one of its schemas"
	case "oneOf":
		return "what fits exactly one of its schemas"
	}
	return "what does not fit its schema"
}

func nameTypes(types shape.Types) string {
	var names []string
	for _, t := range typeNames {
		if types&t.types == t.types {
			names, types = append(names, t.name), types&^t.types
		}
	}
	return strings.Join(names, " or ")
}
