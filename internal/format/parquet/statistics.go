package parquet

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// This file rules out rows by what a file says of its values. Whatever is missing, cut short or not to
// be trusted rules out nothing.

// admits reports whether the test may pass in some rows, given what is known of each leaf in them.
func (s *rowScan) admits(ofLeaf func(*vector.Node) filter.Range) bool {
	return s.options.Test.Admits(func(path []string) (filter.Range, bool) {
		switch n := s.table.Root.Scalar(path); {
		case n == nil:
			return filter.Range{}, false
		case n.Kind == vector.Leaf:
			return ofLeaf(n), true
		case n.Name == "": // the rows lack it, which a test can tell from null
			return filter.Range{Nulls: true}, true
		default:
			return filter.Exactly(n.Value), true
		}
	})
}

// rangeInGroup returns what the footer says of a leaf in a row group.
func (f *File) rangeInGroup(g *groupEntry, leaf *vector.Node) filter.Range {
	s := g.Chunks[leaf.Column].Pages.Statistics
	if s.Min == nil && s.Max == nil && comparesAsSigned(leaf.Type) {
		s.Min, s.Max = s.SignedMin, s.SignedMax
	}
	return f.rangeOf(leaf, &s, g.Rows)
}

func (g *group) rangeOf(leaf *vector.Node) filter.Range {
	return g.scan.file.rangeInGroup(g.entry, leaf)
}

func comparesAsSigned(t vector.Type) bool {
	_, _, hasOrdinals := t.Span()
	return hasOrdinals && t.Form != vector.Unsigned
}

// rangeOf returns what the statistics of so many rows say of a leaf.
func (f *File) rangeOf(leaf *vector.Node, s *statistics, rows int64) filter.Range {
	t := leaf.Type
	r := filter.Range{
		Nulls:  leaf.Defined > 0 && (!s.Nulls.Valid || s.Nulls.V != 0),
		Values: leaf.Defined == 0 || !s.Nulls.Valid || s.Nulls.V != rows || len(s.Max) > 0,
	}
	r.NaN = r.Values && t.Form == vector.Float && (!s.NaNs.Valid || s.NaNs.V != 0)
	if r.Values && leaf.Narrower == nil && f.ordersByType(leaf) && isBound(t, s.Min) && isBound(t, s.Max) && len(s.Max) > 0 {
		var a value.Arena
		r.Min, r.Max = t.Value(&a, s.Min), t.Value(&a, s.Max)
		r.Bounded = !r.Min.IsNaN() && !r.Max.IsNaN() && a.Compare(r.Min, r.Max) <= 0
	}
	return r
}

// ordersByType reports whether the writer has found the bounds of a leaf in the order of its type.
func (f *File) ordersByType(leaf *vector.Node) bool {
	if orders := f.footer.Orders; len(orders) > leaf.Column {
		if _, ok := orders[leaf.Column].Value.(*format.TypeDefinedOrder); !ok {
			return false
		}
	}
	// These writers get the bounds of long decimals wrong: parquet-cpp before it took Arrow's name, and Polars
	// where the signs differ.
	writer := f.footer.CreatedBy
	return leaf.Type.Form != vector.LongDecimal || !strings.HasPrefix(writer, "parquet-cpp version") && !strings.HasPrefix(writer, "Polars")
}

// isBound reports whether raw is a value of this type, and one that jq orders as Parquet does.
func isBound(t vector.Type, raw []byte) bool {
	if t.Form == vector.String {
		return utf8.Valid(raw)
	} else if t.Width == 0 || len(raw) != t.Width { // a decimal of varying length may have been cut
		return false
	}
	if least, greatest, ok := t.Span(); ok {
		return least <= t.Ordinal(raw) && t.Ordinal(raw) <= greatest
	}
	return t.Form == vector.UUID || t.Form == vector.LongDecimal || t.Form == vector.Float
}

// A pageIndex has the statistics of each page of one chunk.
type pageIndex struct {
	format.ColumnIndex
	locations []format.PageLocation
}

