package regex

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxRepeat  = 100000 // Oniguruma's
	maxNesting = 2048
	unbounded  = 1<<31 - 1
)

type nodeKind uint8

const (
	nodeClass    nodeKind = iota // one character of class
	nodeSequence                 // subs, one after another
	nodeChoice                   // the first of subs that leads to a match
	nodeRepeat                   // subs[0], from min to max times
	nodeGroup                    // subs[0], captured as group
	nodeAnchor
	nodeKeep // \K

	// Only regexp2 can run the rest.
	nodeSpecial   // subs, between text and a closing parenthesis: look-around and the like
	nodeReference // what group captured
	nodeCondition // subs[0] if group took part, else subs[1]
)

type anchor uint8

const (
	textStart   anchor = iota // \A and ^
	textEnd                   // \z
	lastLineEnd               // \Z and $
	lineStart                 // (?m)^
	lineEnd                   // (?m)$
	wordEdge                  // \b
	notWordEdge               // \B
	searchStart               // \G
)

type node struct {
	kind     nodeKind
	anchor   anchor
	lazy     bool
	fold     bool // a reference ignores case
	min, max int
	group    int
	text     string
	class    class
	subs     []*node
}

// A tree is a parsed pattern, with every flag but g, n and l worked in.
type tree struct {
	root      *node
	names     []string
	irregular bool // holds a node that only regexp2 can run
}

// A parser keeps its first error and then stands at the end of the pattern, so that every loop ends.
type parser struct {
	tree
	rest     string
	flags    Flags
	depth    int
	quoting  bool // between \Q and \E
	maxGroup int  // the highest that a reference names
	err      error
}

func parse(pattern string, flags Flags) (*tree, error) {
	p := &parser{rest: pattern, flags: flags}
	p.root = p.choice()
	if p.rest != "" {
		p.fail("unmatched close parenthesis")
	}
	if p.maxGroup > len(p.names) {
		p.fail("invalid backref number/name")
	}
	p.rest = ""
	return &p.tree, p.err
}

func (p *parser) fail(message string) *node {
	if p.err == nil {
		p.err = failure(message)
	}
	p.rest = ""
	return &node{kind: nodeSequence}
}

func (p *parser) at(prefix string) bool { return strings.HasPrefix(p.rest, prefix) }

func (p *parser) eat(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) next() rune {
	r, size := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[size:]
	return r
}

func (p *parser) choice() *node {
	n := &node{kind: nodeChoice, subs: []*node{p.sequence()}}
	for p.eat("|") {
		n.subs = append(n.subs, p.sequence())
	}
	if len(n.subs) == 1 {
		return n.subs[0]
	}
	return n
}

func (p *parser) sequence() *node {
	n := &node{kind: nodeSequence}
	for p.skip(); p.rest != "" && (p.quoting || !p.at("|") && !p.at(")")); p.skip() {
		if atom := p.atom(); atom != nil {
			n.subs = append(n.subs, p.repeats(atom))
		}
	}
	if len(n.subs) == 1 && n.subs[0].kind != nodeAnchor { // (?:^) may repeat, though ^ may not
		return n.subs[0]
	}
	return n
}

// skip passes what matches nothing: comments, the marks of a quotation and, under x, white space.
func (p *parser) skip() {
	for p.rest != "" {
		extended := p.flags&Extended != 0
		switch {
		case p.quoting:
			if !p.eat(`\E`) {
				return
			}
			p.quoting = false
		case p.eat(`\Q`):
			p.quoting = true
		case p.eat("(?#"):
			var closed bool
			_, p.rest, closed = strings.Cut(p.rest, ")")
			if !closed {
				p.fail("end pattern in group")
			}
		case extended && p.at("#"):
			_, p.rest, _ = strings.Cut(p.rest, "\n")
		case extended && strings.IndexByte(" \t\n\r\f", p.rest[0]) >= 0:
			p.next()
		default:
			return
		}
	}
}

// atom returns nil for a group that only sets flags.
func (p *parser) atom() *node {
	if p.quoting {
		return p.literal(p.next())
	}
	if _, _, ok := p.count(); ok {
		return p.fail("target of repeat operator is not specified")
	}
	switch r := p.next(); r {
	case '(':
		return p.group()
	case '[':
		return &node{class: p.brackets()}
	case '\\':
		return p.escape()
	case '.':
		if p.flags&DotAll != 0 {
			return &node{class: anyChar()}
		}
		return &node{class: notNewline()}
	case '^':
		return p.lineAnchor(textStart, lineStart)
	case '$':
		return p.lineAnchor(lastLineEnd, lineEnd)
	default:
		return p.literal(r)
	}
}

func (p *parser) lineAnchor(whole, line anchor) *node {
	if p.flags&multiline != 0 {
		whole = line
	}
	return &node{kind: nodeAnchor, anchor: whole}
}

func (p *parser) literal(r rune) *node {
	c := class{{r, r}}
	if p.flags&IgnoreCase != 0 {
		c = c.folded()
	}
	return &node{class: c}
}

func (p *parser) special(open string, subs ...*node) *node {
	p.irregular = true
	return &node{kind: nodeSpecial, text: open, subs: subs}
}

