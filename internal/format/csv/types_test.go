package csv

import (
	"io"
	"math/big"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/shape"
)

func TestColumnTypes(t *testing.T) {
	var cases []readCase
	for cells, want := range map[string]string{
		`12|-1.50e+3|-0|1E5`:              `12|-1.50e+3|-0|1E5`,
		`-.17|+3.5|5.|  12 |−4`:           `-0.17|3.5|5|12|-4`,
		`inf|-Infinity|1`:                 `1e1000|-1e1000|1`,
		`1,234.50|1 234|1'234'567|-1,000`: `1234.50|1234|1234567|-1000`,
		`1|1,23`:                          `"1"|"1,23"`,
		`1|1,234 567`:                     `"1"|"1,234 567"`,
		`1|1e`:                            `"1"|"1e"`,
		`10001|00501`:                     `"10001"|"00501"`,
		`250.5|003.1`:                     `"250.5"|"003.1"`,
		`1|18446744073709551615`:          `1|18446744073709551615`,
		`1|18446744073709551616`:          `"1"|"18446744073709551616"`,
		`1|-9223372036854775809`:          `"1"|"-9223372036854775809"`,
		`0.5|18446744073709551616`:        `0.5|18446744073709551616`,
		`+1555|+49 123 456`:               `"+1555"|"+49 123 456"`,
		`+1|2`:                            `1|2`,
		`TRUE|false|NA`:                   `true|false|null`,
		`true|1`:                          `"true"|"1"`,
		`1|n/a|#N/A|Null|none|NaN|..| |—`: `1|null|null|null|null|null|null|null|null`,
		`NA|DE||\N`:                       `"NA"|"DE"|null|null`,
		`+|-`:                             `"+"|"-"`,
	} {
		c := readCase{name: cells, text: "k,x\n"}
		for i, cell := range strings.Split(cells, "|") {
			c.text += `a,"` + cell + "\"\n"
			c.want += `{"k":"a","x":` + strings.Split(want, "|")[i] + "} "
		}
		cases = append(cases, c)
	}
	runCases(t, cases)
}

func TestDecimalMarks(t *testing.T) {
	const ambiguous = `"39.645" in the column "a" has a decimal mark or one between thousands…`
	runCases(t, []readCase{
		{name: "comma", text: "a;b;c\n39.645;x, y;1.234,5\n", want: `{"a":39645,"b":"x, y","c":1234.5}`},
		{name: "point", text: "a;b\n39.645;0.125\n", want: `{"a":39.645,"b":0.125}`},
		{name: "both", text: "a;b\n1.5;3,5\n", want: `{"a":1.5,"b":"3,5"}`},
		{name: "both, and one that needs it", text: "a;b;c\n39.645;1.5;3,5\n", want: "2: " + ambiguous},
		{name: "not shown", text: "a;b\n1;x\n39.645;y\n", want: "3: " + ambiguous},
		{name: "not shown by text", text: "a;b\n39.645;3,5\n1;x\n", want: "2: " + ambiguous},
		{name: "not shown by ranks", text: "a;b;c\n1.;39.645;3,5\n", want: `{"a":1,"b":39645,"c":3.5}`},
		{name: "not needed", text: "a;b\n39.645;x\n", options: ReadOptions{Wanted: func(name string) bool { return name == "b" }}, want: `{"b":"x"}`},
		{name: "shown by a column that is not read", text: "a;b\n39.645;3,5\n", options: ReadOptions{Wanted: func(name string) bool { return name == "a" }}, want: `{"a":39645}`},
		{name: "given", text: "a,b\n39.645,\"3,5\"\n", options: ReadOptions{Decimal: comma}, want: `{"a":39645,"b":3.5}`},
		{name: "tabs", text: "a\tb\n39.645\t1,234\n", want: `{"a":39.645,"b":1234}`},
		{name: "tabs and commas", text: "a\tb\n39.645\t1,25\n", want: `{"a":39645,"b":1.25}`},
		{name: "an address shows nothing", text: "a\tb\n39.645\t192.168.100.200\n", want: `{"a":39.645,"b":"192.168.100.200"}`},
		{name: "and is no number", text: "a;b\n3,5;192.168.100.200\n", want: `{"a":3.5,"b":"192.168.100.200"}`},
	})
}

