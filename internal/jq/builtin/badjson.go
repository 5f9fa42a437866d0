package builtin

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/scan"
)

// What a jqErrorFinder has seen of the innermost open container.
type place uint8

const (
	atTop       place = iota
	arrayStart        // [
	arrayComma        // [1,
	objectStart       // {
	objectComma       // {"a":1,
	objectColon       // {"a":
)

// A jqErrorFinder finds the message that jq gives for a text that fromjson could not parse, because
// programs catch that message. It builds no value.
type jqErrorFinder struct {
	open    []place
	pending bool // a value has ended, and no comma, colon or bracket has taken it
	quoted  bool // that value is a string
	values  int  // finished at the top
}

// jqErrorText returns jq's complaint about text, or "" if jq has none.
func jqErrorText(text string) string {
	text, marked := strings.CutPrefix(text, "\ufeff")
	if !marked && strings.HasPrefix(text, "\xef") {
		return "Malformed BOM"
	}
	c := jqErrorFinder{open: []place{atTop}}
	for at := 0; at < len(text); {
		end, fault := c.token(text, at)
		switch {
		case fault != "":
			return fault + position(text, end)
		case c.values > 1 && (end == len(text) || strings.IndexByte(`]}"`, text[end-1]) >= 0 || strings.IndexByte("]},:", text[end]) < 0):
			// jq also judges the mark that ends a word, before it counts the word.
			return "Unexpected extra JSON values"
		}
		at = end
	}
	switch {
	case len(c.open) > 1:
		return "Unfinished JSON term" + position(text, len(text)+1)
	case c.values == 0:
		return "Expected JSON value"
	}
	return ""
}

// position names the place reached after reading end bytes; one more than there are is the end.
func position(text string, end int) string {
	eof := ""
	if end > len(text) {
		eof, end = " at EOF", len(text)
	}
	read := text[:end]
	return fmt.Sprintf("%s at line %d, column %d", eof, 1+strings.Count(read, "\n"), end-1-strings.LastIndexByte(read, '\n'))
}

// token reads one token. It returns where that ends or, with a fault, how far jq reads to notice it.
func (c *jqErrorFinder) token(text string, at int) (end int, fault string) {
	const space, marks = " \t\r\n", "[]{},:"
	switch first := text[at]; {
	case strings.IndexByte(space, first) >= 0:
		return at + 1, ""
	case strings.IndexByte(marks, first) >= 0:
		return at + 1, c.mark(first)
	case first == '"':
		for end = at + 1; end < len(text) && text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		if end >= len(text) {
			return len(text) + 1, "Unfinished string"
		}
		fault = stringFault(text[at+1 : end])
		if fault == "" {
			fault = c.operand(true)
		}
		return end + 1, fault
	}
	end = len(text)
	if n := strings.IndexAny(text[at:], space+marks+`"`); n >= 0 {
		end = at + n
	}
	fault = wordFault(text[at:end])
	if fault == "" {
		fault = c.operand(false)
	}
	if fault != "" {
		end++
	}
	return end, fault
}

func (c *jqErrorFinder) operand(quoted bool) string {
	switch {
	case c.pending:
		return "Expected separator between values"
	case len(c.open) == 1:
		c.values++
	default:
		c.pending, c.quoted = true, quoted
	}
	return ""
}

func (c *jqErrorFinder) mark(mark byte) string {
	here := &c.open[len(c.open)-1]
	inArray, wantsKey := *here == arrayStart || *here == arrayComma, *here == objectStart || *here == objectComma
	pending := c.pending
	c.pending = false
	switch {
	case (mark == '[' || mark == '{') && len(c.open) > scan.MaxDepth:
		return "Exceeds depth limit for parsing"
	case (mark == '[' || mark == '{') && pending:
		return "Expected separator between values"
	case mark == '[':
		c.open = append(c.open, arrayStart)
	case mark == '{':
		c.open = append(c.open, objectStart)

	case mark == ':' && !pending:
		return "Expected string key before ':'"
	case mark == ':' && !wantsKey:
		return "':' not as part of an object"
	case mark == ':' && !c.quoted:
		return "Object keys must be strings"
	case mark == ':':
		*here = objectColon

	case mark == ',' && !pending:
		return "Expected value before ','"
	case mark == ',' && inArray:
		*here = arrayComma
	case mark != ']' && pending && *here != objectColon:
		return "Objects must consist of key:value pairs"
	case mark == ',':
		*here = objectComma

	case mark == ']' && !inArray, mark == '}' && !pending && !wantsKey:
		return "Unmatched '" + string(mark) + "'"
	case *here == arrayComma && !pending:
		return "Expected another array element"
	case *here == objectComma:
		return "Expected another key-value pair"
	default:
		c.open = c.open[:len(c.open)-1]
		return c.operand(false)
	}
	return ""
}

func wordFault(word string) string {
	switch {
	case word == "true" || word == "false" || word == "null":
	case word[0] == 't' || word[0] == 'f' || strings.HasPrefix(word, "nu"):
		return "Invalid literal"
	case word[0] == '\'':
		return `Invalid string literal; expected ", but got '`
	default:
		if _, ok := readNumber(word); !ok {
			return "Invalid numeric literal"
		}
	}
	return ""
}

func stringFault(s string) string {
	for i := 0; i < len(s); i++ {
		if s[i] < ' ' {
			return "Invalid string: control characters from U+0000 through U+001F must be escaped"
		}
		if s[i] != '\\' {
			continue
		}
		i++
		switch {
		case strings.IndexByte(`"\/bfnrt`, s[i]) >= 0:
		case s[i] != 'u':
			return "Invalid escape"
		case i+4 >= len(s):
			return `Invalid \uXXXX escape`
		default:
			if _, err := strconv.ParseUint(s[i+1:i+5], 16, 16); err != nil {
				return `Invalid characters in \uXXXX escape`
			}
		}
	}
	return ""
}
