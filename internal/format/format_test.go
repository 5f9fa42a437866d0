package format_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/internal/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// folder returns a new one, whose files have the contents and are named by their numbers.
func folder(t *testing.T, contents ...string) string {
	dir := t.TempDir()
	for i, content := range contents {
		must(0, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%03d", i)), []byte(content), 0o644))
	}
	return dir
}

// A trial says how to read.
type trial struct {
	format               format.Format
	blockSize, maxRecord int
	from                 input.Position
}

// A transcript has a line for each record, good or bad: its file, its line, and its text.
type transcript struct {
	records []string
	blocks  int
	// resumes has each place where a run could go on, after how many records.
	resumes []resume
	lines   int64
}

type resume struct {
	position input.Position
	records  int
}

func (s *transcript) Records(b *format.Batch) error {
	for i := range b.Len() {
		where := b.Bad(i, fault.CauseProgram, nil).Resolve(s.lines)
		s.records = append(s.records, fmt.Sprintf("%s %s", filepath.Base(where.Where()), value.AppendJSON(nil, b.Value(i))))
	}
	return nil
}

func (s *transcript) Bad(bad *format.BadRecord) error {
	e := bad.Resolve(s.lines)
	text := fmt.Sprintf("%s bad %s", filepath.Base(e.Where()), e.Record)
	if e.Cut {
		text += "..."
	}
	s.records = append(s.records, text)
	return nil
}

func (c trial) read(t *testing.T, dir string) (*transcript, error) {
	held := spool.New(spool.Options{})
	defer held.Close()
	list := must(input.NewList(t.Context(), input.Selection{Requests: []input.Request{{Name: dir}}}, input.Options{
		Store: &store.Store{}, Monitor: &progress.Monitor{}, Spool: held, Workers: 3,
	}))
	reader := format.NewReader(format.Options{
		Formats: []format.Format{c.format}, BlockSize: c.blockSize, MaxRecord: cmp.Or(c.maxRecord, 1<<20), Spool: held,
	})
	defer reader.Close()
	s := &transcript{lines: c.from.Lines}
	var loader format.Loader
	err := reader.Blocks(list.Files(c.from))(t.Context(), func(b *format.Block) error {
		lines, err := loader.Visit(b, s)
		b.Delivered()
		s.lines += int64(lines)
		if b.EndFile {
			s.lines = 0
			return err
		}
		s.blocks++
		if !b.Shared() && !b.TooLarge {
			at := input.Position{File: b.File.Index, Offset: b.Offset + int64(b.Size), Lines: s.lines}
			s.resumes = append(s.resumes, resume{at, len(s.records)})
		}
		return err
	})
	return s, cmp.Or(err, list.Close())
}

func TestRecordsAndTheirPlaces(t *testing.T) {
	each := func(path string) format.Format {
		return &format.JSON{Each: must(format.ParsePath(path)), Diverting: true}
	}
	for name, c := range map[string]struct {
		format format.Format
		files  []string
		want   []string
	}{
		"values": {
			&format.JSON{}, []string{"1 [\n2]\n\n{}", "", "\ufeff\"a\"\r\n3"},
			[]string{"000:1 1", "000:1 [2]", "000:4 {}", `002:1 "a"`, "002:2 3"},
		},
		"bad lines": {
			&format.JSON{Diverting: true}, []string{"1\n{\"a\":\n2\n\"0123456789012345678901234\"\n3\n["},
			[]string{"000:1 1", `000:2 bad {"a":`, "000:3 2", `000:4 bad "0123456789012345678...`, "000:5 3", "000:6 bad ["},
		},
		"lines": {
			&format.Lines{}, []string{"\ufeffa\n\n\xff\nb", "c\n"},
			[]string{`000:1 "a"`, `000:2 ""`, "000:3 bad \xff", `000:4 "b"`, `001:1 "c"`},
		},
		"elements": {
			each(".r"), []string{`{"x":[0],"r":[1,` + "\n" + `{"r":[2]},tru]}`, `{"r":[]} {"r":[3]}`},
			[]string{"000:1 1", `000:2 {"r":[2]}`, "000:2 bad tru", "001:1 3"},
		},
		"values without the array": {
			each(".r[1]"), []string{"{\"r\":\n[0]}\n7 {\"r\":[0,[1]]} \"s\"", `{"r":[0,{"a":[1]}]}`, `{"long":"0123456789012345"} {"r":[0,[2]]}`},
			[]string{
				"000:1 bad {\"r\":\n[0]}", "000:3 bad 7", "000:3 1", `000:3 bad "s"`,
				`001:1 bad {"r":[0,{"a":[1]}]}`, `002:1 bad {"long":"01234567890...`, "002:1 2",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := folder(t, c.files...)
			for _, blockSize := range []int{1, 5, 16, 1000} {
				whole := trial{format: c.format, blockSize: blockSize, maxRecord: 20}
				got, err := whole.read(t, dir)
				if err != nil || !slices.Equal(got.records, c.want) {
					t.Fatalf("blocks of %d: got %q, %v\nwant %q", blockSize, got.records, err, c.want)
				}
				for _, at := range got.resumes {
					whole.checkResume(t, dir, at, c.want)
				}
			}
		})
	}
}

func (c trial) checkResume(t *testing.T, dir string, at resume, all []string) {
	t.Helper()
	c.from = at.position
	if rest, err := c.read(t, dir); err != nil || !slices.Equal(rest.records, all[at.records:]) {
		t.Errorf("blocks of %d, from %+v: %d records and %v, want %d", c.blockSize, c.from, len(rest.records), err, len(all)-at.records)
	}
}

func TestSmallFilesShareBlocks(t *testing.T) {
	var files, want []string
	for i := range 300 {
		files, want = append(files, fmt.Sprintf("\n%d", i)), append(want, fmt.Sprintf("%03d:2 %d", i, i))
	}
	got, err := trial{format: &format.JSON{}, blockSize: 4 << 10}.read(t, folder(t, files...))
	if err != nil || !slices.Equal(got.records, want) || got.blocks > len(files)/2 {
		t.Errorf("%d records in %d blocks, %v", len(got.records), got.blocks, err)
	}
}

func TestAValueWithoutTheArrayEndsARunThatKeepsNoRejects(t *testing.T) {
	c := trial{format: &format.JSON{Each: must(format.ParsePath(".r"))}, blockSize: 100}
	got, err := c.read(t, folder(t, `{"r":[1]}`, `{}`, `{"r":[2]}`))
	if bad, ok := errors.AsType[*fault.RecordError](err); !ok || bad.Cause != fault.CauseNoArray || len(got.records) != 1 {
		t.Errorf("got %q, %v", got.records, err)
	}
}

// Text that is decoded on several cores comes to the cutter in other portions, and without a copy.
func TestCompressedTextGivesTheSameRecords(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var text []byte
	for len(text) < 1500<<10 {
		layout := []string{"{\"n\":%d,\"s\":%q}\n", "{\"n\":%d,\"s\":%q}\r\n", "[%d, %q] 0\n\n", "[\n%d,\n%q\n]\n"}[r.IntN(4)]
		if len(text) == 0 {
			layout = "[%d,%q]\n"
		}
		text = fmt.Appendf(text, layout, r.Uint64(), strings.Repeat(fmt.Sprint(r.Uint64()), 1+r.IntN(1<<(2+r.IntN(100)/99*9))))
	}
	plain := folder(t, string(text))
	for _, name := range []codec.Format{codec.Gzip, codec.Zstd} {
		var stored bytes.Buffer
		for part := range slices.Chunk(text, 50_000) {
			w := codec.Compression{Format: name, Level: 1}.NewWriter(&stored, codec.State{})
			must(w.Write(part))
			must(0, w.Finish())
		}
		packed := folder(t, stored.String())
		for _, f := range []format.Format{&format.JSON{CountLines: true}, &format.JSON{Diverting: true}, &format.Lines{}} {
			c := trial{format: f, blockSize: 1 << (10 + r.IntN(7)), maxRecord: 1 << 20}
			if json, ok := f.(*format.JSON); !ok || json.Diverting {
				c.maxRecord = 10_000
			}
			want := must(c.read(t, plain))
			got, err := c.read(t, packed)
			if err != nil || !slices.Equal(got.records, want.records) {
				t.Fatalf("%s, %+v: %d records and %v, want %d", name, f, len(got.records), err, len(want.records))
			}
			c.checkResume(t, packed, got.resumes[len(got.resumes)/2], want.records)
		}
	}
}

func TestByEnding(t *testing.T) {
	for name, want := range map[string]format.Name{
		"a.CSV": format.NameCSV, "a.tsv.gz.age": format.NameTSV, "a.parquet/": format.NameParquet, "a.jsonl.xz": format.NameJSON,
		"https://host.example/a.csv?b.json": format.NameCSV, "a.csv.txt": "", "csv": "",
	} {
		if got := format.ByEnding(name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestParsePathTakesOnlyKeysAndIndices(t *testing.T) {
	for text, valid := range map[string]bool{
		".": true, ".a[]": true, `.pages[0]."the rows"`: true,
		".a, .b": false, ".[-1]": false, ".[1:2]": false, "length": false, "input": false, "": false,
	} {
		if _, err := format.ParsePath(text); (err == nil) != valid {
			t.Errorf("%q: %v", text, err)
		}
	}
}
