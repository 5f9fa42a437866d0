package eval

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/jq/value"
)

// rejectOf returns what the rejects get for bad. Its members are a stored format.
func rejectOf(bad *fault.RecordError) value.Value {
	members := make([]value.Member, 0, 6)
	add := func(key string, v value.Value) { members = append(members, value.Member{Key: key, Value: v}) }
	add("file", validText(bad.File))
	if bad.Line > 0 {
		add("line", value.Int(bad.Line))
	} else {
		add("offset", value.Int(bad.Offset))
	}
	add("error", validText(bad.Err.Error()))
	if utf8.Valid(bad.Record) {
		add("record", value.View(bad.Record))
	} else {
		add("record_base64", value.String(base64.StdEncoding.EncodeToString(bad.Record)))
	}
	if bad.Cut {
		add("truncated", value.Bool(true))
	}
	if bad.Tee != "" {
		add("tee", validText(bad.Tee))
	}
	return value.ObjectOf(members...)
}

func validText(s string) value.Value { return value.String(strings.ToValidUTF8(s, "\ufffd")) }

// Causes counts rejects by the wording of their errors.
type Causes struct{ counts []CauseCount }

// A CauseCount is how many rejects had errors that differ only in their values and numbers.
type CauseCount struct {
	Example string // the first of the errors
	Count   int64

	pattern string
}

// maxCauses bounds the count for errors that are all different. Past it, the rarest makes way.
const maxCauses = 64

func (c *Causes) add(bad *fault.RecordError) {
	const longest = 200
	message := bad.Err.Error()
	message = strings.ToValidUTF8(message[:min(len(message), longest)], "")
	pattern := patternOf(message)
	i := slices.IndexFunc(c.counts, func(known CauseCount) bool { return known.pattern == pattern })
	if i < 0 {
		c.counts = append(c.counts[:min(len(c.counts), maxCauses-1)], CauseCount{Example: message, pattern: pattern})
		i = len(c.counts) - 1
	}
	c.counts[i].Count++
	for ; i > 0 && c.counts[i].Count > c.counts[i-1].Count; i-- {
		c.counts[i], c.counts[i-1] = c.counts[i-1], c.counts[i]
	}
}

// Commonest returns at most n causes, the commonest first.
func (c *Causes) Commonest(n int) []CauseCount {
	if c == nil {
		return nil
	}
	return c.counts[:min(n, len(c.counts))]
}

// patternOf drops from a message its digits, what it has in brackets, and what the scanner says it found.
func patternOf(message string) string {
	general, _, _ := strings.Cut(message, ", found ")
	depth := 0
	pattern := strings.Map(func(r rune) rune {
		switch {
		case r == '(':
			depth++
		case r == ')' && depth > 0:
			depth--
		case depth == 0 && !unicode.IsDigit(r):
			return r
		}
		return -1
	}, general)
	return cmp.Or(pattern, general)
}
