// Gen writes the vector kernels of package scan. It is a module of its own so that
// weir does not depend on avo. Run it with go generate ./internal/scan.
package main

import (
	"encoding/binary"
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A width is the size of a vector in bytes.
type width int

const (
	avx2   width = 32
	avx512 width = 64
)

func (w width) String() string { return map[width]string{avx2: "AVX2", avx512: "AVX512"}[w] }

func main() {
	ConstraintExpr("!purego")
	for _, w := range []width{avx2, avx512} {
		validateUTF8(w)
		mark(w)
	}
	match()
	plain()
	prefetch()
	nesting()
	cells()
	Generate()
}

func (w width) vector() reg.VecVirtual {
	if w == avx512 {
		return ZMM()
	}
	return YMM()
}

func (w width) load(from Mem) reg.VecVirtual {
	v := w.vector()
	if w == avx512 {
		VMOVDQU64(from, v)
	} else {
		VMOVDQU(from, v)
	}
	return v
}

var tables = map[[16]byte]Mem{}

// table returns a vector with t in each of its 16-byte lanes.
func (w width) table(t [16]byte) reg.VecVirtual {
	data, ok := tables[t]
	if !ok {
		data = GLOBL(fmt.Sprintf("table%d", len(tables)), RODATA|NOPTR)
		DATA(0, U64(binary.LittleEndian.Uint64(t[:])))
		DATA(8, U64(binary.LittleEndian.Uint64(t[8:])))
		tables[t] = data
	}
	v := w.vector()
	if w == avx512 {
		VBROADCASTI32X4(data, v)
	} else {
		VBROADCASTI128(data, v)
	}
	return v
}

// splat returns a vector with c in every byte.
func (w width) splat(c byte) reg.VecVirtual {
	var t [16]byte
	for i := range t {
		t[i] = c
	}
	return w.table(t)
}

// byLowNibble returns a table for which shuffle(x) == x holds just when x is one of
// the given bytes, or zero.
func byLowNibble(bytes ...byte) (t [16]byte) {
	for _, c := range bytes {
		t[c&0xf] = c
	}
	return t
}

// textParam loads the function's slice of bytes.
func textParam() (base, length reg.Register) {
	return Load(Param("text").Base(), GP64()), Load(Param("text").Len(), GP64())
}

func finish(result reg.Register) {
	VZEROUPPER()
	Store(result, ReturnIndex(0))
	RET()
}
