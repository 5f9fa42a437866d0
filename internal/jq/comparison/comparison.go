// Package comparison finds where a jq program compares a field of its records with a constant, so that
// a reader that knows the type of each field can refuse a comparison that cannot be meant. It also finds
// where the program adds up the values of a field, or puts them in order.
//
// It follows values forwards through the program, and finds only what is sure: a value that it cannot
// follow, or that has been computed, is no field.
package comparison

import (
	"maps"
	"slices"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A Field is a member of a record that is an object, or an element of one that is an array.
type Field struct {
	Key   string
	Index int // -1 for a member
}

// A Comparison is a use of a field whose outcome depends on the field's type.
type Comparison struct {
	Field    Field
	Use      Use
	Constant value.Kind // a number or a string, if the Use is WithConstant
}

// A Use says what a program does with the values of a field.
type Use uint8

// The kinds of Use.
const (
	WithConstant Use = iota // it compares them with a constant, by ==, < or the like
	Ordered                 // it sorts them, or takes the least or the greatest
	Added                   // it adds them up
)

// An Input says what a program is given, and what its calls of input give.
type Input uint8

// The kinds of Input.
const (
	Record       Input = iota
	Records            // an array of all
	Null               // and input gives a record
	NullAndArray       // and input gives an array of all
	OnlyRecords        // an array of all, and input gives those of another source
)

// Of returns the comparisons in a program, each once.
func Of(program *syntax.Node, given Input) []Comparison {
	record := &origin{record: true}
	a := &analysis{vars: map[*syntax.Symbol]*origin{}, inputs: record}
	switch given {
	case Record:
		a.follow(program, record, nil)
	case Records:
		a.follow(program, arrayOf(record), nil)
	case NullAndArray:
		a.inputs = arrayOf(record)
		a.follow(program, nil, nil)
	case Null:
		a.follow(program, nil, nil)
	case OnlyRecords:
		a.inputs = nil
		a.follow(program, arrayOf(record), nil)
	}
	return a.found
}

// An origin is what is sure of all the outputs of an expression. It is nil if nothing is, and never changes.
type origin struct {
	record    bool               // it is a record, but for the members
	members   map[string]*origin // of an object, as the program has set them
	whole     bool               // it has no members but those
	item      *origin            // every element of an array
	field     *Field
	constants []value.Kind // it is of one of these kinds, whatever the types of the fields are
	value     *value.Value // it is this constant
	texts     bool         // every member is a string, as those of the environment are
}

func ofKind(kind value.Kind) *origin { return &origin{constants: []value.Kind{kind}} }

func constant(v value.Value) *origin { return &origin{constants: []value.Kind{v.Kind()}, value: &v} }

func (o *origin) is(kind value.Kind) bool {
	return o != nil && slices.Equal(o.constants, []value.Kind{kind})
}

func arrayOf(item *origin) *origin {
	if item == nil {
		return nil
	}
	return &origin{item: item}
}

func (o *origin) items() *origin {
	if o == nil {
		return nil
	}
	return o.item
}

// index returns the origin of what a key finds in o.
func (o *origin) index(key *syntax.Node) *origin {
	name, isName := text(key)
	switch {
	case o == nil:
		return nil
	case o.texts:
		return ofKind(value.KindString)
	case o.value != nil && key.Op == syntax.Const:
		found, err := new(value.Arena).Index(*o.value, key.Value)
		if err != nil {
			return nil
		}
		return constant(found)
	case isName:
		member, set := o.members[name]
		if set || !o.record {
			return member
		}
		return &origin{field: &Field{Key: name, Index: -1}}
	case key.Op == syntax.SliceKey || key.Op == syntax.Const && key.Value.Kind() == value.KindObject:
		return arrayOf(o.item)
	case key.Op != syntax.Const || key.Value.Kind() != value.KindNumber:
		return nil
	case o.record && key.Value.Float() >= 0:
		return &origin{field: &Field{Index: int(key.Value.Float())}}
	}
	return o.item
}

// with returns o after one of its members has been set.
func (o *origin) with(name string, member *origin) *origin {
	changed := &origin{members: map[string]*origin{}}
	if o != nil {
		changed.record = o.record
		maps.Copy(changed.members, o.members)
	}
	changed.members[name] = member
	return changed
}

// either returns what is sure of a value that has one of two origins.
func either(a, b *origin) *origin {
	switch {
	case a == b:
		return a
	case a != nil && b != nil && a.constants != nil && b.constants != nil:
		kinds := slices.Concat(a.constants, b.constants)
		slices.Sort(kinds)
		return &origin{constants: slices.Compact(kinds)}
	}
	return nil
}

func text(n *syntax.Node) (string, bool) {
	if n.Op != syntax.Const || n.Value.Kind() != value.KindString {
		return "", false
	}
	return string(n.Value.AppendText(nil)), true
}

// maxSteps bounds the analysis, which looks at a function anew for each call.
const maxSteps = 20_000

type analysis struct {
	vars   map[*syntax.Symbol]*origin
	inputs *origin
	steps  int
	found  []Comparison
}

// A binding is the innermost of a chain that holds the arguments of the calls being looked at.
type binding struct {
	outer    *binding
	param    *syntax.Symbol
	argument *syntax.Node
	caller   *binding // the chain in which argument stands
}

// follow notes the comparisons in n, and returns the origin of its outputs.
func (a *analysis) follow(n *syntax.Node, in *origin, calls *binding) *origin {
	a.steps++
	if a.steps > maxSteps {
		return nil
	}
	arg := func(i int) *origin { return a.follow(n.Args[i], in, calls) }
	switch n.Op {
	case syntax.Identity:
		return in
	case syntax.Const:
		return constant(n.Value)
	case syntax.Var:
		return a.vars[n.Symbol]
	case syntax.Store:
		a.vars[n.Symbol] = arg(0)
		return in
	case syntax.Pipe:
		return a.follow(n.Args[1], arg(0), calls)
	case syntax.Scope, syntax.Label, syntax.Define:
		return arg(0)
	case syntax.Index:
		arg(1)
		return arg(0).index(n.Args[1])
	case syntax.Iterate:
		return arg(0).items()
	case syntax.Array:
		return arrayOf(arg(0))
	case syntax.Comma:
		out := arg(0)
		for i := range n.Args[1:] {
			out = either(out, arg(i+1))
		}
		return out
	case syntax.If:
		arg(0)
		return either(arg(1), arg(2))
	case syntax.Alternative:
		left, right := arg(0), arg(1)
		if left != nil && left.field != nil && right != nil && right.constants != nil {
			return left // the constant stands in for null alone
		}
		return nil
	case syntax.Try:
		out := arg(0)
		if len(n.Args) == 1 {
			return out
		}
		a.follow(n.Args[1], nil, calls)
		return nil
	case syntax.Binary:
		return a.operator(n.Name, arg(0), arg(1))
	case syntax.Negate:
		arg(0)
		return ofKind(value.KindNumber)
	case syntax.Object:
		return a.object(n, in, calls)
	case syntax.Assign:
		return a.assign(n, in, calls)
	case syntax.Reduce, syntax.Foreach:
		arg(1)
		arg(0)
		a.followBlindly(n.Args[2:], calls)
		return nil
	case syntax.Call:
		return a.call(n, in, calls)
	case syntax.And, syntax.Or, syntax.Interpolate, syntax.SliceKey:
		for i := range n.Args {
			arg(i)
		}
		return nil
	}
	a.followBlindly(n.Args, calls)
	return nil
}

// operator notes a comparison, or returns the origin of the result of arithmetic.
func (a *analysis) operator(name string, left, right *origin) *origin {
	switch {
	case slices.Contains([]string{"==", "!=", "<", "<=", ">", ">="}, name):
		a.note(left, right)
		a.note(right, left)
	case left.is(value.KindNumber) && right.is(value.KindNumber):
		return ofKind(value.KindNumber)
	case name == "+" && left != nil && right != nil:
		return merged(left, right)
	}
	return nil
}

// merged returns the origin of the sum of two objects, if all members of the right one are known.
func merged(left, right *origin) *origin {
	switch {
	case right.whole:
		for name, member := range right.members {
			left = left.with(name, member)
		}
	case right.is(value.KindObject) && right.value != nil:
		for members := right.value.Children(); members.Next(); {
			left = left.with(members.Key(new(value.Arena)), constant(members.Value()))
		}
	default:
		return nil
	}
	return left
}

// followBlindly is follow for expressions of whose input nothing is known.
func (a *analysis) followBlindly(nodes []*syntax.Node, calls *binding) {
	for _, n := range nodes {
		a.follow(n, nil, calls)
	}
}

// note records a comparison, if it is one of a field with constants.
func (a *analysis) note(field, other *origin) {
	if field == nil || field.field == nil || other == nil {
		return
	}
	for _, kind := range other.constants {
		c := Comparison{Field: *field.field, Constant: kind}
		if (kind == value.KindNumber || kind == value.KindString) && !slices.Contains(a.found, c) {
			a.found = append(a.found, c)
		}
	}
}

// noteUse records a use of values among themselves, if they are those of a field.
func (a *analysis) noteUse(values *origin, use Use) {
	if values == nil || values.field == nil {
		return
	}
	if c := (Comparison{Field: *values.field, Use: use}); !slices.Contains(a.found, c) {
		a.found = append(a.found, c)
	}
}

func (a *analysis) object(n *syntax.Node, in *origin, calls *binding) *origin {
	members, whole := map[string]*origin{}, true
	for i := 0; i < len(n.Args); i += 2 {
		a.follow(n.Args[i], in, calls)
		member := a.follow(n.Args[i+1], in, calls)
		if name, fixed := text(n.Args[i]); fixed {
			members[name] = member
		} else {
			clear(members) // it may take the place of any of them
			whole = false
		}
	}
	return &origin{members: members, whole: whole}
}

func (a *analysis) assign(n *syntax.Node, in *origin, calls *binding) *origin {
	path, rightInput := n.Args[0], in
	old := a.follow(path, in, calls)
	if n.Name == "|=" {
		rightInput = old
	}
	right := a.follow(n.Args[1], rightInput, calls)
	if path.Op != syntax.Index || path.Args[0].Op != syntax.Identity {
		return nil
	}
	name, fixed := text(path.Args[1])
	switch {
	case !fixed:
		return nil
	case n.Name == "=" || n.Name == "|=":
		return in.with(name, right)
	}
	return in.with(name, nil)
}
