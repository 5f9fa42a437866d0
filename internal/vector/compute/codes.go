package compute

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// Rows that store the same in all the columns of an Expression have the same result. Each such combination
// gets a code, which lasts from one row group to the next, and is evaluated once.

// A coder is the part of an Expression that gives out codes.
type coder struct {
	known   codeTable        // the code of each combination of stored values
	ofNulls map[uint8]uint32 // and of each level of null, if there is one leaf
	fresh   []int32          // a row for each code that has no result yet
	held    int              // bytes in the results
	resting int              // for how many more batches no codes are given

	vectors      []*vector.Vector     // of the batch, for each leaf
	dictionaries []*vector.Dictionary // that byIndices is for
	byIndices    []uint32             // one more than the code of each combination of indices, or 0
	codes        []uint32
	key, text    []byte
}

// The bounds of what an Expression remembers.
const (
	maxCodes = 1 << 15
	maxHeld  = 4 << 20
	restFor  = 256 // batches
)

func (c *coder) size() int { return c.held + len(c.known.keys) }

func (x *Expression) forget() {
	c := &x.coder
	c.known.reset()
	c.ofNulls, c.fresh, c.byIndices, c.held = map[uint8]uint32{}, c.fresh[:0], c.byIndices[:0], 0
	clear(x.Results)
	x.Results, x.Era = x.Results[:0], x.Era+1
}

// Codes returns for each of some rows the index of its result among x.Results, valid until the next
// call. It returns nil if the rows differ too much for that to pay.
func (x *Expression) Codes(b *vector.Batch, rows []int32) ([]uint32, error) {
	x.use(b.Table)
	c := &x.coder
	if len(x.Results) > maxCodes || c.size() > maxHeld {
		x.forget()
	}
	combinations, err := x.load(b)
	if err != nil {
		return nil, err
	}
	c.codes = slices.Grow(c.codes[:0], len(rows))[:len(rows)]
	switch {
	case combinations > 0:
		x.codeByIndices(rows, combinations)
	case c.resting > 0:
		c.resting--
		return nil, nil
	case !x.codeByValues(rows):
		c.resting = restFor
		x.forget()
		return nil, nil
	}
	if err := x.evaluateFresh(b); err != nil || c.size() > 2*maxHeld {
		x.forget()
		return nil, err
	}
	return c.codes, nil
}

// codeByValues looks up each row, and reports false as soon as too many are new.
func (x *Expression) codeByValues(rows []int32) bool {
	const trial = 1024 // rows that may all differ
	c := &x.coder
	for i, row := range rows {
		if len(c.fresh) > trial+i/4 {
			return false
		}
		c.codes[i] = x.codeOf(row)
	}
	return true
}

// load gets the vectors of b. It returns how many combinations their indices have, or 0 if that is not few.
func (x *Expression) load(b *vector.Batch) (combinations int, err error) {
	c := &x.coder
	if err := b.Load(x.leaves); err != nil {
		return 0, err
	}
	combinations = 1
	for i, leaf := range x.leaves {
		v, err := b.Column(leaf)
		if err != nil {
			return 0, err
		}
		if v.Dictionary != c.dictionaries[i] {
			c.byIndices = c.byIndices[:0]
		}
		c.vectors[i], c.dictionaries[i] = v, v.Dictionary
		combinations *= radix(leaf, v)
		if combinations > maxCodes {
			combinations = 0
		}
	}
	return combinations, nil
}

// radix returns how many digits an entry of v can have, or 0 if it has none. A null has the digit of its
// level, and the values have those after.
func radix(leaf *vector.Node, v *vector.Vector) int {
	switch {
	case leaf.Repeated > 0:
	case v.Dictionary != nil:
		return int(leaf.Defined) + v.Dictionary.Len
	case leaf.Type.Form == vector.Bool:
		return int(leaf.Defined) + 2
	}
	return 0
}

