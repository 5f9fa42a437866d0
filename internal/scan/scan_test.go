package scan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/testenv"
)

// transcript scans text and describes every record and error, in order.
func transcript(s *Scanner, text []byte) []string {
	var b Batch
	var events []string
	for s.Reset(text); ; {
		var bad *Error
		switch err := s.Scan(&b); {
		case errors.Is(err, io.EOF):
			return append(events, fmt.Sprint("lines ", s.Lines()))
		case errors.As(err, &bad):
			events = append(events, fmt.Sprintf("%+v", *bad))
		}
		for _, r := range b.Records {
			events = append(events, fmt.Sprint(r.Line, b.Tape[r.Root:][:b.Tape[r.Root].Span]))
		}
	}
}

func parserOnly(oneLine bool) *Scanner {
	return &Scanner{OneLine: oneLine, layouts: layouts{rest: math.MaxInt}}
}

// checkPaths fails unless every matcher, having learned from lesson, reads text as the parser does.
func checkPaths(t *testing.T, lesson, text []byte, oneLine bool) {
	t.Helper()
	want := transcript(parserOnly(oneLine), text)
	eachPath(func(name string) {
		s := new(Scanner) // what it learns may span lines, even if text may not
		transcript(s, bytes.Repeat(append(slices.Clip(lesson), '\n'), 4+margin/(len(lesson)+1)))
		s.OneLine = oneLine
		if got := transcript(s, testenv.Guarded(t, text)); !slices.Equal(got, want) {
			t.Fatalf("%s differs from the parser on %q:\n got %v\nwant %v", name, text, got, want)
		}
		line, _, _ := bytes.Cut(text, []byte("\n"))
		checkSingle(t, s, line)
	})
}

// checkSingle fails unless ScanSingle takes text just when the parser finds one record in it, and agrees on it.
func checkSingle(t *testing.T, s *Scanner, text []byte) {
	t.Helper()
	var got, want, rest Batch
	parser := parserOnly(s.OneLine)
	parser.Reset(text)
	isOne := parser.ScanAll(&want) == nil && len(want.Records) == 1 && errors.Is(parser.Scan(&rest), io.EOF)
	if ok := s.ScanSingle(&got, text); ok != (isOne && len(text) <= maxCopied) || ok && !slices.Equal(got.Tape, want.Tape) {
		t.Fatalf("ScanSingle gives %t, %v for %q, and the parser %t, %v", ok, got.Tape, text, isOne, want.Tape)
	}
}

// decode builds from the tape what encoding/json builds from the text.
func decode(d *Doc, i int) any {
	e := &d.Tape[i]
	text := d.Text[e.Start:e.End]
	items, members := []any{}, map[string]any{}
	for c := i + 1; c < i+int(e.Span); c += int(d.Tape[c].Span) {
		v := decode(d, c)
		items, members[string(Unescape(nil, d.Key(&d.Tape[c])))] = append(items, v), v
	}
	switch e.Kind {
	case Null:
		return nil
	case Number:
		return json.Number(text)
	case String:
		return string(Unescape(nil, text[1:len(text)-1]))
	case Array:
		return items
	case Object:
		if len(items) != len(members) {
			return "a repeated key"
		}
		return members
	}
	return e.Kind == True
}

func checkAgainstEncodingJSON(t *testing.T, text []byte) {
	t.Helper()
	for _, extension := range []string{"NaN", "nan", "Infinity", "\ufeff"} {
		if bytes.Contains(text, []byte(extension)) {
			return
		}
	}
	var b, rest Batch
	s := parserOnly(false)
	s.Reset(text)
	ok := s.ScanAll(&b) == nil && len(b.Records) == 1 && errors.Is(s.Scan(&rest), io.EOF)
	if want := json.Valid(text) && utf8.Valid(text); ok != want {
		t.Fatalf("%q: valid is %t, want %t", text, ok, want)
	}
	if !ok {
		return
	}
	var want any
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	if err := d.Decode(&want); err != nil {
		t.Fatal(err)
	}
	if got := decode(&b.Doc, 0); !reflect.DeepEqual(got, want) {
		t.Fatalf("%q: got %v, want %v", text, got, want)
	}
}

