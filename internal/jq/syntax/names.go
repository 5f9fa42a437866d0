package syntax

import (
	"errors"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/jq/value"
)

// bindings collects the variables of a pattern.
type bindings struct {
	outer, inner *scope
	vars         []*Symbol
}

func (b *bindings) temporary() *Symbol {
	b.vars = append(b.vars, new(Symbol))
	return b.vars[len(b.vars)-1]
}

func (b *bindings) named(name string) *Symbol {
	if i := slices.IndexFunc(b.vars, func(s *Symbol) bool { return s.Name == name }); i >= 0 {
		return b.vars[i]
	}
	s := b.temporary()
	s.Name, b.inner = name, b.inner.with(name, s)
	return s
}

func (c *converter) variable(name string, s *scope) *Node {
	switch found := s.find(name); {
	case name == "$__loc__":
		return c.location()
	case found != nil && found.fixed != nil:
		return found.fixed
	case found != nil:
		return variable(found.symbol)
	}
	if name == "$ENV" {
		return Builtin("env")
	}
	if n := c.Global(name[1:]); n != nil {
		return n
	}
	return c.undefined(name, name)
}

// undefined stands for an unknown name. As in jq, that is no fault in a function that is never called.
func (c *converter) undefined(token, name string) *Node {
	return &Node{undefined: func() {
		first := c.err == nil
		c.failAt(token, "%s is not defined", name)
		if bad, ok := errors.AsType[*Error](c.err); ok && first && name[0] != '$' {
			bad.Undefined = name
		}
	}}
}

func (c *converter) location() *Node {
	at := max(findToken(c.source, "$__loc__", c.lastLocation), c.lastLocation)
	c.lastLocation = at + 1
	file := c.file
	if file == "" {
		file = "<top-level>"
	}
	return Constant(value.ObjectOf(
		value.Member{Key: "file", Value: value.String(strings.ToValidUTF8(file, "\ufffd"))},
		value.Member{Key: "line", Value: value.Int(int64(1 + strings.Count(c.source[:at], "\n")))},
	))
}

// define fills in the function that self names. A parameter $x is also a filter x; where
// no parameter is used as a filter, the arguments are evaluated by the caller.
func (c *converter) define(self *scope, params []string, body func(*scope) *Node, mentions func(string) bool) {
	f, s := self.symbol, self
	f.ByValue = !slices.ContainsFunc(params, func(p string) bool { return p[0] != '$' || mentions(p[1:]) })
	var vars []*Symbol
	var stores []*Node
	for _, name := range params {
		param := &Symbol{Name: name}
		f.Params = append(f.Params, param)
		if f.ByValue {
			s = s.with(name, param)
			continue
		}
		s = s.with(signature(strings.TrimPrefix(name, "$"), 0), param)
		if name[0] == '$' {
			s = s.with(name, &Symbol{Name: name})
			vars, stores = append(vars, s.symbol), append(stores, store(s.symbol, &Node{Op: Call, Symbol: param}))
		}
	}
	f.Body = scoped(vars, Chain(append(stores, body(s))...))
	f.Recursive = self.used
}

func defining(functions []*Symbol, n *Node) *Node {
	for _, f := range slices.Backward(functions) {
		n = &Node{Op: Define, Symbol: f, Args: []*Node{n}}
	}
	return n
}

func (c *converter) call(name string, args []*Node, s *scope) *Node {
	found := s.find(signature(name, len(args)))
	if found == nil {
		if !c.IsBuiltin(name, len(args)) {
			return c.undefined(name, signature(name, len(args)))
		}
		return Builtin(name, args...)
	}
	n := &Node{Op: Call, Name: name, Symbol: found.symbol, Args: args}
	if !n.Symbol.ByValue {
		return n
	}
	var vars []*Symbol
	var stages []*Node
	for i, arg := range args {
		v := new(Symbol)
		vars, stages, args[i] = append(vars, v), append(stages, store(v, arg)), variable(v)
	}
	return scoped(vars, Chain(append(stages, n)...))
}
