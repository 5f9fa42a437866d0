package value

import (
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A Format is a way to print values. The zero Format is that of AppendJSON.
type Format struct {
	Indent   int  // spaces for each level
	Tab      bool // a tab for each level instead
	Lines    bool // a line for each child even with no indent, as jq --indent 0
	SortKeys bool
	ASCII    bool
	Colors   *Palette
}

// A Palette holds the terminal colours of null, false, true, numbers, strings, arrays,
// objects and keys.
type Palette [8]string

const keyColor = 7

// NewPalette returns jq's colours, overridden from the first on by a list like that of JQ_COLORS.
func NewPalette(list string) (*Palette, error) {
	p := &Palette{"0;90", "0;39", "0;39", "0;39", "0;32", "1;39", "1;39", "1;34"}
	if list == "" {
		return p, nil
	}
	colors := strings.Split(strings.TrimSuffix(list, ":"), ":")
	for i, color := range colors[:min(len(colors), len(p))] {
		if strings.Trim(color, "0123456789;") != "" {
			return nil, fmt.Errorf("%q is not a colour", color)
		}
		p[i] = color
	}
	return p, nil
}

// Append appends v's JSON.
func (f Format) Append(dst []byte, v Value) []byte {
	if f == (Format{}) {
		return AppendJSON(dst, v)
	}
	p := printer{Format: f, out: dst}
	p.value(v, 0)
	return p.out
}

type printer struct {
	Format
	out   []byte
	arena Arena // never reset, so it allocates from the heap
}

func (p *printer) value(v Value, depth int) {
	if v.rank() < tagArray {
		p.scalar(v, v.rank())
		return
	}
	if p.SortKeys && v.rank() == tagObject {
		v = p.arena.Object(p.arena.Sorted(v))
	}
	open, shut := v.brackets()
	c := v.Children()
	if !c.Next() {
		p.punctuate(v, open, shut)
		return
	}
	for more := true; more; more, open = c.Next(), ',' {
		p.punctuate(v, open)
		p.newline(depth + 1)
		if v.rank() == tagObject {
			p.name(c.Key(&p.arena))
		}
		p.value(c.Value(), deeper(depth))
	}
	p.newline(depth)
	p.punctuate(v, shut)
}

func (p *printer) name(key string) {
	p.scalar(String(key), keyColor)
	p.punctuate(Value{t: tagObject}, ':')
	if p.spaced() {
		p.out = append(p.out, ' ')
	}
}

func (p *printer) spaced() bool { return p.Indent > 0 || p.Tab || p.Lines }

func (p *printer) newline(depth int) {
	if !p.spaced() {
		return
	}
	blank, n := byte(' '), depth*p.Indent
	if p.Tab {
		blank, n = '\t', depth
	}
	p.out = append(p.out, '\n')
	for range n {
		p.out = append(p.out, blank)
	}
}

func (p *printer) punctuate(container Value, marks ...byte) {
	p.startColor(container.rank())
	p.out = append(p.out, marks...)
	p.endColor()
}

func (p *printer) scalar(v Value, color tag) {
	p.startColor(color)
	start := len(p.out)
	p.out = AppendJSON(p.out, v)
	if p.ASCII && RuneCount(viewOf(p.out[start:])) < len(p.out)-start {
		p.out = appendASCII(p.out[:start], string(p.out[start:]))
	}
	p.endColor()
}

func appendASCII(dst []byte, text string) []byte {
	for _, r := range text {
		high, low := utf16.EncodeRune(r)
		switch {
		case r < utf8.RuneSelf:
			dst = append(dst, byte(r))
		case r > 0xffff:
			dst = appendUnit(appendUnit(dst, high), low)
		default:
			dst = appendUnit(dst, r)
		}
	}
	return dst
}

func (p *printer) startColor(color tag) {
	if p.Colors != nil {
		p.out = append(append(append(p.out, "\x1b["...), p.Colors[color]...), 'm')
	}
}

func (p *printer) endColor() {
	if p.Colors != nil {
		p.out = append(p.out, "\x1b[0m"...)
	}
}
