package whole

import (
	"fmt"
	"strings"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/option"
)

// spills is said of what a step can spool.
var spills = "spooled past " + option.Memory.Flag

// Explain returns the steps of the plan in plain words, with what each holds, one on each line.
func (p *Plan) Explain() string {
	var e explanation
	heading := "On every core, with each record:"
	if p.first != nil && p.replayed == nil {
		heading = "On every core, with each output of " + sketch(p.first) + " for each record:"
	}
	e.step(0, "%s", heading)
	e.flow(p.sources[0].top.elements, 1)
	e.step(0, "Once the input has ended:")
	e.step(1, "run the rest of the program; holds what that builds")
	for _, from := range p.sources[1:] {
		e.step(1, "with each element of %s:", from.name)
		e.flow(from.top.elements, 2)
	}
	return e.String()
}

// ExplainFile is Explain for the reading of a variable's records.
func ExplainFile(f *jq.File) string {
	var e explanation
	e.step(0, "First, on every core, with each record of %v:", f)
	for _, x := range f.Indexes {
		depth := 1
		if x.Rows.Op != syntax.Identity {
			e.step(depth, "with each output of %s:", sketch(x.Rows))
			depth++
		}
		e.step(depth, "index by %s; holds the keys and %s, %s", sketch(x.Key), fieldsOf(x.Needs), spills)
	}
	if needs := f.Needs.Items(); needs != nil {
		e.step(1, "make a real array; holds %s, and CANNOT be spooled", fieldsOf(needs))
	} else if len(f.Indexes) == 0 {
		e.step(1, "only look for errors; holds nothing")
	}
	return e.String()
}

type explanation struct{ strings.Builder }

func (e *explanation) step(depth int, format string, args ...any) {
	e.WriteString(strings.Repeat("  ", depth) + fmt.Sprintf(format, args...) + "\n")
}

func (e *explanation) flow(f *flow, depth int) {
	before := e.Len()
	for _, u := range f.uses {
		e.use(u, depth)
	}
	for _, branch := range f.branches {
		e.step(depth, "with each output of %s:", sketch(branch.filter))
		e.flow(branch, depth+1)
	}
	if e.Len() == before {
		e.step(depth, "only look for errors; holds nothing")
	}
}

func (e *explanation) use(u *use, depth int) {
	switch u.kind {
	case reduceFailure, reducePlace, tableSlice:
	case reduceCount:
		e.step(depth, "count; holds a number")
	case reduceSum:
		e.step(depth, "add up; holds the sum")
	case reduceFold:
		if u.fold.adds {
			e.step(depth, "add up; holds the sum")
		} else {
			e.step(depth, "run the update of reduce; holds the entry")
		}
	case reduceLeast:
		e.step(depth, "keep the %s; holds %s", whichKept(u), partsOf(u, u.wanted))
	case tableList:
		e.step(depth, "%s; holds %s, %s", listStep(u), partsOf(u, u.wanted), spills)
	case tableDistinct:
		first := u.group.reducers[0]
		e.step(depth, "keep the first of each%s; holds the keys and %s, %s", by(u), partsOf(first, first.wanted), spills)
	case tableGroups, tableEntries:
		e.step(depth, "group%s; holds the keys, %s, and in each group:", by(u), spills)
		e.flow(u.group.elements, depth+1)
	}
	if u.heldBy == objectOfReduce {
		e.step(depth+1, "make the real object; it CANNOT be spooled")
	} else if u.heldBy != "" {
		e.step(depth+1, "make a real array for %s; it CANNOT be spooled", u.heldBy)
	}
}

func by(u *use) string {
	if u.key == nil {
		return ""
	}
	if key := sketch(u.key.written); key != "." {
		return " by " + key
	}
	return " by value"
}

func whichKept(u *use) string {
	ends := [2]string{"first", "last"}
	if u.key != nil {
		ends = [2]string{"least", "greatest"}
	}
	which := ends[0]
	if u.reversed {
		which = ends[1]
	}
	if u.keep > 1 {
		which += fmt.Sprintf(" %d", u.keep)
	}
	return which + by(u)
}

func listStep(u *use) string {
	switch {
	case u.key != nil && u.reversed:
		return "sort" + by(u) + ", in reverse"
	case u.key != nil:
		return "sort" + by(u)
	case u.reversed:
		return "reverse"
	}
	return "keep all"
}

func partsOf(u *use, wanted *reach.Set) string {
	if wanted != nil && u.flow.element.isHandle() {
		return "the states of those groups"
	}
	return fieldsOf(wanted)
}

func fieldsOf(wanted *reach.Set) string {
	switch {
	case wanted == nil:
		return "nothing of them"
	case wanted.IsAll():
		return "them whole"
	}
	return "their " + strings.ReplaceAll(wanted.String(), "?", "")
}
