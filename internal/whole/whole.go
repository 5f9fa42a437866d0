// Package whole runs a program over all records, as under -s, without making the array of them.
//
// [Slurp] and [Inputs] follow what a program does with that array, and split it in two. What it asks
// of the array becomes a tree of uses (use.go), through which an [Extractor] on each worker sends the
// records. A [State] gathers what they extract, as bytes, in memory up to a budget and then in the
// spool. What is left of the program runs once, at the end, and reads the answers from the State.
//
// In that remainder an array that was never made is stood for by a handle (handle.go). The analysis
// knows which values are handles, and lets none reach an operation that would look at it.
//
// On many machines, each saves its State for a piece of the input, and others merge those (partial.go).
//
// docs/whole.md says what users can count on.
package whole

import (
	"errors"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/syntax"
)

// A Plan is a program that has been taken apart. It never changes, and serves any number of States.
type Plan struct {
	program    *jq.Program
	first      *syntax.Node // makes the elements of the array from a record; nil if they are the records
	sources    []*source    // the input, and then the arrays that the remainder feeds
	remainder  *syntax.Node
	reductions []*reduction
	strict     *reduction // the one over the inputs, whose first error ends the run; or nil
	replayed   *use       // if not nil, the list from which the program reads; then first adds the file and the line
}

// The reasons why a program has no Plan. It can still run on a [jq.Machine].
var (
	ErrTooInvolved = errors.New("the program is too large or too involved to follow")
	ErrLineNumbers = errors.New("the program uses input_line_number")
	ErrNoArray     = errors.New("the program does not begin by collecting its inputs, or by a reduce that counts, adds or goes by a key")
)

// Slurp returns the plan of a program whose input is the array of all records.
func Slurp(program *jq.Program) (*Plan, error) {
	p := newPlanner(program)
	return p.finish(p.expand(program.Tree()), p.records())
}

// Inputs returns the plan of a program whose input is null, and whose first step is to collect the
// records, as [inputs | f] does, or to reduce them in a way that can be divided.
func Inputs(program *jq.Program) (*Plan, error) {
	p := newPlanner(program)
	all := new(syntax.Symbol)
	rest, first := p.cutCollection(p.expand(program.Tree()), variable(all))
	if rest == nil {
		return nil, ErrNoArray
	}
	if first.Op != syntax.Identity {
		p.plan.first = first
	}
	return p.finish(scoped(syntax.Chain(bind(all, self()), null(), rest), all), p.records())
}

// Replay returns a plan for any program whose input is null. It spools the records, as far as the
// program can look at them, and at the end lets it read them.
func Replay(program *jq.Program) *Plan {
	p := newPlanner(program)

	p.plan.replayed = p.records().list()
	p.plan.replayed.wanted = program.Needs().Inputs
	if program.UsesLine() || contains(program.Tree(), func(n node) bool { return signature(n) == "input_filename/0" }) {
		p.plan.first = collect(syntax.New(syntax.Comma, self(), syntax.Builtin("input_filename"), syntax.Builtin("input_line_number")))
		p.plan.replayed.wanted = reach.All()
	}
	return p.plan
}

// A planner makes one Plan.
type planner struct {
	plan         *Plan
	arrays       map[*syntax.Symbol]array   // the variables that hold handles
	keyKinds     map[*syntax.Symbol]keyKind // what the variables are as keys
	strictReduce node                       // the Reduce that was over the inputs, or nil
	replays      int                        // how many times it has made the remainder go through a list
	steps        int
}

// maxSteps bounds the planning, which looks at a function anew for each call, and at what follows a
// branch once for each way.
const maxSteps = 20_000

func newPlanner(program *jq.Program) *planner {
	return &planner{plan: &Plan{program: program}, arrays: map[*syntax.Symbol]array{}, keyKinds: map[*syntax.Symbol]keyKind{}}
}

// exhausted counts a step, and reports whether there have been too many.
func (p *planner) exhausted() bool {
	p.steps++
	return p.steps > maxSteps
}

func (p *planner) giveUp() { p.steps = maxSteps + 1 }

// records returns the array of all records.
func (p *planner) records() array { return array{flow: p.newSource(array{}).top.elements} }

func (p *planner) finish(program *syntax.Node, in array) (*Plan, error) {
	if p.plan.program.UsesLine() {
		return nil, ErrLineNumbers
	}
	p.plan.remainder, _ = p.pipeline(append(stagesOf(program), printStage), in, setting{copied: true})
	p.need(p.plan.remainder, reach.All())
	if p.exhausted() || p.strictReduce != nil && p.plan.strict == nil {
		return nil, ErrTooInvolved
	}
	return p.plan, nil
}

// need returns what n needs of its input, and tells each use that n reads what is wanted of it.
func (p *planner) need(n *syntax.Node, wanted *reach.Set) *reach.Set {
	needs := reach.Of(n, wanted)
	if needs.GaveUp() {
		p.giveUp()
	}
	return needs.Input
}

// needOfElements returns what the uses of a flow need of each element.
func (p *planner) needOfElements(f *flow) (needed *reach.Set) {
	for _, u := range f.uses {
		if u.group != nil {
			needed = reach.Union(needed, p.needOfElements(u.group.elements))
		}
		needed = reach.Union(needed, u.wanted)
	}
	for _, key := range f.keys {
		needed = reach.Union(needed, p.need(key.filter, reach.All()))
		if key.otherwise != nil {
			needed = reach.Union(needed, p.need(key.otherwise, reach.All()))
		}
	}
	for _, branch := range f.branches {
		needed = reach.Union(needed, p.need(branch.filter, p.needOfElements(branch)))
	}
	return needed
}
