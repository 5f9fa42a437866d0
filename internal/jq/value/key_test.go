package value

import (
	"bytes"
	"cmp"
	"math"
	"strings"
	"testing"
)

// variedValues returns values of every kind and form, many of them nearly equal.
func variedValues(t *testing.T) []Value {
	values := []Value{
		Int(0), Int(1), Int(-1), Int(1 << 53), Int(1<<53 + 1), Int(math.MaxInt64), Int(math.MinInt64),
		Float(0.5), Float(-2.5), String(""), String("a\x00"), String("a\x01"), String("é"),
	}
	for text := range strings.FieldsSeq(`null false true 0 -0 0.0 1 1.0 10e-1 -1 0.1 0.10000000000000000001 0.09999999999999999999
		-0.1 -0.10000000000000000001 -0.100000000000000000011 9007199254740992 9007199254740993 9007199254740993.0 -9007199254740993
		9223372036854775807 9223372036854775808 100000000000000000000000001 1e26 1e400 2e400 -1e400 -2e400 1e-400 2e-400 -1e-400 4e-324 5e-324
		"" "a" "\u0061" "a\u0000" "a\u0000b" "a\u0002" "ab" "\u00e9" "\ud83d\ude00" "\uffff" [] [[]] [null] [1] [1.0,2] ["a"] ["a","b"] ["a\u0000"]
		{} {"a":1} {"\u0061":1.0} {"a":2} {"a":1,"b":0} {"b":0,"a":1} {"b":0} {"":[{}]} {"a":"\/"} {"a":1,"a":2}`) {
		v, err := Parse([]byte(text))
		if err != nil {
			t.Fatal(text, err)
		}
		values = append(values, v)
	}
	for _, v := range values {
		values = append(values, ArrayOf([]Value{v, Int(7)}), ObjectOf(Member{Key: "a", Value: v}))
	}
	return values
}

func TestKeysCompareAsValuesDo(t *testing.T) {
	var a Arena
	values := variedValues(t)
	for _, x := range values {
		for _, y := range values {
			keyX, keyY := a.AppendKey(nil, x, nil), a.AppendKey(nil, y, nil)
			if want := cmp.Compare(a.Compare(x, y), 0); bytes.Compare(keyX, keyY) != want {
				t.Errorf("%s and %s compare as %d, but their keys are %x and %x", AppendJSON(nil, x), AppendJSON(nil, y), want, keyX, keyY)
			} else if want != 0 && bytes.HasPrefix(keyX, keyY) {
				t.Errorf("the key of %s starts with that of %s", AppendJSON(nil, x), AppendJSON(nil, y))
			}
		}
	}
}

func TestUnpackUndoesPack(t *testing.T) {
	var a Arena
	for _, v := range append(variedValues(t), Float(math.Inf(1)), Float(math.NaN()), Float(1e18)) {
		got, rest := a.Unpack(append(a.Pack(nil, v), "rest"...))
		sameForm := v.rank() != tagNumber || got.t == v.t&packedFlags && got.n == v.n
		if !bytes.Equal(AppendJSON(nil, got), AppendJSON(nil, v)) || string(rest) != "rest" || !sameForm {
			t.Errorf("%s came back as %s, before %q", AppendJSON(nil, v), AppendJSON(nil, got), rest)
		}
	}
}

func TestAnArrayPrintedInPieces(t *testing.T) {
	colors, _ := NewPalette("")
	values := variedValues(t)
	for _, f := range []Format{{}, {Indent: 2, SortKeys: true}, {Tab: true, Colors: colors, ASCII: true}} {
		var got []byte
		for i, v := range values {
			got = f.AppendElement(f.AppendElementStart(got, 1, i == 0), v, 1)
		}
		if want := f.Append(nil, ArrayOf(values)); !bytes.Equal(f.AppendArrayEnd(got, 0, false), want) {
			t.Errorf("%+v gives other bytes in pieces", f)
		}
	}
}
