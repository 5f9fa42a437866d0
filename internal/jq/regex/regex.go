// Package regex matches regular expressions as jq does: Oniguruma's Perl syntax, over UTF-8.
//
// Go's regexp cannot express a Unicode \b or a $ that holds before a final newline, and costs
// hundreds of nanoseconds a call, so patterns run on a small matcher of this package, whose time is
// linear in the text. Those that need look-around, back-references or atomic groups go to regexp2,
// under a time limit.
package regex

import (
	"errors"
	"unicode/utf8"
)

// Flags are the modifiers of a pattern.
type Flags uint8

// The flags, with jq's letter for each.
const (
	Global     Flags = 1 << iota // g: every match, not only the first
	IgnoreCase                   // i
	Extended                     // x: white space and comments in the pattern mean nothing
	NotEmpty                     // n: an empty match is no match
	DotAll                       // p: a dot matches a newline too
	Longest                      // l: the longest match anywhere in the text
	multiline                    // (?m), which no letter sets
)

// ParseFlags reads jq's modifier letters. Its error has jq's text.
func ParseFlags(letters string) (Flags, error) {
	var flags Flags
	for i := range len(letters) {
		switch letters[i] {
		case 'g':
			flags |= Global
		case 'i':
			flags |= IgnoreCase
		case 'x':
			flags |= Extended
		case 'n':
			flags |= NotEmpty
		case 'p':
			flags |= DotAll
		case 'l':
			flags |= Longest
		case 's': // anchors ^ and $ to the whole text, as they are already
		default:
			return 0, errors.New(letters + " is not a valid modifier string")
		}
	}
	return flags, nil
}

// A failure is a bad pattern or a search that was given up, in jq's words where jq has any.
type failure string

func (f failure) Error() string { return "Regex failure: " + string(f) }

// A Regexp is a compiled pattern and its scratch memory. Only one goroutine may use it at a time.
type Regexp struct {
	names  []string
	global bool
	linear *matcher // exactly one of these two is set
	timed  *timedMatcher
}

// Compile parses a pattern. The result does not refer to the pattern's memory.
func Compile(pattern string, flags Flags) (*Regexp, error) {
	t, err := parse(pattern, flags)
	if err != nil {
		return nil, err
	}
	re := &Regexp{names: t.names, global: flags&Global != 0}
	if t.irregular {
		re.timed, err = newTimedMatcher(t, flags)
	} else {
		re.linear, err = newMatcher(t, flags)
	}
	if err != nil {
		return nil, err
	}
	return re, nil
}

// Names returns the name of each capture group, in the order of their opening parentheses; "" for
// a group that has none. The caller must not change the slice.
func (re *Regexp) Names() []string { return re.names }

// Test reports whether the pattern matches anywhere in s, which must be valid UTF-8. An error means
// that the search ran into a limit of time or memory.
func (re *Regexp) Test(s string) (bool, error) {
	if re.timed != nil {
		re.timed.load(s)
	}
	spans, err := re.find(s, 0)
	return spans != nil, err
}

// AppendMatches appends the first match in s to dst or, under Global, all of them. Each match is
// 1+len(Names()) pairs of byte offsets: the whole and then each group, with -1, -1 for a group that
// took no part. Text and errors are as for Test.
func (re *Regexp) AppendMatches(dst []int, s string) ([]int, error) {
	if re.timed != nil {
		re.timed.load(s)
	}
	for from := 0; from <= len(s); {
		spans, err := re.find(s, from)
		if spans == nil {
			return dst, err
		}
		for _, at := range spans {
			if spans[0] == spans[1] && at >= 0 {
				at = spans[0] // jq shows the groups of an empty match as empty, even those that looked ahead
			}
			dst = append(dst, at)
		}
		if !re.global {
			break
		}
		from = spans[1]
		if spans[0] == from {
			from = after(s, from)
		}
	}
	return dst, nil
}

// find returns the first match that starts at or after from, in memory that the next call reuses.
// Anchors and look-behind still see the text before from.
func (re *Regexp) find(s string, from int) ([]int, error) {
	if re.timed != nil {
		return re.timed.find(from)
	}
	return re.linear.find(s, from)
}

// after returns the offset of the character that follows the one at i; len(s)+1 at the end.
func after(s string, i int) int {
	for i++; i < len(s) && !utf8.RuneStart(s[i]); i++ {
	}
	return i
}
