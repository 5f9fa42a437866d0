package compute

import "github.com/weir-streams/weir/internal/vector"

// An ordinalReader gives the ordinals of one column in batch after batch. It works out those of a
// dictionary once.
type ordinalReader struct {
	ordinals []int64
	indices  []uint32

	dictionary *vector.Dictionary // that the next two are for
	ofEntries  []int64
	spanned    bool
}

// read returns the ordinal of each of some rows, valid until the next call. That of a null is arbitrary. It
// reports true only if they all lie between least and greatest, which must be the same for all calls with one dictionary.
func (r *ordinalReader) read(t vector.Type, v *vector.Vector, rows []int32, least, greatest int64) (_ []int64, spanned bool) {
	d := v.Dictionary
	if d == nil || d != r.dictionary && d.Len > 2*len(rows) {
		r.ordinals = t.Ordinals(v.Bits(r.ordinals, rows))
		return r.ordinals, allBetween(r.ordinals, least, greatest)
	}
	if d != r.dictionary {
		r.dictionary, r.ofEntries = d, r.ofEntries[:0]
		for first := 0; first < d.Len; first += vector.MaxRows {
			r.ordinals = t.Ordinals(d.Entries(first).Bits(r.ordinals, vector.AllRows(min(d.Len-first, vector.MaxRows))))
			r.ofEntries = append(r.ofEntries, r.ordinals...)
		}
		r.spanned = allBetween(r.ofEntries, least, greatest)
	}
	r.ordinals = vector.Lookup(r.ordinals, r.ofEntries, vector.Pick(&r.indices, v.Indices, rows))
	return r.ordinals, r.spanned
}

func allBetween(ordinals []int64, least, greatest int64) bool {
	for _, ordinal := range ordinals {
		if uint64(ordinal-least) > uint64(greatest-least) {
			return false
		}
	}
	return true
}
