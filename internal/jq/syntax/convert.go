package syntax

import (
	"errors"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/weir-streams/weir/internal/jq/value"
)

// This file alone knows gojq's syntax tree, which changes between its patch releases.
// TestTreeHasNoNewFields notices when it does.

// A converter builds Nodes for one file.
type converter struct {
	*loader
	file, source string
	lastLocation int // the end of the last $__loc__
}

func parses(source string) bool {
	_, err := gojq.Parse(source)
	return err == nil
}

// A unit is a parsed file, before its names are resolved.
type unit struct {
	meta    value.Value
	imports []dependency
	defs    []string // signatures
	query   *gojq.Query
}

func parseUnit(file, source string) (*unit, error) {
	if at := strings.IndexByte(source, 0); at >= 0 { // the parser would take it for the end
		return nil, &Error{File: file, Source: source, Offset: at, Message: "syntax error: unexpected NUL byte"}
	}
	q, err := gojq.Parse(source)
	if err != nil {
		bad := &Error{File: file, Source: source, Offset: -1, Message: "syntax error: " + err.Error()}
		if at := new(gojq.ParseError); errors.As(err, &at) {
			bad.Offset = max(at.Offset-len(at.Token), 0)
		}
		return nil, bad
	}
	u := &unit{meta: metadata(q.Meta), query: q}
	for _, i := range q.Imports {
		u.imports = append(u.imports, dependency{i.ImportPath + i.IncludePath, i.ImportAlias, metadata(i.Meta)})
	}
	for _, d := range q.FuncDefs {
		u.defs = append(u.defs, signature(d.Name, len(d.Args)))
	}
	return u, nil
}

func metadata(o *gojq.ConstObject) value.Value {
	var members []value.Member
	for i := 0; o != nil && i < len(o.KeyVals); i++ {
		kv := o.KeyVals[i]
		members = append(members, value.Member{Key: kv.Key + kv.KeyString, Value: metadataValue(kv.Val)})
	}
	return value.ObjectOf(members...)
}

func metadataValue(t *gojq.ConstTerm) value.Value {
	switch {
	case t.Object != nil:
		return metadata(t.Object)
	case t.Array != nil:
		var items []value.Value
		for _, e := range t.Array.Elems {
			items = append(items, metadataValue(e))
		}
		return value.ArrayOf(items)
	case t.Number != "":
		v, _ := value.Numeral(t.Number)
		return v
	case t.Null:
		return value.Value{}
	case t.True || t.False:
		return value.Bool(t.True)
	}
	return value.String(t.Str)
}

func (u *unit) hasBody() bool { return u.query.Term != nil || u.query.Left != nil }

// library converts a module's functions, and returns s with them added.
func (c *converter) library(u *unit, s *scope) *scope {
	for _, d := range u.query.FuncDefs {
		s = c.definition(d, s)
		c.functions = append(c.functions, s.symbol)
	}
	return s
}

func (c *converter) definition(d *gojq.FuncDef, s *scope) *scope {
	self := s.with(signature(d.Name, len(d.Args)), &Symbol{Name: d.Name})
	c.define(self, d.Args, func(s *scope) *Node { return c.query(d.Body, s) }, func(name string) bool {
		return findToken(d.Body.String(), name, 0) >= 0
	})
	return self
}

func (c *converter) query(q *gojq.Query, s *scope) *Node {
	var functions []*Symbol
	for _, d := range q.FuncDefs {
		s = c.definition(d, s)
		functions = append(functions, s.symbol)
	}
	return defining(functions, c.expression(q, s))
}

func (c *converter) expression(q *gojq.Query, s *scope) *Node {
	switch {
	case q.Term != nil:
		return c.term(q.Term, s)
	case q.Left == nil:
		return New(Identity)
	case len(q.Patterns) > 0:
		binder, vars, inner := c.binder(c.query(q.Left, s), q.Patterns, s)
		return scoped(vars, Chain(binder, c.query(q.Right, inner)))
	}
	left, right := c.query(q.Left, s), c.query(q.Right, s)
	switch q.Op {
	case gojq.OpPipe:
		return New(Pipe, left, right)
	case gojq.OpComma:
		if left.Op == Comma {
			return New(Comma, append(left.Args, right)...)
		}
		return New(Comma, left, right)
	case gojq.OpAnd:
		return New(And, left, right)
	case gojq.OpOr:
		return New(Or, left, right)
	case gojq.OpAlt:
		return New(Alternative, left, right)
	case gojq.OpAssign, gojq.OpModify, gojq.OpUpdateAdd, gojq.OpUpdateSub,
		gojq.OpUpdateMul, gojq.OpUpdateDiv, gojq.OpUpdateMod, gojq.OpUpdateAlt:
		return Operator(Assign, q.Op.String(), left, right)
	}
	return Operator(Binary, q.Op.String(), left, right)
}

