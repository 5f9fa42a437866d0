package vector

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/jq/value"
)

// The causes of a BadRow.
var (
	ErrNotUTF8 = errors.New("a text column holds bytes that are not UTF-8")
	ErrTooLong = errors.New("the row is too long")
)

// A BadRow is a row that cannot be a record. The rows around it may be sound.
type BadRow struct {
	Row   int32
	Cause error
	Text  []byte // the row as JSON; only its start, if it is too long
}

func (e *BadRow) Error() string { return e.Cause.Error() }

// A Damage is something in a column that no sound file has.
type Damage struct {
	Leaf *Node
	What string
}

func (e *Damage) Error() string { return fmt.Sprintf("%s (column %q)", e.What, e.Leaf.Path) }

// A Builder makes values of rows, a column at a time. It holds the levels of each column to what the
// others say, so columns that disagree are an error. It serves one goroutine.
type Builder struct {
	root    *place
	leaves  []*Node
	cursors []cursor // one for each leaf
	structs []*value.Objects
	most    int // rows at a time
	rows    int // to try next
	keys    int // the most that keys and punctuation add to the JSON of a value

	arena   value.Arena
	values  []value.Value
	room    int // how many more bytes the values may take, counting each at its shortest
	counted int // values
	notUTF8 bool
	damage  *Damage
}

// A place is a Node with what it takes to make its values.
type place struct {
	*Node
	children []*place
	cursors  []cursor
	objects  *value.Objects // of a Struct
	scratch  []value.Value  // likewise: one member of each of its objects
}

// A cursor stands in the vector of a leaf. Within a row of lists, it moves from entry to entry.
type cursor struct {
	leaf    *Node
	vector  *Vector
	made    []value.Value // the values of its dictionary, if it has them ready
	at, end int32
}

// NewBuilder returns a Builder for the root of a Table, which may have been narrowed further, or for
// a node of it that is in no list.
func NewBuilder(root *Node) *Builder {
	// So many values stay in a core's cache between being made and being used.
	const cachedValues, mostRows = 2048, 256
	b := &Builder{leaves: root.Leaves()}
	b.cursors = make([]cursor, len(b.leaves))
	b.most = min(max(cachedValues/(1+len(b.leaves)), 4), mostRows)
	b.root, b.rows = b.newPlace(root, b.cursors, 0), b.most
	return b
}

// Root returns the node that b was made for.
func (b *Builder) Root() *Node { return b.root.Node }

// newPlace takes the cursors that it needs from the start of those given. The keys above n take so many bytes.
func (b *Builder) newPlace(n *Node, cursors []cursor, keys int) *place {
	p, used := &place{Node: n}, 0
	keys += longestEscape*len(n.Name) + len(`{"":},`)
	switch n.Kind {
	case Constant:
		keys += len(value.AppendJSON(nil, n.Value))
	case Leaf:
		cursors[0].leaf, used, keys = n, 1, keys+n.Type.Scale
	default:
	}
	b.keys = max(b.keys, keys)
	var names []string
	for _, child := range n.Children {
		c := b.newPlace(child, cursors[used:], keys)
		p.children, names, used = append(p.children, c), append(names, child.Name), used+len(c.cursors)
	}
	if n.Kind == Struct {
		p.objects = value.NewObjects(names)
		b.structs = append(b.structs, p.objects)
	}
	p.cursors = cursors[:used]
	return p
}

const longestEscape = len(`\u0000`)

// Build returns the values of the first of some rows: at least one, and as many as is quickest. They are
// valid until the next call, and while the batch is. If the first row is a bad one, the error is a *[BadRow].
func (b *Builder) Build(batch *Batch, rows []int32) ([]value.Value, error) {
	if err := batch.Load(b.leaves); err != nil {
		return nil, err
	}
	for i := range b.cursors {
		c := &b.cursors[i]
		v, err := batch.Column(c.leaf)
		if err != nil {
			return nil, err
		}
		c.vector, c.made = v, nil
		if v.Dictionary != nil {
			c.made = v.Dictionary.jqValues(c.leaf)
		}
	}
	// A row that is bad, or may be too long, is looked for by halving. The rows before it are given first.
	for {
		rows = rows[:min(len(rows), b.rows)]
		surelyShort := b.build(rows, batch.MaxRow)
		switch {
		case b.damage == nil && !b.notUTF8 && surelyShort:
			b.rows = min(b.rows+1, b.most)
			return b.values, nil
		case len(rows) == 1:
			return b.values, b.judge(rows[0], batch.MaxRow)
		}
		b.rows = len(rows) / 2
	}
}

// Each calls visit with the value of each of some rows, and its index among them. It stops at the first error.
func (b *Builder) Each(batch *Batch, rows []int32, visit func(i int, row value.Value) error) error {
	for done := 0; done < len(rows); {
		values, err := b.Build(batch, rows[done:])
		if err != nil {
			return err
		}
		for _, v := range values {
			if err := visit(done, v); err != nil {
				return err
			}
			done++
		}
	}
	return nil
}

