package value

import (
	"encoding/binary"
	"unsafe"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/scan"
)

// A Field looks up one key in object after object. It remembers where on the tape the
// key was last time, which in a file of like records is nearly always where it is now.
type Field struct {
	// The start of the key, and which bytes of that there are.
	words, masks [2]uint64

	// Of the last match: how far it was from its object, in entries and in bytes, its traits, and
	// that object's depth. With no match, hint is out of every object's reach.
	hint   uint32
	depth  uint16
	offset uintptr
	traits uint64

	next *Field // see Lookup

	key      Value
	name     string
	place    uint32 // among members
	shapeKey *byte  // the text of the key, in the last shaped object that had it
	arena    *Arena
	mismatch error

	nullMarks [2]column.Mark // of the last null that had a mark, and of its member
}

// traitsOf returns an entry's KeyLen, Depth, Kind and Flags, in one load.
func traitsOf(e *scan.Entry) uint64 {
	return binary.NativeEndian.Uint64((*[8]byte)(unsafe.Pointer(&e.KeyLen))[:])
}

// keyTraits selects the traits that stay the same whatever a key's value is.
var keyTraits = traitsOf(&scan.Entry{KeyLen: 1<<32 - 1, Depth: 1<<16 - 1, Flags: scan.KeyEscaped})

// NewField returns the Field for a key, which must be a kept string. A value that has no keys
// will give the error mismatch, or if that is nil an IndexError.
func NewField(a *Arena, key Value, mismatch error) *Field {
	f := &Field{key: key, name: string(key.AppendText(nil)), hint: 1<<32 - 1, arena: a, mismatch: mismatch}
	for i := range min(len(f.name), 16) {
		f.words[i/8] |= uint64(f.name[i]) << (i % 8 * 8)
		f.masks[i/8] |= 0xff << (i % 8 * 8)
	}
	if len(f.name) > 16 {
		f.words[0], f.masks[0] = 1, 0 // so that matches is never true
	}
	return f
}

// guess returns the entry of an object on a tape that lies where the last match did, or else one
// that fits no key. Like matches, it trusts the scanner's offsets instead of checking them again.
func (f *Field) guess(v Value) *scan.Entry {
	e := (*scan.Entry)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(v.doc().Tape)), uintptr(v.n)*unsafe.Sizeof(scan.Entry{})))
	if f.hint < e.Span && f.depth == e.Depth {
		return (*scan.Entry)(unsafe.Add(unsafe.Pointer(e), f.offset))
	}
	return &noEntry
}

var noEntry = scan.Entry{Flags: scan.KeyEscaped}

// fits reports whether the key of e has the length of the last match, at the same depth, with no escapes.
func (f *Field) fits(e *scan.Entry) bool { return traitsOf(e)&keyTraits == f.traits }

// matches reports whether the key has at most 16 bytes, and text begins with them.
func (f *Field) matches(text *[16]byte) bool {
	return (binary.LittleEndian.Uint64(text[:])&f.masks[0]^f.words[0])|(binary.LittleEndian.Uint64(text[8:])&f.masks[1]^f.words[1]) == 0
}

// Lookup returns a function that gives the key's value in an object or null. With more Fields, it goes
// on into that value by each in turn.
//
// Programs spend more time here than anywhere else, so the usual case makes no call (BenchmarkPrograms).
// Were Lookup inlined, the compiler would inline nothing in its copy of the closure.
//
//go:noinline
func (f *Field) Lookup(more ...*Field) func(Value) (Value, error) {
	for last := f; len(more) > 0; last, more = more[0], more[1:] {
		last.next = more[0]
	}
	return func(v Value) (Value, error) {
		for f := f; ; f = f.next {
			if v.t&(rankMask|encoded) != tagObject|encoded {
				return f.walk(v)
			}
			e, d := f.guess(v), v.doc()
			// The key comes before the value, so the value's padding serves it too.
			text := unsafe.Pointer(unsafe.SliceData(d.Text))
			if !f.fits(e) || !hasPadding(d, e.Start+1) || !f.matches((*[16]byte)(unsafe.Add(text, e.Start-e.KeyBack))) {
				return f.walk(v)
			}
			if t := scalarTags[e.Kind&7][e.Flags&3]; t > tagTrue && f.next == nil {
				quote := uint32(e.Kind >> 2) // 1 for a string
				return Value{unsafe.Add(text, e.Start+quote), uint64(e.End - e.Start - 2*quote), t | padded | v.t&kept}, nil
			}
			if e.Kind < scan.Array {
				return f.next.walk(onTape(d, uint32(v.n)+f.hint, v.t))
			}
			v = Value{v.p, v.n + uint64(f.hint), tag(e.Kind) | v.t&(encoded|clean|kept)}
			if f.next == nil {
				return v, nil
			}
		}
	}
}

