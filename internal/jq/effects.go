package jq

import (
	"slices"

	"github.com/weir-streams/weir/internal/jq/syntax"
)

// callsBuiltin reports whether n is a call of a builtin that has one of the names.
func callsBuiltin(n *syntax.Node, names ...string) bool {
	return n.Op == syntax.Call && n.Symbol == nil && slices.Contains(names, n.Name)
}

func isRead(n *syntax.Node) bool { return callsBuiltin(n, "input", "inputs") }

func isBreak(n *syntax.Node) bool { return n.Op == syntax.Break }

// isTimeSensitive reports whether it matters when, or how often, n itself runs: it acts on the world,
// looks at something that changes, or is a ?//, which answers errors of the code after it.
func isTimeSensitive(n *syntax.Node) bool {
	return n.Op == syntax.FirstPattern || isRead(n) ||
		callsBuiltin(n, "debug", "stderr", "halt", "halt_error", "now", "input_filename", "input_line_number", "modulemeta")
}

// isLoop reports whether n itself may run for ever, or for a time that the size of its input does not bound.
func isLoop(n *syntax.Node) bool {
	return n.Op == syntax.Call && n.Symbol != nil && n.Symbol.Recursive ||
		callsBuiltin(n, "range", "repeat", "while", "until", "combinations") ||
		callsBuiltin(n, "recurse") && len(n.Args) > 0
}

// mayReach reports whether running any of the nodes in env may run a node that matches.
func mayReach(env *binding, matches func(*syntax.Node) bool, nodes ...*syntax.Node) bool {
	found := false
	followed := map[*binding]bool{}
	var search func(n *syntax.Node, env *binding)
	search = func(n *syntax.Node, env *binding) {
		n.Inspect(func(n *syntax.Node) bool {
			found = found || matches(n)
			if found || n.Op != syntax.Call || n.Symbol == nil || n.Symbol.Body != nil {
				return !found
			}
			switch parameter := env.find(n.Symbol); {
			case parameter == nil: // of a call within the nodes, whose arguments Inspect visits
			case parameter.argument == nil: // of a routine, so it could be anything
				found = true
			case !followed[parameter]:
				followed[parameter] = true
				search(parameter.argument.node, parameter.argument.env)
			}
			return !found
		})
	}
	for _, n := range nodes {
		search(n, env)
	}
	return found
}
