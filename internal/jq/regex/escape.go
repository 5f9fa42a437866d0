package regex

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// escape parses what follows a backslash outside brackets.
func (p *parser) escape() *node {
	for _, a := range [...]struct {
		letter string
		anchor anchor
	}{{"A", textStart}, {"z", textEnd}, {"Z", lastLineEnd}, {"b", wordEdge}, {"B", notWordEdge}, {"G", searchStart}} {
		if p.eat(a.letter) {
			return &node{kind: nodeAnchor, anchor: a.anchor}
		}
	}
	switch {
	case p.eat("w"):
		return &node{class: wordClass()}
	case p.eat("W"):
		return &node{class: wordClass().negated()}
	case p.eat("N"):
		return &node{class: notNewline()}
	case p.eat("O"):
		return &node{class: anyChar()}
	case p.eat("K"):
		return &node{kind: nodeKeep}
	case p.eat("X"):
		return p.special(`(?:\X`)
	case p.eat("R"):
		return p.special("(?>", &node{kind: nodeChoice, subs: []*node{
			{kind: nodeSequence, subs: []*node{p.literal('\r'), p.literal('\n')}},
			{class: class{{'\n', '\r'}, {0x85, 0x85}, {0x2028, 0x2029}}},
		}})
	case p.at("k<") || p.at("k'"):
		p.next()
		return p.reference(p.name())
	case p.at("g<") || p.at("g'") || p.at("y") || p.at("Y"):
		return p.fail(`\` + p.rest[:1] + " is not supported")
	}
	// Digits name a group if they can; otherwise they are octal.
	if !p.at("0") {
		start := p.rest
		if group, ok := p.number(10, len(p.rest)); ok && (group <= 9 || group <= len(p.names)) {
			return p.reference(strconv.Itoa(group))
		}
		p.rest = start
	}
	if c := p.classEscape(); c != nil {
		return &node{class: c}
	}
	return p.literal(p.charEscape())
}

func (p *parser) reference(name string) *node {
	return &node{kind: nodeReference, group: p.resolve(name), fold: p.flags&IgnoreCase != 0}
}

// classEscape parses an escape that stands for a class, or returns nil.
func (p *parser) classEscape() class {
	if p.rest == "" {
		return nil
	}
	var c class
	negate := unicode.IsUpper(rune(p.rest[0]))
	switch {
	case p.eat("d") || p.eat("D"):
		c = posixClass("digit")
	case p.eat("s") || p.eat("S"):
		c = posixClass("space")
	case p.eat("w") || p.eat("W"):
		c = posixClass("word")
	case p.eat("p{") || p.eat("P{"):
		negate = negate != p.eat("^")
		name, rest, closed := strings.Cut(p.rest, "}")
		p.rest = rest
		c = propertyClass(name)
		if c == nil || !closed {
			p.fail("invalid character property name {" + name + "}")
		}
	}
	if c != nil && negate {
		return c.negated()
	}
	return c
}

// charEscape parses an escape that stands for one character. One with no meaning is its own letter.
func (p *parser) charEscape() rune {
	if p.rest == "" {
		p.fail("end pattern at escape")
		return 0
	}
	if i := strings.IndexByte("tnrfaeb", p.rest[0]); i >= 0 {
		p.next()
		return rune("\t\n\r\f\a\x1b\b"[i])
	}
	switch {
	case p.eat("x{"):
		return p.codePoint(16)
	case p.eat("o{"):
		return p.codePoint(8)
	case p.eat("c"):
		if p.rest == "" {
			p.fail("end pattern at control")
		}
		if p.eat("?") {
			return 0x7f
		}
		return p.next() & 0x9f
	}
	b, ok := p.byteEscape()
	if !ok {
		return p.next()
	}
	// Numeric escapes are bytes, so a character beyond ASCII takes several.
	encoded := []byte{b}
	for ok && !utf8.FullRune(encoded) {
		ok = p.eat(`\`)
		if ok {
			b, ok = p.byteEscape()
			encoded = append(encoded, b)
		}
	}
	if !ok {
		p.fail("too short multibyte code string")
	} else if !utf8.Valid(encoded) {
		p.fail("invalid code point value")
	}
	r, _ := utf8.DecodeRune(encoded)
	return r
}

func (p *parser) byteEscape() (byte, bool) {
	if p.eat("x") {
		n, _ := p.number(16, 2)
		return byte(n), true
	}
	n, ok := p.number(8, 3)
	return byte(n), ok
}

func (p *parser) codePoint(base int) rune {
	n, ok := p.number(base, len(p.rest))
	if !ok || !p.eat("}") || n > unicode.MaxRune {
		p.fail("invalid code point value")
		return 0
	}
	return rune(n)
}

// brackets parses what follows an opening bracket.
func (p *parser) brackets() class {
	negate := p.eat("^")
	if p.at("]") && !strings.Contains(p.rest[1:], "]") {
		p.fail("empty char-class")
	}
	var c class
	for first := true; first || !p.eat("]"); first = false {
		if p.rest == "" {
			p.fail("premature end of char-class")
			return nil
		}
		lo, many := p.member()
		if many != nil {
			c = append(c, many...)
			continue
		}
		hi := lo
		if len(p.rest) > 1 && !p.at("-]") && p.eat("-") {
			hi, many = p.member()
			if many != nil {
				p.fail("char-class value at end of range")
			} else if hi < lo {
				p.fail("empty range in char class")
			}
		}
		c = append(c, span{lo, hi})
	}
	c = c.tidy()
	if p.flags&IgnoreCase != 0 {
		c = c.folded()
	}
	if negate {
		return c.negated()
	}
	return c
}

// member parses one character, or one named class, between brackets.
func (p *parser) member() (rune, class) {
	if p.eat(`\`) {
		if c := p.classEscape(); c != nil {
			return 0, c
		}
		return p.charEscape(), nil
	}
	if p.at("[:") {
		inside, rest, closed := strings.Cut(p.rest[2:], "]")
		if name, ok := strings.CutSuffix(inside, ":"); ok && closed {
			name, negate := strings.CutPrefix(name, "^")
			p.rest = rest
			c := posixClass(name)
			if c == nil {
				p.fail("invalid POSIX bracket type")
			} else if negate {
				c = c.negated()
			}
			return 0, c
		}
	}
	return p.next(), nil
}
