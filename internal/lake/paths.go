package lake

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/view"
)

// A rulePath is a path that a Rule reads, with a program that has an output if a row has the path.
type rulePath struct{ shown, program string }

func pathTo(names []string) rulePath {
	path := rulePath{program: "."}
	for _, name := range names {
		path = path.member(name)
	}
	return path
}

func (p rulePath) member(name string) rulePath {
	quoted := string(value.AppendJSON(nil, value.String(name)))
	return rulePath{p.shown + memberText(name), p.program + " | objects | select(has(" + quoted + "))[" + quoted + "]"}
}

// paths returns those that r reads. Each condition is analysed alone, so that one which reads a whole row
// does not hide the paths of the others.
func (r *Rule) paths() (paths []rulePath) {
	wanted := reach.All()
	if r.Name == option.ReplaceWhere {
		wanted = reach.Surface()
	}
	for _, n := range operands(r.Given.Tree(), syntax.And, syntax.Or) {
		paths = append(paths, pathsOf(reach.Of(n, wanted).Input, pathTo(nil))...)
	}
	return paths
}

// operands takes n apart wherever it is joined by one of the operators.
func operands(n *syntax.Node, operators ...syntax.Op) []*syntax.Node {
	if !slices.Contains(operators, n.Op) {
		return []*syntax.Node{n}
	}
	return append(operands(n.Args[0], operators...), operands(n.Args[1], operators...)...)
}

// pathsOf returns the longest paths of named members in a set, which is what is read at the path above.
func pathsOf(set *reach.Set, above rulePath) (paths []rulePath) {
	if set == nil || set.IsAll() {
		return nil
	}
	names, _ := set.Names()
	for _, name := range names {
		member := above.member(name)
		below := pathsOf(set.Field(name), member)
		if len(below) == 0 {
			below = []rulePath{member}
		}
		paths = append(paths, below...)
	}
	return append(paths, pathsOf(set.Items(), rulePath{above.shown + "[]", above.program + " | arrays[]"})...)
}

func memberText(name string) string {
	if name == "" || strings.ContainsFunc(name, func(c rune) bool { return c != '_' && !unicode.IsLetter(c) && !unicode.IsDigit(c) }) {
		return "." + strconv.Quote(name)
	}
	return "." + name
}

// checkPaths refuses a Rule that reads a path which no row has. A misspelt name gives null, which is less than
// any string or number and equals itself, so the Rule might remove every row.
func (h *holding) checkPaths(ctx context.Context) error {
	if len(h.files) == 0 {
		return nil
	}
	for _, p := range h.options.Rule.paths() {
		if _, isKey := h.keyAt(h.files[0], p); isKey {
			continue
		}
		found, err := h.someRowGives(ctx, p.program)
		if err != nil {
			return err
		}
		if !found {
			return fault.Usagef("%v reads %s, which no row of %s has", h.options.Rule.Name, p.shown, store.Display(h.options.Name))
		}
	}
	return nil
}

// keyAt returns the key of f's partition that a path leads to, if there is one.
func (h *holding) keyAt(f catalog.File, path rulePath) (view.Field, bool) {
	for _, key := range h.request(f).View.Fields {
		if path.shown == memberText(key.Name) {
			return key, true
		}
	}
	return view.Field{}, false
}

// someRowGives reports whether a program has an output for some row.
func (h *holding) someRowGives(ctx context.Context, program string) (bool, error) {
	errFound := errors.New("a row has been found")
	for _, files := range [][]catalog.File{h.files[:1], h.files[1:]} { // the first is usually enough
		search := scanner{newMarker: markTruth, visit: func(int64, []byte) error { return errFound }}
		err := search.run(ctx, h, "[first("+program+")] | length > 0", files)
		if errors.Is(err, errFound) {
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}
