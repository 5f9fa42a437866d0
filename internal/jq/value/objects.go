package value

import "github.com/weir-streams/weir/internal/scan"

// Objects makes many objects that have the same keys, such as the rows of a table. Its memory has the keys
// in place already, so making an object costs one store for each member. It serves one goroutine.
type Objects struct {
	keys []Member
	room Run
	used int
}

// A Run is some objects whose members are still to be set. They last until [Objects.Reset].
type Run struct {
	objects []object
	members []Member
	width   int
}

// NewObjects returns a maker of objects with these keys, which must differ.
func NewObjects(keys []string) *Objects {
	o := &Objects{keys: make([]Member, len(keys))}
	for i, key := range keys {
		o.keys[i].setLastingKey(key)
	}
	return o
}

// setLastingKey gives m a key that will be printed many times.
func (m *Member) setLastingKey(key string) {
	m.Key = key
	if key != "" && scan.Plain(Bytes(key)) == len(key) {
		m.Key, m.quoted = (`"` + key + `":` + padding)[1:1+len(key)], true
	}
}

// Reset ends the life of all objects that were taken.
func (o *Objects) Reset() { o.used = 0 }

// Take returns n objects.
func (o *Objects) Take(n int) Run {
	width := len(o.keys)
	if o.used+n > len(o.room.objects) {
		size := max(n, 2*len(o.room.objects))
		o.room, o.used = Run{make([]object, size), make([]Member, size*width), width}, 0
		for i := range size {
			members := o.room.members[i*width : (i+1)*width : (i+1)*width]
			copy(members, o.keys)
			o.room.objects[i] = object{state: shared, shaped: true, members: members}
		}
	}
	first := o.used
	o.used += n
	return Run{o.room.objects[first:o.used], o.room.members[first*width : o.used*width], width}
}

// Set sets one member of each object, to the value that has the object's index. No value may be
// the result of an edit that has not been through [Share].
func (r Run) Set(member int, values []Value) {
	for i, v := range values {
		r.members[i*r.width+member].Value = v
	}
}

// Value returns object i.
func (r Run) Value(i int) Value { return r.objects[i].value() }

// PlainView is View for text that JSON writes as it is. The bytes up to the capacity of b may be read.
func PlainView(b []byte) Value { return textValue(viewOf(b), tagString|clean|paddingOf(b)) }

// LiteralView is [Literal] for bytes that do not change while the value is in use. The bytes up to the
// capacity of b may be read.
func LiteralView(b []byte) Value { return textValue(viewOf(b), tagNumber|encoded|clean|paddingOf(b)) }

func paddingOf(b []byte) tag {
	if cap(b) >= shortText {
		return padded
	}
	return 0
}

// A Batch is records that are on a tape, or else are Rows.
type Batch struct {
	Scanned *scan.Batch
	Rows    []Value
}

// Len returns the number of records.
func (b Batch) Len() int {
	if b.Rows != nil {
		return len(b.Rows)
	}
	return len(b.Scanned.Records)
}

// At returns record i.
func (b Batch) At(i int) Value {
	if b.Rows != nil {
		return b.Rows[i]
	}
	return Record(b.Scanned, i)
}

// Container is At for a record that is an array or object on a tape. It is small enough to be inlined.
func (b Batch) Container(i int) (_ Value, ok bool) {
	if b.Rows != nil {
		return Value{}, false
	}
	v := container(&b.Scanned.Doc, b.Scanned.Records[i].Root)
	return v, v.rank() >= tagArray
}