func (p *parser) repeats(n *node) *node {
	for depth := p.depth; ; depth++ {
		p.skip()
		if p.quoting {
			return n
		}
		lo, hi, ok := p.count()
		switch {
		case !ok:
			return n
		case n.kind == nodeAnchor:
			return p.fail("target of repeat operator is invalid")
		case depth > maxNesting:
			return p.fail("parse depth limit over")
		}
		n = &node{kind: nodeRepeat, min: lo, max: hi, lazy: p.eat("?"), subs: []*node{n}}
		if !n.lazy && p.eat("+") {
			n = p.special("(?>", n)
		}
	}
}

// count reads a quantifier. Braces that do not hold one are plain characters.
func (p *parser) count() (lo, hi int, ok bool) {
	switch {
	case p.eat("*"):
		return 0, unbounded, true
	case p.eat("+"):
		return 1, unbounded, true
	case p.eat("?"):
		return 0, 1, true
	}
	start := p.rest
	if p.eat("{") {
		lo, ok = p.number(10, len(p.rest))
		hi = lo
		if ok && p.eat(",") {
			var bounded bool
			hi, bounded = p.number(10, len(p.rest))
			if !bounded {
				hi = unbounded
			}
		}
	}
	switch {
	case !ok || !p.eat("}"):
		p.rest = start
		return 0, 0, false
	case lo > maxRepeat || hi > maxRepeat && hi != unbounded:
		p.fail("too big number for repeat range")
	case hi < lo:
		p.fail("upper is smaller than lower in repeat range")
	}
	return lo, hi, true
}

// number reads up to width digits. A value too large for any use comes back as a smaller such value.
func (p *parser) number(base, width int) (n int, ok bool) {
	for ; width > 0 && p.rest != ""; width-- {
		digit := strings.IndexRune("0123456789abcdef"[:base], unicode.ToLower(rune(p.rest[0])))
		if digit < 0 {
			break
		}
		n, ok, p.rest = min(n*base+digit, 1<<24), true, p.rest[1:]
	}
	return n, ok
}

// group parses what follows an opening parenthesis.
func (p *parser) group() *node {
	if !p.eat("?") {
		return p.capture("")
	}
	for _, mark := range []string{"=", "!", "<=", "<!", ">"} {
		if p.eat(mark) {
			return p.special("(?"+mark, p.body(p.flags))
		}
	}
	switch {
	case p.at("<") || p.at("'"):
		name := p.name()
		if name != "" && (name[0] == '-' || unicode.IsDigit(rune(name[0]))) {
			return p.fail("invalid group name <" + name + ">")
		}
		return p.capture(name)
	case p.eat("("):
		return p.condition()
	}
	return p.options()
}

// body parses the inside of a group, under flags, and its closing parenthesis.
func (p *parser) body(flags Flags) *node {
	p.depth++
	if p.depth > maxNesting {
		return p.fail("parse depth limit over")
	}
	outer := p.flags
	p.flags = flags
	n := p.choice()
	p.flags = outer
	p.depth--
	if !p.eat(")") {
		return p.fail("end pattern with unmatched parenthesis")
	}
	return n
}

func (p *parser) capture(name string) *node {
	p.names = append(p.names, strings.Clone(name))
	n := &node{kind: nodeGroup, group: len(p.names)}
	n.subs = []*node{p.body(p.flags)}
	return n
}

// name reads <name> or 'name'.
func (p *parser) name() string {
	end := ">"
	if p.next() == '\'' {
		end = "'"
	}
	name, rest, closed := strings.Cut(p.rest, end)
	p.rest = rest
	if !closed {
		p.fail("invalid group name <" + name + ">")
	} else if name == "" {
		p.fail("group name is empty")
	}
	return name
}

// resolve returns the group that a name, a number or a negative, relative number stands for.
func (p *parser) resolve(name string) int {
	group, err := strconv.Atoi(name)
	if err != nil {
		group = slices.Index(p.names, name) + 1
		if group == 0 {
			p.fail("undefined name <" + name + "> reference")
		}
	} else if group < 0 {
		group += len(p.names) + 1
	}
	if group <= 0 {
		p.fail("invalid backref number/name")
	}
	p.maxGroup, p.irregular = max(p.maxGroup, group), true
	return group
}

// condition parses the rest of (?(group)yes|no).
func (p *parser) condition() *node {
	var name string
	name, p.rest, _ = strings.Cut(p.rest, ")")
	n := &node{kind: nodeCondition, group: p.resolve(strings.Trim(name, "<>'"))}
	if body := p.body(p.flags); body.kind == nodeChoice {
		n.subs = []*node{body.subs[0], {kind: nodeChoice, subs: body.subs[1:]}}
	} else {
		n.subs = []*node{body, {kind: nodeSequence}}
	}
	return n
}

// options parses the rest of (?flags-flags) or (?flags-flags:pattern).
func (p *parser) options() *node {
	flags, on := p.flags, true
	for p.rest != "" {
		var flag Flags
		switch p.next() {
		case ':':
			return p.body(flags)
		case ')':
			p.flags = flags
			return nil
		case '-':
			on = false
		case 'i':
			flag = IgnoreCase
		case 'x':
			flag = Extended
		case 's':
			flag = DotAll
		case 'm':
			flag = multiline
		default:
			return p.fail("undefined group option")
		}
		flags &^= flag
		if on {
			flags |= flag
		}
	}
	return p.fail("end pattern in group")
}
