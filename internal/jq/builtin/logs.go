package builtin

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/jq/value"
)

// This file has what the parsers of log lines share.

func (r registry) addLogs() {
	r.add("fromlogfmt/0", fromLogfmt)
	r["fromsyslog/0"] = func() Func { return (&syslogParser{fields: newLogFields(syslogKeys[:])}).parse }
	r["fromclf/0"] = func() Func { return (&clfParser{fields: newLogFields(clfKeys[:])}).parse }
	r.add("fromdate/1", fromFormattedDate)
}

// lineOf returns the input of a parser, without a line ending.
func lineOf(a *value.Arena, in value.Value, parser string) (string, error) {
	if !isString(in) {
		return "", complaint(in, "is not a string, which "+parser+" needs")
	}
	line := a.Str(in)
	for line != "" && (line[len(line)-1] == '\n' || line[len(line)-1] == '\r') {
		line = line[:len(line)-1]
	}
	return line, nil
}

// expected is the result of a parser that has found something else where the rest of a line begins.
func expected(parser, line, rest, what string) (value.Value, error) {
	const shown = 20 // characters
	found := "the line ends"
	if rest != "" {
		found = fmt.Sprintf("found %.*q", shown, rest)
	}
	return fail("%s: expected %s at column %d, but %s", parser, what, utf8.RuneCountInString(line[:len(line)-len(rest)])+1, found)
}

// logFields makes the objects of one call site, which all have the same keys.
type logFields struct {
	keys   []string
	values []value.Value // for the next object, in the order of keys

	arena *value.Arena // for which build was made
	build func(value.Value) (value.Value, error)
}

func newLogFields(keys []string) logFields {
	return logFields{keys: keys, values: make([]value.Value, len(keys))}
}

func (f *logFields) object(a *value.Arena) (value.Value, error) {
	if f.arena != a {
		getters := make([]func(value.Value) (value.Value, error), len(f.keys))
		for i := range getters {
			v := &f.values[i]
			getters[i] = func(value.Value) (value.Value, error) { return *v, nil }
		}
		f.arena, f.build = a, a.Builder(f.keys, getters)
	}
	return f.build(value.Value{})
}

// orNull returns a field of a log line, which is null if it is empty or a dash.
func orNull(field string) value.Value {
	if field == "" || field == "-" {
		return value.Value{}
	}
	return value.String(field)
}

// cutWord returns what comes before the first space, and what comes after it.
func cutWord(text string) (word, rest string, found bool) {
	if i := strings.IndexByte(text, ' '); i >= 0 {
		return text[:i], text[i+1:], true
	}
	return text, "", false
}

// cutQuoted returns what stands between the quote that text begins with and the next one that no backslash
// escapes, and what comes after that.
func cutQuoted(text string) (inside, rest string, ok bool) {
	if text == "" || text[0] != '"' {
		return "", text, false
	}
	for end := 1; ; end++ {
		i := strings.IndexByte(text[end:], '"')
		if i < 0 {
			return "", text, false
		}
		end += i
		if text[end-1] != '\\' || (end-len(strings.TrimRight(text[:end], `\`)))%2 == 0 {
			return text[1:end], text[end+1:], true
		}
	}
}

// unescaped decodes the escapes of C, Go and JSON, as servers and logging libraries write them. An unknown
// escape stays as it is written, and so does the whole text if its bytes would not be UTF-8.
func unescaped(a *value.Arena, text string) string {
	if strings.IndexByte(text, '\\') < 0 {
		return text
	}
	decoded := a.Buffer()
	for rest := text; rest != ""; {
		i := strings.IndexByte(rest, '\\')
		if i < 0 {
			decoded = append(decoded, rest...)
			break
		}
		decoded, rest = appendEscape(append(decoded, rest[:i]...), rest[i:])
	}
	if result := a.Take(decoded); utf8.ValidString(result) {
		return result
	}
	return text
}

// appendEscape appends what the escape at the start of text stands for, and returns the rest of text.
func appendEscape(dst []byte, text string) ([]byte, string) {
	const unitSize = len(`\ud83d`)
	if strings.HasPrefix(text, `\/`) {
		return append(dst, '/'), text[2:]
	}
	if len(text) >= 2*unitSize && text[1] == 'u' && strings.HasPrefix(text[unitSize:], `\u`) {
		high, _ := strconv.ParseUint(text[2:unitSize], 16, 16)
		low, _ := strconv.ParseUint(text[unitSize+2:2*unitSize], 16, 16)
		if r := utf16.DecodeRune(rune(high), rune(low)); r != utf8.RuneError {
			return utf8.AppendRune(dst, r), text[2*unitSize:]
		}
	}
	r, isRune, rest, err := strconv.UnquoteChar(text, '"')
	switch {
	case err != nil:
		return append(dst, '\\'), text[1:]
	case isRune:
		return utf8.AppendRune(dst, r), rest
	}
	return append(dst, byte(r)), rest
}
