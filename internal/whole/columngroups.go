package whole

import (
	"bytes"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
	"github.com/weir-streams/weir/internal/vector/compute"
)

// rowGroups say which group of a scope each row of a batch belongs to. A group has a small number,
// which it keeps from batch to batch.
type rowGroups struct {
	group   *group
	ofRow   []uint32
	alike   bool     // the rows of the batch all belong to one group
	keys    [][]byte // of each number
	entries []entry  // of each number; 0 until the group has been entered
	era     int      // rises whenever the numbers are given out anew
	filters []node   // give the key of a row in each grouping around it, and then in this one
}

// newRowGroups returns those of the top scope, which has one group.
func newRowGroups(top *group) *rowGroups {
	return &rowGroups{group: top, ofRow: make([]uint32, vector.MaxRows), alike: true, keys: [][]byte{nil}}
}

// numbersOf returns the number of each of some rows, as [vector.Pick] does.
func (r *rowGroups) numbersOf(room *[]uint32, rows []int32) []uint32 {
	if r.alike && len(rows) > 0 && r.ofRow[rows[0]] == 0 {
		return zeros[:len(rows)]
	}
	return vector.Pick(room, r.ofRow, rows)
}

var zeros [vector.MaxRows]uint32

// areWorthKeepingBack reports whether some rows are enough to pay for going through all groups at the end of their block.
func (r *rowGroups) areWorthKeepingBack(numbers []uint32) bool { return len(r.keys) <= 8*len(numbers) }

// enter makes the group of a row the present one.
func (r *rowGroups) enter(row int32) { r.enterNumber(r.ofRow[row]) }

func (r *rowGroups) enterNumber(number uint32) {
	if r.filters != nil {
		r.group.entry, r.group.key = r.entries[number], r.keys[number]
	}
}

// A columnGrouping finds the groups of rows by the codes of their keys, so that no key is made for a row.
type columnGrouping struct {
	groups      rowGroups
	key         *compute.Expression
	wrapped     bool // key gives an array for each of the filters, of all its outputs
	onlyStrings bool // any other key is left to records
	elements    columnStep
	passer      *keyPasser // or nil
	passes      bool       // it has the rows

	numbers    map[string]uint32 // of each key
	held       int               // bytes of those keys
	byCode     []uint32          // the number for each result of key
	unnumbered bool              // one of those is noNumber
	codeEra    int               // of key, that byCode is for
	entryEra   int               // of the group, that entries are for
	unentered  int               // numbers that have no entry
	ofRows     []uint32
	encoded    []byte
	afterNaN   func([]byte) []byte // sets hasNaN
	hasNaN     bool
}

// grouping compiles u, which divides the elements of some outer groups. It returns nil if it cannot.
func (c *ColumnExtractor) grouping(u *use, element node, outer *rowGroups) columnStep {
	if u.key == nil {
		return nil
	}
	key := u.key.filter
	if u.key.otherwise != nil && jq.PurityOf(u.key.written).Single { // so it is its own first output
		key = u.key.written
	}
	filters := append(slices.Clip(outer.filters), then(element, key))
	g := &columnGrouping{
		groups:  rowGroups{group: c.x.groups[u.table], ofRow: make([]uint32, vector.MaxRows), filters: filters},
		wrapped: len(filters) > 1 || !jq.PurityOf(key).Single, onlyStrings: u.key.otherwise != nil, numbers: map[string]uint32{},
	}
	g.afterNaN = func(dst []byte) []byte {
		g.hasNaN = true
		return dst
	}
	key = filters[0]
	if g.wrapped {
		key = collect(key)
		for _, inner := range filters[1:] {
			key = syntax.New(syntax.Comma, key, collect(inner))
		}
		key = collect(key)
	}
	g.key, g.passer = compute.NewExpression(c.ctx, c.program, key), newKeyPasser(g.groups.group)
	g.elements = c.flow(u.group.elements, element, &g.groups)
	if g.elements == nil {
		return nil
	}
	return g
}