// learnable is how many of the samples, from the first, the matcher must take.
const learnable = 4

var samples = []string{
	`{"a":1,"b":"x","c":[true,false,null],"d":{"e":-0.5e+10,"f":[]},"g":{}}`,
	`{"a": 10.25, "b": "caf\u00e9 \"日本語\" \ud83c\udf0a \/", "c": [1, 2, [3]] }`,
	`[{"a key that is longer than one step of glue can hold, and then some":0},{"k\n":"` + strings.Repeat("é水🌊x", 20) + `"}]`,
	"{\n  \"a\": 1,\n  \"b\": [\r\n\t\"x\",\n\n" + strings.Repeat(" ", 70) + "{}\n  ],\"c\":\nnull\n}",
	`{"a":1,"b":{"c":2,"\u0063":[3]},"a":{"x":4}}`,
	`[0,-1,1.5,12345678901234567890123456789012345,1E5,-` + strings.Repeat("9", 54) + "." + strings.Repeat("0", 55) + `e-07,"` + "\x7f" + `"]`,
}

func padded(record []byte) []byte {
	return slices.Concat(record, []byte("\n"), record, bytes.Repeat([]byte(" "), 2*margin))
}

func FuzzScan(f *testing.F) {
	for _, s := range samples {
		f.Add([]byte(s), []byte(s), false)
	}
	f.Fuzz(func(t *testing.T, lesson, text []byte, oneLine bool) {
		checkAgainstEncodingJSON(t, text)
		checkPaths(t, lesson, text, oneLine)
		checkPaths(t, lesson, padded(text), oneLine)
	})
}

// Damaged copies of a learned record are what a matcher could wrongly accept.
func TestDamagedRecords(t *testing.T) {
	const alphabet = "{}[]\",:\\ \t\r\n0019.-+eE/utfnrlsa\x00\x1f\x7f\x80\xbf\xc2\xe0\xed\xf0\xf4\xff"
	r := rand.New(rand.NewPCG(1, 1))
	for range 4000 {
		lesson := []byte(samples[r.IntN(len(samples))])
		text := slices.Clone(lesson)
		for range r.IntN(3) {
			at := r.IntN(len(text))
			text = slices.Replace(text, at, at+r.IntN(2), []byte{alphabet[r.IntN(len(alphabet))]}[:r.IntN(5)/4^1]...)
		}
		checkAgainstEncodingJSON(t, text)
		checkPaths(t, lesson, padded(text)[:2*len(text)+1+r.IntN(2*margin)], r.IntN(2) == 0)
	}
}

func TestEveryShortNumber(t *testing.T) {
	const alphabet = "01-./e+"
	var text []byte
	var extend func(s string)
	extend = func(s string) {
		text = fmt.Appendf(text, "[%s]\n%s", s, strings.Repeat("[1]\n", 5))
		for i := 0; len(s) < 5 && i < len(alphabet); i++ {
			extend(s + alphabet[i:i+1])
		}
	}
	extend("")
	checkPaths(t, []byte("[1]"), text, true)
}

func TestMatcherTakesLearnedRecords(t *testing.T) {
	eachPath(func(name string) {
		for _, sample := range samples[:learnable] {
			var s Scanner
			transcript(&s, []byte(strings.Repeat(sample+"\r\n", 500)))
			if s.layouts.parsed > 10 {
				t.Errorf("%s: the parser read %d of 500 copies of %s", name, s.layouts.parsed, sample)
			}
		}
	})
}

