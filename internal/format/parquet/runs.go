package parquet

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/weir-streams/weir/internal/vector"
)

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
		count, size := min(int(header>>1), len(dst)), (width+7)/8
		packed := header&1 != 0
		if packed { // in groups of eight, of which writers may cut the last short
			count = min(8*count, len(dst))
			size = (count*width + 7) / 8
		}
		if size > len(src) {
			return errTooFew
		}
		if packed && width > 0 {
			unpackRun(&unpacker, dst[:count], src, width)
		} else {
			var number [4]byte
			copy(number[:], src[:size])
			repeated := binary.LittleEndian.Uint32(number[:])
			if uint64(repeated)>>width != 0 {
				return errors.New("a number has more bits than it should")
			}
			vector.Fill(dst[:count], T(repeated))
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
	if words, ok := any(dst).([]uint32); ok && (len(dst)*width+7)/8+bitpack.PaddingInt32 <= len(src) {
		bitpack.Unpack(words, src, uint(width))
		return
	}
	for len(dst) > 0 {
		count := min(len(dst), unpackAtOnce)
		size := copy(u.packed[:], src[:(count*width+7)/8])
		bitpack.Unpack(u.numbers[:count], u.packed[:], uint(width))
		for i, number := range u.numbers[:count] {
			dst[i] = T(number)
		}
		dst, src = dst[count:], src[size:]
	}
}

// isOneRun reports whether src begins with a run of at least count of one small number.
func isOneRun(src []byte, count int, number uint8) bool {
	header, size := binary.Uvarint(src)
	return size > 0 && size < len(src) && header&1 == 0 && header>>1 >= uint64(count) && src[size] == number
}

// allBelow reports whether numbers that were stored in width bits are all below a limit. It adds to each
// what takes the limit to its highest bit, a word at a time (BenchmarkQuestions).
func allBelow[T uint8 | uint32](numbers []T, width, limit int) bool {
	size := bits.Len32(uint32(^T(0)))
	top := uint64(1) << (size - 1)
	if uint64(limit) >= 1<<width {
		return true
	} else if width >= size {
		return len(numbers) == 0 || int64(slices.Max(numbers)) < int64(limit)
	}
	each, blocks := math.MaxUint64/uint64(^T(0)), unsafecast.Slice[[32]byte](numbers)
	addend, all := each*(top-uint64(limit)), uint64(0)
	for i := range blocks {
		b := &blocks[i]
		all |= binary.NativeEndian.Uint64(b[0:]) + addend | (binary.NativeEndian.Uint64(b[8:]) + addend) |
			(binary.NativeEndian.Uint64(b[16:]) + addend) | (binary.NativeEndian.Uint64(b[24:]) + addend)
	}
	for _, number := range numbers[len(blocks)*32*8/size:] {
		all |= uint64(number) + top - uint64(limit)
	}
	return all&(each*top) == 0
}
