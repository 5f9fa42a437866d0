package writer

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// maxBound is the length past which a string in the statistics is cut.
const maxBound = 128

// bounds are the least and greatest value of a column in one row group, by which readers skip groups.
type bounds struct {
	physical    format.Type
	least, most []byte // nil until there is a value
}

// include takes in values as a chunkWriter's plain has them.
func (b *bounds) include(plain []byte) {
	least, most := b.least, b.most
	for len(plain) > 0 {
		var v []byte
		v, plain = cutPlain(plain, b.physical)
		if b.physical == format.ByteArray {
			v = v[4:]
		}
		switch {
		case least == nil:
			least, most = v, v
		case b.compare(v, least) < 0:
			least = v
		case b.compare(v, most) > 0:
			most = v
		}
	}
	// One byte more than is written shows that a string was cut.
	b.least, b.most = bytes.Clone(least[:min(len(least), maxBound+1)]), bytes.Clone(most[:min(len(most), maxBound+1)])
}

func (b *bounds) compare(x, y []byte) int {
	switch b.physical {
	case format.Int32, format.Int64:
		return cmp.Compare(signed(x), signed(y))
	case format.Double:
		return cmp.Compare(double(x), double(y))
	}
	return bytes.Compare(x, y)
}

func double(raw []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(raw)) }

func (b *bounds) statistics() format.Statistics {
	least, most := b.least, b.most
	if least == nil {
		return format.Statistics{}
	}
	if b.physical == format.Double { // the format asks that a bound of zero take in both signs
		if double(least) == 0 {
			least = binary.LittleEndian.AppendUint64(nil, 1<<63)
		}
		if double(most) == 0 {
			most = make([]byte, 8)
		}
	}
	s := format.Statistics{IsMinValueExact: thrift.New(len(least) <= maxBound), IsMaxValueExact: thrift.New(len(most) <= maxBound)}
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