func (g *columnGrouping) prepare(b *vector.Batch, rows []int32) (bool, error) {
	g.passes = g.groups.group.passing > 0
	if g.passes {
		return g.passer.prepare(b, rows, g)
	}
	codes, err := g.key.Codes(b, rows)
	if codes == nil || err != nil {
		return false, err
	}
	g.numberResults()
	g.ofRows = vector.Lookup(g.ofRows, g.byCode, codes)
	vector.Put(g.groups.ofRow, rows, g.ofRows)
	g.groups.alike = bytes.Equal(unsafecast.Slice[byte](g.ofRows[1:]), unsafecast.Slice[byte](g.ofRows[:len(rows)-1]))
	if g.unnumbered && slices.Contains(g.ofRows, noNumber) {
		return false, nil
	}
	return g.elements.prepare(b, rows)
}

// numberResults gives a number to each result of the key that has none yet.
func (g *columnGrouping) numberResults() {
	const mostKeys, mostHeld = 1 << 16, 4 << 20
	if groups := &g.groups; len(groups.keys) > mostKeys || g.held > mostHeld {
		groups.group.x.takeKeptBack()
		clear(g.numbers)
		groups.keys, groups.entries, groups.era = nil, groups.entries[:0], groups.era+1
		g.byCode, g.held, g.unentered = g.byCode[:0], 0, 0
	}
	if g.codeEra != g.key.Era {
		g.byCode, g.codeEra, g.unnumbered = g.byCode[:0], g.key.Era, false
	}
	for _, result := range g.key.Results[len(g.byCode):] {
		number := g.numberOf(result)
		g.byCode, g.unnumbered = append(g.byCode, number), g.unnumbered || number == noNumber
	}
}

// noNumber stands for a key that has failed, or that has a NaN and so equals no other.
const noNumber = 1 << 31

// appendKey appends the bytes of a result of g.key, and reports whether it is a key that others can equal.
func (g *columnGrouping) appendKey(dst []byte, key compute.Result) (_ []byte, ok bool) {
	if !key.OK {
		return dst, false
	}
	g.groups.group.x.arena.Reset()
	g.hasNaN = false
	start := len(dst)
	if !g.wrapped {
		dst = append(g.appendOutput(dst, key.Value), value.KeyEnd)
	} else {
		for filters := key.Value.Children(); filters.Next(); dst = append(dst, value.KeyEnd) {
			for outputs := filters.Value().Children(); outputs.Next(); {
				dst = g.appendOutput(dst, outputs.Value())
			}
		}
	}
	return dst, !g.hasNaN && (!g.onlyStrings || value.IsStringKey(dst[start:]))
}

func (g *columnGrouping) appendOutput(dst []byte, v value.Value) []byte {
	x := g.groups.group.x
	x.sawMark = x.sawMark || v.Mark() != 0
	return x.arena.AppendKey(dst, v, g.afterNaN)
}

func (g *columnGrouping) numberOf(key compute.Result) uint32 {
	var ok bool
	g.encoded, ok = g.appendKey(g.encoded[:0], key)
	if !ok {
		return noNumber
	}
	number, known := g.numbers[string(g.encoded)]
	if !known {
		text, groups := string(g.encoded), &g.groups
		number, g.held, g.unentered = uint32(len(groups.keys)), g.held+len(text), g.unentered+1
		g.numbers[text], groups.keys, groups.entries = number, append(groups.keys, value.Bytes(text)), append(groups.entries, 0)
	}
	return number
}

func (g *columnGrouping) apply(b *vector.Batch) error {
	if g.passes {
		g.passer.apply()
		return nil
	}
	group, entries := g.groups.group, g.groups.entries
	if g.entryEra != group.era {
		clear(entries)
		g.entryEra, g.unentered = group.era, len(entries)
	}
	found := group.found
	for i := 0; i < len(g.ofRows) && g.unentered > 0; i++ {
		if number := g.ofRows[i]; entries[number] == 0 {
			group.enter(g.groups.keys[number])
			entries[number], g.unentered = group.entry, g.unentered-1
		}
	}
	group.found = found + len(g.ofRows)
	return g.elements.apply(b)
}
