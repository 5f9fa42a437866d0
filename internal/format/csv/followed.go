package csv

import (
	"errors"
	"strings"

	"github.com/weir-streams/weir/internal/input"
)

// startOf returns the header that the start of a growing file shows.
func (f *Format) startOf(p input.Piece) (*header, error) {
	f.run()
	parser := f.newParser(&input.File{Request: input.Request{View: p.View}, From: input.Position{Offset: p.Offset}})
	parser.text, parser.full = p.Start, len(p.Start) >= input.HeadSize || p.Offset > 0
	return parser.parse()
}

// WholeRecords implements format.Spanning. The header counts only together with a row.
func (f *Format) WholeRecords(p input.Piece) int {
	h, err := f.startOf(p)
	switch {
	case errors.Is(err, errNeedMore) && len(p.Start) < input.HeadSize:
		return 0
	case err != nil: // which reading will report
		h = &header{dialect: dialect{separator: ',', newline: '\n'}}
	}
	q := quoteState{dialect: &h.dialect}
	before := int(min(max(h.size-p.Offset, 0), int64(len(p.Text))))
	if rows := q.lastRowEnd(p.Text[before:]); rows > 0 {
		return before + rows
	}
	return 0
}

// Header implements format.Headed.
func (f *Format) Header(p input.Piece) (text []byte, columns []string) {
	p.Offset = int64(len(p.Start)) // whatever has come will have to do
	h, err := f.startOf(p)
	if err != nil || !h.named {
		return nil, nil
	}
	for _, name := range h.names {
		columns = append(columns, strings.TrimSpace(name))
	}
	return p.Start[:h.size], columns
}
