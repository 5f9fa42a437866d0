package column_test

import (
	"encoding/json"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/column"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func parse(t *testing.T, text string) *column.Type {
	t.Helper()
	parsed, err := column.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

var samples = strings.Fields(`boolean int8 int64 uint8 uint32 uint64 float16 float double decimal(9,2) decimal(38,38) string enum date
	time(ms,local) timestamp timestamp(ns) timestamp(us,local) int96 uuid binary binary(3) binary(100000) interval json
	list<date> map<int32,list<string>> struct<a:int8,"b:c":struct<"":null>>`)

// checkForms holds each form of a type to the type itself.
func checkForms(t *testing.T, want *column.Type) {
	t.Helper()
	stored, err := json.Marshal(want)
	got := new(column.Type)
	if err != nil || json.Unmarshal(stored, got) != nil || !got.Equal(want) {
		t.Errorf("%s is stored as %s: %v", want, stored, err)
	}
	if got := parse(t, want.String()); !got.Equal(want) {
		t.Errorf("%s reads back as %s", want, got)
	}
	if got := want.Mark().Type(); want.Kind != column.Null && !got.Equal(want) {
		t.Errorf("the mark of %s stands for %v", want, got)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range samples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := column.Parse(text); err == nil && json.Valid([]byte(`"`+text+`"`)) && text == strings.ToValidUTF8(text, "") {
			checkForms(t, parsed)
		}
	})
}

func TestFormsAgree(t *testing.T) {
	for _, text := range samples {
		checkForms(t, parse(t, text))
		if got := parse(t, text).String(); got != text {
			t.Errorf("%s is spelled %s", text, got)
		}
	}
}

func TestWhatIsNoType(t *testing.T) {
	for _, text := range []string{"", "int", "decimal", "decimal(39,0)", "decimal(2,3)", "timestamp(s)", "list<", "struct<a:date,a:date>", "date date"} {
		if got, err := column.Parse(text); err == nil {
			t.Errorf("%q reads as %s", text, got)
		}
	}
}

func TestJoin(t *testing.T) {
	for _, line := range []string{
		"int8 int32 int32", "uint8 int8 int16", "uint32 int8 int64", "uint8 uint64 uint64", "uint64 int8 decimal(20,0)",
		"float16 float float", "int8 float double", "decimal(9,2) float double", "decimal(9,2) int64 decimal(21,2)",
		"decimal(38,0) decimal(3,1) json", "date string string", "date timestamp string", "timestamp(ms) timestamp(ns) timestamp(ns)",
		"timestamp timestamp(us,local) string", "timestamp int96 int96", "binary(2) binary(3) binary", "uuid binary string",
		"boolean int8 json", "null date date", "map<int8,date> map<int32,date> map<int32,date>", "list<date> date json",
	} {
		words := strings.Fields(line)
		a, b := parse(t, words[0]), parse(t, words[1])
		if column.Join(a, b).String() != words[2] || column.Join(b, a).String() != words[2] {
			t.Errorf("%s: got %s and %s", line, column.Join(a, b), column.Join(b, a))
		}
	}
}

func TestGeoFollowsItsColumn(t *testing.T) {
	geo := func(rest string) *column.Type {
		columns := column.ParseGeo(`{"version":"1.1.0","primary_column":"g","columns":{"g":{"encoding":"WKB",` + rest + `}}}`)
		return &column.Type{Kind: column.Binary, Geo: columns["g"]}
	}
	for want, leaf := range map[string]*column.Type{
		`{"encoding":"WKB","bbox":[0,0,1,1]}`:    geo(`"bbox":[0,0,1,1]`),
		`{"encoding":"WKB"}`:                     geo(`"covering":{"bbox":{"xmin":["gone","xmin"]}}`),
		`{"encoding":"WKB","geometry_types":[]}`: column.Join(geo(`"bbox":[0,0,1,1]`), geo(`"bbox":[5,5,6,6]`)),
	} {
		got := column.GeoMetadata(&column.Type{Kind: column.Struct, Fields: []column.Field{{Name: "place", Type: leaf}}})
		if got != `{"version":"1.1.0","primary_column":"place","columns":{"place":`+want+`}}` {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if joined := column.Join(geo(`"crs":"a"`), geo(`"crs":"b"`)); joined.Geo != nil {
		t.Errorf("two reference systems join as %s", joined.Geo.Column)
	}
}
