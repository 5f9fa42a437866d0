package cut_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/stream"
)

func options(blockSize int) cut.Options {
	return cut.Options{Pool: &stream.Pool{Size: blockSize, Poison: true}, BlockSize: blockSize, MaxRecord: 1 << 20}
}

// A block is a cut.Block with its text at hand.
type block struct {
	cut.Block
	text   string
	inFile bool
}

func drain(c cut.Cutter, input string) (blocks []block, err error) {
	for {
		b, err := c.Next()
		if errors.Is(err, io.EOF) {
			return blocks, nil
		} else if err != nil {
			return blocks, err
		}
		if b.Slab == nil {
			blocks = append(blocks, block{b, input[b.Offset:][:b.Size], true})
			continue
		}
		blocks = append(blocks, block{b, string(b.Slab.Bytes), false})
		b.Slab.Release()
	}
}

func join(blocks []block) string {
	var all strings.Builder
	for _, b := range blocks {
		all.WriteString(b.text)
	}
	return all.String()
}

// scanned returns the records of each text in turn, up to the first bad one.
func scanned(blocks ...block) (records []string, valid bool) {
	var s scan.Scanner
	var batch scan.Batch
	for _, b := range blocks {
		s.Reset([]byte(b.text))
		for {
			err := s.Scan(&batch)
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return records, false
			}
			for i := range batch.Records {
				records = append(records, string(batch.Source(i)))
			}
		}
	}
	return records, true
}

func gap(r *rand.Rand) string { return []string{"", "", "", " ", "\n", "\r\n\t", "\n\n"}[r.IntN(7)] }

func randomValue(r *rand.Rand, depth int) string {
	if depth == 0 || r.IntN(3) == 0 {
		leaves := []string{`1`, `-2.5e3`, `true`, `null`, `""`, `"a\\"`, `"}\"{,"`, `"水\n[ long enough for a word"`}
		return leaves[r.IntN(len(leaves))]
	}
	members, object := make([]string, r.IntN(4)), r.IntN(2) == 0
	for i := range members {
		members[i] = gap(r) + randomValue(r, depth-1) + gap(r)
		if object {
			members[i] = fmt.Sprintf(`%s"k%d"%s:%s`, gap(r), i, gap(r), members[i])
		}
	}
	if object {
		return "{" + strings.Join(members, ",") + "}"
	}
	return "[" + strings.Join(members, ",") + "]"
}

func damage(r *rand.Rand, text string) string {
	const junk = "\"\\{}[],:\n\x00x\xff"
	i := r.IntN(len(text))
	return text[:i] + junk[r.IntN(len(junk)):][:r.IntN(2)] + text[i+r.IntN(2):]
}

// lender lends the bytes of r in slabs of every size, and now and then leaves some to be read.
func lender(r io.Reader, pool *stream.Pool) func() *stream.Slab {
	sizes := rand.New(rand.NewPCG(1, 1))
	return func() *stream.Slab {
		slab := pool.Get()
		n, _ := r.Read(slab.Bytes[:sizes.IntN(pool.Size+1)])
		if n == 0 {
			slab.Release()
			return nil
		}
		slab.Bytes = slab.Bytes[:n]
		return slab
	}
}

// checkRecords cuts input in each way and compares the outcome with that of scanning it whole.
func checkRecords(t *testing.T, input string, blockSize int) {
	want, wantValid := scanned(block{text: input})
	for _, way := range []string{"filled", "eager", "file", "lent"} {
		o, r := options(blockSize), io.Reader(strings.NewReader(input))
		switch way {
		case "eager":
			o.Eager, r = true, iotest.HalfReader(r)
		case "lent":
			o.Lend = lender(r, o.Pool)
		case "file":
			o.File, o.FileSize = strings.NewReader(input), int64(len(input))
		}
		blocks, err := drain(cut.Records(r, o), input)
		if err != nil || join(blocks) != input {
			t.Fatalf("%s, size %d: %q became %q, %v", way, blockSize, input, join(blocks), err)
		}
		if got, valid := scanned(blocks...); valid != wantValid || !slices.Equal(got, want) {
			t.Fatalf("%s, size %d: %q gave %q (valid: %v), want %q (%v)", way, blockSize, input, got, valid, want, wantValid)
		}
	}
}

func TestCutsDoNotChangeRecords(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		input := " "
		for range r.IntN(8) {
			input += randomValue(r, 3) + gap(r)
		}
		if r.IntN(3) == 0 {
			input = damage(r, input)
		}
		checkRecords(t, input, 1+r.IntN(90))
	}
}

