package format

import (
	"bytes"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/option"
)

var errNUL = option.Errorf("Cannot dump a string containing NUL with %v option", option.NULOutput) // These are jq's words.

// A Printer is the Encoder for JSON and text, as jq's flags describe them. The zero Printer gives
// one compact value a line. It has no state, so goroutines may share one.
type Printer struct {
	Format value.Format // --indent --tab -S -a -C
	Raw    bool         // -r: strings without quotes
	Join   bool         // -j: Raw, and no newline after a value
	NUL    bool         // --raw-output0: Raw, and NUL after a value
	Seq    bool         // --seq: RS before a value
}

// Text reports whether strings are printed without quotes, so that the output is not JSON.
func (p *Printer) Text() bool { return p.Raw || p.Join || p.NUL }

// Append implements Encoder.
func (p *Printer) Append(dst []byte, v value.Value) ([]byte, error) {
	start := len(dst)
	switch raw := p.Text() && v.Kind() == value.KindString; {
	case raw && p.Format.ASCII:
		dst = value.Format{ASCII: true}.Append(dst, v) // quoted after all, as in jq
	case raw:
		dst = v.AppendText(dst)
		if p.NUL && bytes.IndexByte(dst[start:], 0) >= 0 {
			return dst[:start], errNUL
		}
	default:
		dst = p.Format.Append(p.AppendStart(dst), v)
	}
	return p.AppendEnd(dst), nil
}

// AppendStart appends what comes before a result that is printed as JSON.
func (p *Printer) AppendStart(dst []byte) []byte {
	if p.Seq {
		return append(dst, recordSeparator)
	}
	return dst
}

// AppendEnd appends what comes after a result.
func (p *Printer) AppendEnd(dst []byte) []byte {
	switch {
	case p.NUL:
		return append(dst, 0)
	case p.Join:
		return dst
	}
	return append(dst, '\n')
}
