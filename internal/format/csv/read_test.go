package csv

import (
	"bytes"
	std "encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
)

func TestDialects(t *testing.T) {
	long := strings.Repeat("x", 3*testMaxRecord)
	runCases(t, []readCase{
		{name: "empty"},
		{name: "only a header", text: "a,b"},
		{name: "all quoted", text: "\"a\",\"b\"\r\n\"1\",\"\"\r\n\"\",\"\"", want: `{"a":1,"b":null} {"a":null,"b":null}`},
		{name: "comma in a name", text: "a;b, c, d\n1;2\n", want: `{"a":1,"b, c, d":2}`},
		{name: "commas in all cells", text: "p, EUR;q, kg\n3,5;1,5\n", want: `{"p, EUR":3.5,"q, kg":1.5}`},
		{name: "semicolons in quotes", text: "id,\"t;u\"\n1,\"a;b\"\n", want: `{"id":1,"t;u":"a;b"}`},
		{name: "semicolons in all rows", text: "id,t\n1,a;b\n2,c;d\n", want: `{"id":1,"t":"a;b"} {"id":2,"t":"c;d"}`},
		{name: "sep line", text: "sep=:\na:b,c\n1:x\n", want: `{"a":1,"b,c":"x"}`},
		{name: "quoted sep line", text: "\"sep=;\"\na;b,c\n1;x,y\n", want: `{"a":1,"b,c":"x,y"}`},
		{name: "given separator", text: "a b,c\n1 x\n", options: ReadOptions{Separator: ' '}, want: `{"a":1,"b,c":"x"}`},
		{name: "spaces after separators", text: "a, b, c\n1, \"x, y\", z\n2, ,\n", want: `{"a":1,"b":"x, y","c":"z"} {"a":2,"b":null,"c":null}`},
		{name: "spaces after some", text: "a, b\n1,x\n2, y\n", want: `{"a":1," b":"x"} {"a":2," b":" y"}`},
		{name: "bare CR", text: "a,b\r1,\"x\ry\"\r2\r", want: `{"a":1,"b":"x\ry"} 4: the row has 1 cell, and the header has 2`},
		{name: "doubled CR", text: "a,b\r\r\n1,x\r\r\n2,\"y\"\r\r\n", want: `{"a":1,"b":"x"} {"a":2,"b":"y"}`},
		{name: "quoted CR", text: "\"a\r\nb\",c\r\n\"1\r\n2\",\"\"\"\"\r\n", want: `{"a\r\nb":"1\r\n2","c":"\""}`},
		{name: "blank rows", text: "\n,\na,b\n\n1,x\n,\n  \n,,,\n", want: `{"a":1,"b":"x"}`},
		{name: "names", text: "a,a,,a_2,a\n1,2,3,4,5\n", want: `{"a":1,"a_3":2,"column_3":3,"a_2":4,"a_4":5}`},
		{name: "one column", text: "a\nx\ny;z\n\"p,q\"\n", want: `{"a":"x"} {"a":"y;z"} {"a":"p,q"}`},
		{name: "no header", text: "1,x\n2\n", options: ReadOptions{NoHeader: true}, want: `[1,"x"] 2: the row has 1 cell, and the first row has 2`},
		{name: "wanted", text: "a,b,c\n1,2,3\n", options: ReadOptions{Wanted: func(name string) bool { return name == "b" }}, want: `{"b":2}`},
		{name: "none wanted", text: "a,b\n1,2\n", options: ReadOptions{Wanted: func(string) bool { return false }}, want: `{}`},
		{name: "Latin-1", text: "a,b\n1,caf\xe9\n2,x\n", want: "2: " + errNotUTF8.Error() + ` {"a":2,"b":"x"}`},
		{name: "Latin-1 header", text: "caf\xe9,b\n", want: "1: " + errNotUTF8.Error()},
		{name: "long row", text: "a,b\n1,\"" + long + "\"\n2\n", want: "2: the record is too large… 3: the row has 1 cell…"},
		{name: "long header", text: long, want: "1: the header is too large…"},
		{name: "runaway quote", text: "a,b\n1,\"x\n" + long + "\"\n", want: "2: a quote opens in this row…"},
	})
}