func (c *converter) optional(q *gojq.Query, otherwise *Node, s *scope) *Node {
	if q == nil {
		return otherwise
	}
	return c.query(q, s)
}

func (c *converter) term(t *gojq.Term, s *scope) *Node {
	n, step := c.head(t, s), t.Type == gojq.TermTypeIndex
	for _, suffix := range t.SuffixList {
		switch {
		case suffix.Index != nil:
			n = c.index(n, suffix.Index, s)
		case suffix.Iter:
			n = New(Iterate, n)
		case step: // in .a.b? only .b is optional
			n.Optional = true
		default:
			n = New(Try, n)
		}
		step = !suffix.Optional
	}
	return n
}

func (c *converter) head(t *gojq.Term, s *scope) *Node {
	switch t.Type {
	case gojq.TermTypeIdentity:
		return New(Identity)
	case gojq.TermTypeRecurse:
		return Builtin("recurse")
	case gojq.TermTypeNull:
		return Constant(value.Value{})
	case gojq.TermTypeTrue, gojq.TermTypeFalse:
		return Constant(value.Bool(t.Type == gojq.TermTypeTrue))
	case gojq.TermTypeNumber:
		v, _ := value.Numeral(t.Number)
		return Constant(v)
	case gojq.TermTypeIndex:
		return c.index(New(Identity), t.Index, s)
	case gojq.TermTypeFunc:
		if t.Func.Name[0] == '$' {
			return c.variable(t.Func.Name, s)
		}
		args := make([]*Node, len(t.Func.Args))
		for i, arg := range t.Func.Args {
			args[i] = c.query(arg, s)
		}
		return c.call(t.Func.Name, args, s)
	case gojq.TermTypeObject:
		return c.object(t.Object, s)
	case gojq.TermTypeArray:
		return array(c.optional(t.Array.Query, nil, s))
	case gojq.TermTypeUnary:
		if t.Unary.Op != gojq.OpSub {
			return c.failAt("", "syntax error: unexpected token \"+\"")
		}
		return negate(c.term(t.Unary.Term, s))
	case gojq.TermTypeFormat:
		return Builtin("format", Text(t.Format[1:]))
	case gojq.TermTypeString:
		return c.text(t.Str, s)
	case gojq.TermTypeIf:
		first := New(If, c.query(t.If.Cond, s), c.query(t.If.Then, s), nil)
		last := first
		for _, e := range t.If.Elif {
			last.Args[2] = New(If, c.query(e.Cond, s), c.query(e.Then, s), nil)
			last = last.Args[2]
		}
		last.Args[2] = c.optional(t.If.Else, New(Identity), s)
		return first
	case gojq.TermTypeTry:
		if t.Try.Catch == nil {
			return New(Try, c.query(t.Try.Body, s))
		}
		return New(Try, c.query(t.Try.Body, s), c.query(t.Try.Catch, s))
	case gojq.TermTypeReduce:
		r := t.Reduce
		binder, vars, inner := c.binder(c.query(r.Query, s), r.Patterns, s)
		return scoped(vars, New(Reduce, binder, c.query(r.Start, s), c.query(r.Update, inner)))
	case gojq.TermTypeForeach:
		f := t.Foreach
		binder, vars, inner := c.binder(c.query(f.Query, s), f.Patterns, s)
		return scoped(vars, New(Foreach, binder, c.query(f.Start, s), c.query(f.Update, inner), c.optional(f.Extract, New(Identity), inner)))
	case gojq.TermTypeLabel:
		s = s.with("*"+t.Label.Ident, new(Symbol))
		return &Node{Op: Label, Symbol: s.symbol, Args: []*Node{c.query(t.Label.Body, s)}}
	case gojq.TermTypeBreak:
		if label := s.find("*" + t.Break); label != nil {
			return &Node{Op: Break, Symbol: label.symbol}
		}
		return c.failAt("break", "$*label-%s is not defined", t.Break[1:])
	case gojq.TermTypeQuery:
		return c.query(t.Query, s)
	}
	return c.failAt("", "%s is not supported", t)
}

