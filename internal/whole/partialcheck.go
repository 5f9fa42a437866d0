package whole

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/syntax"
)

// CheckDivision names the step, if there is one, that keeps many machines from sharing the work of p.
func (p *Plan) CheckDivision() error {
	if p.replayed != nil {
		return ReadsInOrder(p.program)
	}
	for _, r := range p.reductions {
		if r.tallies == nil && r.entries.flow.scope.source.number == 0 { // the elements of a later piece would all have to wait
			return goesInOrder(sketch(r.written))
		}
	}
	if step := findCall(p.remainder, "halt", "halt_error"); step != nil {
		return fmt.Errorf("%s ends one process", step.Name)
	}
	if findCall(p.remainder, "input_filename") != nil {
		return errors.New("input_filename is used once the input has ended")
	}
	c := divisionCheck{printed: p.printedByRange(), perRecord: map[*source]bool{p.sources[0]: true}}
	return c.check(p.remainder, "")
}

// ReadsInOrder names the step in which a program that has no Plan reads its records.
func ReadsInOrder(program *jq.Program) error {
	step := findCall(program.Tree(), "input", "inputs")
	program.Tree().Inspect(func(n node) bool { // the innermost comes last
		takesOutputs := n.Op == syntax.Reduce || n.Op == syntax.Foreach || n.Op == syntax.Call && len(n.Args) > 0
		if takesOutputs && findCall(n, "input", "inputs") != nil {
			step = n
		}
		return true
	})
	return goesInOrder(sketch(step))
}

func goesInOrder(step string) error {
	return fmt.Errorf("the records are taken one after another by %s", step)
}

func findCall(n node, builtins ...string) (found node) {
	contains(n, func(part node) bool {
		if signature(part) != "" && slices.Contains(builtins, part.Name) {
			found = part
		}
		return found != nil
	})
	return found
}

// A divisionCheck goes through a remainder in the order in which it runs.
type divisionCheck struct {
	printed   *use
	perRecord map[*source]bool // those whose elements may be as many as the records
	reads     int              // how many operations so far have read such a list
}

// check is told the step that takes the outputs of n, if it has a name.
func (c *divisionCheck) check(n node, step string) error {
	op, isOperation := n.Operation.(*operation)
	switch {
	case n.Op == syntax.Reduce, n.Op == syntax.Foreach, n.Op == syntax.Call:
		step = sketch(n)
	case isOperation && op.feeds != nil:
		step = op.feeds.name
	}
	before := c.reads
	for _, arg := range n.Args {
		if err := c.check(arg, step); err != nil {
			return err
		}
	}
	if !isOperation {
		return nil
	}
	err := c.checkRead(op, step)
	if op.feeds != nil {
		c.perRecord[op.feeds] = c.reads > before
	}
	return err
}

func (c *divisionCheck) checkRead(op *operation, step string) error {
	u := op.table
	if u == nil || !u.atTop() || !c.perRecord[u.flow.scope.source] {
		return nil
	}
	if u.kind == tableList {
		c.reads++
	}
	asTheyCame := u.request == request{kind: tableList} && u.flow.scope.source.number == 0
	switch {
	case op.name == "hold" && u.kind != tableDistinct && u.kind != tableEntries:
		return fmt.Errorf("all the records are needed as a real array for %s", u.heldBy)
	case !asTheyCame || u == c.printed || op.name == "print" || op.name == "add": // add reads a list only on the way to an error
		return nil
	case op.name == "slice":
		return goesInOrder(".[…:…]")
	case op.name == "place":
		return goesInOrder(".[…]")
	case step == "":
		return goesInOrder(".[]")
	}
	return goesInOrder(step)
}