func TestMatcherLearnsManyKindsOfPayload(t *testing.T) {
	const kinds = 50
	var text []byte
	for i := range 100 * kinds {
		text = fmt.Appendf(text, `{"id":%d,"payload":{"kind%d":true}}`+"\n", i, i%kinds)
	}
	var s Scanner
	transcript(&s, text)
	if s.layouts.parsed > 2*kinds {
		t.Errorf("the parser read %d records of %d kinds", s.layouts.parsed, kinds)
	}
}

func TestRecordsWithNoCommonLayout(t *testing.T) {
	var text []byte
	for i := range 5000 {
		text = fmt.Appendf(text, `{"k%d":{"k%d":[%d]},"z":1}`+"\n", i%13, i, i)
	}
	checkPaths(t, nil, text, false)
}

func TestValidUTF8(t *testing.T) {
	edges := []byte{0, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc1, 0xc2, 0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf1, 0xf4, 0xf5, 0xff}
	n := len(edges)
	text := make([]byte, 264)
	eachPath(func(name string) {
		for i := range n * n * n * n {
			clear(text)
			at := i % 257
			copy(text[at:], []byte{edges[i%n], edges[i/n%n], edges[i/n/n%n], edges[i/n/n/n]})
			want := len(text)
			for p, r := range string(text[at : at+4]) {
				if r == utf8.RuneError && !bytes.HasPrefix(text[at+p:], []byte("\ufffd")) {
					want = at + p
					break
				}
			}
			if got := validUTF8(text); got != want {
				t.Fatalf("%s: % x at %d: got %d, want %d", name, text[at:at+4], at, got, want)
			}
		}
	})
}

func TestErrors(t *testing.T) {
	for _, c := range []struct {
		text    string
		oneLine bool
		records int // before the error
		line    int
		cause   Cause
		says    string
	}{
		{"1\n007", false, 1, 1, Syntax, "leading zero"},
		{"1 2 {'a':1}", false, 2, 0, Syntax, "single quote"},
		{"0\n1 2 x", true, 1, 1, Syntax, "expected a value"},
		{"{\"a\":1\n{\"b\":2}", false, 0, 0, Syntax, "',' or '}'"},
		{"[1,\n2]", true, 0, 0, Unfinished, "line ends"},
		{"\n\n\"abc", false, 0, 2, Unfinished, "unfinished"},
		{"\"a\tb\"", false, 0, 0, Syntax, "U+0009"},
		{`"\u12g4"`, false, 0, 0, Syntax, "hex digits"},
		{"2025-06-09 up", false, 0, 0, Syntax, "'-'"},
		{"1\n\"caf\xe9\"", false, 1, 1, NotUTF8, "0xE9"},
		{strings.Repeat("[", MaxDepth+1), false, 0, 0, TooDeep, "10,000"},
	} {
		var b Batch
		s := Scanner{OneLine: c.oneLine}
		s.Reset([]byte(c.text))
		records, err := 0, s.Scan(&b)
		for ; err == nil; err = s.Scan(&b) {
			records += len(b.Records)
		}
		var bad *Error
		if !errors.As(err, &bad) || records != c.records || bad.Line != c.line || bad.Cause != c.cause || !strings.Contains(bad.Error(), c.says) {
			t.Errorf("%.20q: %d records, then %#v", c.text, records, err)
		}
	}
}

func TestDirty(t *testing.T) {
	for text, want := range map[string]bool{
		`{"a":"\n \"é"}`: false, `[1.0,1e2]`: false, `{"a b":[]}`: false,
		`{"a": 1}`: true, `["\/"]`: true, `{"\u00e9":1}`: true, "[\"\x7f\"]": true, `[-NaN]`: true, `{"a":1,"a":2}`: true,
	} {
		var s Scanner
		var b Batch
		s.Reset([]byte("\ufeff" + text))
		if err := s.Scan(&b); err != nil || (b.Tape[0].Flags&Dirty != 0) != want {
			t.Errorf("%s: got %v, %v; want dirty %t", text, b.Tape, err, want)
		}
	}
}
