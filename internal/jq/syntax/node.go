// Package syntax turns the text of a jq program, and of the modules that it imports,
// into a small tree in which every name is resolved.
package syntax

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/weir-streams/weir/internal/jq/value"
)

// An Op is the kind of a Node.
type Op uint8

// The kinds of Node, with what their Args are.
const (
	Identity     Op = iota
	Const           // Value
	Var             // Symbol
	Call            // the arguments of Symbol, or if that is nil of the builtin called Name
	Pipe            // left, right
	Comma           // two or more
	Index           // target, key
	Iterate         // target
	SliceKey        // from, to
	Binary          // left and right of the operator in Name
	And             // left, right
	Or              // left, right
	Alternative     // left, right
	Negate          // operand
	If              // condition, then, else
	Try             // body and perhaps handler
	Array           // body
	Object          // key, value, key, value...
	Interpolate     // parts
	Assign          // paths and right side; Name is the operator
	Scope           // body, in which Vars exist
	Store           // source; each output is put in Symbol, and the input is passed on
	FirstPattern    // binders, tried in turn until one and all after it succeed
	Reduce          // binder, start, update
	Foreach         // binder, start, update, extract
	Label           // body
	Break           // out of Symbol
	Define          // the scope of the function Symbol
	Foreign         // the arguments of Operation, which the parser never makes and the caller implements
	Lookup          // the key, if any, of a look at the records of a file; Operation says which, and so does Value
)

// A Node is an expression. A binder is a Node, made of Stores, that passes its input on
// once for each way to fill some variables. Nodes do not change once the program is compiled.
type Node struct {
	Op       Op
	Optional bool // an Index or Iterate that ignores a target of the wrong type
	Name     string
	Value    value.Value
	Symbol   *Symbol
	Vars     []*Symbol
	Args     []*Node

	// Invariant, if set, says that the node gives the same throughout a run. A copy of the node
	// that is changed to mean something else must clear it.
	Invariant *Invariant

	Operation fmt.Stringer // of a Foreign or a Lookup

	undefined func() // reports that the node stands for an unknown name
}

// A Symbol is the identity of a variable, label, parameter or function.
type Symbol struct {
	Name string

	// For a function:
	Params    []*Symbol
	Body      *Node
	ByValue   bool // Params are variables, and every call's Args are Vars
	Recursive bool // Body refers to it
}

// New returns a Node.
func New(op Op, args ...*Node) *Node { return &Node{Op: op, Args: args} }

// Constant returns a Node for v, which any number of goroutines may then use.
func Constant(v value.Value) *Node { return &Node{Op: Const, Value: value.Share(value.Keep(v))} }

// Text returns a Node for a string.
func Text(s string) *Node { return &Node{Op: Const, Value: value.Constant(s)} }

// ObjectOf returns an object of keys and values in turn, which is a Const if they all are.
func ObjectOf(args ...*Node) *Node { return object(args) }

// Builtin returns a call of a builtin.
func Builtin(name string, args ...*Node) *Node { return &Node{Op: Call, Name: name, Args: args} }

// Operator returns a Binary or Assign.
func Operator(op Op, name string, left, right *Node) *Node {
	return &Node{Op: op, Name: name, Args: []*Node{left, right}}
}

// Chain pipes each stage into the next.
func Chain(stages ...*Node) *Node {
	switch {
	case len(stages) == 0:
		return New(Identity)
	case len(stages) == 1:
		return stages[0]
	}
	return New(Pipe, stages[0], Chain(stages[1:]...))
}

// Let returns source as $v | body($v), with a variable that no program can name.
func Let(source *Node, body func(v *Node) *Node) *Node {
	s := new(Symbol)
	return scoped([]*Symbol{s}, Chain(store(s, source), body(variable(s))))
}

// Fold returns reduce source as $v (start; update($v)), likewise.
func Fold(source, start *Node, update func(v *Node) *Node) *Node {
	s := new(Symbol)
	return scoped([]*Symbol{s}, New(Reduce, store(s, source), start, update(variable(s))))
}

func variable(s *Symbol) *Node { return &Node{Op: Var, Symbol: s} }

func store(s *Symbol, source *Node) *Node { return &Node{Op: Store, Symbol: s, Args: []*Node{source}} }

func scoped(vars []*Symbol, body *Node) *Node {
	return &Node{Op: Scope, Vars: vars, Args: []*Node{body}}
}

// Same reports whether n and other are plainly one expression, written twice.
func (n *Node) Same(other *Node) bool {
	return n.Op == other.Op && n.Optional == other.Optional && n.Name == other.Name && n.Symbol == other.Symbol &&
		sameConstant(n.Value, other.Value) && slices.Equal(n.Vars, other.Vars) && slices.EqualFunc(n.Args, other.Args, (*Node).Same)
}

func sameConstant(x, y value.Value) bool {
	if x == y {
		return true
	}
	return x.Kind() == y.Kind() && x.Kind() < value.KindArray && bytes.Equal(x.AppendText(nil), y.AppendText(nil))
}

// IgnoresInput reports whether n plainly never looks at its input. Of a binder it reports
// whether no variable is filled from the input.
func (n *Node) IgnoresInput() bool {
	switch n.Op {
	case Const, Var:
		return true
	case Pipe:
		return n.Args[0].IgnoresInput() && (!n.Args[0].binds() || n.Args[1].IgnoresInput())
	case Call:
		if n.Symbol != nil || n.Name != "range" && n.Name != "inputs" {
			return false
		}
	case Index, Iterate, SliceKey, Binary, Comma, Array, Alternative, Store, Lookup:
	default:
		return false
	}
	for _, arg := range n.Args {
		if !arg.IgnoresInput() {
			return false
		}
	}
	return true
}

func (n *Node) binds() bool { return n.Op == Store || n.Op == Pipe && n.Args[0].binds() }

// Inspect calls visit for n and, as far as that returns true, for all that is in it and in the
// functions that it calls. Each function is visited once.
func (n *Node) Inspect(visit func(*Node) bool) { n.inspect(visit, map[*Symbol]bool{}) }

func (n *Node) inspect(visit func(*Node) bool, seen map[*Symbol]bool) {
	if !visit(n) {
		return
	}
	if f := n.Symbol; n.Op == Call && f != nil && f.Body != nil && !seen[f] {
		seen[f] = true
		f.Body.inspect(visit, seen)
	}
	for _, arg := range n.Args {
		arg.inspect(visit, seen)
	}
}
