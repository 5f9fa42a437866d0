package value

import (
	"errors"
	"io"

	"github.com/weir-streams/weir/internal/scan"
)

type parser struct {
	scan.Scanner
	first, second scan.Batch
}

// Errors of Parse besides *[scan.Error].
var (
	ErrNoValue    = errors.New("expected a JSON value")
	ErrManyValues = errors.New("expected one JSON value, found more")
)

// Parse returns a view of the one JSON value in text.
func (a *Arena) Parse(text string) (Value, error) {
	p := a.parser
	switch {
	case p == nil: // one text is not worth learning a layout from
		p = new(parser)
		a.parser = p
	case p.ScanSingle(&p.first, Bytes(text)):
		return a.parsed(text), nil
	}
	if len(text) > scan.MaxText {
		return Value{}, errors.New("the JSON text is longer than 2 GiB")
	}
	p.Reset(Bytes(text))
	err := p.Scan(&p.first)
	switch {
	case errors.Is(err, io.EOF):
		return Value{}, ErrNoValue
	case err != nil:
		return Value{}, err
	}
	err = p.Scan(&p.second)
	if err == nil || len(p.first.Records) > 1 {
		return Value{}, ErrManyValues
	} else if !errors.Is(err, io.EOF) {
		return Value{}, err
	}
	return a.parsed(text), nil
}

// parsed returns a view of the text that the parser has just indexed.
func (a *Arena) parsed(text string) Value {
	d, tape := takeOne(a, &a.docs), a.parser.first.Tape
	d.Text, d.Tape = Bytes(text), append(take(a, &a.entries, len(tape))[:0], tape...)
	return root(d, 0)
}

// Parse returns the one JSON value in text, as Keep would.
func Parse(text []byte) (Value, error) {
	v, err := new(Arena).Parse(viewOf(text))
	return Keep(v), err
}
