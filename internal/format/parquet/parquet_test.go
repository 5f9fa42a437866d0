package parquet_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/format/parquet"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/vector"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func eachBatch(text []byte, visit func(*scan.Batch)) {
	var s scan.Scanner
	var b scan.Batch
	s.Reset(text)
	for err := s.Scan(&b); !errors.Is(err, io.EOF); err = s.Scan(&b) {
		visit(must(&b, err))
	}
}

// write returns a file with about groupRows rows in each group.
func write(text []byte, groupRows int) []byte {
	weight := groupRows * (len(text)/max(bytes.Count(text, []byte("}\n")), 1)/2 + 32)
	return must(table.ParquetOf(column.Of(column.Struct), text, table.ParquetOptions{GroupWeight: weight}))
}

func everything() parquet.Options {
	return parquet.Options{Needs: reach.All(), EndRow: 1 << 62, BlockSize: 64 << 10}
}

func readFrom(t testing.TB, source io.ReaderAt, size int, o parquet.Options) (text []byte, err error) {
	f, err := parquet.Open(source, int64(size), 0)
	if err != nil {
		return nil, err
	}
	const most = 16 << 20 // a damaged count can make any number of rows
	errEnough := errors.New("enough")
	err = f.ReadRows(t.Context(), o, func(row value.Value) error {
		text = append(value.AppendJSON(text, row), '\n')
		if len(text) > most {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return text, nil
	}
	return text, err
}

func read(t testing.TB, file []byte, o parquet.Options) ([]byte, error) {
	return readFrom(t, bytes.NewReader(file), len(file), o)
}

// decode returns the values of text without their null members, since absent and null are one.
func decode(text []byte) (values []any) {
	var strip func(v any) any
	strip = func(v any) any {
		switch v := v.(type) {
		case map[string]any:
			for key, member := range v {
				if strip(member) == nil {
					delete(v, key)
				}
			}
		case []any:
			for _, item := range v {
				strip(item)
			}
		}
		return v
	}
	for d := json.NewDecoder(bytes.NewReader(text)); d.More(); {
		var v any
		d.UseNumber()
		err := d.Decode(&v)
		values = append(values, strip(must(v, err)))
	}
	return values
}

func assertSameRows(t *testing.T, got, want []byte) {
	t.Helper()
	gotRows, wantRows := decode(got), decode(want)
	if len(gotRows) != len(wantRows) {
		t.Fatalf("%d rows, want %d", len(gotRows), len(wantRows))
	}
	for i := range gotRows {
		if !reflect.DeepEqual(gotRows[i], wantRows[i]) {
			t.Fatalf("row %d is\n%v, want\n%v", i, gotRows[i], wantRows[i])
		}
	}
}

// randomType returns a maker of values that are mostly of one type, as jq prints them.
func randomType(r *rand.Rand, depth int) func() string {
	spread := 1 << r.IntN(40) // from always the same to never
	var next func() string
	switch kind := r.IntN(6 + 4*min(depth, 1)); kind {
	case 0:
		next = func() string { return fmt.Sprint(r.IntN(2) == 0) }
	case 1:
		next = func() string { return fmt.Sprint((r.Int64N(int64(spread)) - 3) << 22) }
	case 2:
		next = func() string { return string(value.AppendJSON(nil, value.Float(float64(r.IntN(spread))/8-2))) }
	case 3, 4:
		pad := strings.Repeat([]string{"", "é", `\"\n`}[r.IntN(3)], r.IntN(70))
		next = func() string { return fmt.Sprintf(`"%s%.0d"`, pad, r.IntN(spread)) }
	case 5:
		next = func() string { return []string{`1.50`, `"x"`, `{}`, `[{"a":[]}]`}[r.IntN(4)] }
	case 6, 7:
		item := randomType(r, depth-1)
		next = func() string {
			items := make([]string, r.IntN(4))
			for i := range items {
				items[i] = item()
			}
			return "[" + strings.Join(items, ",") + "]"
		}
	default:
		next = randomObject(r, depth-1)
	}
	nulls := []int{0, 0, 2, 9, 10}[r.IntN(5)]
	return func() string {
		if r.IntN(10) < nulls {
			return "null"
		}
		return next()
	}
}

func randomObject(r *rand.Rand, depth int) func() string {
	keys := []string{"a", "b", "c.d", `k\"`, "list", "element"}[r.IntN(5):]
	makers, absences := make([]func() string, len(keys)), r.IntN(3)
	for i := range keys {
		makers[i] = randomType(r, depth)
	}
	return func() string {
		var members []string
		for _, i := range r.Perm(len(keys)) {
			if r.IntN(3) >= absences {
				members = append(members, `"`+keys[i]+`":`+makers[i]())
			}
		}
		return "{" + strings.Join(members, ",") + "}"
	}
}

func randomRows(r *rand.Rand, count int) (text []byte) {
	row := randomObject(r, 3)
	for range count {
		text = append(append(text, row()...), '\n')
	}
	return text
}

func TestRoundTrip(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		rows := 1 + r.IntN(300)
		if seed%15 == 0 {
			rows = 12_000 // several pages
		}
		text := randomRows(r, rows)
		file := write(text, 1+r.IntN(2*rows))
		o := everything()
		o.BlockSize = 1 << r.IntN(18)
		whole := must(read(t, file, o))
		assertSameRows(t, whole, text)

		o.FirstRow = r.Int64N(int64(rows))
		o.EndRow = o.FirstRow + r.Int64N(int64(rows)-o.FirstRow+1)
		lines := bytes.SplitAfter(whole, []byte("\n"))
		if got := must(read(t, file, o)); !bytes.Equal(got, bytes.Join(lines[o.FirstRow:o.EndRow], nil)) {
			t.Fatalf("seed %d: rows %d to %d differ from those of the whole", seed, o.FirstRow, o.EndRow)
		}
	}
}

func TestWideSparseRows(t *testing.T) {
	var text []byte
	for i := range 6000 {
		text = fmt.Appendf(text, `{"k%d":[%d]}`+"\n", min(i, 4100), i)
	}
	o := everything()
	o.Needs = reach.Union(reach.Member("k7", reach.All()), reach.Member("k4100", reach.All()))
	assertSameRows(t, must(read(t, write(text, 1<<20), o)), prune(text, o.Needs))
}

func prune(text []byte, needs *reach.Set) (pruned []byte) {
	eachBatch(text, func(b *scan.Batch) {
		for i := range b.Records {
			pruned = append(value.AppendJSON(pruned, needs.Prune(new(value.Arena), value.Record(b, i))), '\n')
		}
	})
	return pruned
}

func randomNeeds(r *rand.Rand, depth int) *reach.Set {
	switch kind := r.IntN(7); {
	case depth == 0 || kind == 0:
		return []*reach.Set{reach.All(), reach.Surface()}[r.IntN(2)]
	case kind == 1:
		return reach.Elements(randomNeeds(r, depth-1))
	case kind < 4:
		return reach.Union(randomNeeds(r, depth), randomNeeds(r, depth-1))
	}
	return reach.Member([]string{"b", "list", "element"}[r.IntN(3)], randomNeeds(r, depth-1))
}

func TestNarrowReadsKeepWhatIsNeeded(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 1))
		file, o := write(randomRows(r, 50), 20), everything()
		whole := must(read(t, file, o))
		for range 5 {
			o.Needs = randomNeeds(r, 4)
			if got, want := prune(must(read(t, file, o)), o.Needs), prune(whole, o.Needs); !bytes.Equal(got, want) {
				t.Fatalf("seed %d, %s: got\n%swant\n%s", seed, o.Needs, got, want)
			}
		}
	}
}

