package whole

import (
	"regexp"
	"strings"
	"sync"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// sketch returns an expression much as it was written, for people to know it by. What is long or
// involved is left out.
func sketch(n node) string {
	const longest = 60
	text := []rune(sketchIn(n, 6))
	if len(text) > longest {
		return string(text[:longest-1]) + "…"
	}
	return string(text)
}

var plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^"[A-Za-z_]\w*"$`) })

func sketchIn(n node, depth int) string {
	if depth == 0 {
		return "…"
	}
	args := make([]string, len(n.Args))
	for i, arg := range n.Args {
		args[i] = sketchIn(arg, depth-1)
		if n.Op != syntax.Call && n.Op != syntax.Array && bindsLoosely(arg, n) {
			args[i] = "(" + args[i] + ")"
		}
	}
	switch n.Op {
	case syntax.Identity:
		return "."
	case syntax.Const:
		return value.Brief(n.Value)
	case syntax.Var:
		return "$" + strings.TrimPrefix(n.Symbol.Name, "$")
	case syntax.Call:
		if len(args) == 0 {
			return n.Name
		}
		return n.Name + "(" + strings.Join(args, "; ") + ")"
	case syntax.Pipe:
		return args[0] + " | " + args[1]
	case syntax.Comma:
		return strings.Join(args, ", ")
	case syntax.Index:
		return sketchIndex(n, args[0], args[1])
	case syntax.Iterate:
		return args[0] + "[]"
	case syntax.SliceKey:
		return args[0] + ":" + args[1]
	case syntax.Binary, syntax.Assign:
		return args[0] + " " + n.Name + " " + args[1]
	case syntax.And:
		return args[0] + " and " + args[1]
	case syntax.Or:
		return args[0] + " or " + args[1]
	case syntax.Alternative:
		return args[0] + " // " + args[1]
	case syntax.Negate:
		return "-" + args[0]
	case syntax.Array:
		return "[" + args[0] + "]"
	case syntax.Object:
		return "{…}"
	case syntax.Interpolate:
		return `"…"`
	case syntax.If:
		return "if " + args[0] + " then … end"
	case syntax.Try:
		return "try " + args[0]
	case syntax.Scope:
		return sketchIn(n.Args[0], depth)
	case syntax.Store:
		return args[0] + " as " + sketchIn(variable(n.Symbol), 1)
	case syntax.Lookup:
		if len(args) == 0 {
			return n.Operation.String()
		} else if n.Name == "has" {
			return n.Operation.String() + " | has(" + args[0] + ")"
		}
		return n.Operation.String() + "[" + args[0] + "]"
	case syntax.Reduce:
		return "reduce …"
	case syntax.Foreach:
		return "foreach …"
	default:
		return "…"
	}
}

// bindsLoosely reports whether part needs brackets as an operand of n.
func bindsLoosely(part, n node) bool {
	switch part.Op {
	case syntax.Pipe, syntax.Comma:
		return n.Op != syntax.Pipe
	case syntax.Binary, syntax.And, syntax.Or, syntax.Alternative:
		return n.Op == syntax.Binary || n.Op == syntax.Negate
	default:
		return false
	}
}

func sketchIndex(n node, target, key string) string {
	if fixed := n.Args[1]; fixed.Op == syntax.Const && fixed.Value.Kind() == value.KindObject {
		var bounds []string
		for c := fixed.Value.Children(); c.Next(); {
			bounds = append(bounds, strings.TrimPrefix(value.Brief(c.Value()), "null"))
		}
		key = strings.Join(bounds, ":")
	}
	if plainName().MatchString(key) {
		return strings.TrimSuffix(target, ".") + "." + strings.Trim(key, `"`)
	}
	return target + "[" + key + "]"
}
