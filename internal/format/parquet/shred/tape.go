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

// addTapeMembers is addMembers for the object at a place on a tape.
func (s *Shredder) addTapeMembers(at *slot, d *scan.Doc, object uint32, repetition uint8) bool {
	tape, members := d.Tape[:object+d.Tape[object].Span], at.children
	found, next, inOrder := 0, 0, true
	for i := object + 1; int(i) < len(tape); i, found, next = i+tape[i].Span, found+1, next+1 {
		e := &tape[i]
		if key := d.Key(e); next >= len(members) || e.Flags&scan.KeyEscaped != 0 || !isKey(key, members[next].key) {
			if e.Flags&scan.KeyEscaped != 0 {
				key = scan.Unescape(nil, key)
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
		if !s.addFromTape(member, d, i, repetition) {
			return s.refusedUnder(shape.Step{Key: member.key})
		}
		member.filled++
	}
	s.endObject(at, found, inOrder, repetition)
	return true
}

// isKey compares short keys without a call.
func isKey(read []byte, key string) bool {
	n, known := len(read), value.Bytes(key)
	switch le := binary.LittleEndian; {
	case n != len(known):
		return false
	case n > 8 || n == 0:
		return string(read) == key
	case n >= 4:
		return le.Uint32(read) == le.Uint32(known) && le.Uint32(read[n-4:]) == le.Uint32(known[n-4:])
	}
	return read[0] == known[0] && read[n/2] == known[n/2] && read[n-1] == known[n-1]
}

// shortText is the length up to which a string is copied by moving that many bytes, with no call.
const shortText = 48

// addFromTape is add for the value at a place on a tape.
func (s *Shredder) addFromTape(at *slot, d *scan.Doc, place uint32, repetition uint8) bool {
	e := &d.Tape[place]
	var bits uint64
	switch {
	case at.way == asString && e.Kind == scan.String && e.Flags&scan.Escaped == 0:
		c, text, n := &s.columns[at.first], d.Text[e.Start+1:], int(e.End-e.Start-2)
		start := len(c.Values)
		if n <= shortText && len(text) >= shortText && cap(c.Values)-start >= 4+shortText {
			room := (*[4 + shortText]byte)(c.Values[start : start+4+shortText])
			binary.LittleEndian.PutUint32(room[:], uint32(n))
			short := [shortText]byte(text)
			*(*[shortText]byte)(room[4:]) = short
			c.Values = c.Values[:start+4+n]
		} else {
			c.Values = append(binary.LittleEndian.AppendUint32(slices.Grow(c.Values, 4+shortText), uint32(n)), text[:n]...)
		}
		c.addEntry(at, repetition)
		s.weight += 4 + n
		return true
	case at.way == asInt64 && e.Kind == scan.Number:
		n, ok := shortInteger(d.Text, e)
		if !ok || !at.takesLong && max(n, -n) > cell.MaxExact {
			return s.add(at, value.AtEntry(d, place), repetition)
		}
		bits = uint64(n)
	case at.way == asDouble && e.Kind == scan.Number:
		text := d.Text[e.Start:e.End]
		if e.Flags != 0 || shape.NumberTypes(text)&shape.NotDouble != 0 {
			return s.add(at, value.AtEntry(d, place), repetition)
		}
		bits = math.Float64bits(value.Literal(unsafecast.String(text)).Float())
	case at.way == asBoolean && (e.Kind == scan.False || e.Kind == scan.True):
		c := &s.columns[at.first]
		c.Values = append(c.Values, byte(e.Kind-scan.False))
		c.addEntry(at, repetition)
		s.weight++
		return true
	case at.way == asStruct && e.Kind == scan.Object:
		return s.addTapeMembers(at, d, place, repetition)
	case at.way == asList && e.Kind == scan.Array && e.Span > 1:
		for i := place + 1; i < place+e.Span; i, repetition = i+d.Tape[i].Span, at.repeated+1 {
			if !s.addFromTape(&at.children[0], d, i, repetition) {
				return s.refusedUnder(shape.Step{Elements: true})
			}
		}
		return true
	default:
		return s.add(at, value.AtEntry(d, place), repetition)
	}
	c := &s.columns[at.first]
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
	last := text[e.End-16 : e.End]
	low, ok := lastDigits(binary.LittleEndian.Uint64(last[8:]), min(digits, 8))
	if digits > 8 {
		high, plain := lastDigits(binary.LittleEndian.Uint64(last), digits-8)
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
