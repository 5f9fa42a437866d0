package compute

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// A columnCoder gives a code to each value that one leaf has in a row. Values that the expression cannot
// tell apart share one, as all the times of a day do under .at[:10].
type columnCoder struct {
	leaf   *vector.Node
	prefix int   // if not 0, so many characters of a text are all that matters
	period int64 // if not 0, a time matters only as the period of this length that it lies in

	known      codeTable
	ofNulls    []uint32           // the code for each level
	dictionary *vector.Dictionary // that ofEntries is for
	ofEntries  []uint32

	codes, indices []uint32
	times          []int64
	key            []byte
}

func newColumnCoder(leaf *vector.Node, characters int) *columnCoder {
	c := &columnCoder{leaf: leaf, ofNulls: make([]uint32, leaf.Defined)}
	switch {
	case characters == allCharacters || characters == 0:
	case leaf.Type.Form == vector.String:
		c.prefix = characters
	case leaf.Type.Form == vector.Timestamp:
		c.period = leaf.Type.UnitsWithSamePrefix(characters)
	}
	return c
}

func (c *columnCoder) forget() {
	c.known.reset()
	c.dictionary = nil
	for level := range c.ofNulls {
		c.ofNulls[level] = noCode
	}
}

// isWorthLearning reports whether doing something for all entries of d costs less than doing it for each
// row. The rows of a batch stand for those that will follow.
func isWorthLearning(d *vector.Dictionary, rows []int32) bool { return d.Len <= 16*len(rows) }

// code returns the codes of some rows of v, or nil if they differ too much. So many rows have come before.
func (c *columnCoder) code(v *vector.Vector, rows []int32, before int) []uint32 {
	c.codes, c.known.fresh = vector.Resize(c.codes, len(rows)), c.known.fresh[:0]
	if c.leaf.Repeated > 0 {
		return c.codeLists(v, rows, before)
	}
	if d := v.Dictionary; d != nil && d != c.dictionary && isWorthLearning(d, rows) {
		c.dictionary, c.ofEntries = d, vector.Resize(c.ofEntries, d.Len)
		for first := 0; first < d.Len; first += vector.MaxRows {
			c.find(c.ofEntries[first:], d.Entries(first), vector.AllRows(min(d.Len-first, vector.MaxRows)))
		}
	}
	learned := v.Dictionary != nil && v.Dictionary == c.dictionary
	if learned {
		c.codes = vector.Lookup(c.codes, c.ofEntries, vector.Pick(&c.indices, v.Indices, rows))
	} else {
		c.find(c.codes, v, rows)
	}
	for i := 0; v.Definitions != nil && i < len(rows); i++ {
		if level := v.Definitions[rows[i]]; level != c.leaf.Defined {
			c.codes[i] = c.codeOfNull(level, rows[i])
		}
	}
	if !lacksCode(c.codes) {
		return c.codes
	}
	for i, row := range rows {
		if c.codes[i] != noCode {
			continue
		} else if c.known.overflows(before + i) {
			return nil
		}
		c.codes[i] = c.known.code(c.keyOf(v.At(row), v.Suspect), row)
		if learned {
			c.ofEntries[v.Indices[row]] = c.codes[i]
		}
	}
	return c.codes
}

func (c *columnCoder) codeOfNull(level uint8, row int32) uint32 {
	if c.ofNulls[level] == noCode {
		c.ofNulls[level] = c.known.unusedCode(row)
	}
	return c.ofNulls[level]
}

// find sets codes to those of the values in some rows, or to noCode.
func (c *columnCoder) find(codes []uint32, v *vector.Vector, rows []int32) {
	switch {
	case c.period > 0:
		c.times = v.Bits(c.times, rows)
		c.findTimes(codes, c.times)
	case c.prefix > 0:
		for i, row := range rows {
			codes[i] = c.known.find(c.keyOf(v.At(row), v.Suspect))
		}
	default:
		for i, row := range rows {
			codes[i] = c.known.find(v.At(row))
		}
	}
}

