package csv

import (
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
)

// A reading is all that a decoder needs to know of a block. It does not change.
type reading struct {
	header    *header
	columns   []column
	mark      byte  // the decimal mark; 0 while nothing has shown it
	perRecord int   // the bytes of a record that are not its cells
	total     int64 // the offset of the file's last row, if that is known to be a total; else 0
	// guessed says that the types and the mark come from a sample, and that the run begins again if a
	// cell does not fit them.
	guessed bool
}

// A column says how its cells become members of a record.
type column struct {
	skipped    bool
	optional   bool     // it has no name and has had no value, so a record has it only where it has one
	quotesText bool     // a cell with quotes is text, whatever it spells
	short      evidence // the kinds of cell that appendShortCells can take
	flags      scan.Flags
	keyLen     uint32
	lead       []byte // what comes before the value: a comma, and the key with its colon

	cellType Type
	source   typeSource
	seen     evidence    // if the type is from the cells
	declared shape.Types // if it is from a schema
}

// A typeSource is where a column has its type from, which decides what becomes of a cell that does not fit.
type typeSource uint8

const (
	fromCells    typeSource = iota // the cell is text
	fromCompared                   // it is from the cells, and a program compares the column; the row is bad
	fromFlag                       // the row is bad
	fromSchema                     // the cell is text, which the schema refuses
	fromStrings                    // every cell fits, even an empty one
)

// newReading returns the reading of a file whose columns have had this evidence.
func newReading(h *header, o *ReadOptions, mark byte, seen func(name string) evidence) *reading {
	r := &reading{header: h, columns: make([]column, len(h.names)), mark: mark}
	size := shortText // so that copyShort can read past the last lead
	for _, name := range h.names {
		size += len(name) + len(`,"":`)
	}
	leads, optional := make([]byte, 0, size), true
	for i := len(h.names) - 1; i >= 0; i-- {
		c, name := &r.columns[i], h.names[i]
		c.skipped, c.seen = !o.wants(name), seen(name)
		optional = optional && i >= h.required && c.seen == 0
		c.optional = optional
		if c.skipped {
			continue
		}
		start := len(leads)
		leads = append(leads, ',')
		if h.named {
			leads = append(value.AppendJSON(leads, value.String(name)), ':')
			c.keyLen = uint32(len(leads) - start - len(`,"":`))
			if int(c.keyLen) != len(name) {
				c.flags = scan.KeyEscaped
			}
		}
		c.lead = leads[start:]
		c.setType(name, o)
		c.quotesText = h.exact && o.infers(name)
		if len(c.lead) <= shortText && cap(c.lead) >= shortText && len(h.missing) == 0 {
			c.short = c.shortCells(mark)
		}
	}
	r.perRecord = len(leads) + len("}")
	return r
}

func (c *column) setType(name string, o *ReadOptions) {
	switch {
	case o.declared[name] != 0:
		c.source, c.declared = fromSchema, o.declared[name]
	case o.ColumnTypes[name] != untyped:
		c.source, c.cellType = fromFlag, o.ColumnTypes[name]
	case !o.infers(name):
		c.source, c.cellType = fromStrings, Text
	case len(o.uses(name).ComparedWith) > 0:
		c.source, c.cellType = fromCompared, c.seen.columnType()
	default:
		c.source, c.cellType = fromCells, c.seen.columnType()
	}
}

// shortCells returns the kinds of cell that the column takes as they stand.
func (c *column) shortCells(mark byte) evidence {
	switch {
	case c.cellType == Text || c.declared&^shape.Null == shape.String:
		return sawText
	case c.cellType == Boolean:
		return sawBoolean
	case c.cellType != Number && c.declared&numbers == 0:
		return 0
	case mark == point:
		return sawWhole | sawFraction
	}
	return sawWhole
}

// describe fills the entry of one of c's values, field by field: building an Entry and copying it
// would stall on the copy.
func (c *column) describe(e *scan.Entry, start, end int, kind scan.Kind, flags scan.Flags) {
	e.Start, e.End, e.Span, e.Depth, e.Kind, e.Flags = uint32(start), uint32(end), 1, 1, kind, flags
	e.KeyBack, e.KeyLen = c.keyBack(), c.keyLen
}

func (c *column) keyBack() uint32 { return uint32(max(len(c.lead)-len(`,"`), 0)) }

// Every record repeats the names of the columns, so under long or many names a few short rows make a great
// deal of text. A block whose records take more than swollenRecords is bounded by that, and blocks are cut so
// that they stay near mostOfRecords.
const swollenRecords, mostOfRecords = 4 << 20, 8 << 20

// swollen returns what format.Block.Swollen takes, for a block of so many lines.
func (r *reading) swollen(lines int) int {
	if size := lines * r.perRecord; size > swollenRecords || r.perRecord > swollenRecords/8 {
		return 2 * max(size, r.perRecord) // once decoded, and once printed
	}
	return 0
}

// blockSize returns how much text a block of this table should have.
func (r *reading) blockSize(usual int) int {
	shortestRow := len(r.columns) + 1
	return min(usual, shortestRow*max(mostOfRecords/r.perRecord, 1))
}
