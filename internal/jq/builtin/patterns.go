package builtin

import (
	"strings"

	"github.com/weir-streams/weir/internal/jq/regex"
	"github.com/weir-streams/weir/internal/jq/value"
)

func (r registry) addPatterns() {
	r["test/1"] = func() Func { return withPackedArguments(new(patternSite).test) }
	r["test/2"] = func() Func { return new(patternSite).test }
	r["_match/1"] = func() Func { return withPackedArguments(new(patternSite).match) }
	r["_match/2"] = func() Func { return new(patternSite).match }
	r["_capture/1"] = func() Func { return withPackedArguments(new(patternSite).capture) }
	r["_capture/2"] = func() Func { return new(patternSite).capture }
	r["_scan/2"] = func() Func { return new(patternSite).scan }
	r["split/2"] = func() Func { return new(patternSite).split }
	r["_cut/3"] = func() Func { return new(patternSite).cut }
}

// withPackedArguments makes the form of f that takes a pattern, or [pattern, flags].
func withPackedArguments(f Func) Func {
	unpacked := make([]value.Value, 2)
	return func(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
		switch packed := args[0]; {
		case isString(packed):
			unpacked[0], unpacked[1] = packed, value.Value{}
		case isArray(packed) && a.Len(packed) > 0:
			unpacked[0], unpacked[1] = a.At(packed, 0), a.At(packed, 1)
		default:
			return fail("%s not a string or array", packed.Kind())
		}
		return f(a, in, unpacked)
	}
}

// maxPatterns bounds the compiled patterns of a call site whose pattern varies.
const maxPatterns = 64

type patternKey struct {
	pattern string
	flags   regex.Flags
}

// A patternSite is one use of a regular expression in a program.
type patternSite struct {
	key   patternKey
	re    *regex.Regexp // compiled from key
	cache map[patternKey]*regex.Regexp
	found matches
	spans []int // scratch
}

// prepare checks the operands, and sets p.re.
func (p *patternSite) prepare(a *value.Arena, in, pattern, letters value.Value, flags regex.Flags) error {
	switch {
	case !isString(in):
		return complaint(in, "cannot be matched, as it is not a string")
	case !isString(pattern):
		return complaint(pattern, "is not a string")
	case isString(letters):
		more, err := regex.ParseFlags(a.Str(letters))
		if err != nil {
			return value.Errorf("%v", err)
		}
		flags |= more
	case letters.Kind() != value.KindNull:
		return complaint(letters, "is not a string")
	}
	if key := (patternKey{a.Str(pattern), flags}); p.re == nil || key != p.key {
		return p.compile(key)
	}
	return nil
}

func (p *patternSite) compile(key patternKey) error {
	key.pattern = strings.Clone(key.pattern)
	re := p.cache[key]
	if re == nil {
		var err error
		re, err = regex.Compile(key.pattern, key.flags)
		if err != nil {
			return value.Errorf("%v", err)
		}
		if p.cache == nil || len(p.cache) == maxPatterns {
			p.cache = map[patternKey]*regex.Regexp{}
		}
		p.cache[key] = re
	}
	p.key, p.re = key, re
	return nil
}

// matches holds the result of a search: for each match, a pair of offsets for the whole and for each group.
type matches struct {
	text  string
	names []string
	spans []int
}

func (m *matches) count() int {
	if len(m.names) == 0 {
		return len(m.spans) / 2 // spares a division
	}
	return len(m.spans) / (2*len(m.names) + 2)
}

// drop removes the first match, and start, end and group then speak of the next.
func (m *matches) drop()      { m.spans = m.spans[2*len(m.names)+2:] }
func (m *matches) more() bool { return len(m.spans) > 0 }
func (m *matches) start() int { return m.spans[0] }
func (m *matches) end() int   { return m.spans[1] }

// group returns the text of a group, or null; 0 is the whole match.
func (m *matches) group(i int) value.Value {
	if m.spans[2*i] < 0 {
		return value.Value{}
	}
	return value.String(m.text[m.spans[2*i]:m.spans[2*i+1]])
}

// named returns the object of the groups that have names.
func (m *matches) named(a *value.Arena) value.Value {
	object := a.NewObject(len(m.names))
	for i, name := range m.names {
		if name != "" {
			object = a.Set(object, name, m.group(i+1))
		}
	}
	return object
}