// build makes b.values, and reports whether all their JSON is surely within the limit.
func (b *Builder) build(rows []int32, limit int) (surelyShort bool) {
	b.arena.Reset()
	for _, objects := range b.structs {
		objects.Reset()
	}
	b.room, b.counted, b.notUTF8, b.damage = limit, 0, false, nil
	b.values = slices.Grow(b.values[:0], len(rows))[:len(rows)]
	b.fill(b.root, rows, b.values)
	const longestScalar = 80 // an interval
	return int64(longestEscape)*int64(limit-b.room)+int64(b.counted)*int64(b.keys+longestScalar) <= int64(limit)
}

// judge returns what is wrong with the one row that has been built, if anything.
func (b *Builder) judge(row int32, limit int) error {
	if b.damage != nil {
		return b.damage
	}
	text := value.AppendJSON(nil, b.values[0])
	switch {
	case b.room < 0 || len(text) > limit:
		return &BadRow{row, ErrTooLong, text}
	case b.notUTF8:
		return &BadRow{row, ErrNotUTF8, text}
	}
	return nil
}

func (b *Builder) disagree(c *cursor) {
	if b.damage == nil {
		b.damage = &Damage{c.leaf, "the nesting of values is inconsistent"}
	}
}

// fill sets out to the values that some rows have at p, which is in no list.
func (b *Builder) fill(p *place, rows []int32, out []value.Value) {
	b.counted += len(rows)
	switch p.Kind {
	case Constant:
		for i := range out {
			out[i] = p.Value
		}
	case Leaf:
		b.fillLeaf(&p.cursors[0], rows, out)
		p.mark(out)
	case Struct:
		b.fillStruct(p, rows, out)
		if p.Stored != nil && p.Stored.Geo != nil { // else its members say all
			p.mark(out)
		}
	case List, Map:
		for i, row := range rows {
			out[i] = b.nestedRow(p, row)
		}
	}
}

func (b *Builder) fillLeaf(c *cursor, rows []int32, out []value.Value) {
	v, t := c.vector, c.leaf.Type
	switch {
	case v.Definitions != nil:
		for i, row := range rows {
			if v.Definitions[row] == c.leaf.Defined {
				out[i] = b.leafValue(c, row)
			} else {
				out[i] = null(c.leaf)
			}
		}
	// The next three are leafValue, without the calls that show in BenchmarkQuestions.
	case t.Form == Int && t.Width == 8:
		for i, row := range rows {
			out[i] = integer(int64(littleEndian.Uint64(v.At(row))))
		}
	case t.Form == Float && t.Width == 8:
		for i, row := range rows {
			out[i] = value.Float(math.Float64frombits(littleEndian.Uint64(v.At(row))))
		}
	case t.Form == String && !v.Suspect && c.made == nil && len(rows) > 1:
		for i, row := range rows {
			raw := v.At(row)
			out[i], b.room = value.View(raw), b.room-len(raw)
		}
	default:
		for i, row := range rows {
			out[i] = b.leafValue(c, row)
		}
	}
}

func (n *Node) mark(values []value.Value) {
	if n.Mark != 0 {
		for i, v := range values {
			values[i] = v.Marked(n.Mark)
		}
	}
}

// null returns the value of a node where it has none.
func null(n *Node) value.Value { return value.Value{}.Marked(n.Mark) }

// leafValue returns the value of an entry that is not null. Once the values are too long, it makes no more.
func (b *Builder) leafValue(c *cursor, entry int32) value.Value {
	v, t := c.vector, &c.leaf.Type
	raw := v.At(entry)
	if b.room < 0 {
		return value.Value{}
	} else if t.Form == String || t.Form == Binary || t.Form == JSON {
		b.room -= len(raw)
	} else if t.Form == LongDecimal {
		b.counted += len(raw) / 16
	}
	switch {
	case c.made != nil:
		return c.made[v.Indices[entry]]
	case t.Form == String:
		b.notUTF8 = b.notUTF8 || v.Suspect && !utf8.Valid(raw)
		return value.View(raw)
	case t.Form == JSON:
		parsed, err := b.arena.Parse(b.arena.Str(value.View(raw)))
		if err != nil && b.damage == nil {
			b.damage = &Damage{c.leaf, "a value is not JSON: " + err.Error()}
		}
		return parsed
	}
	return t.Value(&b.arena, raw)
}

func (b *Builder) fillStruct(p *place, rows []int32, out []value.Value) {
	objects := p.objects.Take(len(rows))
	p.scratch = slices.Grow(p.scratch[:0], len(rows))[:len(rows)]
	for member, child := range p.children {
		b.fill(child, rows, p.scratch)
		objects.Set(member, p.scratch)
	}
	for i := range out {
		out[i] = objects.Value(i)
	}
	if !p.Optional || !slices.ContainsFunc(p.cursors, func(c cursor) bool { return c.vector.Definitions != nil }) {
		return
	}
	for i, row := range rows {
		present := p.cursors[0].levelOfRow(row) >= p.Defined
		if !present {
			out[i] = null(p.Node)
		}
		for other := 1; other < len(p.cursors); other++ {
			if c := &p.cursors[other]; c.levelOfRow(row) >= p.Defined != present {
				b.disagree(c)
			}
		}
	}
}

// levelOfRow returns the definition level of a row's first entry.
func (c *cursor) levelOfRow(row int32) uint8 {
	if c.vector.Starts != nil {
		row = c.vector.Starts[row]
	}
	return c.vector.Level(c.leaf, row)
}
