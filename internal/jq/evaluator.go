package jq

import (
	"context"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// Tree returns the program's syntax, for a caller that takes it apart and runs the parts with an [Evaluator].
func (p *Program) Tree() *syntax.Node { return p.root }

// WithTree returns a Program that runs an expression which was made from the parts of p.
func (p *Program) WithTree(root *syntax.Node) *Program {
	other := *p
	other.root = root
	return &other
}

// A Foreign implements a node of kind [syntax.Foreign]. It has One or Many.
type Foreign struct {
	// One gives the one output, from the input and the values of the node's arguments.
	One func(in value.Value, args []value.Value) (value.Value, error)
	// Many gives any number of outputs to emit, and stops at its first error.
	Many func(in value.Value, args []value.Value, emit func(value.Value) error) error

	// With these, the node has one argument. Begin is called, then Put for each output of
	// the argument, and then One with no values.
	Begin func()
	Put   func(value.Value) error
}

func (m *Machine) foreign(n *syntax.Node, s setting) code {
	f := m.host.Foreign(n)
	args := m.operands(n.Args, s)
	switch {
	case f.Put != nil:
		put := args[0].into(f.Put)
		return code{one: func(in value.Value) (value.Value, error) {
			f.Begin()
			if err := put(in); err != nil {
				return in, err
			}
			return f.One(in, nil)
		}}
	case f.Many != nil:
		values := make([]value.Value, len(args))
		cells := make([]*value.Value, len(args))
		for i := range values {
			cells[i] = &values[i]
		}
		return with(args, cells, code{many: func(next sink) sink {
			return func(in value.Value) error { return f.Many(in, values, next) }
		}})
	case len(args) == 0:
		return code{one: func(in value.Value) (value.Value, error) { return f.One(in, nil) }}
	}
	return apply(args, firstSlowest, f.One)
}

// An Evaluator runs expressions that were made from the parts of a Program, on one goroutine
// and in one arena.
type Evaluator struct{ machine *Machine }

// NewEvaluator returns an Evaluator. It does not use the Host's Emit.
func (p *Program) NewEvaluator(ctx context.Context, h Host) *Evaluator {
	h.Emit = nil
	return &Evaluator{machine: p.WithTree(self()).NewMachine(ctx, h)}
}

// Arena returns the arena in which the expressions compute. The caller resets it.
func (e *Evaluator) Arena() *value.Arena { return &e.machine.arena }

// Compile returns a function that gives each output of n to next. It must be called under
// [Evaluator.Run]. It returns an error of next as it is, and one that try could catch as an *[Error].
func (e *Evaluator) Compile(n *syntax.Node, next func(value.Value) error) func(value.Value) error {
	return e.machine.compile(n, setting{}).into(next)
}

// CompileSingle is Compile for an expression that has at most one output, which the function returns.
// For none it returns an error that [IsEmpty] knows. The function is nil if n may have more.
func (e *Evaluator) CompileSingle(n *syntax.Node) func(value.Value) (value.Value, error) {
	return e.machine.compile(n, setting{}).one
}

// IsEmpty reports whether the error of such a function says only that there is no output.
func IsEmpty(err error) bool { return isEmpty(err) }

// Run returns f(in), with its error as [Machine.Run] would give it.
func (e *Evaluator) Run(f func(value.Value) error, in value.Value) (err error) {
	defer e.machine.endRun(&err)
	return f(in)
}

// MayRunAhead reports whether n itself, apart from its arguments, can run earlier than the program
// says, or needlessly, and nobody be the wiser: it has no effect, and surely ends.
func MayRunAhead(n *syntax.Node) bool { return !isTimeSensitive(n) && !isLoop(n) }