func (c *converter) index(target *Node, i *gojq.Index, s *scope) *Node {
	null := Constant(value.Value{})
	switch {
	case i.Name != "":
		return New(Index, target, Text(i.Name))
	case i.Str != nil:
		return New(Index, target, c.text(i.Str, s))
	case i.IsSlice:
		return New(Index, target, sliceKey(c.optional(i.Start, null, s), c.optional(i.End, null, s)))
	}
	return New(Index, target, c.query(i.Start, s))
}

func (c *converter) text(t *gojq.String, s *scope) *Node {
	if t.Queries == nil {
		return Text(strings.ToValidUTF8(t.Str, "\ufffd"))
	}
	n := New(Interpolate)
	for _, q := range t.Queries {
		part := c.query(q, s)
		if t.Format != "" && (q.Term == nil || q.Term.Type != gojq.TermTypeString) {
			part = Chain(part, Builtin("format", Text(t.Format[1:])))
		}
		n.Args = append(n.Args, part)
	}
	return n
}

// key converts a key that is a word, a variable, a string or an expression.
func (c *converter) key(word string, text *gojq.String, q *gojq.Query, s *scope) *Node {
	switch {
	case text != nil:
		return c.text(text, s)
	case q != nil:
		return c.checkKey(c.query(q, s))
	case word[0] == '$':
		return c.variable(word, s)
	}
	return Text(word)
}

func (c *converter) object(o *gojq.Object, s *scope) *Node {
	var args []*Node
	for _, kv := range o.KeyVals {
		key := c.key(kv.Key, kv.KeyString, kv.KeyQuery, s)
		switch {
		case kv.Val != nil:
			args = append(args, key, c.query(kv.Val, s))
		case strings.HasPrefix(kv.Key, "$"):
			args = append(args, Text(kv.Key[1:]), key)
		case key.Op == Const:
			args = append(args, key, New(Index, New(Identity), key))
		default: // the key is computed once, and serves twice
			name := new(Symbol)
			args = append(args, Chain(store(name, key), variable(name)), New(Index, New(Identity), variable(name)))
		}
	}
	return object(args)
}

// binder returns a binder that matches the outputs of source with the first pattern that
// suits, the variables that it fills, and s with their names.
func (c *converter) binder(source *Node, patterns []*gojq.Pattern, s *scope) (*Node, []*Symbol, *scope) {
	b := &bindings{outer: s, inner: s}
	if len(patterns) == 1 {
		n := Chain(c.pattern(patterns[0], source, b)...)
		return n, b.vars, b.inner
	}
	whole := b.temporary()
	choices := New(FirstPattern)
	for _, p := range patterns {
		choices.Args = append(choices.Args, Chain(c.pattern(p, variable(whole), b)...))
	}
	choices.Vars = slices.Clone(b.vars[1:])
	return Chain(store(whole, source), choices), b.vars, b.inner
}

func (c *converter) pattern(p *gojq.Pattern, source *Node, b *bindings) []*Node {
	if p.Name != "" {
		return []*Node{store(b.named(p.Name), source)}
	}
	whole := b.temporary()
	stores := []*Node{store(whole, source)}
	for i, element := range slices.Backward(p.Array) { // as jq does
		stores = append(stores, c.pattern(element, New(Index, variable(whole), Constant(value.Int(int64(i)))), b)...)
	}
	for _, m := range p.Object {
		var part *Node
		if strings.HasPrefix(m.Key, "$") {
			part = variable(b.named(m.Key))
			stores = append(stores, store(part.Symbol, New(Index, variable(whole), Text(m.Key[1:]))))
		} else {
			part = Chain(variable(whole), New(Index, New(Identity), c.key(m.Key, m.KeyString, m.KeyQuery, b.outer)))
		}
		if m.Val != nil {
			stores = append(stores, c.pattern(m.Val, part, b)...)
		}
	}
	return stores
}
