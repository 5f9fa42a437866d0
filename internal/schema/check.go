package schema

import (
	"slices"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
)

// A Checker tests values against a Schema, on one goroutine.
type Checker struct {
	root    *node
	columns *shape.Shape // of a typed table that the values must fit too, or nil

	doc        scan.Doc
	broken     rule // by the value that last did not fit
	characters []byte
	arena      value.Arena

	scope    []*resource    // those that were entered on the way to the present schema, if that matters
	verdicts map[trial]bool // of the record's containers under alternatives, if that matters

	// For a value that has no tape:
	printed []byte
	scanner scan.Scanner
	batch   scan.Batch
}

// NewChecker returns a Checker. Unless columns is nil, values must also go into typed columns of that
// shape unchanged.
func (s *Schema) NewChecker(columns *shape.Shape) *Checker {
	c := &Checker{root: s.root, columns: columns}
	if s.annotates {
		c.verdicts = map[trial]bool{}
	}
	return c
}

// Record returns nil if record i of b fits, and else an error that gives the path and the rule.
func (c *Checker) Record(b *scan.Batch, i int) (err error) {
	c.doc = b.Doc
	if len(c.verdicts) > 0 {
		c.verdicts = map[trial]bool{}
	}
	root := b.Records[i].Root
	if !c.fits(c.root, root) || c.columns != nil && !c.fitsColumn(&c.columns.Root, root) {
		err = c.explain(root)
	}
	c.doc = scan.Doc{}
	return err
}

// Value is Record for a value, which it takes as it would be printed.
func (c *Checker) Value(v value.Value) error {
	c.printed = append(value.AppendJSON(c.printed[:0], v), '\n')
	c.scanner.Reset(c.printed)
	if err := c.scanner.Scan(&c.batch); err != nil {
		return err // it is nested too deeply
	}
	return c.Record(&c.batch, 0)
}

// fail notes a broken rule, and returns false.
func (c *Checker) fail(n *node, at uint32, keyword string) bool {
	c.broken = rule{node: n, at: at, keyword: keyword}
	return false
}

func (c *Checker) text(e *scan.Entry) []byte { return c.doc.Text[e.Start:e.End] }

// unescaped returns the characters of a string or key, which are valid until the next call.
func (c *Checker) unescaped(text []byte, escaped bool) []byte {
	if !escaped {
		return text
	}
	c.characters = scan.Unescape(c.characters[:0], text)
	return c.characters
}

func (c *Checker) stringOf(e *scan.Entry) []byte {
	return c.unescaped(c.doc.Text[e.Start+1:e.End-1], e.Flags&scan.Escaped != 0)
}

func (c *Checker) keyOf(e *scan.Entry) []byte {
	return c.unescaped(c.doc.Key(e), e.Flags&scan.KeyEscaped != 0)
}

// valueOf returns a value that lasts until the arena is reset.
func (c *Checker) valueOf(e *scan.Entry) value.Value {
	if e.Kind == scan.Number {
		return number(c.text(e))
	}
	v, _ := c.arena.Parse(view(c.text(e))) // which has been scanned before
	return v
}

// fits reports whether the value at a place on the tape fits n. If not, c.broken says why.
func (c *Checker) fits(n *node, at uint32) bool {
	e := &c.doc.Tape[at]
	types := kindTypes[e.Kind&7]
	switch allowed := types & n.types; {
	case allowed == 0, allowed == shape.Integer && !isInteger(c.text(e)):
		return c.fail(n, at, "type")
	case types&n.ruled == 0:
		return true
	case n.rare != nil:
		return c.fitsWithRare(n, at)
	}
	return c.fitsCommon(n, at)
}

// fitsCommon is fits for the keywords that are not rare, and a value of an allowed type.
func (c *Checker) fitsCommon(n *node, at uint32) bool {
	e := &c.doc.Tape[at]
	for i := range n.choices {
		if !c.isAmong(&n.choices[i], e) {
			return c.fail(n, at, n.choices[i].keyword)
		}
	}
	ok := true
	switch e.Kind {
	case scan.Number:
		ok = c.fitsNumber(n, at)
	case scan.String:
		ok = c.fitsString(n, at)
	case scan.Array:
		ok = c.fitsArray(n, at)
	case scan.Object:
		ok = c.fitsObject(n, at)
	default:
	}
	return ok && (!n.combines || c.fitsCombined(n, at))
}

func (c *Checker) isAmong(choice *choice, e *scan.Entry) bool {
	if e.Kind == scan.String {
		return choice.strings[string(c.stringOf(e))]
	}
	c.arena.Reset()
	v := c.valueOf(e)
	return slices.ContainsFunc(choice.others, func(other value.Value) bool { return c.arena.Equal(v, other) })
}

