package builtin

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/jq/value"
)

// Results are checked through whole programs, by the cases of package jq.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func parse(t testing.TB, text string) value.Value {
	t.Helper()
	v, err := value.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

// Each everyday call is a name, an input and the arguments.
var everyday = [][]string{
	{"length", `"a string of ordinary length"`},
	{"keys", `{"id":1,"name":"a","email":"b","age":3}`},
	{"to_entries", `{"id":1,"name":"a","email":"b","age":3}`},
	{"from_entries", `[{"key":"a","value":1},{"key":"b","value":2}]`},
	{"add", `[1,2.5,3,4]`},
	{"sort", `[5,3,10,1,3,8]`},
	{"unique", `["pear","fig","pear","apple"]`},
	{"max", `[2.5,7.25,7.25,1]`},
	{"any", `[false,null,true]`},
	{"flatten", `[1,[2,[3]],4]`},
	{"ascii_downcase", `"Mixed Case Text"`},
	{"split", `"a,b,c,d"`, `","`},
	{"join", `["a","b\n",1]`, `","`},
	{"tonumber", `"1234.5"`},
	{"fromjson", `"{\"a\":[1,2]}"`},
	{"format", `["2024-02-29T12:34:56Z",200,"say \"hi\""]`, `"csv"`},
	{"format", `"Patient/1f0c9a"`, `"base64"`},
	{"format", `"UGF0aWVudC8xZjBjOWE="`, `"base64d"`},
	{"sha256", `"ada@example.org"`},
	{"hmac_sha256", `"ada@example.org"`, `"pepper"`},
	{"test", `"/api/orders/1837"`, `"/orders/[0-9]+$"`},
	{"_capture", `"team/plugin:0.4.5"`, `"(?<image>[^/:]+):(?<version>[0-9.]+)$"`},
	{"_cut", `"id.orig.h"`, `"\\."`, `null`, `true`},
	{"split", `"how many apples are left?"`, `"[^a-z]+"`, `null`},
	{"fromdate", `"2024-02-29T12:34:56Z"`},
	{"fromdate", `"29/Feb/2024:12:34:56 +0100"`, `"%d/%b/%Y:%T %z"`},
	{"fromlogfmt", `"at=info method=GET path=/api/orders status=200 msg=\"all is well\" dry"`},
	{"fromsyslog", `"<165>1 2026-01-01T02:00:00.003+02:00 web1 shop 77 ID9 [a@1 k=\"v\"] paid"`},
	{"fromclf", `"192.0.2.1 - - [01/Jan/2026:01:00:00 +0100] \"GET /a?b HTTP/1.1\" 404 12 \"-\" \"curl/8\""`},
	{"todate", `1709210096`},
	{"strptime", `"29/Feb/2024:12:34:56 +0100"`, `"%d/%b/%Y:%T %z"`},
	{"pow", `null`, `10`, `6.75`},
}

// prepare returns a function that makes the call once, in an arena that has grown to suit it.
func prepare(t testing.TB, call []string) func() {
	t.Helper()
	var a value.Arena
	var args []value.Value
	for _, arg := range call[2:] {
		args = append(args, value.Simplify(parse(t, arg)))
	}
	f, in := Lookup(call[0], len(args)), parse(t, call[1])
	run := func() {
		if _, err := f(&a, in, args); err != nil {
			t.Fatalf("%s: %v", call, err)
		}
		a.Reset()
	}
	for range 4 {
		run()
	}
	return run
}

func TestEverydayCallsDoNotAllocate(t *testing.T) {
	for _, call := range everyday {
		if n := testing.AllocsPerRun(20, prepare(t, call)); n > 0 {
			t.Errorf("%s: %v allocations", call, n)
		}
	}
}

func BenchmarkEveryday(b *testing.B) {
	for _, call := range everyday {
		b.Run(call[0], func(b *testing.B) {
			for run := prepare(b, call); b.Loop(); {
				run()
			}
		})
	}
}

func TestEveryBuiltinTakesEveryType(t *testing.T) {
	var samples []value.Value
	for _, text := range []string{`null`, `true`, `-1.5`, `NaN`, `1e1000`, `""`, `"é%\n"`, `[]`, `[[],"a",1e30]`, `{"a":{}}`} {
		samples = append(samples, parse(t, text))
	}
	var a value.Arena
	for _, signature := range Names() {
		name, count, _ := strings.Cut(signature, "/")
		arity, _ := strconv.Atoi(count)
		f, n := Lookup(name, arity), len(samples)
		for i := range n * n * n {
			in, args := samples[i%n], []value.Value{samples[i/n%n], samples[i/n/n], samples[i%n]}[:arity]
			out, err := f(&a, in, args)
			if failure := new(value.Error); errors.As(err, &failure) {
				out = failure.Value
			} else if err != nil {
				t.Fatalf("%s: %v cannot be caught", signature, err)
			}
			if printed := value.AppendJSON(nil, out); !json.Valid(printed) || !utf8.Valid(printed) {
				t.Fatalf("%s on %s gives %q", signature, value.Brief(in), printed)
			}
			a.Reset()
		}
	}
}

func TestPatternCacheIsBounded(t *testing.T) {
	var a value.Arena
	var site patternSite
	for i := range 3 * maxPatterns {
		s := value.String(strconv.Itoa(i))
		if found, err := site.test(&a, s, []value.Value{s, {}}); err != nil || !found.Truthy() || len(site.cache) > maxPatterns {
			t.Fatalf("pattern %d: %v, %v, with %d cached", i, found.Truthy(), err, len(site.cache))
		}
	}
}

func FuzzCriticize(f *testing.F) {
	f.Add(`{"a":[1,"\u00e9",null],"b":{}}`)
	f.Add(`[1,}`)
	f.Fuzz(func(t *testing.T, text string) {
		if fault := jqErrorText(text); fault != "" && json.Valid([]byte(text)) {
			t.Errorf("%q is valid, yet: %s", text, fault)
		}
	})
}

func FuzzStrptime(f *testing.F) {
	f.Add("Fri, 05 Jan 24 3:04:05 pm +01:00 x", "%a, %d %b %y %r %z")
	f.Fuzz(func(t *testing.T, text, layout string) {
		c, rest, ok := strptime(text, layout)
		if ok && (!strings.HasSuffix(text, rest) || c.month < 0 || c.month > 11 || c.day > 31 || c.hour > 23) {
			t.Errorf("%q as %q: %+v and %q", text, layout, c, rest)
		}
	})
}
