package csv

import (
	"fmt"
	"strings"

	"github.com/weir-streams/weir/internal/option"
)

// report tells the user what was decided about a file, where that may be a surprise.
func (s *fileSplitter) report() {
	t, h, label := s.tables, s.header, s.file.Label
	if h.titles > 0 {
		t.warnOnce("titles", func() string {
			return fmt.Sprintf("%s: the table starts on line %d, and what is above it was skipped; %v names another line",
				label, h.titles+1, option.SkipLines.With("N"))
		})
	}
	if h.padded != "" {
		t.warnOnce("spaces", func() string {
			return fmt.Sprintf("%s: the column %q has a space at one end of its name; spaces in a table are kept", label, h.padded)
		})
	}
	if explain := t.options.Explain; explain != nil {
		s.explain(explain)
	}
}

// explain tells how a file is read, unless one before it was read in the same way, and why any column
// that has numbers is text.
func (s *fileSplitter) explain(tell func(text string)) {
	t, way := s.tables, s.reading.String()
	if _, said := t.said.LoadOrStore(way, true); !said {
		tell(s.file.Label + ": " + way)
	}
	for _, name := range s.header.names {
		found := t.known.Columns[name]
		if found.Seen&(sawNumber|sawBoolean) == 0 || found.Seen.columnType() != Text || !s.format.infers(name) {
			continue
		}
		if _, said := t.said.LoadOrStore("text in "+name, true); !said {
			tell(fmt.Sprintf("%s:%d: %q makes the column %q text", found.File, found.Line, found.Cell, shorten(name)))
		}
	}
}

// String describes the dialect, the header and the decimal mark in plain words.
func (r *reading) String() string {
	h, d := r.header, &r.header.dialect
	separator := string(d.separator)
	if d.spaced {
		separator += " "
	}
	facts := []string{fmt.Sprintf("the separator is %q", separator)}
	if h.named {
		facts = append(facts, fmt.Sprintf("the header ends on line %d", max(h.lines, 1)))
	}
	if r.mark != 0 {
		facts = append(facts, fmt.Sprintf("the decimal mark is %q", string(r.mark)))
	}
	if d.escapes {
		facts = append(facts, "backslashes are escapes")
	}
	if d.quoting == backslashQuotes {
		facts = append(facts, `\" is a quote`)
	}
	return strings.Join(facts, ", ")
}
