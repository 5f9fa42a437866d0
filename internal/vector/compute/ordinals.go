package compute

import (
	"slices"

	"github.com/weir-streams/weir/internal/vector"
)

// An ordinalReader gives the ordinals of one column in batch after batch. It works out those of a
// dictionary once.
type ordinalReader struct {
	ordinals []int64

	dictionary *vector.Dictionary // that the next two are for
	ofEntries  []int64
	spanned    bool
}

// read returns the ordinal of each of some rows, valid until the next call. It reports true only if
// they all lie between least and greatest, which must be the same for all calls with one dictionary.
func (r *ordinalReader) read(leaf *vector.Node, v *vector.Vector, rows []int32, least, greatest int64) (_ []int64, spanned bool) {
	d := v.Dictionary
	if d == nil || v.Definitions != nil || d != r.dictionary && d.Len > 4*len(rows) {
		r.ordinals = v.Ordinals(r.ordinals, leaf, rows)
		return r.ordinals, allBetween(r.ordinals, least, greatest)
	}
	if d != r.dictionary {
		r.dictionary, r.ofEntries = d, r.ofEntries[:0]
		for first := 0; first < d.Len; first += vector.MaxRows {
			entries := vector.Vector{Values: vector.Values{Data: d.Values.Data[first*d.Values.Width:], Width: d.Values.Width}}
			r.ordinals = entries.Ordinals(r.ordinals, leaf, vector.AllRows(min(d.Len-first, vector.MaxRows)))
			r.ofEntries = append(r.ofEntries, r.ordinals...)
		}
		r.spanned = allBetween(r.ofEntries, least, greatest)
	}
	r.ordinals = slices.Grow(r.ordinals[:0], len(rows))[:len(rows)]
	ordinals, ofEntries, indices := r.ordinals, r.ofEntries, v.Indices
	for i, row := range rows {
		ordinals[i] = ofEntries[indices[row]]
	}
	return ordinals, r.spanned
}

func allBetween(ordinals []int64, least, greatest int64) bool {
	for _, ordinal := range ordinals {
		if uint64(ordinal-least) > uint64(greatest-least) {
			return false
		}
	}
	return true
}