// codeByIndices looks up each combination of indices once.
func (x *Expression) codeByIndices(rows []int32, combinations int) {
	c := &x.coder
	var only *vector.Vector // the one vector, if it has a dictionary
	if len(x.leaves) == 1 && c.vectors[0].Dictionary != nil {
		only = c.vectors[0]
	}
	if len(c.byIndices) == 0 {
		c.byIndices = slices.Grow(c.byIndices, combinations)[:combinations]
		clear(c.byIndices)
		if only != nil && 8*len(rows) > combinations {
			c.known.findAll(c.byIndices[x.leaves[0].Defined:], &only.Values)
		}
	}
	codes, byIndices := c.codes[:len(rows)], c.byIndices
	if only != nil && only.Definitions == nil {
		ofValues, indices, all := byIndices[x.leaves[0].Defined:], only.Indices, uint32(0)
		for i, row := range rows {
			code := ofValues[indices[row]] - 1
			codes[i], all = code, all|code
		}
		if all != math.MaxUint32 { // which it is if some value has no code yet
			return
		}
	}
	clear(codes)
	for i, leaf := range x.leaves {
		addDigits(codes, leaf, c.vectors[i], rows)
	}
	for i, combination := range codes {
		if byIndices[combination] == 0 {
			byIndices[combination] = x.codeOf(rows[i]) + 1
		}
		codes[i] = byIndices[combination] - 1
	}
}

// addDigits puts the digit that each row has in v at the end of its number.
func addDigits(numbers []uint32, leaf *vector.Node, v *vector.Vector, rows []int32) {
	base, nulls := uint32(radix(leaf, v)), uint32(leaf.Defined)
	numbers = numbers[:len(rows)]
	if indices := v.Indices; v.Dictionary != nil && v.Definitions == nil {
		for i, row := range rows {
			numbers[i] = numbers[i]*base + nulls + indices[row]
		}
		return
	}
	for i, row := range rows {
		digit := uint32(v.Level(leaf, row))
		if digit == nulls && v.Dictionary != nil {
			digit += v.Indices[row]
		} else if digit == nulls {
			digit += uint32(min(v.At(row)[0], 1))
		}
		numbers[i] = numbers[i]*base + digit
	}
}

// codeOf returns the code of a row.
func (x *Expression) codeOf(row int32) (code uint32) {
	c, isNew := &x.coder, false
	switch {
	case len(x.leaves) != 1 || x.leaves[0].Repeated > 0:
		code, isNew = c.known.code(x.keyOf(row))
	case c.vectors[0].Level(x.leaves[0], row) == x.leaves[0].Defined:
		code, isNew = c.known.code(c.vectors[0].At(row)) // just as a dictionary has it
	default:
		level := c.vectors[0].Definitions[row]
		if code, ok := c.ofNulls[level]; ok {
			return code
		}
		code, isNew = c.known.unusedCode(), true
		c.ofNulls[level] = code
	}
	if isNew {
		c.fresh = append(c.fresh, row)
	}
	return code
}

// keyOf returns the levels and the stored values of a row. Past the bound of what is remembered it
// leaves out values, and the caller then forgets all codes.
func (x *Expression) keyOf(row int32) []byte {
	key := x.coder.key[:0]
	for i, leaf := range x.leaves {
		v, entry, end := x.coder.vectors[i], row, row+1
		if leaf.Repeated > 0 {
			entry, end = v.Starts[row], v.Starts[row+1]
			key = append(binary.AppendUvarint(key, uint64(end-entry)), v.Repetitions[entry:end]...)
		}
		for ; entry < end && len(key)+x.coder.size() <= 2*maxHeld; entry++ {
			level := v.Level(leaf, entry)
			key = append(key, level)
			if level == leaf.Defined {
				raw := v.At(entry)
				key = append(binary.AppendUvarint(key, uint64(len(raw))), raw...)
			}
		}
	}
	x.coder.key = key
	return key
}

// evaluateFresh gives each new code its result, unless they come to too much.
func (x *Expression) evaluateFresh(b *vector.Batch) error {
	c := &x.coder
	fresh := c.fresh
	c.fresh = c.fresh[:0]
	if len(fresh) == 0 {
		return nil
	}
	return x.Each(b, fresh, func(_ int, r Result) {
		last := len(x.Results) - 1
		switch {
		case !r.OK || c.size() > 2*maxHeld:
			r.Value = value.Value{}
		case last >= 0 && isSameString(x.evaluator.Arena(), r.Value, x.Results[last].Value): // as the hours of rising times are
			r.Value = x.Results[last].Value
		default:
			r.Value = value.Share(value.Keep(r.Value))
			if r.Value.Kind() >= value.KindString {
				c.text = r.Value.AppendText(c.text[:0])
				c.held += len(c.text)
			}
		}
		x.Results = append(x.Results, r)
	})
}

func isSameString(a *value.Arena, v, other value.Value) bool {
	return v.Kind() == value.KindString && v.Mark() == other.Mark() && a.Equal(v, other)
}
