package shred

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/weir-streams/weir/internal/column/cell"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
)

// Most results are records as they were read, or hold parts of such. Their strings, numbers and
// booleans go from the tape to their columns with no value made, which BenchmarkShred shows.
// Shredder.add is the plain twin, and takes all that is less usual.

// shortText is the length up to which a string is copied by moving that many bytes, with no call. So much
// must follow each value in the buffer of its text.
const shortText = 48

// addTapeMembers is addMembers for the object at a place on a tape.
func (s *Shredder) addTapeMembers(at *slot, d *scan.Doc, object uint32, repetition uint8) bool {
	tape, text := d.Tape[:object+d.Tape[object].Span], d.Text[:cap(d.Text)]
	if int(tape[object].End)+shortText > len(text) {
		return s.addMembers(at, value.AtEntry(d, object), repetition)
	}
	members, found, next, inOrder := at.children, 0, 0, true
	for i := uint(object) + 1; i < uint(len(tape)); i, found, next = i+uint(tape[i].Span), found+1, next+1 {
		e := &tape[i]
		if next >= len(members) || !members[next].isKeyOf(e, text) {
			key := d.Key(e)
			if e.Flags&scan.KeyEscaped != 0 {
				key = scan.Unescape(nil, key)
			}
			if s.omits(at, unsafecast.String(key)) {
				next--
				continue
			}
			place := at.member(unsafecast.String(key), next)
			if place < 0 {
				return s.refuseKey(at, string(key))
			}
			next, inOrder = place, inOrder && place == next
		}
		member := &members[next]
		if member.filled < at.objects {
			s.catchUp(member, at.objects)
		}
		member.filled++
		c := member.column
		if member.way == asString && e.Kind == scan.String && e.Flags == 0 && repetition == 0 {
			// This is addFromTape for the most common value of all, without the call.
			if n := int(e.End-e.Start) - 2; n <= shortText && c.hasRoom() {
				c.putShortText((*[shortText]byte)(text[e.Start+1:]), n)
				c.open++
				s.weight += 4 + n
				continue
			}
		}
		if !s.addFromTape(member, d, uint32(i), repetition) {
			return s.refusedUnder(shape.Step{Key: member.key})
		}
	}
	s.endObject(at, found, inOrder, repetition)
	return true
}

// isKeyOf reports whether a member's key is surely that of s.
func (s *slot) isKeyOf(e *scan.Entry, text []byte) bool {
	key := (*[shortKey]byte)(text[e.Start-e.KeyBack:])
	return (binary.LittleEndian.Uint64(key[:])^s.words[0])&s.masks[0]|(binary.LittleEndian.Uint64(key[8:])^s.words[1])&s.masks[1] == 0
}

const shortKey = 16

// setKey has isKeyOf look for the key and the quote after it, if those are short and need no escape.
// Otherwise it looks for a byte that no JSON has.
func (s *slot) setKey(key string) {
	s.key = key
	quoted := key + `"`
	if len(quoted) > shortKey || scan.Plain(value.Bytes(key)) < len(key) {
		quoted = "\xff"
	}
	for i := range len(quoted) {
		s.words[i/8] |= uint64(quoted[i]) << (i % 8 * 8)
		s.masks[i/8] |= 0xff << (i % 8 * 8)
	}
}

func (c *Column) hasRoom() bool { return cap(c.Values)-len(c.Values) >= 4+shortText }

// putShortText is appendText for a column that has room.
func (c *Column) putShortText(text *[shortText]byte, n int) {
	start := len(c.Values)
	room := (*[4 + shortText]byte)(c.Values[start:cap(c.Values)])
	binary.LittleEndian.PutUint32(room[:], uint32(n))
	*(*[16]byte)(room[4:]), *(*[16]byte)(room[20:]), *(*[16]byte)(room[36:]) = [16]byte(text[:]), [16]byte(text[16:]), [16]byte(text[32:])
	c.Values = c.Values[:start+4+n]
}

// appendText appends the first n bytes of text, after their length.
func (c *Column) appendText(text []byte, n int) {
	if n <= shortText && cap(text) >= shortText && c.hasRoom() {
		c.putShortText((*[shortText]byte)(text[:shortText]), n)
	} else {
		c.Values = append(binary.LittleEndian.AppendUint32(slices.Grow(c.Values, 4+shortText), uint32(n)), text[:n]...)
	}
}

// addFromTape is add for the value at a place on a tape.
func (s *Shredder) addFromTape(at *slot, d *scan.Doc, place uint32, repetition uint8) bool {
	e, c := &d.Tape[place], at.column
	var bits uint64
	switch way := at.way; {
	case way == asInt64 && e.Kind == scan.Number:
		n, ok := shortInteger(d.Text, e)
		if !ok || !at.takesLong && max(n, -n) > cell.MaxExact {
			return s.add(at, value.AtEntry(d, place), repetition)
		}
		bits = uint64(n)
	case way == asDouble && e.Kind == scan.Number:
		text := d.Text[e.Start:e.End]
		if e.Flags != 0 || shape.NumberTypes(text)&shape.NotDouble != 0 {
			return s.add(at, value.AtEntry(d, place), repetition)
		}
		bits = math.Float64bits(value.Literal(unsafecast.String(text)).Float())
	case way == asString && e.Kind == scan.String && e.Flags&scan.Escaped == 0:
		n := int(e.End - e.Start - 2)
		c.appendText(d.Text[e.Start+1:], n)
		c.addEntry(at, repetition)
		s.weight += 4 + n
		return true
	case way == asBoolean && e.Kind-scan.False < 2:
		c.Values = append(c.Values, byte(e.Kind-scan.False))
		c.addEntry(at, repetition)
		s.weight++
		return true
	case way == asStruct && e.Kind == scan.Object:
		return s.addTapeMembers(at, d, place, repetition)
	case way == asList && e.Kind == scan.Array && e.Span > 1:
		for i := place + 1; i < place+e.Span; i, repetition = i+d.Tape[i].Span, at.repeated+1 {
			if !s.addFromTape(&at.children[0], d, i, repetition) {
				return s.refusedUnder(shape.Step{Elements: true})
			}
		}
		return true
	default:
		return s.add(at, value.AtEntry(d, place), repetition)
	}
	c.Values = binary.LittleEndian.AppendUint64(c.Values, bits)
	c.addEntry(at, repetition)
	s.weight += 8
	return true
}

// shortInteger reads a number that is a plain integer of up to 16 digits, eight at a time. It fails
// for any other, and for one too near the start of the text.
func shortInteger(text []byte, e *scan.Entry) (n int64, ok bool) {
	negative := text[e.Start] == '-'
	digits := int(e.End - e.Start)
	if negative {
		digits--
	}
	if digits > 16 || e.End < 16 {
		return 0, false
	}
	last := (*[16]byte)(text[e.End-16:])
	low, ok := lastDigits(binary.LittleEndian.Uint64(last[8:]), min(digits, 8))
	if digits > 8 {
		high, plain := lastDigits(binary.LittleEndian.Uint64(last[:]), digits-8)
		low, ok = low+high*1e8, ok && plain
	}
	if negative {
		return -int64(low), ok
	}
	return int64(low), ok
}

// lastDigits reads the last count characters of a word as a number, and reports whether all are digits.
func lastDigits(word uint64, count int) (n uint64, ok bool) {
	const ones = 0x0101010101010101
	word = (word ^ ones*'0') & (math.MaxUint64 << ((64 - 8*uint(count)) & 63))
	ok = word&(ones*0xf0) == 0 // which no other character of a number passes
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32, ok
}
