package parquet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"unicode/utf8"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/vector"
)

var errTooFew = errors.New("it holds fewer values than it says")

// decodeValues decodes count values of a leaf, in any encoding but a dictionary's.
func decodeValues(leaf *vector.Node, encoding format.Encoding, src []byte, count int, held *buffers, memory *claim) (vector.Values, error) {
	physical, width := leaf.Element.Type.V, cmp.Or(leaf.Narrower, &leaf.Type).Width
	isBool, isInt := physical == format.Boolean, physical == format.Int32 || physical == format.Int64
	isBytes := physical == format.ByteArray || physical == format.FixedLenByteArray
	switch {
	case encoding == format.Plain && isBool:
		return unpackBools(src, count)
	case encoding == format.Plain && width == 0:
		return indexByteArrays(src, count, held)
	case encoding == format.Plain:
		return fixedValues(src, width, count)
	case encoding == format.ByteStreamSplit && width > 0 && !isBool:
		return joinStreams(src, width, count, held)
	case encoding == format.DeltaBinaryPacked && isInt,
		(encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray) && isBytes:
		return decodeDeltas(width, encoding, src, count, memory)
	}
	return vector.Values{}, unsupported("the encoding %s (%d) of %s", encoding, encoding, physical)
}

func fixedValues(src []byte, width, count int) (vector.Values, error) {
	if len(src)/width < count {
		return vector.Values{}, errTooFew
	}
	return vector.Values{Data: src, Width: width}, nil
}

// unpackBools is for a dictionary of booleans, which few writers make.
func unpackBools(src []byte, count int) (vector.Values, error) {
	if 8*len(src) < count {
		return vector.Values{}, errTooFew
	}
	bools := vector.Values{Data: make([]byte, count), Width: 1}
	for i := range bools.Data {
		bools.Data[i] = src[i/8] >> (i % 8) & 1
	}
	return bools, nil
}

func indexByteArrays(src []byte, count int, held *buffers) (vector.Values, error) {
	if len(src)/4 < count {
		return vector.Values{}, errTooFew
	}
	starts, end := held.words(count+1), 0
	for i := range count {
		starts[i] = uint32(end)
		if end+4 > len(src) {
			return vector.Values{}, errTooFew
		}
		end += 4 + int(binary.LittleEndian.Uint32(src[end:end+4]))
	}
	if end > len(src) {
		return vector.Values{}, errTooFew
	}
	starts[count] = uint32(end)
	return vector.Values{Data: src, Starts: starts, Gap: 4}, nil
}

// allUTF8 reports whether each of count values is UTF-8.
func allUTF8(v *vector.Values, count int) bool {
	// If the lengths between the values are all ASCII, every character of the whole lies within one value.
	if v.Gap > 0 {
		var lengths uint32
		for i, end := range v.Starts[1 : count+1] {
			lengths |= end - v.Starts[i] - v.Gap
		}
		if lengths&0x80808080 == 0 {
			return scan.ValidUTF8(v.Data[:v.Starts[count]])
		}
	}
	for i := range count {
		if !utf8.Valid(v.At(i)) {
			return false
		}
	}
	return true
}

// joinStreams undoes BYTE_STREAM_SPLIT, which stores all the first bytes, then all the second...
func joinStreams(src []byte, width, count int, held *buffers) (vector.Values, error) {
	if len(src) != width*count {
		return vector.Values{}, errWrongSize
	}
	data := held.bytes(len(src))
	for stream := range width {
		for i, b := range src[stream*count:][:count] {
			data[i*width+stream] = b
		}
	}
	return vector.Values{Data: data, Width: width}, nil
}

func decodeDeltas(width int, encoding format.Encoding, src []byte, count int, memory *claim) (v vector.Values, err error) {
	// The third number of the header is the count, for which the decoders make room.
	var stated uint64
	for header, i := src, 0; i < 3; i++ {
		var size int
		stated, size = binary.Uvarint(header)
		header = header[max(size, 0):]
	}
	if stated != uint64(count) {
		return v, errWrongSize
	}
	switch {
	case encoding == format.DeltaBinaryPacked && width == 4:
		ints, err := new(delta.BinaryPackedEncoding).DecodeInt32(nil, src)
		if err != nil {
			return v, err
		}
		return fixedValues(unsafecast.Slice[byte](ints), width, count)
	case encoding == format.DeltaBinaryPacked:
		ints, err := new(delta.BinaryPackedEncoding).DecodeInt64(nil, src)
		if err != nil {
			return v, err
		}
		return fixedValues(unsafecast.Slice[byte](ints), width, count)
	case encoding == format.DeltaLengthByteArray:
		v.Data, v.Starts, err = new(delta.LengthByteArrayEncoding).DecodeByteArray(nil, src, nil)
	default:
		if err := coverPrefixes(src, memory); err != nil {
			return v, err
		}
		v.Data, v.Starts, err = new(delta.ByteArrayEncoding).DecodeByteArray(nil, src, nil)
	}
	if err == nil && len(v.Starts) != count+1 {
		err = errTooFew
	}
	for i := 0; err == nil && width > 0 && i < count; i++ {
		if len(v.At(i)) != width {
			err = errWrongSize
		}
	}
	return v, err
}

// coverPrefixes claims room for a page of DELTA_BYTE_ARRAY, whose values each repeat the start of the one before.
func coverPrefixes(src []byte, memory *claim) error {
	lengths, err := new(delta.BinaryPackedEncoding).DecodeInt32(nil, src)
	if err != nil {
		return err
	}
	size := int64(len(src))
	for _, length := range lengths {
		size += int64(uint32(length))
	}
	if size > maxPageSize {
		return unsupported("a page of over %d MiB", maxPageSize>>20)
	}
	return memory.cover(size)
}

// cutPrefixed cuts off the bytes whose length src starts with.
func cutPrefixed(src []byte) (part, rest []byte, err error) {
	if len(src) < 4 || int64(binary.LittleEndian.Uint32(src)) > int64(len(src)-4) {
		return nil, nil, errTooFew
	}
	end := 4 + int(binary.LittleEndian.Uint32(src))
	return src[4:end], src[end:], nil
}
