package job

import (
	"bytes"
	"errors"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
)

// Failures of a record that arise in printing its values.
var (
	errNUL      = errors.New("Cannot dump a string containing NUL with --raw-output0 option") //nolint:staticcheck // jq's words
	errOverflow = errors.New("the output is too large to hold")
)

// A branch runs one program and prints its values.
type branch struct {
	text   []byte
	limit  int // reaching it hands the text on, or if held fails the record
	values int64
	truthy bool // the last value was

	machine *jq.Machine
	options PrintOptions
	flush   func() error
	tee     string

	// While held, what the current record printed can be taken back.
	held       bool
	markText   int
	markValues int64
	markTruthy bool
}

func (b *branch) hold(most int) {
	b.held, b.limit = true, len(b.text)+most+2 // a value of the largest size, and its newline, fit
	b.markText, b.markValues, b.markTruthy = len(b.text), b.values, b.truthy
}

func (b *branch) takeBack() {
	b.text, b.values, b.truthy = b.text[:b.markText], b.markValues, b.markTruthy
}

// printer returns the branch's jq.Host.Emit. Were it inlined, nothing would be inlined in its closure.
//
//go:noinline
func (b *branch) printer() func(value.Value) error {
	if b.options != (PrintOptions{}) {
		return b.print
	}
	return func(v value.Value) error {
		b.values, b.truthy = b.values+1, v.Truthy()
		b.text = append(value.AppendJSON(b.text, v), '\n')
		if len(b.text) < b.limit {
			return nil
		}
		return b.overflow()
	}
}

func (b *branch) print(v value.Value) error {
	o, text := &b.options, b.text
	switch raw := (o.Raw || o.Join || o.NUL) && v.Kind() == value.KindString; {
	case raw && o.Format.ASCII:
		text = value.Format{ASCII: true}.Append(text, v) // quoted after all, as in jq
	case raw:
		text = v.AppendText(text)
		if o.NUL && bytes.IndexByte(text[len(b.text):], 0) >= 0 {
			return errNUL
		}
	case o.Seq:
		text = o.Format.Append(append(text, 0x1e), v)
	default:
		text = o.Format.Append(text, v)
	}
	if o.NUL {
		text = append(text, 0)
	} else if !o.Join {
		text = append(text, '\n')
	}
	b.text, b.truthy = text, v.Truthy()
	b.values++
	if len(b.text) < b.limit {
		return nil
	}
	return b.overflow()
}

func (b *branch) overflow() error {
	if b.held {
		return errOverflow
	}
	return b.flush()
}
