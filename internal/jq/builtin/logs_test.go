package builtin

import (
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/jq/value"
)

// parseLine returns the JSON that a builtin makes of a line, or its message.
func parseLine(name, line string, args ...value.Value) string {
	v, err := Lookup(name, len(args))(new(value.Arena), value.String(line), args)
	if err != nil {
		return err.Error()
	}
	return string(value.AppendJSON(nil, v))
}

// valuesOf returns the members of an object that are not null, as "key=JSON", or else text as it is.
func valuesOf(text string) string {
	object, err := value.Parse([]byte(text))
	if err != nil {
		return text
	}
	var members []string
	for _, m := range new(value.Arena).Members(object) {
		if m.Value.Kind() != value.KindNull {
			members = append(members, m.Key+"="+string(value.AppendJSON(nil, m.Value)))
		}
	}
	return strings.Join(members, " ")
}

var logfmtCases = map[string]string{
	`at=info msg="a \"b\"" n=5 e= dry`:        `at="info" msg="a \"b\"" n="5" e="" dry=true`,
	"  a=1\tb=x=y c=5\" a=2\r\n":              `a="2" b="x=y" c="5\""`,
	`m="\n\u00e9\ud83d\ude00\/\\" p="C:\dir"`: `m="\né😀/\\" p="C:\\dir"`,
	`bytes="\xc3\xa9" bad="\xff\n" d=-`:       `bytes="é" bad="\\xff\\n" d="-"`,
	``:                                        ``,
	`é=1 msg="never closed`:                   `fromlogfmt: expected a value whose quote is closed at column 9, but found "\"never closed"`,
	`a=1 =2`:                                  `fromlogfmt: expected a key at column 5, but found "=2"`,
	`{"a":1}`:                                 `fromlogfmt: expected = or a space at column 2, but found "\"a\":1}"`,
	`a="x"y`:                                  `fromlogfmt: expected a space after the quoted value at column 6, but found "y"`,
}

var syslogCases = map[string]string{
	"<165>1 2026-01-01T00:30:00.250+02:00 web1 shop 77 ID9 [a@1 k=\"v\\]\\n\" k=\"2\" k=\"3\"][b] \ufeffpaid  in full": `facility=20 severity=5 ` +
		`time="2025-12-31T22:30:00.250Z" host="web1" app="shop" pid="77" msgid="ID9" data={"a@1":{"k":["v]\\n","2","3"]},"b":{}} message="paid  in full"`,
	`<0>1 - - - - - -`:                                `facility=0 severity=0`,
	`<34>Oct  1 22:14:15 box su[9]: it: failed`:       `facility=4 severity=2 time="Oct  1 22:14:15" host="box" app="su" pid="9" message="it: failed"`,
	`<13>Oct 11 22:14:15 cron: local`:                 `facility=1 severity=5 time="Oct 11 22:14:15" app="cron" message="local"`,
	`Oct 11 2026 22:14:15.5 fe80:: -- MARK --`:        `time="Oct 11 2026 22:14:15.5" host="fe80::" message="-- MARK --"`,
	`2028-02-28T23:59:60-01:00 box postfix/smtp[1] x`: `time="2028-02-29T00:59:60Z" host="box" app="postfix/smtp" pid="1" message="x"`,
	`2026-01-01T00:00:00 box kernel:`:                 `time="2026-01-01T00:00:00" host="box" app="kernel"`,
	`<192>1 - - - - - -`:                              `fromsyslog: expected a priority from <0> to <191> at column 1, but found "<192>1 - - - - - -"`,
	`<1>1 2026-02-30T00:00:00Z h`:                     `fromsyslog: expected a time such as 2026-01-02T15:04:05Z at column 6, but found "2026-02-30T00:00:00Z"`,
	`<1>1 - h a`:                                      `fromsyslog: expected a process id or - at column 11, but the line ends`,
	`<1>1 - h a - - text`:                             `fromsyslog: expected structured data or - at column 16, but found "text"`,
	`<1>1 - h a - - [a k=v]`:                          `fromsyslog: expected a parameter such as name="value" at column 20, but found "=v]"`,
	`<1>1 - h a - - [a k="v"`:                         `fromsyslog: expected ] at column 24, but the line ends`,
	`just words`:                                      `fromsyslog: expected a time such as Jan  2 15:04:05 or 2026-01-02T15:04:05Z at column 1, but found "just words"`,
}

var clfCases = map[string]string{
	`192.0.2.1 - ada [01/Jan/2026:01:00:00 +0130] "GET /a b?\x22 HTTP/1.1" 404 12 "http://r/" "say \"hi\"" "more" 0.1`: `host="192.0.2.1" user="ada" ` +
		`time="2025-12-31T23:30:00Z" method="GET" path="/a b?\"" protocol="HTTP/1.1" status=404 bytes=12 referer="http://r/" agent="say \"hi\""`,
	`h - a [b] c [01/Jan/2026:00:00:00 -0000] "GET /" 200 -`: `host="h" user="a [b] c" time="2026-01-01T00:00:00Z" method="GET" path="/" status=200`,
	`h - "" [2026-01-01T01:00:00+01:00] "-" 408 0 "-" "-"`:   `host="h" time="2026-01-01T00:00:00Z" status=408 bytes=0`,
	`h - - [noon] "\x16\x03\xFC" 400 1`:                      `host="h" time="noon" path="\\x16\\x03\\xFC" status=400 bytes=1`,
	`h`:                                                      `fromclf: expected a host and two fields after it at column 1, but found "h"`,
	`v:80 h - - [t] "GET /" 200 1`:                           `fromclf: expected one host, with no virtual host or list of proxies at column 1, but found "v:80 h - - [t] \"GET "`,
	`h - - noon "GET /" 200 1`:                               `fromclf: expected a user, a [time] and a "request" at column 5, but found "- noon \"GET /\" 200 1"`,
	`h - - [t] "GET / 200 1`:                                 `fromclf: expected a request whose quote is closed at column 11, but found "\"GET / 200 1"`,
	`h - - [t] "GET /" 20x 1`:                                `fromclf: expected a status at column 19, but found "20x 1"`,
	`h - - [t] "GET /" 200`:                                  `fromclf: expected a number of bytes at column 22, but the line ends`,
	`h - - [t] "GET /" 200 1 "-" "cut`:                       `fromclf: expected a field whose quote is closed at column 29, but found "\"cut"`,
}