func TestQuotes(t *testing.T) {
	tabs := ReadOptions{Separator: '\t'}
	runCases(t, []readCase{
		{name: "inch mark", text: "a,b\n1,5\" disk\n2,\\\n", want: `{"a":1,"b":"5\" disk"} {"a":2,"b":"\\"}`},
		{name: "text after a quote", text: "a,b\n\"x\"y,1\n2,z\n", want: "2: " + errTextAfterQuote.Error() + ` {"a":2,"b":"z"}`},
		{name: "unclosed quote", text: "a,b\n\"1\n\",\"x\n2,y\n", want: "3: " + errUnclosedQuote.Error()},
		{name: "backslashes", text: "a,b\n1,\"say \\\"hi,\n\\\" \\\\\"\n2,x\\y\n", want: `{"a":1,"b":"say \"hi,\n\" \\"} {"a":2,"b":"x\\y"}`},
		{name: "a folder", text: "a,b\n1,\"C:\\\"\n2,\"D:\\\"\n", want: `{"a":1,"b":"C:\\"} {"a":2,"b":"D:\\"}`},
		{name: "unquoted TSV", text: "a\tb\n\"hi\" she said\t1\n", want: `{"a":"\"hi\" she said","b":1}`},
		{name: "stray quotes", text: "a\tb\n1\t\"x\n2\ty\n3\tz\"\n", want: `{"a":1,"b":"\"x"} {"a":2,"b":"y"} {"a":3,"b":"z\""}`},
		{name: "stray quotes in a line", text: "a\tb\n\"x\ty\"\n", options: tabs, want: `{"a":"\"x","b":"y\""}`},
		{name: "a last stray quote", text: "a\tb\nw\tx\ny\t\"", want: `{"a":"w","b":"x"} {"a":"y","b":"\""}`},
		{name: "quoted TSV", text: "a\tb\n1\t\"x\ny\"\n2\t\"p\tq\"\n3\t\"\n\n\"\n", want: `{"a":1,"b":"x\ny"} {"a":2,"b":"p\tq"} {"a":3,"b":"\n\n"}`},
		{name: "dump", text: "a\tb\n\\N\t\"x\\ty\\\\\"\n2\tp\\\nq\\\tr\\d\n", want: `{"a":null,"b":"\"x\ty\\\""} {"a":2,"b":"p\nq\tr\\d"}`},
		{name: "quoted dump", text: "a\tb\n\\N\t\"x\"\"y\"\n", want: `{"a":null,"b":"x\"y"}`},
		{name: "no dump", text: "a\tb\n1\tC:\\temp\\New\n", want: `{"a":1,"b":"C:\\temp\\New"}`},
	})
}

