package whole

import (
	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// An Elementwise is a program for each record that does nothing with a record but go through one array
// in it, as .items[] | f and map(f) do. If that array is long, the program can run on its elements instead.
type Elementwise struct {
	Path     []cut.Step  // to the array
	Program  *jq.Program // for each element
	Collects bool        // the results of all elements make one array

	written node // Path, as an expression
}

// ByElements returns how program runs on the elements of an array, or nil if it cannot.
func ByElements(program *jq.Program) *Elementwise {
	if program.Stateful() || program.UsesLine() {
		return nil
	}
	e := &Elementwise{written: self()}
	filter := e.filterOf(program.Tree())
	if filter == nil {
		return nil
	}
	e.Program = program.WithTree(filter)
	return e
}

// filterOf returns what n does with each element, or nil. It sets the Path and Collects.
func (e *Elementwise) filterOf(n node) node {
	if n.Op == syntax.Define {
		return within(n, e.filterOf(n.Args[0]))
	}
	stages := stagesOf(n)
	for ; len(stages) > 0 && isStep(stages[0]); stages = stages[1:] {
		e.addStep(stages[0].Args[1])
	}
	switch {
	case len(stages) == 0:
		return nil
	case isEach(stages[0]):
		return syntax.Chain(stages[1:]...)
	case len(stages) == 1 && stages[0].Op == syntax.Scope:
		return e.filterAfterBinding(stages[0])
	case collected(stages[0]) == nil:
		return nil
	}
	filter := e.filterOf(collected(stages[0]))
	if filter == nil || e.Collects {
		return nil
	}
	if len(stages) == 1 {
		e.Collects = true
		return filter
	}
	// A later stage goes through that array in turn, and then meets each element before the next is made.
	later := &Elementwise{written: self()}
	rest := later.filterOf(syntax.Chain(stages[1:]...))
	if rest == nil || len(later.Path) > 0 || hasEffects(filter) {
		return nil
	}
	e.Collects = later.Collects
	return syntax.Chain(filter, rest)
}

func (e *Elementwise) addStep(key node) {
	step := cut.Step{Key: string(key.Value.AppendText(nil)), Index: -1}
	if key.Value.Kind() == value.KindNumber {
		step = cut.Step{Index: int(key.Value.Float())}
	}
	e.Path, e.written = append(e.Path, step), syntax.New(syntax.Index, e.written, key)
}

// Explain is as that of a Plan, for an array that is longer than size.
func (e *Elementwise) Explain(size string) string {
	var text explanation
	text.step(0, "Where the array at %s is longer than %s, on every core, with each of its elements:", sketch(e.written), size)
	text.step(1, "run the rest of the program; holds nothing")
	return text.String()
}

// filterAfterBinding is filterOf for a scope such as INDEX($users[]; .id) as $byID | f, whose variable would be
// the same if it were set for each element.
func (e *Elementwise) filterAfterBinding(scope node) node {
	body := pipeStages(scope.Args[0])
	if len(body) < 2 || body[0].Op != syntax.Store {
		return nil
	}
	source := body[0].Args[0]
	costless := source.Invariant != nil || source.Op == syntax.Const || source.Op == syntax.Lookup && len(source.Args) == 0
	if !costless || !hasOneValue(source) {
		return nil
	}
	filter := e.filterOf(syntax.Chain(body[1:]...))
	if filter == nil {
		return nil
	}
	return withArgs(scope, syntax.Chain(body[0], filter))
}

// within returns outer with another body, or nil if there is none.
func within(outer, body node) node {
	if body == nil {
		return nil
	}
	return withArgs(outer, body)
}

// collected returns f if n is [f], and else nil.
func collected(n node) node {
	switch {
	case signature(n) == "map/1":
		return syntax.Chain(each(), n.Args[0])
	case n.Op == syntax.Array && len(n.Args) == 1:
		return n.Args[0]
	}
	return nil
}

// isStep reports whether a stage takes one member of its input, which can be found without knowing the others.
func isStep(stage node) bool {
	if stage.Op != syntax.Index || stage.Args[0].Op != syntax.Identity || stage.Args[1].Op != syntax.Const {
		return false
	}
	key := stage.Args[1].Value
	return key.Kind() == value.KindString || key.Kind() == value.KindNumber && key.Float() >= 0 && key.Float() == float64(int32(key.Float()))
}

func hasEffects(n node) bool {
	return contains(n, func(part node) bool { return signature(part) != "" && (part.Name == "debug" || part.Name == "stderr") })
}
