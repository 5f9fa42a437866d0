package schema

import (
	"errors"
	"fmt"
	"io"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

const testURI = "file:///schema.json"

func sourceOf(text string) *Source {
	return &Source{URI: testURI, Texts: map[string]string{testURI: text}}
}

func eachRecord(text []byte, visit func(b *scan.Batch, i int)) {
	var s scan.Scanner
	var b scan.Batch
	s.Reset(text)
	for err := s.Scan(&b); !errors.Is(err, io.EOF); err = s.Scan(&b) {
		for i := range must(&b, err).Records {
			visit(&b, i)
		}
	}
}

func verdict(c *Checker, record string) (message string) {
	eachRecord([]byte(record), func(b *scan.Batch, i int) {
		if err := c.Record(b, i); err != nil {
			message = err.Error()
		}
	})
	return message
}

func TestMisfitsGiveThePathAndTheRule(t *testing.T) {
	for _, c := range [][3]string{
		{`{"type":["object","null"]}`, `1`, `.: type wants object or null, found 1`},
		{`{"items":{"properties":{"a b":{"properties":{"c":{"type":"integer"}}}}}}`, `[{},{"x":[1],"a b":{"c":1.5}}]`,
			`.[1]."a b".c: type wants integer, found 1.5`},
		{`{"required":["a","b"]}`, `{"a":null}`, `.: required wants the key "b"`},
		{`{"additionalProperties":false}`, `{"a\n":1}`, `."a\n": additionalProperties allows no value here`},
		{`false`, `1`, `.: the schema allows no value here`},
		{`{"enum":["a",1]}`, `"b"`, `.: enum wants one of ["a",1], found "b"`},
		{`{"const":9007199254740993}`, `9007199254740992`, `.: const wants 9007199254740993, found 9007199254740992`},
		{`{"maximum":9007199254740992}`, `9007199254740993`, `.: maximum wants at most 9007199254740992, found 9007199254740993`},
		{`{"maximum":1}`, `NaN`, `.: maximum wants at most 1, found null`},
		{`{"minimum":0.1,"multipleOf":0.01}`, `19.99 0.1 0.10 1e999999999999`, ``},
		{`{"multipleOf":0.01}`, `0.001`, `.: multipleOf wants a multiple of 0.01, found 0.001`},
		{`{"type":"integer"}`, `Infinity`, `.: type wants integer, found 1.7976931348623157e+308`},
		{`{"maxLength":1}`, `"\ud83d\ude00" "é"`, ``},
		{`{"minItems":1}`, `[]`, `.: minItems wants at least 1, found []`},
		{`{"pattern":"^a"}`, `"b"`, `.: pattern wants a match of "^a", found "b"`},
		{`{"uniqueItems":true}`, `[1,1.0]`, `.: uniqueItems wants no item twice, found [1,1.0]`},
		{`{"anyOf":[{"type":"null"},{"items":{"minimum":2}}]}`, `[1]`, `.[0]: minimum wants at least 2, found 1`},
		{`{"anyOf":[{"type":"null"},{"type":"string"}]}`, `1`, `.: anyOf wants what fits one of its schemas, found 1`},
		{`{"oneOf":[true,true]}`, `1`, `.: oneOf wants what fits exactly one of its schemas, found 1`},
		{`{"format":"email"}`, `"x"`, ``},
		{`{"items":{"unevaluatedProperties":false}}`, `[{},{"a":1}]`, `.[1].a: unevaluatedProperties allows no value here`},
		{`{"items":{"contains":{"const":1}}}`, `[[2]]`, `.[0]: contains wants at least 1 of its items to fit, found 0`},
		{`{"propertyNames":{"maxLength":1}}`, `{"a":1,"bc":2}`, `.bc: propertyNames does not allow this key`},
		{`{"contains":{"const":9007199254740993}}`, `[9007199254740992]`, `.: contains wants at least 1 of its items to fit, found 0`},
		{`{"contains":{"multipleOf":0.01},"maxContains":0,"minContains":0}`, `[19.99]`, `.: contains wants at most 0 of its items to fit, found 1`},
		{`{"$defs":{"n":{"$anchor":"n","maximum":0.1}},"$ref":"#n"}`, `0.10000000000000000001`, `.: maximum wants at most 0.1, found 0.10000000000000000001`},
		{`{"items":{"dependentRequired":{"a":["b"]}}}`, `[{"a":1}]`, `.[0]: dependentRequired wants the key "b" beside "a"`},
	} {
		if got := verdict(must(Compile(sourceOf(c[0]))).NewChecker(nil), c[1]); got != c[2] {
			t.Errorf("%s on %s:\ngot  %s\nwant %s", c[0], c[1], got, c[2])
		}
	}
}

func TestSchemasThatCannotWorkAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"{\n,}":                    "line 2",
		`{} {}`:                    "one JSON value",
		`[]`:                       "a schema is an object",
		`{"minimum":"1"}`:          "minimum cannot be a JSON string",
		`{"items":{"type":"int"}}`: `#/items: "int" is not a type`,
		`{"items":[{}]}`:           "belongs to draft 7",
		`{"dependencies":{}}`:      "belongs to draft 7",
		`{"multipleOf":0}`:         "above 0",
		`{"pattern":"(?=a)"}`:      "unsupported Perl syntax",
		`{"$ref":"#/none"}`:        "none",
		`{"not":{"$ref":"#"}}`:     "leads back",
		`{"$schema":"http://json-schema.org/draft-04/schema#"}`: "2020-12 and 7",
	} {
		if _, err := Compile(sourceOf(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", text, err, want)
		}
	}
}

