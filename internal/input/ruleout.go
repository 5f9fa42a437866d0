package input

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/view"
)

// This file passes over Parquet files by the keys of their folders.
//
// Some writers, such as Polars, store a key in the file too. That column is then what the program sees, and it
// may have another type than the one that is guessed from the folder's name: ok=true may be a boolean, and
// zip=10001 a string. So a file is passed over if no reading of its keys would do. If only the guessed one would
// not, the first such file of a tree shows whether its writer stores keys.

// rulesOut reports whether the keys of a file's folders show that the program has no use for it. Only
// Parquet is judged so. A JSON record may well have a field of the key's name and another value, and
// that one counts.
func (w *treeWalk) rulesOut(ctx context.Context, name string) (bool, error) {
	if w.selection.Filter == nil || !strings.HasSuffix(name, ".parquet") {
		return false, nil
	}
	fields, err := w.keys.fieldsOf(ctx, name)
	if err != nil || fields == nil || w.admits(fields) {
		return false, err
	}
	if !slices.Equal(fields, w.lastDoubted) {
		w.lastDoubted, w.isDoubtful = fields, admitsSomeReading(w.selection.Filter, fields, map[string]filter.Range{})
	}
	if w.isDoubtful && w.columns == nil {
		w.columns, err = w.selection.ParquetColumns(ctx, name)
	}
	isColumn := func(key view.Field) bool { return slices.Contains(w.columns, key.Name) }
	if err != nil || w.isDoubtful && slices.ContainsFunc(fields, isColumn) {
		return false, err // the reader decides, by the footer
	}
	w.skipped()
	return true, nil
}

// admitsSomeReading reports whether the test may pass, if the keys have any of their readings. chosen has one
// reading for each of the keys before those.
func admitsSomeReading(test *filter.Test, keys []view.Field, chosen map[string]filter.Range) bool {
	const mostKeys = 6 // since their readings multiply
	switch {
	case len(chosen) > mostKeys:
		return true
	case len(keys) == 0:
		return test.Admits(func(path []string) (filter.Range, bool) {
			r, found := chosen[strings.Join(path, "/")]
			return r, found && len(path) == 1
		})
	case test.Needs().Field(keys[0].Name) == nil:
		return admitsSomeReading(test, keys[1:], chosen)
	}
	defer delete(chosen, keys[0].Name)
	for _, reading := range readingsOf(keys[0]) {
		chosen[keys[0].Name] = reading
		if admitsSomeReading(test, keys[1:], chosen) {
			return true
		}
	}
	return false
}

// readingsOf returns the values that a column may have, if its writer has named a folder as this key's.
func readingsOf(key view.Field) []filter.Range {
	anything := filter.Range{Nulls: true, NaN: true, Values: true}
	guessed, err := value.Parse([]byte(key.JSON))
	if err != nil || guessed.Kind() == value.KindNull { // the folder of null also stands for "", "NULL" and NaN
		return []filter.Range{anything}
	}
	text := string(guessed.AppendText(nil))
	readings := []filter.Range{filter.Exactly(value.String(text))}
	number, notNumber := strconv.ParseFloat(text, 64)
	truth, notBoolean := strconv.ParseBool(text)
	switch {
	case guessed.Kind() == value.KindNumber:
		return append(readings, filter.Exactly(guessed))
	case notNumber == nil && number == math.Trunc(number) && math.Abs(number) < 1e15:
		return append(readings, filter.Exactly(value.Float(number)))
	case notNumber == nil, strings.Contains(text, ":"): // a float may have been rounded, and a time has many spellings
		return []filter.Range{anything}
	case notBoolean == nil:
		return append(readings, filter.Exactly(value.Bool(truth)))
	}
	return readings
}