var logCases = map[string]map[string]string{"fromlogfmt": logfmtCases, "fromsyslog": syslogCases, "fromclf": clfCases}

func TestLogLines(t *testing.T) {
	for name, cases := range logCases {
		for line, want := range cases {
			if got := valuesOf(parseLine(name, line)); got != want {
				t.Errorf("%s of %s:\n got %s\nwant %s", name, line, got, want)
			}
		}
	}
}

func TestStructuredDataIsBounded(t *testing.T) {
	got := parseLine("fromsyslog", `<1>1 - - - - - [a`+strings.Repeat(` k="1"`, 1001)+`]`)
	if !strings.Contains(got, "no more than 1,000 parameters") {
		t.Errorf("got %.100s", got)
	}
}

func TestObjectsOfOneCallSiteStayApart(t *testing.T) {
	var a value.Arena
	parse := Lookup("fromsyslog", 0)
	first, _ := parse(&a, value.String("<1>1 - one - - - -"), nil)
	second, _ := parse(&a, value.String("Oct  1 22:14:15 two x"), nil)
	got := valuesOf(string(value.AppendJSON(nil, first))) + ", " + valuesOf(string(value.AppendJSON(nil, second)))
	if want := `facility=0 severity=1 host="one", time="Oct  1 22:14:15" host="two" message="x"`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestFromDateWithAFormat(t *testing.T) {
	for _, c := range [][3]string{
		{"01/01/2026 02:00 +0200", "%d/%m/%Y %H:%M %z", "1767225600"},
		{"Wed, 31 Dec 2025 22:30:00 -01:30", "%a, %d %b %Y %T %Z", "1767225600"},
		{"2026-01-01 01:00 +0100 CET", "%F %R %z %Z", "1767225600"},
		{"2026-01-01 UTC", "%F %Z", "1767225600"},
		{"2026-01-01", "%F", "1767225600"},
		{"1767225600 +0500", "%s %z", "1767225600"},
		{"2026-01-01 CST", "%F %Z", `date "2026-01-01 CST" has the zone CST, whose offset fromdate does not know; put an offset in its place, for %z`},
		{"2026-13-01", "%F", `date "2026-13-01" does not match format "%F" at column 6`},
		{"2026-01-01x", "%F", `date "2026-01-01x" does not match format "%F" at column 11`},
	} {
		if got := parseLine("fromdate", c[0], value.String(c[1])); got != c[2] {
			t.Errorf("%s as %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

// FuzzLogLines has any line give JSON that reads back the same, or an error that says where it is.
func FuzzLogLines(f *testing.F) {
	for _, cases := range logCases {
		for line := range cases {
			f.Add(line)
		}
	}
	f.Fuzz(func(t *testing.T, line string) {
		if !utf8.ValidString(line) {
			return
		}
		for name := range logCases {
			got := parseLine(name, line)
			if strings.HasPrefix(got, name+": expected ") && strings.Contains(got, " at column ") {
				continue
			}
			if v, err := value.Parse([]byte(got)); err != nil || !utf8.ValidString(got) || string(value.AppendJSON(nil, v)) != got {
				t.Errorf("%s of %q is %q: %v", name, line, got, err)
			}
		}
		text, format, _ := strings.Cut(line, " ")
		parseLine("fromdate", text, value.String(format))
	})
}

// FuzzLogfmtQuoting has any value come back as Go's libraries quote it.
func FuzzLogfmtQuoting(f *testing.F) {
	f.Add("a \"b\"\\\n\x00é\U0001F600\u200b")
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		json := string(value.AppendJSON(nil, value.String(text)))
		for _, quoted := range []string{strconv.Quote(text), strconv.QuoteToASCII(text), json} {
			if got := parseLine("fromlogfmt", "k="+quoted); got != `{"k":`+json+"}" {
				t.Errorf("%s gives %s", quoted, got)
			}
		}
	})
}

// FuzzLogTimes holds the times of all three parsers to package time.
func FuzzLogTimes(f *testing.F) {
	f.Add(int64(1767225600), int16(90))
	f.Add(int64(951782400), int16(-1439))
	f.Fuzz(func(t *testing.T, seconds int64, east int16) {
		const layout = "02/Jan/2006:15:04:05 -0700"
		at := time.Unix(seconds%(1<<35), 0).In(time.FixedZone("", int(east%(24*60))*60))
		want := `time="` + at.UTC().Format(time.RFC3339) + `"`
		for _, got := range []string{
			valuesOf(parseLine("fromclf", `- - - [`+at.Format(layout)+`] "" - -`)), valuesOf(parseLine("fromsyslog", at.Format(time.RFC3339))),
		} {
			if got != want {
				t.Errorf("%v gives %s", at, got)
			}
		}
		if got := parseLine("fromdate", at.Format(layout), value.String("%d/%b/%Y:%T %z")); got != strconv.FormatInt(at.Unix(), 10) {
			t.Errorf("%v gives %s seconds", at, got)
		}
	})
}