func TestReferencesReachLocalFilesOnly(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a b#")
	for name, text := range map[string]string{
		"v1/plain.json": "\ufeff" + `{"properties":{"n":{"$ref":"../common.json#/$defs/n"},"m":{"$ref":"../common.json#/$defs/m"}}}`,
		"v1/named.json": `{"$id":"https://example.invalid/v1/named.json","$ref":"plain.json"}`,
		"common.json":   `{"$defs":{"n":{"type":"integer"},"m":{"contains":{"$ref":"#/$defs/n"}}}}`,
		"remote.json":   `{"$ref":"https://example.invalid/common.json"}`,
	} {
		must(0, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	if _, err := Read(filepath.Join(dir, "remote.json")); err == nil || !strings.Contains(err.Error(), "never the network") {
		t.Errorf("a URL: %v", err)
	}
	sources := []*Source{must(Read(filepath.Join(dir, "v1/plain.json"))), must(Read(filepath.Join(dir, "v1/named.json")))}
	must(0, os.RemoveAll(dir))
	for _, source := range sources {
		c := must(Compile(source)).NewChecker(nil)
		if verdict(c, `{"n":1,"m":[1]}`) != "" || verdict(c, `{"n":"x"}`) == "" || verdict(c, `{"m":["x"]}`) == "" {
			t.Errorf("%s does not follow its references", source.URI)
		}
	}
}

func TestDecimalsAgreeWithBigRat(t *testing.T) {
	m := maker{Rand: rand.New(rand.NewPCG(1, 1))}
	next := func() string {
		return m.pick("0", "1", "20", "75", "100", "999") + m.pick("", ".0", ".5", ".025", ".100") + m.pick("", "", "e1", "E-2", "e+70")
	}
	for range 5000 {
		a, b := m.pick("", "-")+next(), next()
		x, _ := new(big.Rat).SetString(a)
		y, _ := new(big.Rat).SetString(b)
		if isInteger([]byte(a)) != x.IsInt() {
			t.Fatalf("isInteger(%s)", a)
		}
		if y.Sign() != 0 && newDivisor([]byte(b)).divides([]byte(a)) != x.Quo(x, y).IsInt() {
			t.Fatalf("%s / %s", a, b)
		}
	}
}

func sketch(n *shape.Node) string {
	row, _ := (&shape.Shape{Root: *n}).RowType()
	return row.String()
}

func TestColumns(t *testing.T) {
	for text, want := range map[string]string{
		`{"z":{"type":"integer"},"a":{"type":["number","null"]},"any":{},"never":false}`:                                                     `struct<z:int64,a:double,any:json>`,
		`{"e":{"enum":["a",null]},"n":{"enum":[1,2.5]},"c":{"const":true}}`:                                                                  `struct<e:string,n:double,c:boolean>`,
		`{"t":{"anyOf":[{"type":"string","format":"date"},{"type":"null"}]}}`:                                                                `struct<t:date>`,
		`{"t":{"type":"string","anyOf":[{"format":"date"},{"const":""}]}}`:                                                                   `struct<t:string>`,
		`{"l":{"type":"array","items":{"type":"string"}},"m":{"type":"array"}}`:                                                              `struct<l:list<string>,m:list<json>>`,
		`{"p":{"type":"array","prefixItems":[{"type":"integer"}]}}`:                                                                          `struct<p:list<json>>`,
		`{"o":{"type":"object","properties":{"a":{}},"additionalProperties":{"type":"string"}}}`:                                             `struct<o:json>`,
		`{"self":{"$ref":"#"},"n":{"allOf":[{"type":"number"},{"type":["integer","string"]}]}}`:                                              `struct<self:json,n:int64>`,
		`{"o":{"type":"object","oneOf":[{"properties":{"a":{"type":"integer"}}},{"properties":{"b":{"const":"x"},"a":{"type":"number"}}}]}}`: `struct<o:struct<a:double,b:string>>`,
	} {
		if got := sketch(&must(Compile(sourceOf(`{"properties":` + text + `}`))).Columns().Root); got != want {
			t.Errorf("%s: %s, want %s", text, got, want)
		}
	}
	if must(Compile(sourceOf(`{"type":"object"}`))).Columns() != nil {
		t.Error("columns from no properties")
	}
}

func TestTypedColumnsChangeNoValue(t *testing.T) {
	s := must(Compile(sourceOf(`{"properties":{"i":{"type":"integer"},"f":{"type":"number"},"j":{},
		"t":{"type":"array","items":{"type":"string","format":"date-time"}}}}`)))
	c := s.NewChecker(s.Columns())
	for record, want := range map[string]string{
		`{"i":1.0,"f":0.30000000000000004,"j":[1e999],"t":["2026-01-01T00:00:00+01:00"],"new":1}`: "",
		`{"i":9223372036854775808}`: ".i: its column wants an integer of 64 bits",
		`{"f":9007199254740993}`:    ".f: its column wants a number that a DOUBLE holds exactly",
		`{"t":["yesterday"]}`:       ".t[0]: its column wants the format date-time",
		`[]`:                        ".: its column wants object",
	} {
		err := c.Value(must(value.Parse([]byte(record))))
		if (err == nil) != (want == "") || !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%s: %v, want %s", record, err, want)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for seed := range uint64(20) {
		m := maker{rand.New(rand.NewPCG(seed, 2)), draft2020}
		f.Add(m.document(), m.value(3))
	}
	f.Fuzz(func(_ *testing.T, text, record string) {
		s, err := Compile(sourceOf(text))
		if v, bad := value.Parse([]byte(record)); err == nil && bad == nil {
			_ = s.NewChecker(s.Columns()).Value(v)
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	c := must(Compile(sourceOf(`{"type":"object","required":["ts","status"],"properties":{"ts":{"type":"string"},
		"status":{"type":"integer"},"ms":{"type":"number"},"tags":{"type":"array","items":{"type":"string"}},
		"req":{"type":"object","properties":{"method":{"type":"string"},"path":{"type":"string"}}}}}`))).NewChecker(nil)
	eachRecord([]byte(`{"ts":"2026","status":200,"ms":1.5,"tags":["a","b"],"req":{"method":"GET","path":"/"}}`), func(batch *scan.Batch, i int) {
		for b.Loop() {
			must(0, c.Record(batch, i))
		}
	})
}
