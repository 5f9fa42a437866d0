package lake

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/jq/filter"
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
	stored, err := readColumns(h.layout.Columns)
	if err != nil {
		return err
	}
	var times []timeColumn
	if stored != nil && h.isParquet() {
		row, _ := stored.RowType()
		times = timeColumns(row, predicate.Needs().Input, nil)
	}
	for _, test := range comparisonsIn(filter.TestOf(predicate, predicate.Tree())) {
		if err := checkSpelling(test, times); err != nil {
			return err
		}
		if err := h.checkKind(ctx, test); err != nil {
			return err
		}
	}
	return nil
}

// comparisonsIn returns the comparisons of a whole field with a constant that a test is made of.
func comparisonsIn(test *filter.Test) (found []*filter.Test) {
	if test.Op == filter.Compare && test.Prefix == 0 {
		return []*filter.Test{test}
	}
	for _, part := range test.Args {
		found = append(found, comparisonsIn(part)...)
	}
	return found
}

// checkSpelling refuses a time that its column would spell in another way. As text, 00:00:00.5Z is less than 00:00:00Z.
func checkSpelling(test *filter.Test, times []timeColumn) error {
	i := slices.IndexFunc(times, func(c timeColumn) bool { return slices.Equal(c.path, test.Path) })
	if i < 0 || test.Constant.Kind() != value.KindString {
		return nil
	}
	var a value.Arena
	given, stored := a.Str(test.Constant), a.Str(times[i].spell(&a, test.Constant))
	if strings.HasPrefix(stored, given) {
		return nil
	}
	return fault.Usagef("%v compares %s with %q as text, and that column spells the time %q; write it so",
		option.ReplaceWhere, pathTo(test.Path).shown, given, stored)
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
