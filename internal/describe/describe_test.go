package describe

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
)

// tallied deals the texts out to so many workers.
func tallied(t *testing.T, workers int, texts ...string) *shape.Shape {
	t.Helper()
	observers := make([]shape.Observer, workers)
	var s shape.Shape
	for i, text := range texts {
		var scanner scan.Scanner
		var b scan.Batch
		scanner.Reset([]byte(text))
		if err := scanner.ScanAll(&b); err != nil {
			t.Fatal(err)
		}
		o := &observers[i%workers]
		o.Observe(&b)
		o.Count(&b)
		s.Merge(o.Changes())
	}
	for i := range observers {
		s.AddTallies(&observers[i])
	}
	return &s
}

var sample = []string{`{"n":9007199254740993,"a b":["x\n"]}`, `{"n":9007199254740992,"a b":[]}`, `{"n":null,"u":{"f":0.50}}`}

func TestLines(t *testing.T) {
	const want = `{"path":".","types":{"object":3},"count":3,"present":1}
{"path":".n","types":{"number":2,"null":1},"count":3,"present":1,"min":9007199254740992,"max":9007199254740993,"distinct":2,"example":9007199254740992}
{"path":".\"a b\"","types":{"array":2},"count":2,"present":0.666667,"min_length":0,"max_length":1}
{"path":".\"a b\"[]","types":{"string":1},"count":1,"present":1,"min":"x\n","max":"x\n","distinct":1,"example":"x\n"}
{"path":".u","types":{"object":1},"count":1,"present":0.333333}
{"path":".u.f","types":{"number":1},"count":1,"present":1,"min":0.50,"max":0.50,"distinct":1,"example":0.50}
`
	if got := string(Lines(tallied(t, 2, sample...))); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestTable(t *testing.T) {
	const want = `PATH  TYPES   COUNT  PRESENT  DISTINCT  RANGE       EXAMPLE
.     object  3      100%
.s    string  1      33.3%    1         "�" to "�"  "�"
`
	if got := string(Table(tallied(t, 1, "{\"s\":\"\u009b\"} {} {}"))); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestSchema(t *testing.T) {
	const want = `{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object","properties":{"n":{"type":["integer","null"]},` +
		`"ab":{"type":["array","null"],"items":{"type":"string"}},"u":{"type":["object","null"],"properties":{"f":{"type":"number"}},"required":["f"]}},"required":["n"]}`
	if got := strings.Join(strings.Fields(string(Schema(tallied(t, 2, sample...)))), ""); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestWorkersDoNotShow(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	const records, some = 30_000, 700
	texts := make([]string, 100)
	for i := range records {
		texts[i%len(texts)] += fmt.Sprintf(`{"id":%d,"some":"%d","map":{"k%d":1},"long":"%s"}`, i, r.IntN(some), i, strings.Repeat("é", r.IntN(90)))
	}
	want := string(Lines(tallied(t, 1, texts...)))
	if got := string(Lines(tallied(t, 7, texts...))); got != want {
		t.Fatalf("seven workers:\n%s\none:\n%s", got, want)
	}
	lines := strings.Split(strings.TrimSpace(want), "\n")
	if len(lines) != 5 || !strings.Contains(lines[3], `"unlisted":true`) {
		t.Fatalf("ever new keys were listed:\n%.1000s", want)
	}
	for i, distinct := range map[int]float64{1: records, 2: some} {
		var line struct{ Distinct float64 }
		if err := json.Unmarshal([]byte(lines[i]), &line); err != nil || line.Distinct < distinct*0.97 || line.Distinct > distinct*1.03 {
			t.Errorf("%s: want about %v distinct", lines[i], distinct)
		}
	}
}
