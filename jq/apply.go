package jq

import (
	"context"
	"errors"
	"io"

	engine "github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
)

// maxRetained bounds the records and results after which a runner is used again, since its buffers
// have grown to suit them.
const maxRetained = 1 << 20

// Apply runs the program on record, which holds one JSON value, and calls emit with each result as
// compact JSON with no newline. A result is valid only during the call. Apply runs on the caller's
// goroutine, and neither changes record nor uses it afterwards.
//
// The first error ends the run, after the results before it. It is a [*SyntaxError], an [*Error],
// the error of emit as it is, or [context.Cause] soon after ctx has ended.
func (p *Program) Apply(ctx context.Context, record []byte, emit func(result []byte) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	r, ok := p.runners.Get().(*runner)
	if !ok {
		r = p.newRunner()
	}
	r.emit = emit
	err := r.scanOne(record)
	if err == nil {
		err = r.run(ctx, 0)
	}
	// After a panic this is not reached, so a machine that was left midway is dropped.
	if len(record) <= maxRetained && cap(r.result) <= maxRetained {
		r.emit = nil
		r.machine.SetContext(context.Background())
		p.runners.Put(r)
	}
	return err
}

// A runner is all that one goroutine needs to run a Program.
type runner struct {
	machine *engine.Machine
	scanner scan.Scanner
	batch   scan.Batch
	result  []byte

	emit    func(result []byte) error
	emitErr error
}

// errEmit stands in for the error of emit, which the machine must not take for one of its own.
var errEmit = errors.New("emit failed")

func (p *Program) newRunner() *runner {
	r := &runner{scanner: scan.Scanner{Wanted: p.wanted}}
	r.machine = p.compiled.NewMachine(context.Background(), engine.Host{Emit: r.print, Stderr: p.debug})
	return r
}

func (r *runner) print(v value.Value) error {
	r.result = value.AppendJSON(r.result[:0], v)
	r.emitErr = r.emit(r.result)
	if r.emitErr != nil {
		return errEmit
	}
	return nil
}

// scanOne fills the batch with the one value in record.
func (r *runner) scanOne(record []byte) error {
	if r.scanner.ScanSingle(&r.batch, record) {
		return nil
	}
	if len(record) > scan.MaxText {
		return &SyntaxError{Offset: scan.MaxText, message: "the record is longer than 2 GiB"}
	}
	r.scanner.Reset(record)
	err := r.scanner.Scan(&r.batch)
	if errors.Is(err, io.EOF) {
		return &SyntaxError{Offset: len(record), message: value.ErrNoValue.Error()}
	}
	if len(r.batch.Records) > 1 {
		return &SyntaxError{Offset: r.batch.Offset(1), message: value.ErrManyValues.Error()}
	}
	var rest scan.Batch
	if err == nil {
		err = r.scanner.Scan(&rest)
	}
	if invalid, ok := errors.AsType[*scan.Error](err); ok {
		return &SyntaxError{Offset: invalid.At, message: invalid.Error()}
	} else if err == nil {
		return &SyntaxError{Offset: rest.Offset(0), message: value.ErrManyValues.Error()}
	}
	return nil
}

// run runs the program on record i of the batch.
func (r *runner) run(ctx context.Context, i int) error {
	r.machine.SetContext(ctx)
	switch err := r.machine.Run(value.Record(&r.batch, i)).(type) { //nolint:errorlint // the machine wraps no error
	case nil:
		return nil
	case *engine.Error:
		return newError(err.Value)
	case *engine.Halt:
		if err.Value == nil {
			return nil
		}
		return newError(*err.Value)
	}
	if r.emitErr != nil {
		err := r.emitErr
		r.emitErr = nil
		return err
	}
	return context.Cause(ctx)
}
