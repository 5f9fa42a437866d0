package eval

import (
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
)

// This file runs the programs on blocks whose records are the elements of one long array.

// turnTo gives each branch the machine for the elements of an array, or with nil that for whole records.
func (e *evaluator) turnTo(part *format.ArrayPart) {
	changes := (part == nil) != (e.array == nil)
	e.array = part
	if !changes {
		return
	}
	for i, described := range e.stage.branches() {
		b := e.branches[i]
		if b.resting == nil {
			host := jq.Host{Filename: e.filename, Stderr: e.stderr, Emit: b.printer()}
			if described.Elements.Collects {
				host.Emit = e.printElement
			}
			b.resting = described.Elements.Program.NewMachine(e.ctx, host)
		}
		b.machine, b.resting = b.resting, b.machine
	}
}

// beginsArray reports whether no earlier block has printed anything of the array that the main program
// collects. Unless some has, it must wait for them all.
func (e *evaluator) beginsArray() (bool, error) {
	if e.array.Begun.Load() {
		return false, nil
	}
	if err := e.awaitTurn(); err != nil {
		return false, err
	}
	return !e.array.Begun.Swap(true), nil
}

// printElement prints v as the next element of that array.
func (e *evaluator) printElement(v value.Value) error {
	b, printer := e.main, e.main.encoder.(*format.Printer)
	first, err := e.beginsArray()
	if err != nil {
		return err
	}
	b.text = printer.Format.AppendElement(printer.Format.AppendElementStart(b.text, 1, first), v, 1)
	if len(b.text) < b.limit {
		return nil
	}
	return b.flush()
}

// endArray prints the end of that array, if the present block ends it.
func (e *evaluator) endArray() error {
	if e.array == nil || !e.array.Last || !e.options.Main.Elements.Collects {
		return nil
	}
	b, printer := e.main, e.main.encoder.(*format.Printer)
	empty, err := e.beginsArray()
	if err != nil {
		return err
	}
	b.text, b.values, b.truthy = printer.AppendEnd(printer.Format.AppendArrayEnd(b.text, 0, empty)), b.values+1, true
	return nil
}
