package filter

import (
	"context"
	"slices"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// Split returns the test that n, a part of program, begins with, and what is left of n to run on a record
// for which the test is True. The test is nil if n has none, and the rest is nil if it only passes the
// record on.
func Split(program *jq.Program, n *syntax.Node) (test *Test, rest *syntax.Node) {
	a := &analysis{program: program}
	if n.Op == syntax.Define {
		test, rest = Split(program, n.Args[0])
		if rest == nil {
			return test, nil
		}
		return test, &syntax.Node{Op: syntax.Define, Symbol: n.Symbol, Args: []*syntax.Node{rest}}
	}
	var path []string
	stages := appendStages(nil, n)
	for len(stages) > 0 {
		if more, ok := PathOf(stages[0]); ok {
			path, stages = slices.Concat(path, more), stages[1:]
			continue
		}
		condition, then := guard(stages[0])
		if condition == nil {
			break
		}
		test, stages = Both(test, a.test(path, condition)), append(appendStages(nil, then), stages[1:]...)
	}
	if len(path) > 0 {
		stages = slices.Insert(stages, 0, lookup(path))
	}
	if len(stages) == 0 {
		return test, nil
	}
	return test, syntax.Chain(stages...)
}

func appendStages(stages []*syntax.Node, n *syntax.Node) []*syntax.Node {
	if n.Op == syntax.Pipe {
		return appendStages(appendStages(stages, n.Args[0]), n.Args[1])
	}
	// In select(f).a and select(f)[], what follows the target does not look at the input.
	if (n.Op == syntax.Iterate || n.Op == syntax.Index && n.Args[1].Op == syntax.Const) && n.Args[0].Op != syntax.Identity {
		step := &syntax.Node{Op: n.Op, Optional: n.Optional, Args: slices.Concat([]*syntax.Node{syntax.Chain()}, n.Args[1:])}
		return append(appendStages(stages, n.Args[0]), step)
	}
	return append(stages, n)
}

// guard returns the condition of a stage that has no output unless that holds, and what it does then.
func guard(n *syntax.Node) (condition, then *syntax.Node) {
	switch {
	case calls(n, "select", 1):
		return n.Args[0], syntax.Chain()
	case n.Op == syntax.If && calls(n.Args[2], "empty", 0):
		return n.Args[0], n.Args[1]
	}
	return nil, nil
}

func calls(n *syntax.Node, builtin string, arity int) bool {
	return n.Op == syntax.Call && n.Symbol == nil && n.Name == builtin && len(n.Args) == arity
}

// PathOf returns the keys of an expression that only looks up members by name, as .a.b does.
func PathOf(n *syntax.Node) ([]string, bool) {
	switch {
	case n.Op == syntax.Identity:
		return nil, true
	case n.Op == syntax.Pipe:
		first, okFirst := PathOf(n.Args[0])
		second, okSecond := PathOf(n.Args[1])
		return slices.Concat(first, second), okFirst && okSecond
	case n.Op == syntax.Index && n.Args[1].Op == syntax.Const && n.Args[1].Value.Kind() == value.KindString && !n.Optional:
		path, ok := PathOf(n.Args[0])
		return append(path, string(n.Args[1].Value.AppendText(nil))), ok
	}
	return nil, false
}

// CutPath returns the keys that n begins by looking up, and what it does with the value there. That is nil
// if n is only the path.
func CutPath(n *syntax.Node) (path []string, rest *syntax.Node) {
	for stages := appendStages(nil, n); len(stages) > 0; stages = stages[1:] {
		more, ok := PathOf(stages[0])
		if !ok {
			return path, syntax.Chain(stages...)
		}
		path = append(path, more...)
	}
	return path, nil
}

// lookup is the reverse of PathOf.
func lookup(path []string) *syntax.Node {
	n := syntax.Chain()
	for _, name := range path {
		n = syntax.New(syntax.Index, n, syntax.Text(name))
	}
	return n
}

var operators = []struct {
	name  string
	holds [3]bool
}{
	{"<", [3]bool{true, false, false}}, {"<=", [3]bool{true, true, false}}, {"==", [3]bool{false, true, false}},
	{"!=", [3]bool{true, false, true}}, {">=", [3]bool{false, true, true}}, {">", [3]bool{false, false, true}},
}

// Holds says whether n holds if its left side is less than, equal to or greater than its right. It reports
// false if n is no comparison.
func Holds(n *syntax.Node) ([3]bool, bool) {
	for _, o := range operators {
		if n.Op == syntax.Binary && n.Name == o.name {
			return o.holds, true
		}
	}
	return [3]bool{}, false
}

// An analysis turns conditions into tests.
type analysis struct {
	program *jq.Program
	steps   int
}

// maxSteps bounds an analysis, which looks at a function anew for each call.
const maxSteps = 2000

// TestOf returns the test of a condition, which is a part of program.
func TestOf(program *jq.Program, condition *syntax.Node) *Test {
	return (&analysis{program: program}).test(nil, condition)
}

// test returns the test for a condition whose input is the value at a path of the record.
func (a *analysis) test(at []string, n *syntax.Node) *Test {
	a.steps++
	if a.steps > maxSteps {
		return &Test{Op: Opaque}
	}
	switch {
	case n.Op == syntax.And:
		return &Test{Op: And, Args: []*Test{a.test(at, n.Args[0]), a.test(at, n.Args[1])}}
	case n.Op == syntax.Or:
		return &Test{Op: Or, Args: []*Test{a.test(at, n.Args[0]), a.test(at, n.Args[1])}}
	case calls(n, "not", 0):
		return &Test{Op: Not, Args: []*Test{a.test(at, syntax.Chain())}}
	case n.Op == syntax.Call && n.Symbol != nil && n.Symbol.Body != nil && len(n.Args) == 0 && !n.Symbol.Recursive:
		return a.test(at, n.Symbol.Body)
	case n.Op == syntax.Scope && len(n.Vars) == 0:
		return a.test(at, n.Args[0])
	case n.Op == syntax.Pipe:
		stages := appendStages(nil, n)
		if path, ok := PathOf(stages[0]); ok {
			return a.test(slices.Concat(at, path), syntax.Chain(stages[1:]...))
		}
		if last := len(stages) - 1; calls(stages[last], "not", 0) {
			return &Test{Op: Not, Args: []*Test{a.test(at, syntax.Chain(stages[:last]...))}}
		}
	case calls(n, "IN", 1) && len(at) > 0:
		if t := a.among(at, syntax.Chain(), n.Args[0]); t != nil {
			return t
		}
	case calls(n, "IN", 2):
		if t := a.among(at, n.Args[0], n.Args[1]); t != nil {
			return t
		}
	}
	if purity := jq.PurityOf(n); !purity.Pure || !purity.Single {
		return &Test{Op: Opaque}
	}
	t := &Test{Op: Pure, Program: a.program, Condition: n}
	if len(at) > 0 {
		t.Condition = syntax.Chain(lookup(at), n)
	}
	if compare, ok := a.comparison(*t, at, n); ok && len(compare.Path) > 0 {
		return &compare
	}
	return t
}

// among returns the test that a term equals one of a few constants, or nil if they are not that.
func (a *analysis) among(at []string, term, constants *syntax.Node) *Test {
	const few = 32
	if purity := jq.PurityOf(constants); !purity.Pure || !purity.Constant {
		return nil
	}
	values, ok := outputs(a.program, constants, value.Value{}, few)
	tests := make([]*Test, len(values))
	for i, v := range values {
		tests[i] = a.test(at, syntax.Operator(syntax.Binary, "==", term, syntax.Constant(v)))
		ok = ok && tests[i].Op == Compare
	}
	if !ok {
		return nil
	}
	return Either(tests...)
}

// comparison makes t a Compare, if its condition n is one.
func (a *analysis) comparison(t Test, at []string, n *syntax.Node) (_ Test, ok bool) {
	t.Op = Compare
	if calls(n, "startswith", 1) {
		t.Path, t.Holds, t.Strict = at, [3]bool{false, true, false}, true
		t.Constant, ok = a.constant(n.Args[0])
		t.Prefix = value.RuneCount(string(t.Constant.AppendText(nil)))
		return t, ok && t.Constant.Kind() == value.KindString && t.Prefix > 0
	}
	if path, ok := PathOf(n); ok { // only null and false are not true
		t.Path, t.Constant, t.Holds = slices.Concat(at, path), value.Bool(false), [3]bool{false, false, true}
		return t, true
	}
	t.Holds, ok = Holds(n)
	if !ok {
		return t, false
	}
	term := n.Args[0]
	t.Constant, ok = a.constant(n.Args[1])
	if !ok {
		slices.Reverse(t.Holds[:])
		term = n.Args[1]
		t.Constant, ok = a.constant(n.Args[0])
	}
	term, t.Prefix = cutPrefix(term)
	path, isPath := PathOf(term)
	t.Path = slices.Concat(at, path)
	return t, ok && isPath
}

// cutPrefix takes a slice such as [:10] from the end of n, and returns its length, or else 0.
func cutPrefix(n *syntax.Node) (target *syntax.Node, length int) {
	if start, end, ok := SliceOf(n); ok && start == 0 {
		return n.Args[0], end
	}
	return n, 0
}

// SliceOf returns the bounds of a slice such as x[11:13], if n is one whose bounds both count from the start.
func SliceOf(n *syntax.Node) (start, end int, ok bool) {
	if n.Op != syntax.Index || n.Optional || n.Args[1].Op != syntax.Const || n.Args[1].Value.Kind() != value.KindObject {
		return 0, 0, false
	}
	bound := func(name string) int {
		v, found := new(value.Arena).Get(n.Args[1].Value, name)
		if found && v.Kind() == value.KindNull {
			return 0
		} else if v.Kind() != value.KindNumber {
			return -1
		}
		if i, whole := v.Int(); whole && i >= 0 && i < 1<<20 {
			return int(i)
		}
		return -1
	}
	start, end = bound("start"), bound("end")
	return start, end, start >= 0 && end > 0
}

// constant returns the value of an expression that always gives one and the same scalar, other than NaN.
func (a *analysis) constant(n *syntax.Node) (value.Value, bool) {
	v := n.Value
	if n.Op != syntax.Const {
		if purity := jq.PurityOf(n); !purity.Pure || !purity.Constant {
			return v, false
		}
		values, ok := outputs(a.program, n, value.Value{}, 1)
		if !ok || len(values) == 0 {
			return v, false
		}
		v = values[0]
	}
	return v, v.Kind() < value.KindArray && !v.IsNaN()
}

// outputs runs a pure expression. It reports false if that fails, or has more outputs than most.
func outputs(program *jq.Program, n *syntax.Node, in value.Value, most int) (values []value.Value, ok bool) {
	evaluator := program.NewEvaluator(context.Background(), jq.Host{})
	run := evaluator.Compile(syntax.Builtin("limit", syntax.Constant(value.Int(int64(most+1))), n), func(v value.Value) error {
		values = append(values, value.Freeze(v))
		return nil
	})
	err := evaluator.Run(run, in)
	return values, err == nil && len(values) <= most
}
