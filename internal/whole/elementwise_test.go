package whole_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
)

// elementLimit is a MaxRecord that every generated element is within, and few of their arrays.
const elementLimit = 1 << 10

// A layout is a record with %s where its array has its elements, and the path of that array.
type layout struct{ record, path string }

func (g *generator) layout() layout {
	layouts := []layout{
		{`[%s]`, `.`}, {`{"items":[%s]}`, `.items`}, {`{"n":[[1],"]"], "it\u0065ms" : [ %s ] ,"next":{"items":1}}`, `.items?`},
		{`{"pages":[{},{"the rows":[%s]},[]]}`, `.pages[1]."the rows"`}, {`{"notes":[` + strings.Repeat(`"a note",`, 300) + `0],"items":[%s]}`, `.items`},
	}
	return layouts[g.IntN(len(layouts))]
}

// documents returns some records, most of them with a long array.
func (g *generator) documents(l layout, gap string) string {
	var text strings.Builder
	for range 1 + g.IntN(4) {
		elements := strings.TrimSpace(g.records(g.IntN(4)*g.IntN(30), g.oneIn(8)))
		fmt.Fprintf(&text, l.record+g.pick("\n", "\n", "\n\n", " ", ""), strings.ReplaceAll(elements, "\n", ","+gap))
	}
	return text.String()
}

// elementwise returns a program that goes through the array at path.
func (g *generator) elementwise(path string) string {
	first, element := g.mapping(shape{}, 1)
	second, _ := g.mapping(element, 1)
	return strings.NewReplacer("PATH", path, "FIRST", first, "SECOND", second).Replace(g.pick(
		"PATH | .[] | FIRST", "(PATH)[]? | FIRST | SECOND", "PATH | map(FIRST)", "PATH | map(FIRST)", "[(PATH)[] | FIRST]", "PATH | map(FIRST) | map(SECOND)",
		"PATH | map(FIRST)[] | SECOND", "def f: FIRST; PATH | map(f)", "(PATH)[] as $e | $e | FIRST", "INDEX({k: 1}; .k) as $i | (PATH)[] | $i[.k | tostring]",
		"PATH | map(select(.id > 40))", "PATH | map(empty)", "(PATH)[] | input_filename"))
}

func writeInput(t *testing.T, text string) string {
	name := filepath.Join(t.TempDir(), "in")
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

// runOn is run for the inputs of a Definition.
func runOn(t *testing.T, d job.Definition, s job.Setup) (string, error) {
	var out strings.Builder
	s.Writers = map[string]io.Writer{job.Standard: &out}
	_, err := compile(t, d).Run(t.Context(), s)
	return out.String(), err
}

// A low MaxRecord makes short arrays stream, which a high one leaves in their records.
func TestLongArraysAgreeWithWholeRecords(t *testing.T) {
	seed, count := setting(t, "WEIR_TEST_SEED", 1), setting(t, "WEIR_TEST_PROGRAMS", 1000)/2
	for number := range count {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, number))}
		l := g.layout()
		text := g.documents(l, g.pick("", " ", "\n", "\r\n  "))
		at := g.IntN(len(text))
		if g.oneIn(4) {
			text = text[:at] + g.pick("", `"`, ",", "]", "}", "[", "\n", "\\", "\xff") + text[min(len(text), at+g.IntN(2)):]
		}
		d := job.Definition{Program: g.elementwise(l.path), Inputs: []string{writeInput(t, text)}, Workers: 1 + g.IntN(5)}
		indent := g.IntN(4) - 1
		if g.oneIn(4) {
			d.Indent, d.SortKeys, d.JoinOutput = &indent, g.oneIn(2), g.oneIn(2)
		}
		s := job.Setup{BlockSize: 1 << (5 + g.IntN(10))}
		if g.oneIn(2) {
			d.Inputs, s.Stdin = nil, strings.NewReader(text)
		}
		want, wantErr := runOn(t, d, s)
		d.MaxRecord, s.Stdin = elementLimit, strings.NewReader(text)
		got, err := runOn(t, d, s)
		// A failure comes after the results of the elements before it, or of one that is wrong and still valid.
		failedAlike := errors.As(err, new(*fault.RecordError)) && wantErr != nil && strings.HasPrefix(got, want)
		_, invalid := runOn(t, job.Definition{Program: l.path + " | arrays // error"}, job.Setup{Stdin: strings.NewReader(text)})
		if !failedAlike && (got != want || err != nil || wantErr != nil) && (invalid == nil || err == nil) {
			t.Errorf("trial %d: %s ended with %v, want %v%s", number, d.Program, err, wantErr, difference(outcome{stdout: got}, outcome{stdout: want}))
		}
	}
}

