package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"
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

// greatest is slices.Max, with several comparisons under way at once (BenchmarkQuestions).
func greatest[T uint8 | uint32](numbers []T) T {
	var a, b, c, d T
	for ; len(numbers) >= 4; numbers = numbers[4:] {
		a, b, c, d = max(a, numbers[0]), max(b, numbers[1]), max(c, numbers[2]), max(d, numbers[3])
	}
	for _, n := range numbers {
		a = max(a, n)
	}
	return max(a, b, c, d)
}

func fill[T any](dst []T, v T) {
	const short = 16
	for i := range min(len(dst), short) {
		dst[i] = v
	}
	for done := short; done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}