func (c *Checker) fitsNumber(n *node, at uint32) bool {
	text := c.text(&c.doc.Tape[at])
	for i := range n.bounds {
		b, v := &n.bounds[i], number(text)
		if v.IsNaN() || !b.holds[1+c.arena.Compare(v, b.limit)] {
			return c.fail(n, at, b.keyword)
		}
	}
	return n.divisor == nil || n.divisor.divides(text) || c.fail(n, at, "multipleOf")
}

func (c *Checker) fitsSize(n *node, at uint32, size int) bool {
	switch i := c.doc.Tape[at].Kind - scan.String; {
	case size < n.size[i].least:
		return c.fail(n, at, sizeKeywords[i][0])
	case size > n.size[i].most:
		return c.fail(n, at, sizeKeywords[i][1])
	}
	return true
}

func (c *Checker) fitsString(n *node, at uint32) bool {
	text := c.stringOf(&c.doc.Tape[at])
	mayMiss := len(text) > n.size[0].most || len(text)/utf8.UTFMax < n.size[0].least
	if mayMiss && !c.fitsSize(n, at, utf8.RuneCount(text)) {
		return false
	}
	return n.pattern == nil || n.pattern.Match(text) || c.fail(n, at, "pattern")
}

func (c *Checker) fitsArray(n *node, at uint32) bool {
	tape, count := c.doc.Tape, 0
	for i, end := at+1, at+tape[at].Span; i < end; i += tape[i].Span {
		item := n.items
		if count < len(n.prefix) {
			item = n.prefix[count]
		}
		if item != nil && !c.fits(item, i) {
			return false
		}
		count++
	}
	return c.fitsSize(n, at, count) && (!n.unique || count < 2 || c.allDiffer(at, count) || c.fail(n, at, "uniqueItems"))
}

func (c *Checker) allDiffer(at uint32, count int) bool {
	c.arena.Reset()
	items := append(c.arena.Values(count), c.arena.Items(c.valueOf(&c.doc.Tape[at]))...)
	slices.SortFunc(items, c.arena.Compare)
	return len(slices.CompactFunc(items, c.arena.Equal)) == count
}

// fitsObject is where most time goes (BenchmarkCheck). Records mostly have their keys in the order of
// the schema, and most members need no more than a look at their kind.
func (c *Checker) fitsObject(n *node, at uint32) bool {
	tape, properties := c.doc.Tape[:at+c.doc.Tape[at].Span], n.properties
	count, required, next := 0, 0, 0
	for i := at + 1; int(i) < len(tape); i += tape[i].Span {
		e := &tape[i]
		count++
		if next >= len(properties) || e.Flags&scan.KeyEscaped != 0 || properties[next].key != string(c.doc.Key(e)) {
			found, ok := n.index[string(c.keyOf(e))]
			if !ok {
				if !c.fitsMember(n, nil, i) {
					return false
				}
				continue
			}
			next = found
		}
		p := &properties[next]
		next++
		if p.required {
			required++
		}
		if p.plain>>e.Kind&1 == 0 && !c.fitsMember(n, p.schema, i) {
			return false
		}
	}
	return (required == n.required || c.fail(n, at, "required")) && c.fitsSize(n, at, count)
}

// fitsMember checks a member of an object that n is for, given its schema in properties, if any.
func (c *Checker) fitsMember(n, listed *node, at uint32) bool {
	if listed != nil && !c.fits(listed, at) {
		return false
	}
	known := listed != nil
	for _, p := range n.patterns {
		if p.pattern.Match(c.keyOf(&c.doc.Tape[at])) {
			known = true
			if !c.fits(p.schema, at) {
				return false
			}
		}
	}
	return known || n.additional == nil || c.fits(n.additional, at)
}

func (c *Checker) fitsCombined(n *node, at uint32) bool {
	for _, part := range n.allOf {
		if !c.fits(part, at) {
			return false
		}
	}
	switch {
	case n.anyOf != nil && c.countFitting(n, at, "anyOf", n.anyOf, 1) == 0:
		return false
	case n.oneOf != nil && c.countFitting(n, at, "oneOf", n.oneOf, 2) != 1:
		return false
	case n.not != nil && c.fits(n.not, at):
		return c.fail(n, at, "not")
	case n.when == nil:
		return true
	case c.tries(n.when, at):
		return n.then == nil || c.fits(n.then, at)
	}
	return n.els == nil || c.fits(n.els, at)
}

// countFitting counts the alternatives that a value fits, until it has enough. It leaves the keyword
// as the broken rule; or, if only one alternative is for values of that type, what that one says.
func (c *Checker) countFitting(n *node, at uint32, keyword string, alternatives []*node, enough int) (count int) {
	var nearest rule
	near := 0
	for i := 0; i < len(alternatives) && count < enough; i++ {
		if c.tries(alternatives[i], at) {
			count++
		} else if c.broken.at != at || c.broken.keyword != "type" {
			nearest = c.broken
			near++
		}
	}
	c.fail(n, at, keyword)
	if count == 0 && near == 1 {
		c.broken = nearest
	}
	return count
}