func TestEachLongArrayIsInOneShard(t *testing.T) {
	for number := range uint64(60) {
		g := &generator{Rand: rand.New(rand.NewPCG(1, number))}
		text := g.documents(layout{record: `{"items":[%s]}`}, "")
		if g.oneIn(3) {
			text = "{\n  \"items\": [\n" + strings.Repeat("{},\n", 500) + "1]}" + text
		}
		d := job.Definition{Program: ".items[]", Inputs: []string{writeInput(t, text)}}
		want, _ := runOn(t, d, job.Setup{})
		var got string
		d.MaxRecord, d.Shard = int64(len(text)+1), input.Shard{Count: 2 + g.IntN(5)}
		if !strings.Contains(text, "]}{") && !strings.Contains(text, "]} {") { // else a line is longer than its array
			d.MaxRecord = elementLimit
		}
		for d.Shard.Index = 1; d.Shard.Index <= d.Shard.Count; d.Shard.Index++ {
			part, err := runOn(t, d, job.Setup{BlockSize: 1 << (5 + g.IntN(10))})
			if err != nil {
				t.Errorf("trial %d: %v", number, err)
			}
			got += part
		}
		if got != want {
			t.Errorf("trial %d:%s", number, difference(outcome{stdout: got}, outcome{stdout: want}))
		}
	}
}

func TestFaultsAroundALongArray(t *testing.T) {
	const before, elements = `{"items":[]}` + "\n{\n\"items\":[\n", 600
	array := before + strings.Repeat("1,\n", elements)
	for text, want := range map[string]string{
		array + `"a"]}`:                     `604: string ("a") and number (1) cannot be added`,
		array + `1,]}`:                      "604: invalid JSON: expected a value",
		array + "{\"a\" 1}]}":               "604: invalid JSON",
		array:                               "604: the input ends inside a value",
		array + "1],\n\"items\":[]}":        "605: a key on the way to the array appears twice",
		array + "1]\n}\n{\"items\":[true]}": "606: boolean (true) and number (1) cannot be added",
		array + "1]\n}\n\n]":                "607: invalid JSON",
		array + `"` + strings.Repeat("x", elementLimit) + `"]}`:    "604: the record is too large",
		`{"items":{"a":"` + strings.Repeat("x", 2000) + `"}}`:      "1: the record is too large",
		"\n" + `{"other":[` + strings.Repeat("1,", 2000) + `1]}`:   "2: the record is too large",
		before + `"` + strings.Repeat("x", elementLimit) + `",1]}`: "4: the record is too large",
	} {
		for _, size := range []int{16, 300, 0} {
			_, err := runOn(t, job.Definition{Program: ".items[] | . + 1", MaxRecord: elementLimit}, job.Setup{Stdin: strings.NewReader(text), BlockSize: size})
			if !errors.As(err, new(*fault.RecordError)) || !strings.Contains(err.Error(), ":"+want) {
				t.Errorf("in blocks of %d bytes, got %v, want %s", size, err, want)
			}
		}
	}
}

func TestWhatReadsElements(t *testing.T) {
	tee := func(program string) []job.Tee { return []job.Tee{{Program: program, Output: "tee"}} }
	for streams, definitions := range map[bool][]job.Definition{
		true: {
			{Program: `.a.b[].c`}, {Program: `.a[]`, Tees: tee(`.a[] | .b`), Output: "lake/"}, {Program: `map(.a)[]`, Output: "out.parquet"},
			{Program: `INDEX($side[]; .id) as $i | map($i[.id])`, Named: []job.Argument{{Name: "side", Input: "side"}}},
		},
		false: {
			{Program: `.a[], .b`}, {Program: `.a[] as $x | .b`}, {Program: `.[-1][]`}, {Program: `map(.a) | add`}, {Program: `.[] | input_line_number`},
			{Program: `map(debug)[]`}, {Program: `.b as $b | .a[] | $b`}, {Program: `.a[]`, Tees: tee(`.b[]`)}, {Program: `.[]`, Tees: tee(`map(.)`)},
			{Program: `.[]`, Rejects: "rejects"}, {Program: `map(.)`, Output: "lake/"}, {Program: `.[]`, Slurp: true}, {Program: `[[.[]][]], 1`},
		},
	} {
		for _, d := range definitions {
			compiled := compile(t, d)
			if steps := compiled.Explain(); strings.Contains(steps, "with each of its elements") != streams {
				t.Errorf("%+v runs so:\n%s", d, steps)
			}
		}
	}
}