func TestAroundTheTable(t *testing.T) {
	const isData, isUnits = "1: this looks like data…", "2: the row under the header seems to give units…"
	runCases(t, []readCase{
		{name: "title", text: "Sales\n\na;b\nx;y\n", want: `{"a":"x","b":"y"}`},
		{name: "padded title", text: "Sales,,\na,b,c\nx,y,z\n", want: `{"a":"x","b":"y","c":"z"}`},
		{name: "two titles", text: "Sales\n2026\na;b\n1;x\n", want: `{"a":1,"b":"x"}`},
		{name: "title with a comma", text: "Sales, May\na,b\nx,1\ny,2\n", want: `{"a":"x","b":1} {"a":"y","b":2}`},
		{name: "title of another dialect", text: "Sales, May\na;b\nx;1,5\ny;2,5\n", want: `{"a":"x","b":1.5} {"a":"y","b":2.5}`},
		{name: "commas in title and numbers", text: "Sales, May\n\np, net;q\nw;6,1730\nx;-1,5346\ny;5,1976\n", want: `{"p, net":"w","q":6.1730} {"p, net":"x","q":-1.5346} {"p, net":"y","q":5.1976}`},
		{name: "notes", text: "Source,Survey,,\nland,code,x,y\nA,AA,1,2\n", want: `{"land":"A","code":"AA","x":1,"y":2}`},
		{name: "title over one column", text: "Report\n\nn\n1\n2\n", want: `{"n":1} {"n":2}`},
		{name: "perhaps a title", text: "a,b\nx,y,z\np,q,r\n", want: "2: the row has 3 cells, and the header has 2: no row at the start fits it… 3: the row…"},
		{name: "unnamed columns", text: "a,,\n1,2,3\n", want: `{"a":1,"column_2":2,"column_3":3}`},
		{name: "an index", text: ",0,1\n0,5,6\n1,7,8\n", want: `{"column_1":0,"0":5,"1":6} {"column_1":1,"0":7,"1":8}`},
		{name: "skipped title", text: "5\" disks\na,b\n1,x\n", options: ReadOptions{SkipLines: new(1)}, want: `{"a":1,"b":"x"}`},
		{name: "no title", text: "a\nx;y\np;q\n", options: ReadOptions{SkipLines: new(0)}, want: `{"a":"x;y"} {"a":"p;q"}`},
		{name: "comments", text: "# a \"note, here\n#\na,b\nx,y\n", want: `{"a":"x","b":"y"}`},
		{name: "a header with #", text: "# note\n# x,y\n1,2\n3,4\n", want: `{"# x":1,"y":2} {"# x":3,"y":4}`},
		{name: "a header with # over text", text: "##v=1\n#a,b\nx,y\np,q\n", want: `{"#a":"x","b":"y"} {"#a":"p","b":"q"}`},
		{name: "rows with #", text: "a,b\n#1,x\n#2,y\n", want: `{"a":"#1","b":"x"} {"a":"#2","b":"y"}`},
		{name: "all with #", text: "#a,b\n#1,x\n", want: `{"#a":"#1","b":"x"}`},
		{name: "Zeek", text: "#path\tx\n#fields\ta\tb\n#types\tcount\tstring\n1\t-\n-\ty\n#close\tnow\n", want: `{"a":1,"b":"-"} {"a":null,"b":"y"}`},
		{name: "CloudFront", text: "#Version: 1.0\n#Fields: a b\n1\tx y\n", want: `{"a":1,"b":"x y"}`},
		{name: "IIS", text: "#Fields: a b\r\n1 x\r\n#Date: now\r\n#Fields: a b\r\n2 y\r\n", want: `{"a":1,"b":"x"} {"a":2,"b":"y"}`},
		{name: "other fields", text: "#Fields: a b\n1 x\n#Fields: b a\ny 2\n", want: `{"a":1,"b":"x"} 3: ` + errOtherFields.Error()},
		{name: "header again", text: "\ufeffa,b\nx,1\n\ufeffa,b\ny,2\n", want: `{"a":"x","b":1} {"a":"y","b":2}`},
		{name: "rows end in separators", text: "a,b\n1,x,\n2,,\n3,y,z\n", want: `{"a":1,"b":"x"} {"a":2,"b":null} 4: the row has 3 cells…`},
		{name: "all end in separators", text: "a,b,,\n1,x,,\n2,y\n", want: `{"a":1,"b":"x"} {"a":2,"b":"y"}`},
		{name: "a separator in a cell", text: "a,b\nx,\ny,z,\nw,\n", want: `{"a":"x","b":null} 3: the row has 3 cells… {"a":"w","b":null}`},
		{name: "units", text: "t,a,b\n,m,\nx,1,2\n", want: isUnits + ` {"t":"x","a":1,"b":2}`},
		{name: "units under a title", text: "Tides\na;b\nm;s\n1;2\n", want: `3: the row under… {"a":1,"b":2}`},
		{name: "no units", text: "a,b\nm,s\n1,2\n", options: ReadOptions{ColumnTypes: map[string]Type{"a": Text}}, want: `{"a":"m","b":"s"} {"a":"1","b":"2"}`},
		{name: "missing is no unit", text: "a,b\nNA,-\n1,2\n", want: `{"a":null,"b":null} {"a":1,"b":2}`},
		{name: "total", text: "y,n\n2025,1\n2026,2\nTotal:,3\n\n", want: `{"y":2025,"n":1} {"y":2026,"n":2} 4: the last row is labelled as a total; if it is data, give --type y=string`},
		{name: "total with more words", text: "k,t,n\na,x,1\nTotal sales,,1", want: `{"k":"a","t":"x","n":1} 3: the last row…`},
		{name: "no total", text: "k,n\na,1\nTotal,1\n", options: ReadOptions{ColumnTypes: map[string]Type{"k": Text}}, want: `{"k":"a","n":1} {"k":"Total","n":1}`},
		{name: "totals are a category", text: "k,n\nTotal,1\nTotal,2\n", want: `{"k":"Total","n":1} {"k":"Total","n":2}`},
		{name: "a film", text: "k,n\nHeat,1\nTotal Recall,2\n", want: `{"k":"Heat","n":1} {"k":"Total Recall","n":2}`},
		{name: "data", text: "1,\\N,x\n2,3,y\n", want: isData},
		{name: "one line of data", text: "1,2.5,x\n", want: isData},
		{name: "data with years", text: "Ada,1815,1852\nAlan,1912,1954\n", want: isData},
		{name: "a header after all", text: "1,x\n2,y\n", options: ReadOptions{SkipLines: new(0)}, want: `{"1":2,"x":"y"}`},
		{name: "one year", text: "ann,2000\nbob,350\n", want: isData},
		{name: "amounts like years", text: "ann,1600,2000\nbob,350,9\n", want: isData},
		{name: "data under a title", text: "Sales\n1,2\n3,4\n", want: "2: this looks like data, not a header: it has a number in every column of numbers; --no-header reads it as a row, and --skip-lines 1…"},
		{name: "a gap and a sparse row", text: "a,b,c\n\nx,,\ny,1,2\nz,3,4\n", want: `{"a":"x","b":null,"c":null} {"a":"y","b":1,"c":2} {"a":"z","b":3,"c":4}`},
		{name: "notes as wide as the table", text: "Account,12\nPeriod,May\n\nday,n\nx,5\ny,6\n", want: "4: this may be the header, or a row under the header on line 1; --skip-lines 3…"},
		{name: "a list", text: "tags\nx\na;b\nc;d\ne;f\n", want: `{"tags":"x"} {"tags":"a;b"} {"tags":"c;d"} {"tags":"e;f"}`},
		{name: "a list or a title", text: "User agent\nA/5 (X; Y)\nB/2 (X; Z)\nC/1 (V; Z)\n", want: "2: this may be the header, or a row under the header on line 1; --skip-lines 1…"},
		{name: "a title over text", text: "Staff\na;b\nx;y\np;q\n", want: `{"a":"x","b":"y"} {"a":"p","b":"q"}`},
		{name: "a header with # and a space over text", text: "# a,b\nx,y\np,q\n", want: `{"# a":"x","b":"y"} {"# a":"p","b":"q"}`},
		{name: "signs for units", text: "t,a,b\n,$,-\nx,1,2\n", want: isUnits + ` {"t":"x","a":1,"b":2}`},
		{name: "no space before a quote", text: "a, b\nx, y\np,\"q, r\"\n", want: `{"a":"x","b":"y"} {"a":"p","b":"q, r"}`},
		{name: "years", text: "k,2020,2025\na,1,2\n", want: `{"k":"a","2020":1,"2025":2}`},
	})
}

