package csv

import (
	"bytes"
	std "encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
	"github.com/weir-streams/weir/stream"
)

const testMaxRecord = 1 << 16

// read returns a line for each record, and "LINE: ERROR" for each failure. It checks every tape
// against the one that the scanner makes of the same text.
func read(t testing.TB, r io.Reader, o ReadOptions, blockSize int) (lines []string) {
	t.Helper()
	h, head, err := ReadHeader(r, o, testMaxRecord)
	if bad, ok := errors.AsType[*HeaderError](err); ok {
		return []string{fmt.Sprintf("%d: %v", bad.Line, bad)}
	} else if err != nil {
		t.Fatal(err)
	}
	s := h.NewSplitter(io.MultiReader(bytes.NewReader(head[h.Size:]), r), cut.Options{
		Pool: &stream.Pool{Size: blockSize, Poison: true}, BlockSize: blockSize, MaxRecord: testMaxRecord,
		Offset: h.Size, Line: h.Lines + 1,
	})
	var d Decoder
	var b scan.Batch
	for {
		block, err := s.Next()
		switch {
		case errors.Is(err, io.EOF):
			return lines
		case err != nil:
			return append(lines, err.Error())
		case block.TooLarge:
			lines = append(lines, fmt.Sprintf("%d: %v", block.Line, ErrTooLarge))
			continue
		}
		d.Reset(h, block.Slab.Bytes, testMaxRecord)
		for {
			rows, err := d.Next(&b, nil)
			if bad, ok := errors.AsType[*RowError](err); ok {
				lines = append(lines, fmt.Sprintf("%d: %v", int(block.Line)+bad.Line+bad.Below, bad))
				continue
			} else if err != nil {
				break
			}
			checkTape(t, &b)
			for i := range rows {
				lines = append(lines, string(value.AppendJSON(nil, value.Record(&b, i))))
			}
		}
		if want := bytes.Count(block.Slab.Bytes, []byte{h.newline}); d.Lines() != want {
			t.Fatalf("%d lines were counted in %q, which has %d", d.Lines(), block.Slab.Bytes, want)
		}
		block.Slab.Release()
	}
}

func checkTape(t testing.TB, b *scan.Batch) {
	t.Helper()
	var s scan.Scanner
	var want scan.Batch
	s.Reset(b.Text)
	if err := s.ScanAll(&want); err != nil {
		t.Fatalf("%s: %v", b.Text, err)
	}
	same := func(a, b scan.Entry) bool {
		a.Flags, b.Flags = a.Flags&^scan.Dirty, b.Flags&^scan.Dirty // the scanner suspects every \u
		return a == b
	}
	if !slices.EqualFunc(b.Tape, want.Tape, same) {
		t.Fatalf("%s:\n got %v\nwant %v", b.Text, b.Tape, want.Tape)
	}
}