func TestGivenTypes(t *testing.T) {
	var declared shape.Shape
	for name, types := range map[string]shape.Types{
		"s": shape.String, "o": shape.String | shape.Null, "n": shape.Integer, "l": shape.Array, "e": shape.String | shape.Integer,
	} {
		declared.Field(&declared.Root, name).Types = types
	}
	given := map[string]Type{"a": Text, "b": Number, "c": Boolean, "n": Text}
	compared := func(t Type) func(string) Uses {
		return func(name string) Uses { return map[string]Uses{"x": {ComparedWith: []Type{t}}}[name] }
	}
	runCases(t, []readCase{
		{name: "strings", text: "a,b,c\n1,,true\n", options: ReadOptions{Strings: true}, want: `{"a":"1","b":"","c":"true"}`},
		{name: "missing", text: "a,b\n-999,?\n1,x\n", options: ReadOptions{Missing: []string{"-999", "?"}}, want: `{"a":null,"b":null} {"a":1,"b":"x"}`},
		{
			name: "flags", text: "a,b,c\n1,007,True\n,NA,\n2,x,true\n3,4,1\n", options: ReadOptions{ColumnTypes: given},
			want: `{"a":"1","b":7,"c":true} {"a":null,"b":null,"c":null} 4: "x" is not a number… 5: "1" is not a boolean…`,
		},
		{
			name: "schema", text: "s,o,n,l,x,e\n12,true,007,\"[1, {\"\"k\"\":2}]\",5,007\n,,NA,[,,7\n", options: ReadOptions{Schema: &declared.Root, ColumnTypes: given},
			want: `{"s":"12","o":"true","n":7,"l":[1,{"k":2}],"x":5,"e":"007"} {"s":"","o":null,"n":null,"l":"[","x":null,"e":7}`,
		},
		{
			name: "text against a number", text: "k,x\na,NA\nb,3\nc,<0.5\n", options: ReadOptions{Uses: compared(Number)},
			want: `the program compares the column "x" with a number, but that column holds text, because of "<0.5" at t:4…`,
		},
		{
			name: "numbers against text", text: "k,x\na,NA\nb,3\n", options: ReadOptions{Uses: compared(Text)},
			want: `the program compares the column "x" with a string, but that column holds numbers, because of "3" at t:3; compare it with a number, or give --type x=string`,
		},
		{name: "nothing against anything", text: "k,x\na,\n", options: ReadOptions{Uses: compared(Text)}, want: `{"k":"a","x":null}`},
	})
}

// readPipe gives a reader each part only when it has made records of those before, and so has found
// the pipe quiet. It returns the transcript and the warnings.
func readPipe(t *testing.T, o ReadOptions, parts ...string) (lines, warnings []string) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		done := make(chan struct{}, 100)
		go func() {
			defer w.Close() //nolint:errcheck // it cannot fail
			for _, part := range parts {
				_, _ = io.WriteString(w, part) // a refusal closes the pipe
				<-done
			}
		}()
		tr, f := &transcript{t: t, afterBlock: func() { done <- struct{}{} }}, &Format{ReadOptions: o}
		NewTables(RunOptions{Warn: func(text string) { warnings = append(warnings, text) }}, f)
		tr.read(r, f, 4096)
		close(done)
		_ = r.Close() // it cannot fail
		lines = tr.lines
	})
	return lines, warnings
}

