// Package filter finds the tests with which a jq program begins, so that a reader may pass over
// records, pages, files and folders that the program would surely do nothing with.
//
// The promise: on a record for which a [Test] comes out [False], the program has no output, no error
// and no effect. A test that might fail on a record is never False for it.
package filter

import (
	"strings"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// An Outcome is what a Test comes to on a record. Outcomes are bits, so that they can form a set.
type Outcome uint8

// The outcomes of a Test.
const (
	False Outcome = 1 << iota
	True
	Unsure // the condition fails or has no single output, so the program itself must be run
)

// OutcomeOf returns True or False.
func OutcomeOf(truth bool) Outcome {
	if truth {
		return True
	}
	return False
}

// Negated returns the outcomes of the opposite test.
func (o Outcome) Negated() Outcome { return o&Unsure | o&False<<1 | o&True>>1 }

// An Op is the kind of a Test.
type Op uint8

// The kinds of Test. And and Or look at their second argument only where jq would.
const (
	Opaque  Op = iota // a condition that cannot run apart from its program, and so is always Unsure
	Pure              // a condition that can, and of which nothing else is known
	Compare           // the value at Path against Constant
	And
	Or
	Not
)

// A Test is a condition on a record. It never changes, and any number of goroutines may use it.
// Every record passes a nil Test.
type Test struct {
	Op   Op
	Args []*Test // two for And and Or, and one for Not

	// Condition is the jq expression of a Pure or a Compare. Its input is the record, and it is a part of Program.
	Condition *syntax.Node
	Program   *jq.Program

	// A Compare holds as Holds says for a value that is less than, equal to or greater than Constant.
	Path     []string
	Constant value.Value
	Holds    [3]bool
	// If Prefix is not 0, only so many characters of the value are compared, and a value that is not a
	// string makes the test fail. Null does so only if Strict is set.
	Prefix int
	Strict bool
}

// Order returns -1, 0 or 1 as v, the value at the Path of a Compare, lies to the constant. Among values
// of one type, it never falls as v rises. It reports false if the test fails on v.
func (t *Test) Order(a *value.Arena, v value.Value) (int, bool) {
	switch {
	case t.Prefix == 0, v.Kind() == value.KindNull && !t.Strict:
	case v.Kind() != value.KindString:
		return 0, false
	default:
		v = value.String(FirstCharacters(a.Str(v), t.Prefix))
	}
	return a.Compare(v, t.Constant), true
}

// FirstCharacters returns s[:n] as jq means it.
func FirstCharacters(s string, n int) string {
	for at := range s {
		if n == 0 {
			return s[:at]
		}
		n--
	}
	return s
}

// Of returns the outcome of a Compare for the value at its Path.
func (t *Test) Of(a *value.Arena, v value.Value) Outcome {
	order, ok := t.Order(a, v)
	if !ok {
		return Unsure
	}
	return OutcomeOf(t.Holds[order+1])
}

// Both returns the test of a program that makes the first test, and on what passes it the second.
func Both(first, second *Test) *Test {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	}
	return &Test{Op: And, Args: []*Test{first, second}}
}

// Either returns the test for records that go to several programs, given the test of each. It is False
// only where all are. Where it is True, some of them may not be.
func Either(tests ...*Test) *Test {
	var either *Test
	for i, t := range tests {
		switch {
		case t == nil:
			return nil
		case i == 0:
			either = t
		default:
			either = &Test{Op: Or, Args: []*Test{either, t}}
		}
	}
	return either
}

// Needs returns the parts of a record that t looks at.
func (t *Test) Needs() (needs *reach.Set) {
	if t.Condition != nil {
		return reach.Of(t.Condition, reach.All()).Input
	}
	for _, arg := range t.Args {
		needs = reach.Union(needs, arg.Needs())
	}
	return needs
}

// Bounds lists the comparisons in t that can rule out records by the least and greatest values of a
// column, in jq's spelling. It returns "" if there are none.
func (t *Test) Bounds() string {
	if t == nil {
		return ""
	}
	switch t.Op {
	case Compare:
		return t.comparison()
	case Not:
		if inner := t.Args[0].Bounds(); inner != "" && t.Args[0].onlyCompares() {
			return "(" + inner + " | not)"
		}
	case Or:
		if t.Args[0].Bounds() != "" && t.Args[1].Bounds() != "" {
			return "(" + t.Args[0].Bounds() + " or " + t.Args[1].Bounds() + ")"
		}
	case And: // the second is of use only if the first cannot fail
		if first, second := t.Args[0].Bounds(), t.Args[1].Bounds(); second != "" && t.Args[0].onlyCompares() {
			return first + " and " + second
		}
		return t.Args[0].Bounds()
	case Opaque, Pure:
	}
	return ""
}

func (t *Test) onlyCompares() bool {
	for _, arg := range t.Args {
		if !arg.onlyCompares() {
			return false
		}
	}
	return t.Op != Opaque && t.Op != Pure
}

func (t *Test) comparison() string {
	var text strings.Builder
	for _, name := range t.Path {
		if name == "" || name[0] <= '9' || strings.TrimFunc(name, isNameCharacter) != "" {
			name = string(value.AppendJSON(nil, value.String(name)))
		}
		text.WriteString("." + name)
	}
	if t.Prefix > 0 {
		text.WriteString("[:" + string(value.AppendJSON(nil, value.Int(int64(t.Prefix)))) + "]")
	}
	for _, o := range operators {
		if o.holds == t.Holds {
			text.WriteString(" " + o.name + " ")
		}
	}
	return text.String() + string(value.AppendJSON(nil, t.Constant))
}

func isNameCharacter(r rune) bool {
	return r == '_' || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z'
}