func TestRead(t *testing.T) {
	var declared shape.Shape
	for name, types := range map[string]shape.Types{
		"s": shape.String, "o": shape.String | shape.Null, "n": shape.Integer, "l": shape.Array,
	} {
		declared.Field(&declared.Root, name).Types = types
	}
	long := strings.Repeat("x", 3*testMaxRecord)
	for _, c := range []struct {
		name, text string
		options    ReadOptions
		want       string
	}{
		{name: "empty"},
		{name: "only a header", text: "a,b"},
		{
			name: "types", text: "a,b,c,d,e,f,g,h,i\n12,-1.50e+3,007,+1,tRUE,,1.,1e,false \n",
			want: `{"a":12,"b":-1.50e+3,"c":"007","d":"+1","e":true,"f":null,"g":"1.","h":"1e","i":"false "}`,
		},
		{name: "all quoted", text: "\"a\",\"b\"\r\n\"1\",\"\"\r\n\"\",\"\"", want: `{"a":1,"b":null} {"a":null,"b":null}`},
		{name: "decimal comma", text: "\ufeffa;b;c\r\n3,5;x, y;1.234,5\r\n", want: `{"a":3.5,"b":"x, y","c":"1.234,5"}`},
		{name: "comma in a name", text: "a;b, c, d\n1;2\n", want: `{"a":1,"b, c, d":2}`},
		{name: "sep line", text: "sep=:\na:b,c\n1:x\n", want: `{"a":1,"b,c":"x"}`},
		{name: "given separator", text: "a b,c\n1 x\n", options: ReadOptions{Separator: ' '}, want: `{"a":1,"b,c":"x"}`},
		{name: "bare CR", text: "a,b\r1,\"x\ry\"\r2\r", want: `{"a":1,"b":"x\ry"} 4: the row has 1 cell, and the header has 2`},
		{name: "doubled CR", text: "a,b\r\r\n1,x\r\r\n2,\"y\"\r\r\n", want: `{"a":1,"b":"x"} {"a":2,"b":"y"}`},
		{name: "quoted CR", text: "\"a\r\nb\",c\r\n\"1\r\n2\",\"\"\"\"\r\n", want: `{"a\r\nb":"1\r\n2","c":"\""}`},
		{name: "blank rows", text: "\n,\na,b\n\n1,x\n,\n  \n,,,\n", want: `{"a":1,"b":"x"}`},
		{name: "names", text: "a,a,,a_2,a\n1,2,3,4,5\n", want: `{"a":1,"a_3":2,"column_3":3,"a_2":4,"a_4":5}`},
		{name: "inch mark", text: "a,b\n1,5\" disk\n2,\\\n", want: `{"a":1,"b":"5\" disk"} {"a":2,"b":"\\"}`},
		{name: "one column", text: "a\nx\ny;z\n\"p,q\"\n", want: `{"a":"x"} {"a":"y;z"} {"a":"p,q"}`},
		{name: "title", text: "Sales\n\na;b\n1;x\n", want: "1: " + (&TitleError{2}).Error()},
		{name: "padded title", text: "Sales,,\na,b,c\n", want: "1: " + (&TitleError{1}).Error()},
		{name: "two titles", text: "Sales\n2026\na;b\n1;x\n", want: "1: " + (&TitleError{2}).Error()},
		{name: "skipped title", text: "5\" disks\na,b\n1,x\n", options: ReadOptions{SkipLines: new(1)}, want: `{"a":1,"b":"x"}`},
		{name: "no title", text: "a\nx;y\n", options: ReadOptions{SkipLines: new(0)}, want: `{"a":"x;y"}`},
		{name: "no header", text: "1,x\n2\n", options: ReadOptions{NoHeader: true}, want: `[1,"x"] 2: the row has 1 cell, and the first row has 2`},
		{name: "strings", text: "a,b,c\n1,,true\n", options: ReadOptions{Strings: true}, want: `{"a":"1","b":"","c":"true"}`},
		{name: "wanted", text: "a,b,c\n1,2,3\n", options: ReadOptions{Wanted: func(name string) bool { return name == "b" }}, want: `{"b":2}`},
		{name: "none wanted", text: "a,b\n1,2\n", options: ReadOptions{Wanted: func(string) bool { return false }}, want: `{}`},
		{
			name: "declared", text: "s,o,n,l,x\n12,true,007,\"[1, {\"\"k\"\":2}]\",5\n,,,[,\n", options: ReadOptions{Types: &declared.Root},
			want: `{"s":"12","o":"true","n":7,"l":[1,{"k":2}],"x":5} {"s":"","o":null,"n":null,"l":"[","x":null}`,
		},
		{name: "unquoted TSV", text: "a\tb\n\"hi\" she said\t1\n", want: `{"a":"\"hi\" she said","b":1}`},
		{name: "text after a quote", text: "a,b\n\"x\"y,1\n2,z\n", want: "2: " + ErrTextAfterQuote.Error() + ` {"a":2,"b":"z"}`},
		{name: "unclosed quote", text: "a,b\n\"1\n\",\"x\n2,y\n", want: "3: " + ErrUnclosedQuote.Error()},
		{name: "Latin-1", text: "a,b\n1,caf\xe9\n2,x\n", want: "2: " + ErrNotUTF8.Error() + ` {"a":2,"b":"x"}`},
		{name: "Latin-1 header", text: "caf\xe9,b\n", want: "1: " + ErrNotUTF8.Error()},
		{name: "long row", text: "a,b\n1,\"" + long + "\"\n2\n", want: "2: " + ErrTooLarge.Error() + " 3: the row has 1 cell, and the header has 2"},
		{name: "long header", text: long, want: "1: " + ErrTooLarge.Error()},
		{name: "runaway quote", text: "a,b\n1,\"x\n" + long + "\"\n", want: (&RunawayError{}).Error()},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := strings.Join(read(t, strings.NewReader(c.text), c.options, 4096), " "); got != c.want {
				t.Errorf("\n got %s\nwant %s", got, c.want)
			}
			if len(c.text) > 1000 {
				return
			}
			if got := strings.Join(read(t, iotest.OneByteReader(strings.NewReader(c.text)), c.options, 1), " "); got != c.want {
				t.Errorf("a byte at a time:\n got %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestBlocksDoNotShow(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		pieces := []string{"a", "12", ",", ",", "\n", "\r\n", `"`, `""`, `,"`, `",`, "\"\n", strings.Repeat("text ", r.IntN(300))}
		text := "a,b\n"
		for len(text) < 30_000 {
			text += pieces[r.IntN(len(pieces))]
		}
		want := read(t, strings.NewReader(text), ReadOptions{}, 1<<20)
		for _, size := range []int{7, 1500, 9000} {
			if got := read(t, strings.NewReader(text), ReadOptions{}, size); !slices.Equal(got, want) {
				t.Fatalf("seed %d: blocks of %d bytes give other records", seed, size)
			}
		}
	}
}

// FuzzRead holds the reader to encoding/csv wherever that accepts the text, but for these differences:
//   - a CR before a newline in a quoted cell is kept, and more than one before a row's end is dropped;
//   - a bare CR can end lines;
//   - rows of nothing but separators and spaces, a byte-order mark and a sep= line are skipped;
//   - text that is not UTF-8 is refused.
//
// It also accepts a quote inside an unquoted cell, as LazyQuotes does.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{"a,b\n1,2\n", "\"a\r\n\"\"\",\r\n,\"\"", "x\n\n\"\n", "a;b\n1,5;\"", "t\n\"a\"b\tc\r"} {
		f.Add(seed, uint8(3))
		f.Add(strings.Repeat(seed, 20), uint8(200)) // long enough for appendShortCells
	}
	f.Fuzz(func(t *testing.T, text string, blockSize uint8) {
		if len(text) > testMaxRecord/2 {
			return
		}
		whole := read(t, strings.NewReader(text), ReadOptions{}, 1<<16)
		if got := read(t, iotest.OneByteReader(strings.NewReader(text)), ReadOptions{}, int(blockSize)+1); !slices.Equal(got, whole) {
			t.Fatalf("in pieces %q, at once %q", got, whole)
		}
		rows, err := std.NewReader(strings.NewReader(text)).ReadAll()
		if err != nil || !utf8.ValidString(text) || strings.Contains(strings.ReplaceAll(text, "\r\n", ""), "\r") ||
			strings.HasPrefix(text, "\ufeff") || strings.Contains(strings.ToLower(text), "sep=") {
			return
		}
		var got [][]string
		for _, line := range read(t, strings.NewReader(text), ReadOptions{Separator: ',', NoHeader: true, Strings: true}, int(blockSize)+1) {
			var row []string
			if err := json.Unmarshal([]byte(line), &row); err != nil {
				t.Fatalf("%s: %v", line, err)
			}
			for i := range row {
				row[i] = strings.ReplaceAll(row[i], "\r\n", "\n")
			}
			got = append(got, row)
		}
		blank := func(row []string) bool { return strings.Trim(strings.Join(row, ""), " ") == "" }
		if !slices.EqualFunc(slices.DeleteFunc(got, blank), slices.DeleteFunc(rows, blank), slices.Equal) {
			t.Fatalf("got %q, want %q", got, rows)
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 0))
	text := []byte("ts,level,path,status,ms,bytes,msg\n")
	for len(text) < 256<<10 {
		text = fmt.Appendf(text, "2026-01-01T00:00:00.%03dZ,info,/api/v1/%d,200,%.3f,%d,%s\n",
			r.IntN(1000), r.IntN(1e5), r.ExpFloat64()*40, r.IntN(1e5), strings.Repeat("word ", 3+r.IntN(6)))
	}
	h, _, err := ReadHeader(bytes.NewReader(text), ReadOptions{}, testMaxRecord)
	if err != nil {
		b.Fatal(err)
	}
	var d Decoder
	var batch scan.Batch
	var rows []Span
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		d.Reset(h, text[h.Size:], testMaxRecord)
		for err = nil; err == nil; {
			rows, err = d.Next(&batch, rows[:0])
		}
	}
}

func TestShortCellsAgreeWithOthers(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	pieces := []string{"0", "0", "1", "9", "25", "4070", ".", ".", "-", ":", "/", "e", "+", ",", "t", "True", "false", "é", "\\", strings.Repeat("x", 31)}
	text := []byte("a;" + strings.Repeat("k", 28) + ";" + strings.Repeat("l", 29) + ";\\\n")
	for i := range 80_000 {
		for range r.IntN(6) {
			text = append(text, pieces[r.IntN(len(pieces))]...)
		}
		text = append(text, ";;;\n"[i%4])
	}
	quick, plain := read(t, bytes.NewReader(text), ReadOptions{}, 1<<16), plainly(t, text)
	if !slices.Equal(quick, plain) || len(plain) < 19_000 {
		t.Errorf("%d and %d records differ", len(quick), len(plain))
	}
}

// plainly returns the records of a table, with no cell taken the short way.
func plainly(t *testing.T, text []byte) (lines []string) {
	h, _, err := ReadHeader(bytes.NewReader(text), ReadOptions{}, testMaxRecord)
	if err != nil {
		t.Fatal(err)
	}
	for i := range h.columns {
		h.columns[i].short = false
	}
	var d Decoder
	var b scan.Batch
	d.Reset(h, text[h.Size:], testMaxRecord)
	for err == nil {
		_, err = d.Next(&b, nil)
		for i := range b.Records {
			lines = append(lines, string(b.Source(i)))
		}
	}
	return lines
}
