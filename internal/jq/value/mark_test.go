package value_test

import (
	"math"
	"testing"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/jq/value"
)

func TestAMarkGoesWithItsValue(t *testing.T) {
	var a value.Arena
	mark := (&column.Type{Kind: column.Decimal, Precision: 9, Scale: 2}).Mark()
	onTape, err := a.Parse(`{"a":[1]}`)
	if err != nil {
		t.Fatal(err)
	}
	for _, plain := range []value.Value{
		{}, value.Bool(true), value.Int(1), value.Float(math.NaN()), value.Literal("1.10"), value.String("s"),
		a.Array(nil), a.Object(nil), onTape,
	} {
		v := plain.Marked(mark)
		unpacked, _ := a.Unpack(a.Pack(nil, v))
		for how, got := range map[string]value.Value{"kept": value.Keep(v), "frozen": value.Freeze(v), "unpacked": unpacked} {
			if got.Mark() != mark || got.IsNaN() != plain.IsNaN() || string(value.AppendJSON(nil, got)) != string(value.AppendJSON(nil, plain)) {
				t.Errorf("%s, %s is %s with the mark %v", how, value.Describe(plain), value.Describe(got), got.Mark())
			}
		}
	}
}

func TestArithmeticOnFractionsGivesDoubles(t *testing.T) {
	var a value.Arena
	two := value.Literal("2")
	for kind, want := range map[column.Kind]column.Mark{column.Int8: 0, column.Float: column.DoubleMark} {
		x := two.Marked(column.Of(kind).Mark())
		formula := a.Formula(func(v value.Value) (value.Value, error) { return v, nil }, []value.Step{{Operator: '*', Operand: two}})
		for name, compute := range map[string]func(x, y value.Value) (value.Value, error){
			"+": a.Add, "-": a.Subtract, "*": a.Multiply, "/": a.Divide,
			"negation": func(x, _ value.Value) (value.Value, error) { return a.Negate(x) },
			"formula":  func(x, _ value.Value) (value.Value, error) { return formula(x) },
		} {
			if got, err := compute(x, two); err != nil || got.Mark() != want {
				t.Errorf("%s of %s has the mark %v, want %v: %v", name, kind, got.Mark(), want, err)
			}
		}
	}
}

func TestTheMemberOfANullStructHasItsType(t *testing.T) {
	row, err := column.Parse("struct<a:date>")
	if err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]column.Mark{"a": column.Of(column.Date).Mark(), "other": 0} {
		got, err := value.NewField(new(value.Arena), value.Constant(key), nil).Lookup()(value.Value{}.Marked(row.Mark()))
		if err != nil || got.Kind() != value.KindNull || got.Mark() != want {
			t.Errorf(".%s is %s with the mark %v: %v", key, value.Describe(got), got.Mark(), err)
		}
	}
}

func TestSlicerAgreesWithIndex(t *testing.T) {
	var a value.Arena
	bounds := []value.Value{{}, value.Int(0), value.Int(2), value.Int(-1), value.Float(2.5), value.Int(9), value.Int(300), value.Float(math.NaN()), value.Bool(false), value.String("1")}
	for _, from := range bounds {
		for _, to := range bounds {
			key := a.SliceKey(from, to)
			index := func(v value.Value) (value.Value, error) { return a.Index(v, key) }
			for _, v := range []value.Value{{}, value.String(""), value.String("plain text"), value.String("añ€😀 is longer"), a.Array(bounds)} {
				got, gotErr := a.Slicer(key, index)(v)
				want, wantErr := index(v)
				if (gotErr == nil) != (wantErr == nil) || value.Describe(got) != value.Describe(want) {
					t.Errorf("%s of %s is %s, want %s", value.Describe(key), value.Describe(v), value.Describe(got), value.Describe(want))
				}
			}
		}
	}
}
