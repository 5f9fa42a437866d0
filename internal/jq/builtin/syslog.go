package builtin

import (
	"strings"

	"github.com/weir-streams/weir/internal/jq/value"
)

// The fields of a line of syslog, in the order of syslogKeys.
const (
	syslogFacility = iota
	syslogSeverity
	syslogTime
	syslogHost
	syslogApp
	syslogPID
	syslogMsgID
	syslogData
	syslogMessage
)

var syslogKeys = [...]string{"facility", "severity", "time", "host", "app", "pid", "msgid", "data", "message"}

// A syslogParser is one use of fromsyslog, which reads RFC 5424, RFC 3164, and the files of rsyslog:
//
//	<priority>1 time host app pid msgid [id name="value"] message
//	<priority>time host app[pid]: message
//	time host app[pid]: message
type syslogParser struct {
	fields logFields
	line   string
}

func (p *syslogParser) expected(rest, what string) (value.Value, error) {
	return expected("fromsyslog", p.line, rest, what)
}

func (p *syslogParser) parse(a *value.Arena, in value.Value, _ []value.Value) (_ value.Value, err error) {
	p.line, err = lineOf(a, in, "fromsyslog")
	if err != nil {
		return value.Value{}, err
	}
	fields, rest := p.fields.values, p.line
	clear(fields)
	if !strings.HasPrefix(rest, "<") {
		return p.parseTraditional(a, rest)
	}
	priority, end := 0, 1
	for ; end < min(len(rest), len("<191")) && isDigit(rest[end]); end++ {
		priority = 10*priority + int(rest[end]-'0')
	}
	if end == 1 || end == len(rest) || rest[end] != '>' || priority > 191 {
		return p.expected(rest, "a priority from <0> to <191>")
	}
	fields[syslogFacility], fields[syslogSeverity] = integer(priority/8), integer(priority%8)
	if rest, found := strings.CutPrefix(rest[end+1:], "1 "); found {
		return p.parseVersion1(a, rest)
	}
	return p.parseTraditional(a, strings.TrimPrefix(rest[end+1:], " "))
}

// parseVersion1 reads a line of RFC 5424 from its time on.
func (p *syslogParser) parseVersion1(a *value.Arena, rest string) (value.Value, error) {
	fields := p.fields.values
	written, after, _ := cutWord(rest)
	var ok bool
	fields[syslogTime], ok = syslogTimeOf(a, written)
	if !ok && written != "-" {
		return p.expected(rest, "a time such as 2026-01-02T15:04:05Z")
	}
	rest = after
	for i, what := range [...]string{"a host", "an app", "a process id", "a message id"} {
		word, after, _ := cutWord(rest)
		if word == "" {
			return p.expected(rest, what+" or -")
		}
		fields[syslogHost+i], rest = orNull(word), after
	}
	switch {
	case strings.HasPrefix(rest, "-"):
		rest = rest[1:]
	case strings.HasPrefix(rest, "["):
		var wanted string
		fields[syslogData], rest, wanted = cutStructuredData(a, rest)
		if wanted != "" {
			return p.expected(rest, wanted)
		}
	default:
		return p.expected(rest, "structured data or -")
	}
	if rest != "" && rest[0] != ' ' {
		return p.expected(rest, "a space before the message")
	}
	fields[syslogMessage] = orNull(strings.TrimPrefix(rest[min(1, len(rest)):], "\ufeff"))
	return p.fields.object(a)
}

// syslogTimeOf returns a time such as RFC 3339 has. One with no zone is left as it is written.
func syslogTimeOf(a *value.Arena, written string) (value.Value, bool) {
	var t logTime
	switch zone, ok := t.readDateAndClock(written); {
	case ok && zone == "":
		return value.String(written), true
	case !ok || !t.readZone(zone):
		return value.Value{}, false
	case zone == "Z" && written[10] == 'T':
		return value.String(written), true
	}
	return t.inUTC(a, written), true
}

