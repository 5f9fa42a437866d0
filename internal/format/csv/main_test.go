package csv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/view"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const testMaxRecord = 1 << 16

// A transcript has a line for each record, and "LINE: ERROR" for each failure. It checks every tape
// against the one that the scanner makes of the same text.
type transcript struct {
	t     testing.TB
	lines []string
	view  view.View
	// plain keeps every cell from being taken the short way.
	plain bool
	// afterBlock, if set, is called when the records of a block have been noted.
	afterBlock func()
}

func (tr *transcript) Records(b *format.Batch) error {
	checkTape(tr.t, &b.Scanned)
	for i := range b.Len() {
		tr.lines = append(tr.lines, string(value.AppendJSON(nil, b.Value(i))))
	}
	return nil
}

func (tr *transcript) Bad(bad *format.BadRecord) error {
	tr.lines = append(tr.lines, fmt.Sprintf("%d: %v", bad.Line+bad.Below, bad.Err))
	return nil
}

// read adds the records of one input.
func (tr *transcript) read(r io.Reader, f *Format, blockSize int) {
	tr.t.Helper()
	held, ignore := spool.New(spool.Options{}), func(string) {}
	defer held.Close()
	list, err := input.NewList(tr.t.Context(), input.Selection{Requests: []input.Request{{Name: "t", Reader: r, View: tr.view}}},
		input.Options{Store: new(store.Store), Monitor: new(progress.Monitor), Spool: held, Workers: 1, Warn: ignore, Notify: ignore})
	if err != nil {
		tr.t.Fatal(err)
	}
	defer list.Close() //nolint:errcheck // it has only read
	reader := format.NewReader(format.Options{Formats: []format.Format{f}, BlockSize: blockSize, MaxRecord: testMaxRecord})
	defer reader.Close()
	var loader format.Loader
	err = reader.Blocks(list.Files(input.Position{}))(context.Background(), func(b *format.Block) error {
		defer b.Delivered()
		if given, ok := b.Detail.(*reading); ok && tr.plain {
			plain := *given
			plain.columns = slices.Clone(given.columns)
			for i := range plain.columns {
				plain.columns[i].short = 0
			}
			b.Detail = &plain
		}
		_, err := loader.Visit(b, tr)
		if tr.afterBlock != nil && !b.EndFile {
			tr.afterBlock()
		}
		return err
	})
	if bad, ok := errors.AsType[*fault.RecordError](err); ok {
		tr.lines = append(tr.lines, fmt.Sprintf("%d: %v", bad.Line, bad.Err))
	} else if err != nil {
		tr.lines = append(tr.lines, err.Error())
	}
}

// read returns the transcript of a pipe that is waited for.
func read(t testing.TB, r io.Reader, o ReadOptions, blockSize int) []string {
	t.Helper()
	tr, f := &transcript{t: t}, &Format{ReadOptions: o}
	NewTables(RunOptions{Unseen: true}, f)
	tr.read(r, f, blockSize)
	return tr.lines
}

// readExactly is read for a file of a dataset.
func readExactly(t testing.TB, text string, o ReadOptions, blockSize int) []string {
	t.Helper()
	tr := &transcript{t: t, view: view.View{InManifest: true}}
	tr.read(strings.NewReader(text), &Format{ReadOptions: o}, blockSize)
	return tr.lines
}

// A readCase is a table with its transcript, whose lines are parted by spaces. A failure is given by
// its line and the start of its message, which "…" ends.
type readCase struct {
	name, text string
	options    ReadOptions
	want       string
}

func (c readCase) matches(lines []string) bool {
	want := c.want
	for _, line := range lines {
		if rest, found := strings.CutPrefix(want, line); found {
			want = strings.TrimPrefix(rest, " ")
			continue
		}
		start, rest, shortened := strings.Cut(want, "…")
		if !shortened || !strings.HasPrefix(line, start) {
			return false
		}
		want = strings.TrimPrefix(rest, " ")
	}
	return want == ""
}

func runCases(t *testing.T, cases []readCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			for _, blockSize := range []int{4096, 1} {
				if got := read(t, strings.NewReader(c.text), c.options, blockSize); !c.matches(got) {
					t.Errorf("in blocks of %d:\n got %s\nwant %s", blockSize, strings.Join(got, " "), c.want)
				}
				if len(c.text) > 1000 {
					break
				}
			}
		})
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
