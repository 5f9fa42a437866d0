package builtin

import (
	"strings"

	"github.com/weir-streams/weir/internal/jq/value"
)

// The fields of a line of a web server's log, in the order of clfKeys.
const (
	clfHost = iota
	clfUser
	clfTime
	clfMethod
	clfPath
	clfProtocol
	clfStatus
	clfBytes
	clfReferer
	clfAgent
)

var clfKeys = [...]string{"host", "user", "time", "method", "path", "protocol", "status", "bytes", "referer", "agent"}

// A clfParser is one use of fromclf, which reads the common and the combined log format:
//
//	host ident user [time] "request" status bytes "referer" "agent"
//
// Servers are often set to add fields after those, which it ignores.
type clfParser struct{ fields logFields }

func (p *clfParser) parse(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
	const parser = "fromclf"
	line, err := lineOf(a, in, parser)
	if err != nil {
		return value.Value{}, err
	}
	fields := (*[len(clfKeys)]value.Value)(p.fields.values)
	host, rest, _ := cutWord(line)
	ident, rest, _ := cutWord(rest)
	if host == "" || ident == "" {
		return expected(parser, line, line, "a host and two fields after it")
	}
	// A client chooses the user, which may have spaces and brackets. Servers escape its quotes.
	end := timeEnd(rest)
	start := strings.LastIndexByte(rest[:max(end, 0)], '[')
	if start < len("- ") || rest[start-1] != ' ' {
		return expected(parser, line, rest, `a user, a [time] and a "request"`)
	}
	if ident != "-" && strings.HasPrefix(rest, "- ") && start > len("- ") {
		return expected(parser, line, line, "one host, with no virtual host or list of proxies")
	}
	fields[clfHost], fields[clfTime] = orNull(host), commonTime(a, rest[start+1:end])
	fields[clfUser] = orNull(unescaped(a, strings.TrimPrefix(rest[:start-1], `""`))) // Apache's word for an empty one

	request, rest, ok := cutQuoted(rest[end+len("] "):])
	if !ok {
		return expected(parser, line, rest, "a request whose quote is closed")
	}
	fields[clfMethod], fields[clfPath], fields[clfProtocol] = splitRequest(unescaped(a, request))
	for i, what := range [...]string{"a status", "a number of bytes"} {
		fields[clfStatus+i], rest, ok = cutCount(rest)
		if !ok {
			return expected(parser, line, strings.TrimPrefix(rest, " "), what)
		}
	}
	fields[clfReferer], fields[clfAgent] = value.Value{}, value.Value{}
	for i := clfReferer; i <= clfAgent && strings.HasPrefix(rest, ` "`); i++ {
		var inside string
		inside, rest, ok = cutQuoted(rest[1:])
		if !ok {
			return expected(parser, line, rest, "a field whose quote is closed")
		}
		fields[i] = orNull(unescaped(a, inside))
	}
	return p.fields.object(a)
}

// timeEnd returns the place of the first bracket that a space and a quote follow, or -1.
func timeEnd(text string) int {
	for from := 0; ; from++ {
		i := strings.IndexByte(text[from:], ']')
		if i < 0 {
			return -1
		}
		from += i
		if strings.HasPrefix(text[from:], `] "`) {
			return from
		}
	}
}

func commonTime(a *value.Arena, written string) value.Value {
	var t logTime
	if t.readCommon(written) {
		return t.inUTC(a, written)
	}
	t = logTime{}
	if zone, ok := t.readDateAndClock(written); ok && t.readZone(zone) {
		return t.inUTC(a, written)
	}
	return orNull(written)
}

// splitRequest takes a request line apart. A server logs whatever it was sent, so what has no method is all path.
func splitRequest(request string) (method, path, protocol value.Value) {
	n := 0
	for n < len(request) && (request[n]-'A' < 26 || n > 0 && (request[n] == '-' || request[n] == '_')) {
		n++
	}
	if n == 0 || n == len(request) || request[n] != ' ' {
		return method, orNull(request), protocol
	}
	method, request = value.String(request[:n]), request[n+1:]
	if last := strings.LastIndexByte(request, ' '); last >= 0 && strings.HasPrefix(request[last+1:], "HTTP/") {
		request, protocol = request[:last], value.String(request[last+1:])
	}
	return method, orNull(request), protocol
}

// cutCount reads a space and then a number or a dash, and returns the rest of text.
func cutCount(text string) (count value.Value, rest string, ok bool) {
	const mostDigits = 18
	if len(text) < 2 || text[0] != ' ' {
		return count, text, false
	}
	end := len(" -")
	if text[1] != '-' {
		var n int64
		for end = 1; end < min(len(text), 1+mostDigits) && isDigit(text[end]); end++ {
			n = 10*n + int64(text[end]-'0')
		}
		count = value.Int(n)
	}
	if end == 1 || end < len(text) && text[end] != ' ' {
		return count, text, false
	}
	return count, text[end:], true
}