// search returns no matches with an error.
func (p *patternSite) search(a *value.Arena, in, pattern, letters value.Value, flags regex.Flags) (*matches, error) {
	if err := p.prepare(a, in, pattern, letters, flags); err != nil {
		return new(matches), err
	}
	s := a.Str(in)
	spans, err := p.re.AppendMatches(p.spans[:0], s)
	if err != nil {
		return new(matches), value.Errorf("%v", err)
	}
	if len(spans) <= maxScratch {
		p.spans = spans
	}
	p.found.text, p.found.names, p.found.spans = s, p.re.Names(), spans
	return &p.found, nil
}

// searchAll is search with the flag g. jq adds that to the letters, which shows in its errors.
func (p *patternSite) searchAll(a *value.Arena, in, pattern, letters value.Value) (*matches, error) {
	if letters.Kind() != value.KindNull {
		var err error
		letters, err = a.Add(letters, value.String("g"))
		if err != nil {
			return new(matches), err
		}
	}
	return p.search(a, in, pattern, letters, regex.Global)
}

func (p *patternSite) test(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	if err := p.prepare(a, in, args[0], args[1], 0); err != nil {
		return value.Value{}, err
	}
	found, err := p.re.Test(a.Str(in))
	if err != nil {
		return fail("%v", err)
	}
	return value.Bool(found), nil
}

func (p *patternSite) match(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	m, err := p.search(a, in, args[0], args[1], 0)
	results := a.Values(m.count())
	for offset, at := 0, 0; m.more(); m.drop() {
		offset, at = offset+distance(m.text, at, m.start()), m.start()
		groups := a.Values(len(m.names))
		for i, name := range m.names {
			members := describeGroup(a, m, i+1, offset)
			if members[1].Value.Float() == 0 { // jq orders the keys of an empty group differently
				members[1], members[2] = members[2], members[1]
			}
			var label value.Value
			if name != "" {
				label = value.String(name)
			}
			groups = append(groups, a.Object(append(members, value.Member{Key: "name", Value: label})))
		}
		members := append(describeGroup(a, m, 0, offset), value.Member{Key: "captures", Value: a.Array(groups)})
		results = append(results, a.Object(members))
	}
	return a.Array(results), err
}

// describeGroup returns the offset, length and string of a group, with room for one more member.
// The match starts at offset, in characters.
func describeGroup(a *value.Arena, m *matches, i, offset int) []value.Member {
	length := 0
	if start, end := m.spans[2*i], m.spans[2*i+1]; start < 0 {
		offset = -1
	} else {
		offset, length = offset+distance(m.text, m.start(), start), distance(m.text, start, end)
	}
	return append(a.Fields(4),
		value.Member{Key: "offset", Value: integer(offset)},
		value.Member{Key: "length", Value: integer(length)},
		value.Member{Key: "string", Value: m.group(i)})
}

// distance counts the characters from one byte offset to another, which may lie before it.
func distance(s string, from, to int) int {
	if to < from {
		return -value.RuneCount(s[to:from])
	}
	return value.RuneCount(s[from:to])
}

func (p *patternSite) capture(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	m, err := p.search(a, in, args[0], args[1], 0)
	results := a.Values(m.count())
	for ; m.more(); m.drop() {
		results = append(results, m.named(a))
	}
	return a.Array(results), err
}

func (p *patternSite) scan(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	letters, err := a.Add(value.String("g"), args[1])
	if err != nil {
		return letters, err
	}
	m, err := p.search(a, in, args[0], letters, 0)
	results := a.Values(m.count())
	for ; m.more(); m.drop() {
		result := m.group(0)
		if len(m.names) > 0 {
			groups := a.Values(len(m.names))
			for i := range m.names {
				groups = append(groups, m.group(i+1))
			}
			result = a.Array(groups)
		}
		results = append(results, result)
	}
	return a.Array(results), err
}

func (p *patternSite) split(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	m, err := p.searchAll(a, in, args[0], args[1])
	return m.pieces(a, false), err
}

func (p *patternSite) cut(a *value.Arena, in value.Value, args []value.Value) (_ value.Value, err error) {
	var m *matches
	if args[2].Truthy() {
		m, err = p.searchAll(a, in, args[0], args[1])
	} else {
		m, err = p.search(a, in, args[0], args[1], 0)
	}
	return m.pieces(a, true), err
}

// pieces returns the texts around the matches and, if asked, the named groups of each match in between.
func (m *matches) pieces(a *value.Arena, withGroups bool) value.Value {
	n := m.count()
	if withGroups {
		n *= 2
	}
	pieces, at := a.Values(n+1), 0
	for ; m.more(); m.drop() {
		pieces, at = append(pieces, value.String(m.text[at:m.start()])), m.end()
		if withGroups {
			pieces = append(pieces, m.named(a))
		}
	}
	return a.Array(append(pieces, value.String(m.text[at:])))
}
