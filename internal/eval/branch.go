package eval

import (
	"errors"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/whole"
)

// errOverflow fails a record that prints more than can be held back for it.
var errOverflow = errors.New("the output is too large to hold")

// An encodingError fails a record that gave a value which its output cannot take.
type encodingError struct{ cause error }

func (e encodingError) Error() string { return e.cause.Error() }

// A branch runs one program and prints its values, on one goroutine.
type branch struct {
	text   []byte
	limit  int // reaching it hands the text on, or if held fails the record
	values int64
	truthy bool // the last value was

	machine   *jq.Machine      // runs the program, unless it has a Plan
	resting   *jq.Machine      // is swapped with it for the elements of a long array, and back
	extractor *whole.Extractor // and else takes what the Plan needs of the records
	encoder   format.Encoder
	ender     format.RecordEnder // the encoder, if it is one
	flush     func() error
	tee       string // the name of its output; "" for the main program

	unended bool // a value has been printed since the last EndRecord
	once    bool // the program is not run record by record
	// While a whole batch is run, record is the index of the present one, and printedFor that of the last
	// one that printed: a record is ended when a later one prints.
	record     *int
	printedFor int

	// While held, what the current record printed can be taken back.
	held         bool
	heldAt       mark
	truthyAtHold bool
}

func (b *branch) mark() mark { return mark{len(b.text), b.values} }

func (b *branch) hold(most int) {
	b.held, b.limit = true, len(b.text)+most+2 // a value of the largest size, and its newline, fit
	b.heldAt, b.truthyAtHold = b.mark(), b.truthy
}

func (b *branch) takeBack() {
	b.text, b.values, b.truthy = b.text[:b.heldAt.text], b.heldAt.values, b.truthyAtHold
	b.unended = false
}

func (b *branch) endRecord() {
	if b.ender != nil && b.unended {
		b.text, b.unended = b.ender.EndRecord(b.text), false
	}
}

// printer returns the branch's jq.Host.Emit. Were it inlined, nothing would be inlined in its closure.
//
//go:noinline
func (b *branch) printer() func(value.Value) error {
	if printer, ok := b.encoder.(*format.Printer); !ok || *printer != (format.Printer{}) {
		return b.print
	}
	// The same as print for the usual output, without the calls that show in BenchmarkRun.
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
	if b.record != nil && *b.record != b.printedFor {
		b.endRecord()
		b.printedFor = *b.record
	}
	text, err := b.encoder.Append(b.text, v)
	if err != nil {
		return encodingError{err}
	}
	b.text, b.values, b.truthy, b.unended = text, b.values+1, v.Truthy(), true
	if b.once {
		b.endRecord()
	}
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
