package lake

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/store"
)

// checkComparisons refuses a predicate that compares a field with a constant in a way that jq allows, but
// that would remove other rows than are meant.
func (h *holding) checkComparisons(ctx context.Context) error {
	if len(h.files) == 0 {
		return nil
	}
	predicate := h.options.Rule.Given
	for _, test := range comparisonsIn(filter.TestOf(predicate, predicate.Tree())) {
		if err := h.checkSpelling(test); err != nil {
			return err
		}
	}
	// A bound that goes by the clock has a type too. It is not meant to the second, so any spelling will do.
	for _, test := range comparisonsIn(filter.TestOf(predicate, withClockStopped(predicate.Tree()))) {
		if err := h.checkKind(ctx, test); err != nil {
			return err
		}
	}
	return nil
}

// comparisonsIn returns the comparisons of a field with a constant that a test is made of.
func comparisonsIn(test *filter.Test) (found []*filter.Test) {
	if test.Op == filter.Compare {
		return []*filter.Test{test}
	}
	for _, part := range test.Args {
		found = append(found, comparisonsIn(part)...)
	}
	return found
}

// withClockStopped returns a copy of n in which each call of now is a constant.
func withClockStopped(n *syntax.Node) *syntax.Node {
	if n.Op == syntax.Call && n.Symbol == nil && n.Name == "now" {
		return syntax.Constant(value.Int(time.Now().Unix()))
	}
	stopped := *n
	stopped.Invariant, stopped.Args = nil, make([]*syntax.Node, len(n.Args))
	for i, arg := range n.Args {
		stopped.Args[i] = withClockStopped(arg)
	}
	return &stopped
}

// checkSpelling refuses a time that its column would spell in another way. As text, 00:00:00.5Z is less than 00:00:00Z.
func (h *holding) checkSpelling(test *filter.Test) error {
	if test.Prefix != 0 || test.Constant.Kind() != value.KindString {
		return nil
	}
	stored, err := h.asStoredAt(test.Path, test.Constant)
	if err != nil || stored.Kind() != value.KindString {
		return err
	}
	var a value.Arena
	if given, spelled := a.Str(test.Constant), a.Str(stored); !strings.HasPrefix(spelled, given) {
		return fault.Usagef("%v compares %s with %q as text, and that column spells the time %q; write it so",
			option.ReplaceWhere, pathTo(test.Path).shown, given, spelled)
	}
	return nil
}

// asStoredAt returns a string as a row would give it back from a path. One that could not be stored there stays as it is.
func (h *holding) asStoredAt(path []string, text value.Value) (value.Value, error) {
	if key, isKey := h.keyAt(h.files[0], pathTo(path)); isKey {
		key.JSON = string(value.AppendJSON(nil, text))
		if stored, misfit := h.storedKey(key); misfit == nil {
			return value.Parse([]byte(stored.JSON))
		}
		return text, nil
	}
	columns, err := readColumns(h.layout.Columns)
	if err != nil || columns == nil || !h.isParquet() {
		return text, err
	}
	t, _ := columns.RowType()
	for i := 0; i < len(path) && t != nil; i++ {
		t = t.Field(path[i])
	}
	if t == nil || !t.Kind.IsTimestamp() {
		return text, nil
	}
	return timeColumn{of: t}.spell(new(value.Arena), text), nil
}

// checkKind refuses to order a field of numbers by a string, or one of strings by a number. jq puts every
// number before every string, so the outcome would be the same for all rows.
func (h *holding) checkKind(ctx context.Context, test *filter.Test) error {
	given, other := value.KindNumber, value.KindString
	if test.Constant.Kind() == other {
		given, other = other, given
	}
	isEquality := test.Holds == [3]bool{false, true, false}
	if isEquality || test.Constant.Kind() != given {
		return nil
	}
	path := pathTo(test.Path)
	if found, err := h.hasKind(ctx, path, given); found || err != nil {
		return err
	}
	if found, err := h.hasKind(ctx, path, other); !found || err != nil {
		return err
	}
	return fault.Usagef("%v compares %s with a %v, but in %s it is always a %v, and jq puts every number before every string",
		option.ReplaceWhere, path.shown, given, store.Display(h.options.Name), other)
}

// hasKind reports whether some row has a value of a kind at a path.
func (h *holding) hasKind(ctx context.Context, path rulePath, kind value.Kind) (bool, error) {
	if _, isKey := h.keyAt(h.files[0], path); !isKey {
		return h.someRowGives(ctx, fmt.Sprintf("%s | select(type == %q)", path.program, kind))
	}
	for _, f := range h.files {
		key, _ := h.keyAt(f, path)
		if v, err := value.Parse([]byte(key.JSON)); err == nil && v.Kind() == kind {
			return true, nil
		}
	}
	return false, nil
}
