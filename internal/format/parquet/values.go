package parquet

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"
)

var errTooFew = errors.New("it holds fewer values than it says")

// values are byte strings in one buffer: all of one width, or else found by starts.
type values struct {
	data   []byte
	width  int
	starts []uint32 // of each value and of the end
	gap    uint32   // bytes between a start and its value
}

func (v *values) at(i int) []byte {
	if v.width > 0 {
		return v.data[i*v.width:][:v.width]
	}
	return v.data[v.starts[i]+v.gap : v.starts[i+1]]
}

// decodeValues decodes count values of a leaf, in any encoding but a dictionary's.
func decodeValues(leaf *node, encoding format.Encoding, src []byte, count int, memory *claim) (values, error) {
	isBool, isInt := leaf.physical == format.Boolean, leaf.physical == format.Int32 || leaf.physical == format.Int64
	isBytes := leaf.physical == format.ByteArray || leaf.physical == format.FixedLenByteArray
	switch {
	case encoding == format.Plain && isBool:
		return unpackBools(src, count)
	case encoding == format.Plain && leaf.width == 0:
		return indexByteArrays(src, count)
	case encoding == format.Plain:
		return fixedValues(src, leaf.width, count)
	case encoding == format.RLE && isBool:
		runs, _, err := cutPrefixed(src)
		if err != nil {
			return values{}, err
		}
		bools := values{data: make([]byte, count), width: 1}
		return bools, decodeRuns(bools.data, runs, 1)
	case encoding == format.ByteStreamSplit && leaf.width > 0 && !isBool:
		return joinStreams(src, leaf.width, count)
	case encoding == format.DeltaBinaryPacked && isInt,
		(encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray) && isBytes:
		return decodeDeltas(leaf.width, encoding, src, count, memory)
	}
	return values{}, unsupported("the encoding %s (%d) of %s", encoding, encoding, leaf.physical)
}

func fixedValues(src []byte, width, count int) (values, error) {
	if len(src)/width < count {
		return values{}, errTooFew
	}
	return values{data: src, width: width}, nil
}

func unpackBools(src []byte, count int) (values, error) {
	if 8*len(src) < count {
		return values{}, errTooFew
	}
	bools := values{data: make([]byte, count), width: 1}
	for i := range bools.data {
		bools.data[i] = src[i/8] >> (i % 8) & 1
	}
	return bools, nil
}

func indexByteArrays(src []byte, count int) (values, error) {
	if len(src)/4 < count {
		return values{}, errTooFew
	}
	starts, end := make([]uint32, count+1), 0
	for i := range count {
		if end+4 > len(src) {
			return values{}, errTooFew
		}
		end += 4 + int(binary.LittleEndian.Uint32(src[end:]))
		starts[i+1] = uint32(end)
	}
	if end > len(src) {
		return values{}, errTooFew
	}
	return values{data: src, starts: starts, gap: 4}, nil
}

// joinStreams undoes BYTE_STREAM_SPLIT, which stores all the first bytes, then all the second...
func joinStreams(src []byte, width, count int) (values, error) {
	if len(src) != width*count {
		return values{}, errWrongSize
	}
	data := make([]byte, len(src))
	for stream := range width {
		for i, b := range src[stream*count:][:count] {
			data[i*width+stream] = b
		}
	}
	return values{data: data, width: width}, nil
}

func decodeDeltas(width int, encoding format.Encoding, src []byte, count int, memory *claim) (v values, err error) {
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
		v.data, v.starts, err = new(delta.LengthByteArrayEncoding).DecodeByteArray(nil, src, nil)
	default:
		if err := coverPrefixes(src, memory); err != nil {
			return v, err
		}
		v.data, v.starts, err = new(delta.ByteArrayEncoding).DecodeByteArray(nil, src, nil)
	}
	if err == nil && len(v.starts) != count+1 {
		err = errTooFew
	}
	for i := 0; err == nil && width > 0 && i < count; i++ {
		if len(v.at(i)) != width {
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

// decodeRuns fills dst from the RLE encoding: runs of one number, and runs of numbers packed in
// width bits each. Unlike parquet-go's decoder it stops when dst is full, so a damaged count
// cannot ask for gigabytes.
func decodeRuns[T uint8 | uint32](dst []T, src []byte, width int) error {
	if width > 32 {
		return errWrongSize
	}
	var unpacker runUnpacker
	for len(dst) > 0 {
		header, size := binary.Uvarint(src)
		if size <= 0 || header>>32 != 0 {
			return errTooFew
		}
		src = src[size:]
		count, size := int(header>>1), (width+7)/8
		if header&1 != 0 { // packed, in groups of eight, of which writers may cut the last short
			count = min(8*count, len(dst))
			size = (count*width + 7) / 8
		}
		switch {
		case size > len(src):
			return errTooFew
		case count > len(dst):
			count = len(dst)
		}
		if header&1 != 0 {
			unpackRun(&unpacker, dst[:count], src[:size], width)
		} else {
			var number [4]byte
			copy(number[:], src[:size])
			fill(dst[:count], T(binary.LittleEndian.Uint32(number[:])))
		}
		dst, src = dst[count:], src[size:]
	}
	return nil
}

// A runUnpacker has the padded room that bitpack needs.
type runUnpacker struct {
	packed  [4*unpackAtOnce + bitpack.PaddingInt32]byte
	numbers [unpackAtOnce]uint32
}

const unpackAtOnce = 256

func unpackRun[T uint8 | uint32](u *runUnpacker, dst []T, src []byte, width int) {
	for len(dst) > 0 && width > 0 {
		count := min(len(dst), unpackAtOnce)
		size := copy(u.packed[:], src[:(count*width+7)/8])
		bitpack.Unpack(u.numbers[:count], u.packed[:], uint(width))
		for i, number := range u.numbers[:count] {
			dst[i] = T(number)
		}
		dst, src = dst[count:], src[size:]
	}
}

func fill[T any](dst []T, v T) {
	if len(dst) == 0 {
		return
	}
	dst[0] = v
	for done := 1; done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}
