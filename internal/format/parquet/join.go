package parquet

import (
	"math"
	"slices"

	"github.com/weir-streams/weir/internal/vector"
)

func sharedDictionary(pages []*page) *vector.Dictionary {
	if slices.ContainsFunc(pages, func(p *page) bool { return p.vector.Dictionary == nil }) {
		return nil
	}
	return pages[0].vector.Dictionary
}

// join copies the entries that some rows have in several pages to v, whose memory it uses again. It copies
// no values if they are all in the dictionary.
func join(v *vector.Vector, leaf *vector.Node, pages []*page, rows rowRange) error {
	*v = vector.Vector{
		Definitions: v.Definitions[:0], Repetitions: v.Repetitions[:0], Starts: v.Starts[:0], Indices: v.Indices[:0],
		Values: vector.Values{Data: v.Values.Data[:0], Starts: append(v.Values.Starts[:0], 0), Width: leaf.Type.Width, Gap: pages[0].vector.Values.Gap},
	}
	values, dictionaryAt, allShared := 0, -1, sharedDictionary(pages) != nil
	for _, p := range pages {
		from, to := p.entriesOf(rows)
		if from == to {
			continue
		}
		source, at := &p.vector, len(v.Indices)
		v.Suspect = v.Suspect || source.Suspect
		v.Definitions, v.Indices = slices.Grow(v.Definitions, to-from)[:at+to-from], slices.Grow(v.Indices, to-from)[:at+to-from]
		if source.Definitions != nil {
			copy(v.Definitions[at:], source.Definitions[from:to])
		} else {
			vector.Fill(v.Definitions[at:], leaf.Defined)
		}
		if source.Repetitions != nil {
			v.Repetitions = append(v.Repetitions, source.Repetitions[from:to]...)
		}
		shift := 0 // from an index in the page to one in v
		switch {
		case allShared:
		case source.Dictionary != nil && dictionaryAt >= 0:
			shift = dictionaryAt
		case source.Dictionary != nil:
			dictionaryAt, shift, values = values, values, values+source.Dictionary.Len
			appendValues(&v.Values, &source.Values, 0, source.Dictionary.Len)
		default:
			first, end := from, to
			if source.Indices != nil {
				first, end = int(source.Indices[from]), int(source.Indices[to-1])+1
			}
			shift, values = values-first, values+end-first
			appendValues(&v.Values, &source.Values, first, end)
		}
		shiftIndices(v.Indices[at:], source.Indices, from, shift)
		if len(v.Values.Data) > math.MaxInt32 || len(v.Indices) > maxPageEntries {
			return errLongRows
		}
	}
	if leaf.Repeated == 0 {
		v.Repetitions, v.Starts = nil, nil
	} else {
		v.Starts = startsOfRows(slices.Grow(v.Starts, len(v.Repetitions)+1)[:len(v.Repetitions)+1], v.Repetitions)
	}
	return nil
}

// shiftIndices fills dst with the indices of the entries from one on. Without indices, each entry has its own.
func shiftIndices(dst, indices []uint32, from, shift int) {
	if indices == nil {
		for i := range dst {
			dst[i] = uint32(from + i + shift)
		}
		return
	}
	for i, index := range indices[from:][:len(dst)] {
		dst[i] = index + uint32(shift)
	}
}

func appendValues(dst, src *vector.Values, first, end int) {
	switch {
	case src.Width > 0:
		dst.Data = append(dst.Data, src.Data[first*src.Width:end*src.Width]...)
	case dst.Width == 0 && dst.Gap == src.Gap:
		shift := uint32(len(dst.Data)) - src.Starts[first]
		dst.Data = append(dst.Data, src.Data[src.Starts[first]:src.Starts[end]]...)
		for _, start := range src.Starts[first+1 : end+1] {
			dst.Starts = append(dst.Starts, start+shift)
		}
	default:
		for i := first; i < end; i++ {
			dst.Data = append(append(dst.Data, make([]byte, dst.Gap)...), src.At(i)...)
			dst.Starts = append(dst.Starts, uint32(len(dst.Data)))
		}
	}
}
