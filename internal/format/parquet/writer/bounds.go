package writer

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/format/parquet/shred"
)

// maxBound is the length past which a string in the statistics is cut.
const maxBound = 128

// bounds are the least and the greatest of some values of a column, by which readers skip row groups.
type bounds struct {
	least, most []byte // nil until there is a value
	// unordered says that there was a NaN. Readers disagree on where it lies, so the group gets no bounds.
	unordered bool
}

// An order is how the values of a column compare.
type order uint8

const (
	noOrder order = iota
	asSigned
	asUnsigned
	asFloats
	asBytes
	asLongDecimals // in two's complement, with the highest byte first
)

func orderOf(leaf *shred.Leaf) order {
	switch kind := leaf.Type.Kind; {
	case kind == column.Float || kind == column.Double:
		return asFloats
	case kind.IsUnsigned():
		return asUnsigned
	case kind == column.Decimal && leaf.Width > 8:
		return asLongDecimals
	case kind.IsInteger(), kind == column.Decimal, kind >= column.Date && kind <= column.Timestamp:
		return asSigned
	case kind == column.Boolean, kind == column.String, kind == column.Enum, kind == column.UUID, kind == column.Binary:
		return asBytes
	}
	return noOrder
}

// rank returns a number that orders values as o does. Bytes that begin alike have the same.
func (o order) rank(v []byte) uint64 {
	const sign = 1 << 63
	if o >= asBytes {
		first := bigEndianStart(v)
		if o == asLongDecimals {
			return first ^ sign
		}
		return first
	}
	var word uint64
	if len(v) == 4 {
		word = uint64(binary.LittleEndian.Uint32(v)) << 32
	} else {
		word = binary.LittleEndian.Uint64(v)
	}
	switch o {
	case asSigned:
		return word ^ sign
	case asFloats:
		return word ^ (uint64(int64(word)>>63) | sign)
	default:
		return word
	}
}

// bigEndianStart returns the first eight bytes of v, with zeros for those that it lacks.
func bigEndianStart(v []byte) uint64 {
	if len(v) >= 8 {
		return binary.BigEndian.Uint64(v)
	}
	var word uint64
	for i, b := range v {
		word |= uint64(b) << (56 - 8*i)
	}
	return word
}

func (o order) compare(x, y []byte) int {
	return cmp.Or(cmp.Compare(o.rank(x), o.rank(y)), bytes.Compare(x, y))
}

// include takes in values as a shred.Column has them.
func (b *bounds) include(leaf *shred.Leaf, plain []byte) {
	var found bounds
	switch o := orderOf(leaf); {
	case o == noOrder || len(plain) == 0:
		return
	case leaf.Type.Kind == column.Boolean:
		found = bounds{least: []byte{1}, most: []byte{0}}
		if bytes.IndexByte(plain, 0) >= 0 {
			found.least[0] = 0
		}
		if bytes.IndexByte(plain, 1) >= 0 {
			found.most[0] = 1
		}
	case o < asBytes && leaf.Width == 8:
		found = o.wordBounds(plain)
	default:
		found = o.anyBounds(plain, leaf.Width)
	}
	// A NaN ranks beyond the infinity of its sign.
	found.unordered = orderOf(leaf) == asFloats && (math.IsNaN(float(found.least)) || math.IsNaN(float(found.most)))
	// One byte more than is written shows that a string was cut.
	found.least = bytes.Clone(found.least[:min(len(found.least), maxBound+1)])
	found.most = bytes.Clone(found.most[:min(len(found.most), maxBound+1)])
	b.merge(leaf, found)
}

func (o order) anyBounds(plain []byte, width int) (b bounds) {
	var low, high uint64
	for len(plain) > 0 {
		var v []byte
		v, plain = cutValue(plain, width)
		var rank uint64
		if o == asBytes && len(v) >= 8 {
			rank = binary.BigEndian.Uint64(v)
		} else {
			rank = o.rank(v)
		}
		if b.least == nil || rank < low || rank == low && bytes.Compare(v, b.least) < 0 {
			b.least, low = v, rank
		}
		if b.most == nil || rank > high || rank == high && bytes.Compare(v, b.most) > 0 {
			b.most, high = v, rank
		}
	}
	return b
}

// wordBounds is anyBounds for numbers of eight bytes, in a loop with no call.
func (o order) wordBounds(plain []byte) (b bounds) {
	var flipped, flippedIfNegative uint64
	if o != asUnsigned {
		flipped = 1 << 63
	}
	if o == asFloats {
		flippedIfNegative = math.MaxUint64
	}
	low, high, leastAt, mostAt := uint64(math.MaxUint64), uint64(0), 0, 0
	for at := 0; at+8 <= len(plain); at += 8 {
		word := binary.LittleEndian.Uint64(plain[at:])
		rank := word ^ (uint64(int64(word)>>63)&flippedIfNegative | flipped)
		if rank < low {
			low, leastAt = rank, at
		}
		if rank > high {
			high, mostAt = rank, at
		}
	}
	return bounds{least: plain[leastAt:][:8], most: plain[mostAt:][:8]}
}

func (b *bounds) merge(leaf *shred.Leaf, other bounds) {
	if other.least == nil {
		return
	}
	if b.least == nil || orderOf(leaf).compare(other.least, b.least) < 0 {
		b.least = other.least
	}
	if b.most == nil || orderOf(leaf).compare(other.most, b.most) > 0 {
		b.most = other.most
	}
	b.unordered = b.unordered || other.unordered
}

func float(raw []byte) float64 {
	if len(raw) == 4 {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(raw)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(raw))
}

func (b *bounds) statistics(leaf *shred.Leaf) format.Statistics {
	least, most := b.least, b.most
	isText := leaf.Type.Kind == column.String || leaf.Type.Kind == column.Enum
	if least == nil || b.unordered || !isText && max(len(least), len(most)) > maxBound {
		return format.Statistics{}
	}
	s := format.Statistics{IsMinValueExact: thrift.New(len(least) <= maxBound), IsMaxValueExact: thrift.New(len(most) <= maxBound)}
	if orderOf(leaf) == asFloats { // the format asks that a bound of zero take in both signs
		s.NaNCount = thrift.New[int64](0)
		if float(least) == 0 {
			least = append(make([]byte, len(least)-1), 0x80)
		}
		if float(most) == 0 {
			most = make([]byte, len(most))
		}
	}
	s.MinValue, s.MaxValue = shorten(least), most
	if len(most) > maxBound {
		s.MaxValue = successor(shorten(most))
	}
	if s.MaxValue == nil {
		return format.Statistics{}
	}
	return s
}

// shorten cuts text to maxBound, between characters.
func shorten(text []byte) []byte {
	end := min(len(text), maxBound)
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// successor returns a short text that is above all that start with prefix, or nil.
func successor(prefix []byte) []byte {
	for len(prefix) > 0 {
		last, size := utf8.DecodeLastRune(prefix)
		prefix = prefix[:len(prefix)-size]
		if utf8.ValidRune(last + 1) {
			return utf8.AppendRune(bytes.Clone(prefix), last+1)
		}
	}
	return nil
}
