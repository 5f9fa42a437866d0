package value

import (
	"encoding/binary"
	"math"

	"github.com/weir-streams/weir/internal/column"
)

// A packed value is a value as bytes, from which [Arena.Unpack] makes one that behaves the same in
// every way. JSON would not do: it has no NaN, and does not tell a literal from a computed number.
//
// It is a tag, and after it:
//
//	an integer                a signed varint
//	a float                   its eight bytes
//	a literal or a string     its length and its text
//	a container that is clean its length and its JSON
//	any other container       the number of its children, and each with its key if it has one
//
// A value with a mark has a byte before all that, which is its rank and packedMark, and the mark as a varint.
// No packed value begins with a byte from 0x80 up.

// packedFlags are the parts of a tag that are packed.
const packedFlags = rankMask | encoded | clean | integer

const packedMark = 1 << 6

// Pack appends v as a packed value.
func (a *Arena) Pack(dst []byte, v Value) []byte { return a.pack(dst, v, 0) }

func (a *Arena) pack(dst []byte, v Value, depth int) []byte {
	if v.t&markBits != 0 {
		dst = binary.AppendUvarint(append(dst, byte(v.rank())|packedMark), uint64(v.Mark()))
	}
	t := v.t & packedFlags
	switch {
	case v.rank() < tagNumber:
		return append(dst, byte(v.rank()))
	case t == tagNumber|integer:
		return binary.AppendVarint(append(dst, byte(t)), int64(v.n))
	case t == tagNumber:
		return binary.LittleEndian.AppendUint64(append(dst, byte(t)), v.n)
	case v.rank() < tagArray:
		return packText(append(dst, byte(t)), v.text())
	case t&(encoded|clean) == encoded|clean:
		e := v.entry()
		return packText(append(dst, byte(t)), viewOf(v.doc().Text[e.Start:e.End]))
	}
	dst = binary.AppendUvarint(append(dst, byte(v.rank())), uint64(a.Len(v)))
	for c := v.Children(); c.Next(); {
		if v.rank() == tagObject {
			dst = packText(dst, c.Key(a))
		}
		dst = a.pack(dst, c.Value(), deeper(depth))
	}
	return dst
}

// PackForPrinting is Pack for a value that will only be printed as compact JSON. It packs every
// container as that text, which [PackedJSON] gives back.
func (a *Arena) PackForPrinting(dst []byte, v Value) []byte {
	if v.rank() < tagArray {
		return a.Pack(dst, v)
	}
	json := a.Take(AppendJSON(a.Buffer(), v))
	return packText(append(dst, byte(v.rank()|encoded|clean)), json)
}

func packText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func unpackText(b []byte) (text string, rest []byte) {
	size, n := uint64(b[0]), 1
	if size >= 0x80 {
		size, n = binary.Uvarint(b)
	}
	return viewOf(b[n:][:size]), b[n:][size:]
}

// Unpack returns the value at the start of b, which must be one that Pack made, and what follows
// it. The value is a view of b.
func (a *Arena) Unpack(b []byte) (v Value, rest []byte) {
	t, b := tag(b[0]), b[1:]
	switch rank := t & rankMask; {
	case t&packedMark != 0:
		mark, n := binary.Uvarint(b)
		v, rest = a.Unpack(b[n:])
		return v.Marked(column.Mark(mark)), rest
	case rank < tagNumber:
		return Value{t: t}, b
	case t == tagNumber|integer:
		i, n := binary.Varint(b)
		return Int(i), b[n:]
	case t == tagNumber:
		return Float(math.Float64frombits(binary.LittleEndian.Uint64(b))), b[8:]
	case rank < tagArray:
		text, rest := unpackText(b)
		return textValue(text, t), rest
	case t&encoded != 0:
		text, rest := unpackText(b)
		v, err := a.Parse(text)
		if err != nil {
			panic("value: a packed container is not JSON: " + err.Error())
		}
		return v, rest
	}
	count, n := binary.Uvarint(b)
	b = b[n:]
	if t == tagArray {
		items := a.Values(int(count))[:count]
		for i := range items {
			items[i], b = a.Unpack(b)
		}
		return a.Array(items), b
	}
	members := a.Fields(int(count))[:count]
	for i := range members {
		var key string
		key, b = unpackText(b)
		v, b = a.Unpack(b)
		members[i].set(key, v, false)
	}
	return a.Object(members), b
}

// PackedJSON returns the JSON of a packed container, if that is how it is packed.
func PackedJSON(b []byte) (text []byte, ok bool) {
	if t := tag(b[0]); t&rankMask < tagArray || t&encoded == 0 {
		return nil, false
	}
	json, _ := unpackText(b[1:])
	return Bytes(json), true
}

// PackedKind returns the type of a packed value.
func PackedKind(b []byte) Kind { return Value{t: tag(b[0])}.Kind() }

// Computed returns a number as arithmetic sees it, without the spelling of a literal.
func (v Value) Computed() Value { return v.parsed().Marked(0).ComputedFrom(v) }
