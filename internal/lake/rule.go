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
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/view"
)

// A Rule is the program that says which rows a commit removes: the predicate of ReplaceWhere, or the key of
// Upsert. It sees rows and results with the keys of their partitions as fields.
type Rule struct {
	// Given is the program as the user wrote it.
	Given *jq.Program
	// Single gives exactly one result for each row: whether some output of the predicate is true, or the
	// array of the key's outputs. Text is its text.
	Single *jq.Program
	Text   string
}

// A ruleRunner holds results to a Rule, on one goroutine.
type ruleRunner struct {
	upsert  *upsert // nil for a predicate
	machine *jq.Machine
	arena   value.Arena
	key     []byte
}

func (r *Rule) newRunner(ctx context.Context, u *upsert) *ruleRunner {
	runner := &ruleRunner{upsert: u}
	runner.machine = r.Single.NewMachine(ctx, jq.Host{Emit: runner.take})
	return runner
}

// apply returns the key of a result, which is valid until the next call, or why its record is a bad one.
func (r *ruleRunner) apply(result value.Value) ([]byte, error) {
	err := r.machine.Run(value.Share(result))
	switch {
	case err == nil:
		return r.key, nil
	case r.upsert != nil:
		return nil, option.Errorf("%v: %w", option.Upsert, err)
	}
	return nil, option.Errorf("%v: %w", option.ReplaceWhere, err)
}

func (r *ruleRunner) take(outcome value.Value) error {
	if r.upsert == nil {
		if !outcome.Truthy() {
			return errors.New("it is not true of the result, which would be added where nothing is replaced")
		}
		return nil
	}
	r.arena.Reset()
	parts := r.arena.Items(outcome)
	isNull := func(part value.Value) bool { return r.upsert.form.asStored(&r.arena, part).Kind() == value.KindNull }
	if len(parts) == 0 || slices.ContainsFunc(parts, isNull) {
		return errors.New("the result's key is null")
	}
	r.key = r.upsert.form.append(&r.arena, r.key[:0], outcome)
	return nil
}

// checkPaths refuses a predicate that reads a path which no row has. A misspelt name gives null, which is less
// than any string or number, so it might be true of every row.
func (h *holding) checkPaths(ctx context.Context) error {
	if h.layout.Format == textFormat {
		return fault.Usagef("%s holds lines of text, which have no fields for %v", store.Display(h.dir), option.ReplaceWhere)
	}
	if len(h.files) == 0 {
		return nil
	}
	errFound := errors.New("a row has the path")
	for _, p := range pathsOf(h.options.Rule.Given.Needs().Input, rulePath{program: "."}) {
		if slices.ContainsFunc(h.request(h.files[0]).View.Fields, func(key view.Field) bool { return p.shown == memberText(key.Name) }) {
			continue
		}
		var err error
		for _, files := range [][]catalog.File{h.files[:1], h.files[1:]} { // the first is usually enough
			if err == nil {
				search := scanner{newMarker: markTruth, visit: func(int64, []byte) error { return errFound }}
				err = search.run(ctx, h, "[first("+p.program+")] | length > 0", files)
			}
		}
		if err == nil {
			return fault.Usagef("%v reads %s, which no row of %s has", option.ReplaceWhere, p.shown, store.Display(h.dir))
		} else if !errors.Is(err, errFound) {
			return err
		}
	}
	return nil
}

// A rulePath is a path that a Rule reads, with a program that has an output if a row has the path.
type rulePath struct{ shown, program string }

// pathsOf returns the longest paths of named members in a set, which is what is read at the path above.
func pathsOf(set *reach.Set, above rulePath) (paths []rulePath) {
	if set == nil || set.IsAll() {
		return nil
	}
	names, _ := set.Names()
	for _, name := range names {
		quoted := string(value.AppendJSON(nil, value.String(name)))
		member := rulePath{above.shown + memberText(name), above.program + " | objects | select(has(" + quoted + "))[" + quoted + "]"}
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