// cutStructuredData reads elements such as [id name="value"]. If it fails, wanted says what should come
// where rest begins. A name that an element has several times gets an array of its values.
func cutStructuredData(a *value.Arena, text string) (data value.Value, rest, wanted string) {
	const mostParams = 1000 // since each one with a repeated name copies the values before it
	data, rest = a.NewObject(1), text
	count := 0
	for strings.HasPrefix(rest, "[") {
		var id, name string
		id, rest = cutDataName(rest[1:])
		if id == "" {
			return data, rest, "the id of an element"
		}
		params, repeated := a.Get(data, id)
		if !repeated {
			params = a.NewObject(4)
		}
		for ; strings.HasPrefix(rest, " "); count++ {
			if count == mostParams {
				return data, rest, "no more than 1,000 parameters"
			}
			name, rest = cutDataName(rest[1:])
			inside, after, closed := cutQuoted(rest[min(1, len(rest)):])
			if name == "" || !closed || rest[0] != '=' {
				return data, rest, `a parameter such as name="value"`
			}
			params, rest = addParam(a, params, name, value.String(unescapedParam(a, inside))), after
		}
		if !strings.HasPrefix(rest, "]") {
			return data, rest, "]"
		}
		data, rest = a.Set(data, id, params), rest[1:]
	}
	return data, rest, ""
}

func cutDataName(text string) (name, rest string) {
	n := 0
	for n < len(text) && text[n] > ' ' && text[n] != '=' && text[n] != ']' && text[n] != '"' {
		n++
	}
	return text[:n], text[n:]
}

func addParam(a *value.Arena, params value.Value, name string, v value.Value) value.Value {
	if earlier, repeated := a.Get(params, name); repeated {
		items := a.Values(2)
		if isArray(earlier) {
			items = a.Items(earlier)
		} else {
			items = append(items, earlier)
		}
		v = a.Array(a.Append(items, v))
	}
	return a.Set(params, name, v)
}

// unescapedParam drops the backslash before a quote, a backslash or a bracket. Any other is text.
func unescapedParam(a *value.Arena, param string) string {
	if strings.IndexByte(param, '\\') < 0 {
		return param
	}
	decoded := a.Buffer()
	for i := 0; i < len(param); i++ {
		if param[i] == '\\' && i+1 < len(param) && strings.IndexByte(`"\]`, param[i+1]) >= 0 {
			i++
		}
		decoded = append(decoded, param[i])
	}
	return a.Take(decoded)
}

// parseTraditional reads a line of RFC 3164, or of a file, from its time on.
func (p *syslogParser) parseTraditional(a *value.Arena, rest string) (value.Value, error) {
	fields := p.fields.values
	end := traditionalTimeEnd(rest)
	if end > 0 {
		fields[syslogTime] = value.String(rest[:end])
	} else {
		written, _, _ := cutWord(rest)
		var ok bool
		fields[syslogTime], ok = syslogTimeOf(a, written)
		if !ok {
			return p.expected(rest, "a time such as Jan  2 15:04:05 or 2026-01-02T15:04:05Z")
		}
		end = len(written)
	}
	rest = rest[min(end+1, len(rest)):]
	// A program that logs to the local socket gives no host. An IPv6 address may end in two colons.
	word, after, _ := cutWord(rest)
	if !strings.HasSuffix(word, ":") || strings.HasSuffix(word, "::") {
		fields[syslogHost], rest = orNull(word), after
		word, after, _ = cutWord(rest)
	}
	if app, pid, isTag := splitTag(word); isTag {
		fields[syslogApp], fields[syslogPID], rest = orNull(app), orNull(pid), after
	}
	fields[syslogMessage] = orNull(rest)
	return p.fields.object(a)
}

// traditionalTimeEnd returns the length of a time such as "Jan  2 15:04:05" at the start of text, or 0. Some
// devices put a year before the hour.
func traditionalTimeEnd(text string) int {
	if len(text) < len("Jan 2 15:04:05") || text[3] != ' ' || monthNamed(text[:3]) == 0 {
		return 0
	}
	rest := strings.TrimPrefix(text[len("Jan "):], " ")
	n := leadingDigits(rest)
	if n == 0 || n > 2 || rest[n] != ' ' {
		return 0
	}
	rest = rest[n+1:]
	if leadingDigits(rest) == len("2006") && rest[len("2006")] == ' ' {
		rest = rest[len("2006 "):]
	}
	if len(rest) < len("15:04:05") {
		return 0
	}
	rest, ok := new(logTime).readClock(rest)
	if !ok || rest != "" && rest[0] != ' ' {
		return 0
	}
	return len(text) - len(rest)
}

// splitTag takes apart a word such as "app:" or "app[7]:". For a message that came as RFC 5424, rsyslog
// writes the second with no colon.
func splitTag(word string) (app, pid string, isTag bool) {
	app, isTag = strings.CutSuffix(word, ":")
	if open := strings.IndexByte(app, '['); open > 0 && app[len(app)-1] == ']' {
		return app[:open], app[open+1 : len(app)-1], true
	}
	return app, "", isTag
}