func FuzzRecords(f *testing.F) {
	f.Add("{\"a\":\n[1,\"\\\\\"]}\n2 3\"x\"{}\n", uint8(3))
	f.Fuzz(func(t *testing.T, input string, size uint8) { checkRecords(t, input, 1+int(size)) })
}

func TestPlainFileIsLeftInPlace(t *testing.T) {
	input := strings.Repeat("{\"sensor\":\"roof\"}\n", 10000)
	o := options(16 << 10)
	o.File, o.FileSize = strings.NewReader(input), int64(len(input))
	blocks, err := drain(cut.Records(nil, o), input)
	if err != nil || join(blocks) != input {
		t.Fatalf("the blocks are not the input: %v", err)
	}
	for i, b := range blocks[:len(blocks)-1] {
		if !b.inFile {
			t.Errorf("block %d of %d was copied", i, len(blocks))
		}
	}
}

var errReadTooFar = errors.New("read too far")

func thenFail(text string) io.Reader {
	return io.MultiReader(strings.NewReader(text), iotest.ErrReader(errReadTooFar))
}

type countingReader struct {
	io.Reader
	reads int
}

func (c *countingReader) Read(p []byte) (int, error) {
	c.reads++
	return c.Reader.Read(p)
}

func TestEagerNeedsNoFurtherRead(t *testing.T) {
	for _, input := range []string{
		`{"a":"}"}`, "12\n", "{\n\"a\":1\n}\n", `"s"`,
		"{\"torn\n", "{\"a\":\x00", strings.Repeat("[", scan.MaxDepth+1),
	} {
		o, r := options(1<<16), &countingReader{Reader: thenFail(input)}
		o.Eager = true
		if b, err := cut.Records(r, o).Next(); err != nil || b.Size != len(input) || r.reads != 1 {
			t.Errorf("%.20q: %d bytes after %d reads, %v", input, b.Size, r.reads, err)
		}
	}
}

func TestTooLargeIsRefusedWithoutTheRest(t *testing.T) {
	o := options(16)
	o.MaxRecord = 100
	blocks, err := drain(cut.Records(thenFail("1\n\""+strings.Repeat("x", 140)), o), "")
	if last := blocks[len(blocks)-1]; err != nil || !last.TooLarge || last.Offset != 2 || last.Size != 100 {
		t.Errorf("got %+v, %v", blocks, err)
	}
}