// walk is the plain form of Lookup. A nil Field gives v itself.
func (f *Field) walk(v Value) (_ Value, err error) {
	for ; f != nil && err == nil; f = f.next {
		v, err = f.lookInShape(v)
	}
	return v, err
}

// lookInShape is search, with a short way through objects that share the memory of their keys, as rows do.
func (f *Field) lookInShape(v Value) (Value, error) {
	if v.t&(rankMask|encoded) == tagObject {
		if o := v.unflattened(); o.shaped && int(f.place) < len(o.members) {
			if m := &o.members[f.place]; unsafe.StringData(m.Key) == f.shapeKey && len(m.Key) == len(f.name) {
				return m.Value, nil
			}
		}
	}
	return f.search(v)
}

// locate is memberOnTape for the key.
func (f *Field) locate(v Value) (place uint32, known bool) {
	d := v.doc()
	if e := f.guess(v); f.fits(e) {
		key := d.Text[e.Start-e.KeyBack:]
		if len(key) >= 16 && f.matches((*[16]byte)(key)) || viewOf(key[:e.KeyLen]) == f.name {
			return uint32(v.n) + f.hint, true
		}
	}
	place, known = f.arena.memberOnTape(v, f.name)
	if place > 0 && d.Tape[place].Flags&scan.KeyEscaped == 0 {
		f.hint, f.depth, f.traits = place-uint32(v.n), v.entry().Depth, traitsOf(&d.Tape[place])&keyTraits
		f.offset = uintptr(f.hint) * unsafe.Sizeof(scan.Entry{})
	}
	return place, known
}

func (f *Field) search(v Value) (Value, error) {
	switch {
	case v.t == tagNull:
		return Value{}, nil
	case v.rank() == tagNull:
		return f.inMarkedNull(v.Mark()), nil
	case v.rank() != tagObject && f.mismatch != nil:
		return v, f.mismatch
	case v.rank() != tagObject:
		return v, IndexError(v, f.key)
	case v.t&encoded != 0:
		switch i, known := f.locate(v); {
		case i > 0:
			return onTape(v.doc(), i, v.t), nil
		case known:
			return Value{}, nil
		}
		v = f.arena.expandOnce(v)
	case v.unflattened().isPatched:
		p := v.unflattened().patches()
		if i, look := p.findPatch(f.name); i >= 0 {
			return p.members[i].Value, nil
		} else if look {
			return f.search(p.tape)
		}
		return Value{}, nil
	}
	o := v.unflattened()
	if i := int(f.place); i >= len(o.members) || o.members[i].Key != f.name || o.members[i].Value.t == tagOther {
		i = o.find(f.name)
		if i < 0 {
			return Value{}, nil
		}
		f.place = uint32(i)
	}
	if o.shaped {
		f.shapeKey = unsafe.StringData(o.members[f.place].Key)
	}
	return o.members[f.place].Value, nil
}

// edit returns an owned form of the object v, and the place of the key among its members, or -1.
// The first edit of an object on a tape mostly makes no search.
func (f *Field) edit(v Value) (Value, int) {
	if v.t&encoded != 0 {
		if e, d := f.guess(v), v.doc(); f.fits(e) && hasPadding(d, e.Start) && f.matches((*[16]byte)(d.Text[e.Start-e.KeyBack:])) {
			patched, place := f.arena.patch(v).with(v.t&markBits), uint32(v.n)+f.hint
			o := patched.unflattened()
			o.members = o.members[:1]
			o.members[0].set(f.name, onTape(d, place, v.t), false)
			o.members[0].place = place
			return patched, 0
		}
	}
	v = f.arena.ownObject(v)
	return v, f.arena.slot(v.unflattened(), f.name, f)
}

// Updater returns a function that is [Arena.Update] with the key as the path.
//
//go:noinline
func (f *Field) Updater(change func(Value) (Value, error)) func(Value) (Value, error) {
	a, path := f.arena, []Value{f.key}
	return func(v Value) (Value, error) {
		if v.rank() != tagObject {
			return a.Update(v, path, change)
		}
		v, i := f.edit(v)
		o := v.unflattened()
		var old Value
		if i >= 0 {
			old = o.members[i].Value
		}
		x, err := change(old)
		if err == nil {
			a.put(o, i, f.name, x)
		}
		return v, err
	}
}

// Deleter returns a function that deletes the key, or if within is not nil gives that the key's value to
// delete from. It is an edit (see own.go), and fails as a lookup would.
//
//go:noinline
func (f *Field) Deleter(within func(Value) (Value, error)) func(Value) (Value, error) {
	a := f.arena
	return func(v Value) (Value, error) {
		if v.rank() != tagObject {
			return f.search(v)
		}
		v, i := f.edit(v)
		o := v.unflattened()
		switch {
		case i < 0:
		case within == nil:
			o.remove(i)
		default:
			x, err := within(o.members[i].Value)
			if err != nil {
				return v, err
			}
			a.put(o, i, f.name, x)
		}
		return v, nil
	}
}
