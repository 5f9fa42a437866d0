package whole

import (
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
	"github.com/weir-streams/weir/internal/vector/compute"
)

// rowGroups say which group of a scope each row of a batch belongs to. A group has a small number,
// which it keeps from batch to batch.
type rowGroups struct {
	group   *group
	ofRow   *[vector.MaxRows]uint32
	keys    [][]byte // of each number
	entries []entry  // of each number; 0 until the group has been entered
	era     int      // rises whenever the numbers are given out anew
}

// newRowGroups returns those of the top scope, which has one group.
func newRowGroups(top *group) *rowGroups {
	return &rowGroups{group: top, ofRow: new([vector.MaxRows]uint32), keys: [][]byte{nil}}
}

func (r *rowGroups) isTop() bool { return r.group == r.group.x.top }

// enter makes the group of a row the present one.
func (r *rowGroups) enter(row int32) {
	if number := r.ofRow[row]; !r.isTop() {
		r.group.entry, r.group.key = r.entries[number], r.keys[number]
	}
}

// A columnGrouping finds the groups of rows by the codes of their keys, so that no key is made for a row.
type columnGrouping struct {
	rowGroups
	key      *compute.Expression
	wrapped  bool // the key's filter may have several outputs, so key gives them in an array
	elements columnStep
	rows     []int32
	passer   *keyPasser // or nil
	passes   bool       // it has the rows

	numbers   map[string]uint32 // of each key
	held      int               // bytes of those keys
	byCode    []uint32          // the number for each result of key
	codeEra   int               // of key, that byCode is for
	entryEra  int               // of the group, that entries are for
	unentered int               // numbers that have no entry
	encoded   []byte
	afterNaN  func([]byte) []byte // sets hasNaN
	hasNaN    bool
}

// grouping returns nil for one within another.
func (c *ColumnExtractor) grouping(u *use, element node) columnStep {
	if !u.atTop() || u.key == nil {
		return nil
	}
	g := &columnGrouping{
		rowGroups: rowGroups{group: c.x.groups[u.table], ofRow: new([vector.MaxRows]uint32)},
		wrapped:   !jq.PurityOf(u.key.filter).Single, numbers: map[string]uint32{}, passer: newKeyPasser(c.x.groups[u.table]),
	}
	g.afterNaN = func(dst []byte) []byte {
		g.hasNaN = true
		return dst
	}
	key := u.key.filter
	if g.wrapped {
		key = collect(key)
	}
	g.key = compute.NewExpression(c.ctx, c.program, then(element, key))
	g.elements = c.flow(u.group.elements, element, &g.rowGroups)
	if g.elements == nil {
		return nil
	}
	return g
}

func (g *columnGrouping) prepare(b *vector.Batch, rows []int32) (bool, error) {
	const mostKeys, mostHeld = 1 << 16, 4 << 20
	g.passes = g.group.passing > 0
	if g.passes {
		return g.passer.prepare(b, rows, g)
	}
	codes, err := g.key.Codes(b, rows)
	if codes == nil || err != nil {
		return false, err
	}
	if len(g.keys) > mostKeys || g.held > mostHeld {
		clear(g.numbers)
		g.keys, g.entries, g.byCode, g.held, g.unentered, g.era = nil, g.entries[:0], g.byCode[:0], 0, 0, g.era+1
	}
	if g.codeEra != g.key.Era {
		g.byCode, g.codeEra = g.byCode[:0], g.key.Era
	}
	for results := g.key.Results; len(g.byCode) < len(results); {
		if code := len(g.byCode); code > 0 && results[code] == results[code-1] {
			g.byCode = append(g.byCode, g.byCode[code-1])
		} else {
			g.byCode = append(g.byCode, g.numberOf(results[code]))
		}
	}
	byCode, ofRow, all := g.byCode, g.ofRow, uint32(0)
	for i, row := range rows {
		number := byCode[codes[i]]
		ofRow[row%vector.MaxRows], all = number, all|number
	}
	if all&noNumber != 0 {
		return false, nil
	}
	g.rows = rows
	return g.elements.prepare(b, rows)
}

// noNumber stands for a key that has failed, or that has a NaN and so equals no other.
const noNumber = 1 << 31

// appendKey appends the bytes of a result of g.key, and reports whether it is a key that others can equal.
func (g *columnGrouping) appendKey(dst []byte, key compute.Result) (_ []byte, ok bool) {
	if !key.OK {
		return dst, false
	}
	g.group.x.arena.Reset()
	g.hasNaN = false
	if g.wrapped {
		for c := key.Value.Children(); c.Next(); {
			dst = g.appendOutput(dst, c.Value())
		}
	} else {
		dst = g.appendOutput(dst, key.Value)
	}
	return append(dst, value.KeyEnd), !g.hasNaN
}

func (g *columnGrouping) appendOutput(dst []byte, v value.Value) []byte {
	x := g.group.x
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
		text := string(g.encoded)
		number, g.held, g.unentered = uint32(len(g.keys)), g.held+len(text), g.unentered+1
		g.numbers[text], g.keys, g.entries = number, append(g.keys, value.Bytes(text)), append(g.entries, 0)
	}
	return number
}

func (g *columnGrouping) apply(b *vector.Batch) error {
	if g.passes {
		g.passer.apply()
		return nil
	}
	if g.entryEra != g.group.era {
		clear(g.entries)
		g.entryEra, g.unentered = g.group.era, len(g.entries)
	}
	found := g.group.found
	for i := 0; i < len(g.rows) && g.unentered > 0; i++ {
		if number := g.ofRow[g.rows[i]]; g.entries[number] == 0 {
			g.group.enter(g.keys[number])
			g.entries[number], g.unentered = g.group.entry, g.unentered-1
		}
	}
	g.group.found = found + len(g.rows)
	return g.elements.apply(b)
}
