package demo

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/weir-streams/weir/stream"
)

// PrintTraces records the stepper's traces and writes them to w as tables. Chunk is from 1
// to MaxSize, and mark from 0.
func PrintTraces(w io.Writer, chunk, mark int) error {
	var text bytes.Buffer
	fmt.Fprintf(&text, "%d chunks of %s into a Readable with a mark of %s\n", chunks, size(chunk), size(mark))
	for _, t := range record(chunk, mark) {
		fmt.Fprintf(&text, "\n%s\n", t.Consumer)
		table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "  call\tresult\tqueue\tlength\ttaken\tsocket\tstate")
		for _, s := range t.Steps {
			fmt.Fprintf(table, "  %s\t%s\t%v\t%d\t%d\t%s\t%s\n", s.Call, cmp.Or(s.Result, "-"), s.Queue, s.State.Length, len(s.Consumed), s.Socket, flags(s.State))
		}
		if err := table.Flush(); err != nil {
			return err
		}
	}
	_, err := text.WriteTo(w)
	return err
}

func flags(s stream.State) string {
	words := []string{s.Flow.String()}
	for _, flag := range []struct {
		name string
		set  bool
	}{{"reading", s.Reading}, {"ended", s.Ended}, {"endEmitted", s.EndEmitted}, {"destroyed", s.Destroyed}} {
		if flag.set {
			words = append(words, flag.name)
		}
	}
	return strings.Join(words, " ")
}
