package csv

import (
	"bytes"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
)

// A column says how its cells become members of a record.
type column struct {
	skipped bool
	short   bool        // appendShortCells can take its cells
	types   shape.Types // that a cell may be taken for; whatever is none of them is text
	lead    []byte      // what comes before the value: a comma, and the key with its colon
	keyLen  uint32
	flags   scan.Flags // of the key
}

const (
	numbers  = shape.Integer | shape.Fraction
	anyPlain = shape.Null | shape.Bool | numbers | shape.String
)

func newColumns(names []string, o ReadOptions) []column {
	declared := map[string]shape.Types{}
	if o.Types != nil {
		for _, field := range o.Types.Fields {
			declared[field.Key] = field.Types
		}
	}
	columns := make([]column, len(names))
	for i, name := range names {
		c := &columns[i]
		c.types, c.lead = anyPlain, append(make([]byte, 0, shortText), ',')
		if !o.NoHeader {
			c.skipped = o.Wanted != nil && !o.Wanted(name)
			c.lead = append(value.AppendJSON(c.lead, value.String(name)), ':')
			c.keyLen = uint32(len(c.lead) - len(`,"":`))
			if int(c.keyLen) != len(name) {
				c.flags = scan.KeyEscaped
			}
			c.types = declaredTypes(declared[name])
		}
		if o.Strings {
			c.types = shape.String
		}
		c.short = c.types == anyPlain && len(c.lead) <= shortText
	}
	return columns
}

// declaredTypes returns what a cell may be taken for, if a schema allows these types or says nothing.
func declaredTypes(types shape.Types) shape.Types {
	switch {
	case types == 0 || types&anyPlain == anyPlain:
		return anyPlain
	case types&shape.String == 0:
		return types | shape.Null
	}
	return types
}

// isNumber reports whether text is a JSON number, with this byte as its decimal point.
func isNumber(text []byte, point byte) bool {
	p := 0
	if text[0] == '-' {
		p++
	}
	start := p
	p = digitsEnd(text, p)
	if p == start || text[start] == '0' && p > start+1 {
		return false
	}
	if p+1 < len(text) && text[p] == point && text[p+1]-'0' < 10 {
		p = digitsEnd(text, p+2)
	}
	if p+1 < len(text) && text[p]|0x20 == 'e' {
		p++
		if p+1 < len(text) && (text[p] == '+' || text[p] == '-') {
			p++
		}
		p = digitsEnd(text, p)
	}
	return p == len(text)
}

func digitsEnd(text []byte, p int) int {
	for p < len(text) && text[p]-'0' < 10 {
		p++
	}
	return p
}

// isWord reports whether text is a word of lower-case letters, in any case.
func isWord(text []byte, word string) bool {
	return len(text) == len(word) && bytes.EqualFold(text, value.Bytes(word))
}
