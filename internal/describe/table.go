package describe

import (
	"bytes"
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/shape"
)

// Table returns what Lines does in columns, for a terminal.
func Table(s *shape.Shape) []byte {
	all := entries(s)
	if len(all) == 0 {
		return []byte("no records\n")
	}
	var text bytes.Buffer
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "PATH\tTYPES\tCOUNT\tPRESENT\tDISTINCT\tRANGE\tEXAMPLE")
	for _, e := range all {
		t := e.node.Tally
		var distinct, example string
		if t.Example != nil {
			distinct, example = humanize.Comma(t.Distinct()), shown(e.example(), 32)
		}
		if t.Estimated() {
			distinct = "~" + distinct
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s%%\t%s\t%s\t%s\n", printable(e.path), e.typeWords(), humanize.Comma(t.Count()),
			humanize.FtoaWithDigits(roundShare(e.present, 1000)*100+0.01, 1), distinct, e.rangeWords(), example)
	}
	_ = w.Flush() // a Buffer does not fail

	var trimmed []byte
	for line := range bytes.Lines(text.Bytes()) {
		trimmed = append(append(trimmed, bytes.TrimRight(line, " \n")...), '\n')
	}
	return trimmed
}

func (e entry) typeWords() string {
	var names []string
	for _, kind := range e.kinds() {
		names = append(names, kind.String())
	}
	return strings.Join(names, ", ")
}

func (e entry) rangeWords() string {
	t := e.node.Tally
	switch least, most := e.bounds(); {
	case e.node.Wide:
		return "too much inside to list"
	case least.Kind() != value.KindNull:
		return shown(least, 22) + " to " + shown(most, 22)
	case t.Kinds[value.KindArray] > 0:
		return fmt.Sprintf("%d to %d elements", t.Lengths.Min, t.Lengths.Max)
	}
	return ""
}

// shown returns v's JSON in at most width characters.
func shown(v value.Value, width int) string {
	text := []rune(printable(string(value.AppendJSON(nil, v))))
	if len(text) > width {
		text = append(text[:width-1], '…')
	}
	return string(text)
}

// printable replaces the characters that JSON leaves as they are and a terminal would act on.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}
