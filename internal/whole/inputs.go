package whole

import (
	"slices"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/syntax"
)

// cutCollection finds a collection such as [inputs | f] that is the first thing n does, and outside
// any try. It returns n with all in its place, and f. Only there does it make no difference that the
// records are read before the program starts, and that an error of f ends the run at its record.
// A reduce over inputs | f that can be taken apart becomes one over the elements of all.
func (p *planner) cutCollection(n, all node) (rest, filter node) {
	if n.Op == syntax.Array {
		if filter := cutInputs(n.Args[0]); filter != nil {
			return all, filter
		}
	}
	if n.Op == syntax.Reduce {
		if u := parseUpdate(n); u != nil && u.canRunOnWorkers(true) && cutInputs(u.source) != nil {
			binder := pipeStages(n.Args[0])
			binder[0] = withArgs(binder[0], syntax.Chain(all, each()))
			p.strictReduce = withArgs(n, syntax.Chain(binder...), n.Args[1], n.Args[2])
			return p.strictReduce, cutInputs(u.source)
		}
	}
	i := firstOperand(n)
	if i < 0 {
		return nil, nil
	}
	args := slices.Clone(n.Args)
	args[i], filter = p.cutCollection(args[i], all)
	if filter == nil {
		return nil, nil
	}
	return withArgs(n, args...), filter
}

// firstOperand returns which argument of n runs before anything else has happened, and once, or -1.
func firstOperand(n node) int {
	isIdle := func(arg node) bool {
		return arg.Op == syntax.Const || arg.Op == syntax.Store && arg.Args[0].Op == syntax.Const
	}
	busy := slices.IndexFunc(n.Args, func(arg node) bool { return !isIdle(arg) })
	switch n.Op {
	case syntax.Pipe, syntax.Scope, syntax.Define, syntax.Store, syntax.Iterate, syntax.Array, syntax.Object, syntax.Negate:
		return busy
	case syntax.If, syntax.Comma, syntax.Alternative:
		return 0
	case syntax.Index, syntax.Binary, syntax.Interpolate: // these go from right to left
		for i, arg := range slices.Backward(n.Args) {
			if !isIdle(arg) {
				return i
			}
		}
	case syntax.Reduce:
		if isIdle(n.Args[1]) {
			return 0
		}
	}
	return -1
}

// cutInputs returns f if n is inputs | f, and f can run on each record by itself. Otherwise it returns nil.
func cutInputs(n node) node {
	stages := stagesOf(n)
	if len(stages) == 0 {
		return nil
	}
	switch head := stages[0]; {
	case signature(head) == "inputs/0":
		stages = stages[1:]
	case head.Op == syntax.Scope: // inputs as $x | f
		body := stagesOf(head.Args[0])
		if len(body) < 2 || body[0].Op != syntax.Store || !ignoresInput(syntax.Chain(body[1:]...)) {
			return nil
		}
		source := cutInputs(body[0].Args[0])
		if source == nil {
			return nil
		}
		body[0] = withArgs(body[0], source)
		stages[0] = withArgs(head, syntax.Chain(body...))
	default:
		return nil
	}
	filter := syntax.Chain(stages...)
	// A loop will do, since it runs for the same records as it would have.
	allowed := func(part node) bool {
		return jq.MayRunAhead(part) || slices.Contains([]string{"input_filename", "range", "while", "until", "recurse"}, part.Name)
	}
	if !selfContained(filter, allowed) {
		return nil
	}
	return filter
}
