package parquet

import (
	"math/bits"
	"sync"

	"github.com/parquet-go/bitpack/unsafecast"
)

// Pages are large and short-lived. Fresh memory for each would cost about as much, in page faults and
// clearing, as decompressing it does. So their buffers come from pools, one for each class of size.

const (
	smallestBuffer = 4 << 10
	largestBuffer  = 64 << 20
	// bufferSlack lies after the bytes that were asked for, so that decoders may load and store whole words.
	bufferSlack = 64
)

var bufferPools [4 * 32]sync.Pool // of *[]byte

// classOf rounds a size up to one of four in each doubling.
func classOf(size int) (class, rounded int) {
	shift := bits.Len(uint(size-1)) - 3
	quarters := (size-1)>>shift + 1 // from 5 to 8
	return 4*shift + quarters - 5, quarters << shift
}

// buffers are those that one page holds. Nil buffers come from the heap, and are left to the collector.
type buffers []*[]byte

// bytes returns a buffer whose contents are arbitrary.
func (b *buffers) bytes(size int) []byte {
	if b == nil || size < smallestBuffer || size > largestBuffer {
		return make([]byte, size, size+bufferSlack)
	}
	class, rounded := classOf(size + bufferSlack)
	buffer, ok := bufferPools[class].Get().(*[]byte)
	if !ok {
		buffer = new(make([]byte, rounded))
	}
	*b = append(*b, buffer)
	return (*buffer)[:size]
}

func (b *buffers) words(count int) []uint32 { return unsafecast.Slice[uint32](b.bytes(4 * count)) }

// free gives the buffers back. Nothing may use them any more.
func (b *buffers) free() {
	for _, buffer := range *b {
		class, _ := classOf(len(*buffer))
		bufferPools[class].Put(buffer)
	}
	*b = nil
}