// narrowByPages takes out of g.wanted the rows that the page index rules out.
func (g *group) narrowByPages(done <-chan struct{}) error {
	indexes := map[*vector.Node]*pageIndex{}
	cuts := []int64{g.entry.Rows}
	for _, leaf := range g.scan.compared {
		index, err := g.readPageIndex(done, g.chunks[g.scan.slots[leaf.Column]])
		if err != nil {
			return err
		} else if index != nil {
			indexes[leaf] = index
			for _, l := range index.locations {
				cuts = append(cuts, l.FirstRowIndex)
			}
		}
	}
	if len(indexes) == 0 {
		return nil
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	all := g.wanted[0]
	g.wanted = nil
	for i := range len(cuts) - 1 {
		rows := rowRange{max(cuts[i], all.first), min(cuts[i+1], all.end)}
		ofLeaf := func(leaf *vector.Node) filter.Range { return g.rangeInPage(leaf, indexes[leaf], rows.first) }
		switch last := len(g.wanted) - 1; {
		case rows.first >= rows.end || !g.scan.admits(ofLeaf):
		case last >= 0 && g.wanted[last].end == rows.first:
			g.wanted[last].end = rows.end
		default:
			g.wanted = append(g.wanted, rows)
		}
	}
	return nil
}

// rangeInPage returns what is known of a leaf in the page that has a row.
func (g *group) rangeInPage(leaf *vector.Node, index *pageIndex, row int64) filter.Range {
	if index == nil {
		return g.rangeOf(leaf)
	}
	i := sort.Search(len(index.locations), func(i int) bool { return index.locations[i].FirstRowIndex > row }) - 1
	end := g.entry.Rows
	if i+1 < len(index.locations) {
		end = index.locations[i+1].FirstRowIndex
	}
	var s statistics
	if !index.NullPages[i] {
		s.Min, s.Max = index.MinValues[i], index.MaxValues[i]
	}
	if len(index.NullCounts) == len(index.locations) {
		s.Nulls.V, s.Nulls.Valid = index.NullCounts[i], true
	}
	return g.scan.file.rangeOf(leaf, &s, end-index.locations[i].FirstRowIndex)
}

// readPageIndex returns nil if the chunk has no index that makes sense.
func (g *group) readPageIndex(done <-chan struct{}, c *chunk) (*pageIndex, error) {
	entry, index := &g.entry.Chunks[c.leaf.Column], new(pageIndex)
	ok, err := g.scan.readIndex(done, entry.ColumnIndexOffset, entry.ColumnIndexLength, &index.ColumnIndex)
	if pages := len(index.NullPages); !ok || pages < 2 || len(index.MinValues) != pages || len(index.MaxValues) != pages {
		return nil, err
	}
	index.locations, err = g.readLocations(done, c)
	if len(index.locations) != len(index.NullPages) {
		return nil, err
	}
	return index, nil
}

// readLocations returns where the pages of a chunk are, or nil if it has no offset index that makes sense.
func (g *group) readLocations(done <-chan struct{}, c *chunk) ([]format.PageLocation, error) {
	entry := &g.entry.Chunks[c.leaf.Column]
	var index format.OffsetIndex
	if ok, err := g.scan.readIndex(done, entry.OffsetIndexOffset, entry.OffsetIndexLength, &index); !ok {
		return nil, err
	}
	offset, row := c.extent.start, int64(-1)
	for i, l := range index.PageLocations {
		inPlace := l.Offset >= offset && l.CompressedPageSize > 0 && l.Offset <= c.extent.end-int64(l.CompressedPageSize)
		if !inPlace || l.FirstRowIndex <= row || l.FirstRowIndex >= g.entry.Rows || i == 0 && l.FirstRowIndex != 0 {
			return nil, nil
		}
		offset, row = l.Offset+int64(l.CompressedPageSize), l.FirstRowIndex
	}
	return index.PageLocations, nil
}

// readIndex decodes a part of the page index, and reports whether it could. The parts lie together, so
// for a remote file one request fetches many.
func (s *rowScan) readIndex(done <-chan struct{}, offset int64, length int32, into any) (ok bool, err error) {
	const mostKept, longest = 2, 16 << 20 // the statistics of pages lie apart from their locations
	if offset <= 0 || length <= 0 || length > longest || offset > s.file.dataEnd-int64(length) {
		return false, nil
	}
	end := offset + int64(length)
	holds := func(e excerpt) bool { return e.offset <= offset && end <= e.offset+int64(len(e.data)) }
	found := s.file.tail
	if i := slices.IndexFunc(s.indexes, holds); i >= 0 {
		found = s.indexes[i]
	} else if !holds(found) && s.fetcher == nil {
		found = excerpt{offset, make([]byte, length)}
		err = readAt(s.file.source, found.data, offset)
	} else if !holds(found) {
		found.offset = offset
		found.data, err = s.fetcher.await(done, newSpan(extent{offset, max(end, min(offset+maxFetch/4, s.file.tail.offset))}))
		s.indexes = append(s.indexes[max(len(s.indexes)+1-mostKept, 0):], found)
	}
	if err != nil {
		return false, err
	}
	_, unreadable := decodeThrift(found.data[offset-found.offset:][:length], into)
	return unreadable == nil, nil
}