func TestTheStartOfAPipeDecides(t *testing.T) {
	comparesX := ReadOptions{Uses: func(name string) Uses { return map[string]Uses{"x": {ComparedWith: []Type{Number}}}[name] }}
	for _, c := range []struct {
		readCase
		later, warning string
	}{
		{readCase{name: "misfit", text: "x\n1\n", want: `{"x":1} {"x":"007"} {"x":"a"} {"x":2}`}, "007\na\n2\n", `t:3: the column "x" has had numbers, so "007"`},
		{readCase{name: "compared", text: "x\n1\n", options: comparesX, want: `{"x":1} 3: "a" does not fit the column "x"… {"x":null}`}, "a\nNA\n", ""},
		{readCase{name: "first value", text: "k,x\na,\n", want: `{"k":"a","x":null} {"k":"b","x":5} {"k":"c","x":"z"}`}, "b,5\nc,z\n", `t:4: the column "x"`},
		{readCase{name: "first text", text: "k,x\na,\n", want: `{"k":"a","x":null} {"k":"b","x":"z"} {"k":"c","x":"5"}`}, "b,z\nc,5\n", ""},
		{readCase{name: "first compared", text: "k,x\na,\n", options: comparesX, want: `{"k":"a","x":null} {"k":"b","x":null} 4: "z" does not…`}, "b,NA\nc,z\n", ""},
		{readCase{name: "late last column", text: "k,\na,\n", want: `{"k":"a"} {"k":"b"} {"k":"c","column_2":5}`}, "b,\nc,5\n", ""},
		{readCase{name: "late mark", text: "k;x\na;1\n", want: `{"k":"a","x":1} {"k":"b","x":3.5} 4: "1.234" in the column…`}, "b;3,5\nc;1.234\n", ""},
		{readCase{name: "total that is not last", text: "k,x\na,1\nTotal,1\n", want: `{"k":"a","x":1} {"k":"Total","x":1} {"k":"b","x":2}`}, "b,2\n", ""},
		{readCase{name: "refusal", text: "k,x\na,b\n", options: comparesX, want: `the program compares…`}, "never,read\n", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			lines, warnings := readPipe(t, c.options, c.text, c.later)
			if !c.matches(lines) {
				t.Errorf("\n got %s\nwant %s", strings.Join(lines, " "), c.want)
			}
			if len(warnings) != min(len(c.warning), 1) || !strings.HasPrefix(strings.Join(warnings, ""), c.warning) {
				t.Errorf("warned %q, want %q", warnings, c.warning)
			}
		})
	}
}

// storedTypes is what Save gave when its format was new.
const storedTypes = `{"basis":"guess","columns":{"a":{"seen":264,"file":"t","line":3},"b":{"seen":128,"file":"t","line":2},"c":{"seen":4,"file":"t","line":2}}}`

func TestSavedTypesHold(t *testing.T) {
	first := new(Format)
	tables := NewTables(RunOptions{}, first)
	(&transcript{t: t}).read(strings.NewReader("a,b,c\n1,0.5,true\n01,1.5,false\n"), first, 4096)
	for _, saved := range []string{string(tables.Save()), storedTypes} {
		tr, next := &transcript{t: t}, new(Format)
		if err := NewTables(RunOptions{}, next).Restore([]byte(saved), true); err != nil {
			t.Fatal(err)
		}
		tr.read(strings.NewReader("a,b,c,d\n2,NA,-,3\n"), next, 4096)
		if want := []string{`{"a":"2","b":null,"c":null,"d":3}`}; !slices.Equal(tr.lines, want) {
			t.Errorf("after %s: got %s", saved, tr.lines)
		}
	}
}

// FuzzNumber has every number come out as JSON with the digits that it had, and the shortcuts agree.
func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"-1,234.50e+3", "+.5", "1.234.567,8", "1\u202f000", "007", "5.", "-inf", "12345678", "0.25"} {
		f.Add(seed)
	}
	digits := func(text string) *big.Int {
		n, _ := new(big.Int).SetString("0"+strings.Map(func(r rune) rune { return map[bool]rune{true: r, false: -1}['0' <= r && r <= '9'] }, text), 10)
		return n
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, mark := range []byte{comma, point} {
			number, seen := appendNumber(nil, []byte(text), mark)
			if seen == 0 {
				continue
			}
			if v, err := value.Parse(number); err != nil || v.Kind() != value.KindNumber {
				t.Fatalf("%q gives %q: %v", text, number, err)
			}
			if !strings.HasSuffix(string(number), infinity) && digits(text).Cmp(digits(string(number))) != 0 {
				t.Fatalf("%q gives %q", text, number)
			}
		}
		number, seen := appendNumber(nil, []byte(text), point)
		if plain := plainNumber([]byte(text)); plain != 0 && (plain != seen || string(number) != text) {
			t.Fatalf("%q is plainly %b, and else %q, %b", text, plain, number, seen)
		}
	})
}