// A meteredFile counts its reads, and fails those past a limit.
type meteredFile struct {
	*bytes.Reader
	reads, bytes atomic.Int64
	limit        int64
}

var errSource = errors.New("the source failed")

func (m *meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	if m.reads.Add(1) > m.limit {
		return 0, errSource
	}
	m.bytes.Add(int64(len(p)))
	return m.Reader.ReadAt(p, offset)
}

func TestFetchesOnlyNeededColumns(t *testing.T) {
	var text []byte
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 9000 {
		text = fmt.Appendf(text, `{"a":%d,"b":true,"noise":"`, i%3)
		for range 64 {
			text = fmt.Appendf(text, "%016x", r.Uint64())
		}
		text = append(text, "\"}\n"...)
	}
	file, o := write(text, 1<<20), everything()
	o.Remote = true
	assertSameRows(t, must(read(t, file, o)), text) // a column that takes several reads

	o.Needs = reach.Union(reach.Member("a", reach.All()), reach.Member("b", reach.All()))
	source := &meteredFile{Reader: bytes.NewReader(file), limit: 100}
	must(readFrom(t, source, len(file), o))
	if reads, fetched := source.reads.Load(), source.bytes.Load(); reads != 2 || fetched > 70<<10 {
		t.Errorf("%d reads of %d bytes of %d, want one for the footer and a small one", reads, fetched, len(file))
	}
	for limit := range int64(3) {
		source := &meteredFile{Reader: bytes.NewReader(file), limit: limit}
		if _, err := readFrom(t, source, len(file), everything()); !errors.Is(err, errSource) {
			t.Errorf("after %d reads: %v, want the source's own error", limit, err)
		}
	}
}