// findTimes looks up a period once for as many times as follow each other in it.
func (c *columnCoder) findTimes(codes []uint32, times []int64) {
	first, last, code := int64(0), int64(-1), uint32(noCode)
	for i, time := range times {
		if time < first || time > last {
			first, last = c.periodOf(time)
			code = c.known.findWord(uint64(first))
		}
		codes[i] = code
	}
}

// periodOf returns the first and the last time of a period, as far as an int64 can hold them.
func (c *columnCoder) periodOf(time int64) (first, last int64) {
	past := time % c.period
	if past < 0 {
		past += c.period
	}
	left := c.period - 1 - past
	return max(time, math.MinInt64+past) - past, min(time, math.MaxInt64-left) + left
}

// keyOf returns what matters of a stored value. All of it does if it may not be UTF-8.
func (c *columnCoder) keyOf(raw []byte, suspect bool) []byte {
	switch {
	case c.period > 0:
		first, _ := c.periodOf(int64(binary.LittleEndian.Uint64(raw)))
		c.key = binary.LittleEndian.AppendUint64(c.key[:0], uint64(first))
		return c.key
	case c.prefix == 0 || c.prefix >= len(raw) || suspect:
		return raw
	case isASCII(raw[:c.prefix]):
		return raw[:c.prefix]
	}
	return value.Bytes(filter.FirstCharacters(string(raw), c.prefix))
}

func isASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 8; text = text[8:] {
		all |= binary.LittleEndian.Uint64(text)
	}
	for _, b := range text {
		all |= uint64(b)
	}
	return all&(utf8.RuneSelf*everyByte) == 0
}

// codeLists is code for a leaf that is in a list. The key of a row is the levels and the stored values of its entries.
func (c *columnCoder) codeLists(v *vector.Vector, rows []int32, before int) []uint32 {
	for i, row := range rows {
		key := c.key[:0]
		for entry := v.Starts[row]; entry < v.Starts[row+1] && len(key) <= maxHeld; entry++ {
			level := v.Level(c.leaf, entry)
			key = append(key, v.Repetitions[entry], level)
			if level == c.leaf.Defined {
				raw := v.At(entry)
				key = append(binary.AppendUvarint(key, uint64(len(raw))), raw...)
			}
		}
		if len(key) > maxHeld || c.known.overflows(before+i) {
			return nil
		}
		c.codes[i], c.key = c.known.code(key, row), key
	}
	return c.codes
}

const allCharacters = math.MaxInt

// charactersRead returns how many characters from the start of a leaf's text an expression may look at.
func charactersRead(n *syntax.Node, root, leaf *vector.Node) int {
	// Names with dots in them, and lists, make the leaf's own path another.
	path := strings.Split(leaf.Path, ".")
	if leaf.Repeated > 0 || root.At(path) == nil || root.At(path).Kind != vector.Leaf || root.At(path).Column != leaf.Column {
		return allCharacters
	}
	return charactersAt(n, path)
}

// charactersAt is charactersRead for the text at a path of the input of n.
func charactersAt(n *syntax.Node, path []string) (characters int) {
	lookedUp, n := filter.CutPath(n)
	if shared := min(len(lookedUp), len(path)); !slices.Equal(lookedUp[:shared], path[:shared]) {
		return 0
	} else if n == nil || len(lookedUp) > len(path) {
		return allCharacters
	}
	path = path[len(lookedUp):]
	for n.Op == syntax.Pipe { // the later stages see only the outputs of the first
		n = n.Args[0]
	}
	if _, end, ok := filter.SliceOf(n); ok && len(path) == 0 && n.Args[0].Op == syntax.Identity {
		return end
	}
	switch n.Op {
	case syntax.Const:
	case syntax.Array, syntax.Object, syntax.Comma, syntax.Interpolate, syntax.Binary, syntax.And, syntax.Or, syntax.Alternative, syntax.If:
		for _, arg := range n.Args {
			characters = max(characters, charactersAt(arg, path))
		}
	default:
		return allCharacters
	}
	return characters
}