func TestLongLineCostsOnlyItself(t *testing.T) {
	o := options(8)
	o.MaxRecord, o.Lines, o.Line = 10, true, 1
	blocks, err := drain(cut.Records(strings.NewReader("1\n"+strings.Repeat("x", 99)+"\n0123456789\r\n"), o), "")
	var got []string
	for _, b := range blocks {
		got = append(got, fmt.Sprintf("%d@%d %v %s", b.Line, b.Offset, b.TooLarge, b.text))
	}
	if want := []string{"1@0 false 1\n", "2@2 true xxxxxxxxxx", "3@102 false 0123456789\r\n"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestIndented(t *testing.T) {
	for head, want := range map[string]string{
		"{\n  \"a\": 1\n}\n":                   "yes",
		"\ufeff\r\n{ \"a\": 1,\r\n  \"b\": 2}": "yes",
		"[\n" + strings.Repeat("{},\n", 9):     "yes",
		"{\"a\":1}\n{\n}":                      "no",
		"{\n{\"a\":1}\n{}\n":                   "no",
		"{\"a\":[\n{\"a\":1}\n{\"a\":2}\n":     "no",
		"{\"a\":\"b\n  c\"}\n":                 "no",
		"{\"a\":1,\n\"b\":2}\n":                "no",
		"{\n":                                  "unsure",
		"\n":                                   "unsure",
	} {
		got := "unsure"
		if indented, sure := cut.Indented([]byte(head)); indented {
			got = "yes"
		} else if sure {
			got = "no"
		}
		if got != want {
			t.Errorf("%q: %s, want %s", head, got, want)
		}
	}
}

// checkWalks compares both walks of one document with encoding/json.
func checkWalks(t *testing.T, input string, blockSize int) {
	records, valid := scanned(block{text: input})
	blocks, err := drain(cut.Events(strings.NewReader(input), options(blockSize)), "")
	if _, eventsValid := scanned(blocks...); (err == nil) != valid || !eventsValid {
		t.Fatalf("events of %q (valid: %v): %q, %v", input, valid, join(blocks), err)
	}

	blocks, err = drain(cut.Elements(strings.NewReader(input), []cut.Step{{Key: "k1", Index: -1}}, options(blockSize)), "")
	got, gotValid := scanned(blocks...)
	if !valid && err == nil && gotValid {
		t.Fatalf("elements of invalid %q: no error", input)
	}
	var document map[string]json.RawMessage
	var want []json.RawMessage
	if len(records) != 1 || !valid || strings.Count(input, `"k1"`) > 1 && err != nil || json.Unmarshal([]byte(input), &document) != nil {
		return
	}
	if isArray := json.Unmarshal(document["k1"], &want) == nil && want != nil; isArray != (err == nil) {
		t.Fatalf("elements of %q: %v", input, err)
	}
	if !slices.EqualFunc(got, want, func(a string, b json.RawMessage) bool { return bytes.Equal([]byte(a), b) }) && err == nil {
		t.Fatalf("elements of %q: %q, want %q", input, got, want)
	}
	for _, b := range blocks {
		if line := 1 + strings.Count(input[:b.Offset], "\n"); b.Line != int64(line) {
			t.Fatalf("elements of %q: offset %d is on line %d, not %d", input, b.Offset, line, b.Line)
		}
	}
}

func TestWalksValidateEveryByte(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 5000 {
		input := fmt.Sprintf(`{"k0":%s,"k1":[%s,%s%s],"k2":%s}`,
			randomValue(r, 2), randomValue(r, 2), gap(r), randomValue(r, 2), randomValue(r, 2))
		switch r.IntN(4) {
		case 0:
			input = randomValue(r, 3)
		case 1, 2:
			input = damage(r, input)
		}
		checkWalks(t, input, 1+r.IntN(60))
	}
}

func FuzzWalks(f *testing.F) {
	f.Add("{\"k0\":[{}],\n\"k1\":[1, \"a\\\"\",{\"b\":[]}]}", uint8(5))
	f.Fuzz(func(t *testing.T, input string, size uint8) { checkWalks(t, input, 1+int(size)) })
}

func TestEvents(t *testing.T) {
	blocks, err := drain(cut.Events(strings.NewReader("3 []\n{\"a\":[1,{}],\n\"b\":{\"c\":null}}"), options(64)), "")
	want := "[[],3][[],[]]\n" + `[["a",0],1][["a",1],{}][["a",1]]` + "\n" + `[["b","c"],null][["b","c"]][["b"]]`
	if got := join(blocks); got != want || err != nil {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestElementsPassOverOneThatIsTooLarge(t *testing.T) {
	o := options(8)
	o.MaxRecord = 10
	blocks, err := drain(cut.Elements(strings.NewReader("[1,{\"a\":\n\"\\\\\\\\\\\\\\\\\\\\\\\\\\\"]\"},\n2]"), nil, o), "")
	if err != nil || len(blocks) != 3 || !blocks[1].TooLarge || blocks[2].text != " \n2" || blocks[2].Line != 2 {
		t.Errorf("got %+v, %v", blocks, err)
	}
}

func BenchmarkElements(b *testing.B) {
	input := "[" + strings.Repeat(`{"sensor":"roof-7","temperatureC":21.5,"tags":["north","old"]},`, 1<<16) + "0]"
	b.SetBytes(int64(len(input)))
	o := options(256 << 10)
	o.Pool.Poison = false
	for b.Loop() {
		c := cut.Elements(strings.NewReader(input), nil, o)
		for block, err := c.Next(); err == nil; block, err = c.Next() {
			block.Slab.Release()
		}
	}
}

func TestLongRecordsShareSlabs(t *testing.T) {
	const records = 100
	o := options(1 << 10)
	c := cut.Records(strings.NewReader(strings.Repeat(`"`+strings.Repeat("x", 40_000)+"\"\n", records)), o)
	slabs := map[*byte]bool{}
	for b, err := c.Next(); err == nil; b, err = c.Next() {
		slabs[&b.Slab.Bytes[0]] = true
		b.Slab.Release()
	}
	// Under the race detector, a sync.Pool drops a quarter of what it is given.
	if len(slabs) == 0 || len(slabs) > records/2 {
		t.Errorf("%d slabs for %d records", len(slabs), records)
	}
}
