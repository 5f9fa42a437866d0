package compute

import (
	"math"
	"math/bits"
	"slices"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// Rows that store the same in all the columns of an Expression have the same result. Each such combination
// gets a code, which lasts from one row group to the next, and is evaluated once. So does each number
// that a classifier comes to.

// A coder is the part of an Expression that gives out codes.
type coder struct {
	columns    []*columnCoder // for each leaf
	pairs      []pairCoder    // each joins the codes so far with those of one more column
	classifier *formula       // or nil
	numbers    codeTable      // of the classifier, or of the one row that stands for all if there is no leaf
	byNumbers  bool           // the present codes are those of numbers
	rows       int            // that have been given them
	held       int            // bytes in the results
	resting    int            // for how many more batches no codes are given

	codes []uint32
	text  []byte
}

// The bounds of what an Expression remembers.
const (
	maxCodes = 1 << 15
	maxHeld  = 4 << 20
	restFor  = 256 // batches
)

func (c *coder) size() int {
	size := c.held
	for _, column := range c.columns {
		size += len(column.known.long)
	}
	return size
}

func (x *Expression) forget() {
	c := &x.coder
	for _, column := range c.columns {
		column.forget()
	}
	for i := range c.pairs {
		c.pairs[i].forget()
	}
	c.numbers.reset()
	c.rows, c.held = 0, 0
	clear(x.Results)
	x.Results, x.Era = x.Results[:0], x.Era+1
}

// Codes returns for each of some rows the index of its result among x.Results, valid until the next
// call. It returns nil if the rows differ too much for that to pay.
func (x *Expression) Codes(b *vector.Batch, rows []int32) ([]uint32, error) {
	x.use(b.Table)
	c := &x.coder
	if c.resting > 0 {
		c.resting--
		return nil, nil
	}
	numbers, err := x.numbersToCode(b, rows)
	if err != nil {
		return nil, err
	}
	if len(x.Results) > maxCodes || c.size() > maxHeld || c.byNumbers != (numbers != nil) {
		x.forget()
	}
	c.byNumbers = numbers != nil
	var codes []uint32
	var from *codeTable
	if c.byNumbers || len(c.columns) == 0 {
		codes, from = c.codeNumbers(numbers, rows), &c.numbers
	} else {
		codes, from, err = c.codeColumns(b, rows)
	}
	if err == nil && codes != nil {
		c.rows += len(rows)
		err = x.evaluateFresh(b, from.fresh)
	}
	if err != nil || codes == nil || c.size() > 2*maxHeld {
		c.resting = restFor
		x.forget()
		return nil, err
	}
	return codes, nil
}

// numbersToCode returns what the classifier comes to, unless there is none or the one column has a dictionary.
func (x *Expression) numbersToCode(b *vector.Batch, rows []int32) ([]float64, error) {
	if err := b.Load(x.leaves); err != nil || x.coder.classifier == nil {
		return nil, err
	}
	if len(x.leaves) == 1 {
		if v, err := b.Column(x.leaves[0]); err != nil || v.Dictionary != nil && v.Dictionary.Len <= maxCodes/2 {
			return nil, err
		}
	}
	return x.coder.classifier.evaluate(b, rows)
}

// codeNumbers returns the code of each number, or nil if they differ too much. With no numbers, all rows have one code.
func (c *coder) codeNumbers(numbers []float64, rows []int32) []uint32 {
	c.codes, c.numbers.fresh = vector.Resize(c.codes, len(rows)), c.numbers.fresh[:0]
	if numbers == nil {
		clear(c.codes)
		c.numbers.codeOfWord(0, rows[0])
	}
	for i, number := range numbers {
		code := c.numbers.findWord(math.Float64bits(number))
		if code == noCode {
			if c.numbers.overflows(c.rows + i) {
				return nil
			}
			code = c.numbers.codeOfWord(math.Float64bits(number), rows[i])
		}
		c.codes[i] = code
	}
	return c.codes
}

// codeColumns returns the codes of the combinations of stored values, or nil, and the table that they are from.
func (c *coder) codeColumns(b *vector.Batch, rows []int32) (codes []uint32, from *codeTable, err error) {
	for i, column := range c.columns {
		v, err := b.Column(column.leaf)
		if err != nil {
			return nil, nil, err
		}
		switch own := column.code(v, rows, c.rows); {
		case own == nil || i == 0:
			codes, from = own, &column.known
		default:
			pair := &c.pairs[i-1]
			codes, from = pair.code(codes, len(from.keys), own, len(column.known.keys), rows, c.rows), &pair.known
		}
		if codes == nil {
			break
		}
	}
	return codes, from, nil
}

// A pairCoder gives a code to each pair of codes.
type pairCoder struct {
	known codeTable
	grid  []uint32 // the code of each pair, at first<<shift | second, as long as there are few
	shift uint
	cells []uint32 // of each row
	codes []uint32
}

func (p *pairCoder) forget() {
	p.known.reset()
	p.grid = p.grid[:0]
}

// code is given the codes of some rows in two tables, each with the size of its table, and how many rows
// came before. It returns nil if the pairs differ too much.
func (p *pairCoder) code(first []uint32, firsts int, second []uint32, seconds int, rows []int32, before int) []uint32 {
	const largestGrid = 1 << 17
	p.known.fresh = p.known.fresh[:0]
	if shift := uint(bits.Len(uint(seconds - 1))); shift != p.shift {
		p.grid, p.shift = p.grid[:0], shift
	}
	cells, shift := vector.Resize(p.cells, len(rows)), p.shift&31
	for i, code := range first[:len(cells)] {
		cells[i] = code<<shift | second[i]
	}
	p.cells, p.codes = cells, vector.Resize(p.codes, len(rows))
	hasGrid := int64(firsts)<<shift <= largestGrid
	if hasGrid {
		for len(p.grid) < firsts<<shift {
			p.grid = append(p.grid, noCode)
		}
		p.codes = vector.Lookup(p.codes, p.grid, cells)
		if !lacksCode(p.codes) {
			return p.codes
		}
	}
	for i, row := range rows {
		if hasGrid && p.codes[i] != noCode {
			continue
		} else if p.known.overflows(before + i) {
			return nil
		}
		p.codes[i] = p.known.codeOfWord(uint64(first[i])<<32|uint64(second[i]), row)
		if hasGrid {
			p.grid[cells[i]] = p.codes[i]
		}
	}
	return p.codes
}

// lacksCode is slices.Contains for noCode, with one branch for many codes.
func lacksCode(codes []uint32) bool {
	var all uint32
	for ; len(codes) >= 8; codes = codes[8:] {
		all |= codes[0] | codes[1] | codes[2] | codes[3] | codes[4] | codes[5] | codes[6] | codes[7]
	}
	return all == noCode || slices.Contains(codes, noCode)
}

// evaluateFresh gives the codes that are new at some rows their results, unless those come to too much.
func (x *Expression) evaluateFresh(b *vector.Batch, fresh []int32) error {
	if len(fresh) == 0 {
		return nil
	}
	c := &x.coder
	room := 2*maxHeld - (c.size() - c.held)
	x.Results = slices.Grow(x.Results, len(fresh))
	return x.Each(b, fresh, func(_ int, r Result) {
		if !r.OK || c.held > room {
			r.Value = value.Value{}
		}
		r.Value = value.Share(value.Keep(r.Value))
		if r.Value.Kind() >= value.KindString {
			c.text = r.Value.AppendText(c.text[:0])
			c.held += len(c.text)
		}
		x.Results = append(x.Results, r)
	})
}