func TestDamageIsNoticed(t *testing.T) {
	text := []byte(strings.Repeat(`{"a":1,"b":[{"c":"x"},null]}`+"\n"+`{"a":null,"b":[]}`+"\n", 20))
	file := write(text, 100)
	want := must(read(t, file, everything()))
	footer := bytes.Index(file, []byte("schema")) - 10
	for i := range file {
		if _, err := read(t, file[:i], everything()); !errors.As(err, new(*parquet.Error)) {
			t.Fatalf("cut at %d: %v", i, err)
		}
		for bit := range 8 {
			file[i] ^= 1 << bit
			got, err := read(t, file, everything())
			file[i] ^= 1 << bit
			// A footer has no checksum, so a changed name or type there is just another file.
			if err == nil && i < footer && !bytes.Equal(got, want) || err != nil && !errors.As(err, new(*parquet.Error)) {
				t.Fatalf("bit %d of byte %d changed: %v\n%s", bit, i, err, got)
			}
		}
	}
}

func TestASmallFileCannotAskForMuchMemory(t *testing.T) {
	const window = 4 << 10
	file := write(fmt.Appendf(nil, `{"a":%q}`, strings.Repeat("x", 100*window)), 1)
	f := must(parquet.Open(bytes.NewReader(file), int64(len(file)), window))
	if err := f.ReadRows(t.Context(), everything(), func(value.Value) error { return nil }); !errors.Is(err, codec.ErrWindow) || len(file) > window {
		t.Errorf("a file of %d bytes: %v", len(file), err)
	}
}

func TestALongRowIsNotMadeInFull(t *testing.T) {
	file, o := write([]byte(`{"a":["first"]}`+"\n"+`{"a":[`+strings.Repeat(`"text",`, 10_000)+`""]}`+"\n"), 2), everything()
	o.MaxRow = 100
	text, err := read(t, file, o)
	bad, ok := errors.AsType[*vector.BadRow](err)
	if !ok || !errors.Is(bad.Cause, vector.ErrTooLong) || len(bad.Text) > 200 || string(text) != `{"a":["first"]}`+"\n" {
		t.Errorf("got %q and %v", text, err)
	}
}

func FuzzRead(f *testing.F) {
	for seed := range uint64(4) {
		f.Add(write(randomRows(rand.New(rand.NewPCG(seed, 3)), 5), 3))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, err := read(t, file, everything()); err != nil && !errors.As(err, new(*parquet.Error)) {
			t.Fatal(err)
		}
	})
}

func TestNoRowsOrColumns(t *testing.T) {
	for _, text := range []string{"", "{}\n{}\n"} {
		if got := must(read(t, write([]byte(text), 10), everything())); string(got) != text {
			t.Errorf("%q reads back as %q", text, got)
		}
	}
}
