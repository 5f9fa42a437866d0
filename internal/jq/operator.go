package jq

import (
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

type operator func(a *value.Arena, x, y value.Value) (value.Value, error)

func findOperator(name string) operator {
	switch name {
	case "+":
		return (*value.Arena).Add
	case "-":
		return (*value.Arena).Subtract
	case "*":
		return (*value.Arena).Multiply
	case "/":
		return (*value.Arena).Divide
	case "%":
		return (*value.Arena).Remainder
	case "==", "!=":
		want := name == "=="
		return func(a *value.Arena, x, y value.Value) (value.Value, error) {
			return value.Bool(a.Equal(x, y) == want), nil
		}
	}
	holds, _ := outcomes(name)
	return func(a *value.Arena, x, y value.Value) (value.Value, error) {
		return value.Bool(holds[a.Compare(x, y)+1]), nil
	}
}

// findEdit returns the form of an operator that may change its left side in place, if it has one.
func findEdit(name string) operator {
	switch name {
	case "+":
		return (*value.Arena).Extend
	case "*":
		return (*value.Arena).Scale
	}
	return nil
}

// outcomes says whether a comparison holds when its left side is less, equal and greater.
func outcomes(name string) (holds [3]bool, isComparison bool) {
	if name == "!=" {
		return [3]bool{true, false, true}, true
	}
	holds = [3]bool{name[0] == '<', len(name) == 2, name[0] == '>'}
	return holds, holds != [3]bool{}
}

// typeTest compiles the comparison of a type with a constant name to a comparison of kinds.
func (m *Machine) typeTest(n *syntax.Node, s setting) (code, bool) {
	subject, test, name := self(), n.Args[0], n.Args[1]
	if test.Op == syntax.Pipe {
		subject, test = test.Args[0], test.Args[1]
	}
	if test.Op != syntax.Call || test.Symbol != nil || test.Name != "type" || name.Op != syntax.Const || n.Name != "==" && n.Name != "!=" {
		return code{}, false
	}
	var verdicts [8]value.Value
	for k := range value.KindObject + 1 {
		verdicts[k] = value.Bool(m.arena.Equal(value.String(k.String()), name.Value) == (n.Name == "=="))
	}
	c := code{one: func(v value.Value) (value.Value, error) { return verdicts[v.Kind()&7], nil }}
	if subject.Op == syntax.Identity {
		return c, true
	}
	get := m.operand(subject, s)
	if f := get.one; f != nil {
		return code{one: func(in value.Value) (value.Value, error) {
			v, err := f(in)
			return verdicts[v.Kind()&7], err
		}}, true
	}
	return get.then(c), true
}

// constantSteps splits arithmetic such as x * 9 / 5 + 32 into x and the steps that follow it.
func constantSteps(n *syntax.Node) (x *syntax.Node, steps []value.Step) {
	for ; n.Op == syntax.Binary && strings.Contains("+-*/", n.Name); n = n.Args[0] {
		y := n.Args[1]
		if y.Op != syntax.Const || y.Value.Kind() != value.KindNumber || n.Name == "/" && y.Value.Float() == 0 {
			break
		}
		steps = append(steps, value.Step{Operator: n.Name[0], Operand: value.Simplify(y.Value)})
	}
	slices.Reverse(steps)
	return n, steps
}

func (m *Machine) binary(n *syntax.Node, s setting) code {
	if c, ok := m.typeTest(n, s); ok {
		return c
	}
	if x, steps := constantSteps(n); steps != nil {
		// The result is a number, a string or null, so there is nothing to protect.
		c := m.operand(x, s)
		if c.one != nil {
			return code{fresh: true, one: m.arena.Formula(c.one, steps)}
		}
		return c.then(code{fresh: true, one: m.arena.Formula(identity, steps)})
	}
	a, op, edit := &m.arena, findOperator(n.Name), findEdit(n.Name)
	edits := edit != nil
	// The right side is evaluated first, so the left may use the input up.
	right := m.operand(n.Args[1], s)
	owned := edits && mayOwnAfter(n.Args[1], right, s)
	left := m.compile(n.Args[0], setting{env: s.env, owned: owned})
	if owned {
		right = right.shared()
	}
	if edits && left.fresh {
		op = edit
	}
	l, r := left.one, right.one
	switch {
	case owned && (l == nil || r == nil):
		y := new(value.Value)
		operate := code{fresh: true, one: func(x value.Value) (value.Value, error) { return op(a, x, *y) }}
		return storingOwned(right, y).then(left).then(operate)
	case l == nil || r == nil:
		return apply([]code{left, right}, lastSlowest, func(_ value.Value, args []value.Value) (value.Value, error) {
			return op(a, args[0], args[1])
		})
	case n.Args[1].Op == syntax.Const:
		y := value.Simplify(n.Args[1].Value)
		if holds, ok := outcomes(n.Name); ok && (y.Kind() == value.KindNumber || n.Name[0] == '<' || n.Name[0] == '>') {
			return code{one: a.Tester(l, y, holds)}
		}
		return code{fresh: edits, one: func(in value.Value) (value.Value, error) {
			x, err := l(in)
			if err != nil {
				return x, err
			}
			return op(a, x, y)
		}}
	}
	return code{fresh: edits, one: func(in value.Value) (value.Value, error) {
		y, err := r(in)
		if err != nil {
			return y, err
		}
		x, err := l(in)
		if err != nil {
			return x, err
		}
		return op(a, x, y)
	}}
}
