package csv

import (
	"strings"

	"github.com/weir-streams/weir/internal/input"
)

// Header implements format.Headed. The columns only serve to tell a header from a row, so a name that has a
// separator in it may count as two.
func (f *Format) Header(p input.Piece) (text []byte, columns []string) {
	parser := headerParser{ReadOptions: f.ReadOptions, text: p.Start, full: true}
	header, err := parser.parse()
	if err != nil || !header.named {
		return nil, nil
	}
	text = p.Start[:header.Size]
	lines := strings.TrimRight(string(text), "\r\n")
	for name := range strings.SplitSeq(lines[strings.LastIndexAny(lines, "\r\n")+1:], string(header.separator)) {
		columns = append(columns, strings.Trim(name, "\ufeff\" "))
	}
	return text, columns
}