// TestBlocksDoNotShow holds the splitter, which looks only at quotes, to the decoder, which looks at all.
func TestBlocksDoNotShow(t *testing.T) {
	starts := []string{"a,b\n", "a, b\n1, 2\n", "a\tb\n", "a\tb\n\\N\t1\n", "a,b\n" + strings.Repeat("1,\"\\\"\"\n", 2000)}
	for seed := range uint64(60) {
		r, text := rand.New(rand.NewPCG(seed, 0)), starts[seed%5]
		separator := text[1:strings.IndexByte(text, 'b')]
		text += strings.Repeat("x"+separator+"y\n", 2*outlineRows)
		pieces := []string{"a", "12", separator, separator, "\n", "\r\n", `"`, `""`, separator + `"`, `"` + separator, "\"\n", `\`, strings.Repeat("text ", r.IntN(300))}
		for len(text) < 30_000 {
			text += pieces[r.IntN(len(pieces))]
		}
		o := ReadOptions{Strings: true}
		want := read(t, strings.NewReader(text), o, 1<<20)
		for _, size := range []int{40, 1500, 9000} {
			if got := read(t, strings.NewReader(text), o, size); !slices.Equal(got, want) {
				t.Fatalf("seed %d: blocks of %d bytes give other records", seed, size)
			}
		}
	}
}

// TestAnyStartIsRead has small tables of all that a header is guessed from give the same in any blocks.
func TestAnyStartIsRead(t *testing.T) {
	pieces := []string{
		"a", "b", "1", "2020", "2.5", ",", ",", ", ", ";", "\t", "\t", "\n", "\n", "\n", "\r\n", "\r", `"`, `\"`, `\N`, `\`, "#", "# ", " ",
		"Total", "NA", "#fields\t", "#Fields: ", "sep=;", byteOrderMark,
	}
	for seed := range uint64(1000) {
		r, text := rand.New(rand.NewPCG(seed, 4)), ""
		for range r.IntN(30) {
			text += pick(r, pieces...)
		}
		o := pick(r, ReadOptions{}, ReadOptions{}, ReadOptions{NoHeader: true}, ReadOptions{SkipLines: new(1)}, ReadOptions{Separator: '\t'})
		if whole, got := read(t, strings.NewReader(text), o, 256), read(t, strings.NewReader(text), o, 1+r.IntN(9)); !slices.Equal(got, whole) {
			t.Errorf("seed %d: %q gives %q in pieces, and %q at once", seed, text, got, whole)
		}
		growing := &Format{ReadOptions: o}
		growing.WholeRecords(input.Piece{Start: []byte(text), Text: []byte(text)})
		growing.Header(input.Piece{Start: []byte(text)})
	}
}

// FuzzRead holds the reader to encoding/csv wherever that accepts the text, but for these differences:
//   - a CR before a newline in a quoted cell is kept, and more than one before a row's end is dropped;
//   - a bare CR can end lines;
//   - rows of nothing but separators and spaces, and a byte-order mark, are skipped;
//   - text that is not UTF-8 is refused.
//
// It also accepts a quote inside an unquoted cell, as LazyQuotes does.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"a,b\n1,2\n", "\"a\r\n\"\"\",\r\n,\"\"", "x\n\n\"\n", "a;b\n1,5;\"", "t\n\"a\"b\tc\r", "# c\nT\na\tb\n\\N\t\"1\n2\t3\nTotal\t4", "#fields\ta\n1\n",
	} {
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
		// A first row keeps the text from being taken for a compressed one, or for another encoding.
		text = strings.Repeat("x,", strings.Count(strings.SplitN(text, "\n", 2)[0], ",")) + "last column\n" + text
		rows, err := std.NewReader(strings.NewReader(text)).ReadAll()
		if err != nil || !utf8.ValidString(text) || strings.ContainsAny(strings.ReplaceAll(text, "\r\n", ""), "\r\x00") {
			return
		}
		var got [][]string
		for _, line := range readExactly(t, text, ReadOptions{Separator: ',', NoHeader: true, Strings: true}, int(blockSize)+1) {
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

func TestShortCellsAgreeWithOthers(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	pieces := []string{"0", "0", "1", "9", "25", "4070", "123456789", ".", ".", "-", "e", "+", ",", "True", "true", "false", "é", "\\", strings.Repeat("x", 31)}
	names := []string{"a", strings.Repeat("k", 28), strings.Repeat("l", 29), `\`}
	text := []byte(strings.Join(names, ";") + "\n")
	for i := range 40_000 {
		for range r.IntN(5) {
			text = append(text, pieces[r.IntN(len(pieces))]...)
		}
		text = append(text, ";;;\n"[i%4])
	}
	for _, mark := range []byte{point, comma} {
		var both [2]transcript
		for i := range both {
			f := &Format{ReadOptions: ReadOptions{Decimal: mark, SkipLines: new(0)}}
			NewTables(RunOptions{}, f).setKnown(knowledge{Basis: allCells, Columns: map[string]finding{
				names[0]: {Seen: sawWhole}, names[1]: {Seen: sawText}, names[2]: {Seen: sawFraction}, names[3]: {Seen: map[byte]evidence{point: sawBoolean, comma: sawFraction}[mark]},
			}})
			both[i] = transcript{t: t, plain: i == 1}
			both[i].read(bytes.NewReader(text), f, 1<<16)
		}
		if quick, plain := both[0].lines, both[1].lines; !slices.Equal(quick, plain) || len(plain) < 9_000 {
			t.Errorf("with %c, %d and %d records differ", mark, len(quick), len(plain))
		}
	}
}

func TestWideHeadersAreRefused(t *testing.T) {
	p := headerParser{options: new(ReadOptions), text: []byte("a" + strings.Repeat(",", maxColumns) + "\n"), ended: true}
	if _, err := p.parse(); err == nil || !strings.Contains(err.Error(), "131,072 columns") {
		t.Errorf("got %v", err)
	}
}

func TestLongNamesMakeShortBlocks(t *testing.T) {
	h := &header{names: []string{strings.Repeat("a", 4<<20), "b"}, named: true, required: 2}
	if size := newReading(h, new(ReadOptions), point, func(string) evidence { return sawWhole }).blockSize(1 << 18); size > 16 {
		t.Errorf("a block of %d bytes can give %d MiB of records", size, 4*size/len(",\n"))
	}
}

func benchmarkTable(b *testing.B) (*header, []byte) {
	r := rand.New(rand.NewPCG(1, 0))
	text := []byte("ts,level,path,status,ms,bytes,msg\n")
	for len(text) < 256<<10 {
		text = fmt.Appendf(text, "2026-01-01T00:00:00.%03dZ,info,/api/v1/%d,200,%.3f,%d,%s\n",
			r.IntN(1000), r.IntN(1e5), r.ExpFloat64()*40, r.IntN(1e5), strings.Repeat("word ", 3+r.IntN(6)))
	}
	h, err := (&headerParser{options: new(ReadOptions), text: text, ended: true}).parse()
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(len(text)))
	return h, text
}

func BenchmarkHeader(b *testing.B) {
	_, text := benchmarkTable(b)
	b.SetBytes(0)
	for b.Loop() {
		if _, err := (&headerParser{options: new(ReadOptions), text: text, ended: true}).parse(); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkTally(b *testing.B) {
	h, text := benchmarkTable(b)
	for b.Loop() {
		newTally(h, "t", point, []int{0, 1, 2, 3, 4, 5, 6}).add(stretch{text: text[h.size:]})
	}
}

func BenchmarkDecode(b *testing.B) {
	h, text := benchmarkTable(b)
	numbers := map[string]evidence{"status": sawWhole, "ms": sawFraction, "bytes": sawWhole}
	r := newReading(h, new(ReadOptions), point, func(name string) evidence { return max(numbers[name], sawText) })
	block := &format.Block{File: new(input.File), Offset: h.size, Detail: r}
	d := new(Format).NewDecoder(format.Sizes{MaxRecord: testMaxRecord})
	var batch format.Batch
	for b.Loop() {
		d.Reset(block, text[h.size:], false)
		for err := error(nil); err != io.EOF; { //nolint:errorlint // it is not wrapped
			batch.Origins = batch.Origins[:0]
			_, err = d.Next(&batch)
		}
	}
}
