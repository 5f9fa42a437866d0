package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// nesting emits the pass by which ContainerEnd sees 64 bytes at a time.
func nesting() {
	TEXT("nestingAVX2", NOSPLIT, "func(text []byte, marks *[4]uint64)")
	Doc("nestingAVX2 is markNestingPortable for a text that is not empty.")
	Pragma("noescape")
	text, end := textParam()
	marks := Load(Param("marks"), GP64())
	quote, backslash, opening, closing, toBrace := avx2.splat('"'), avx2.splat('\\'), avx2.splat('{'), avx2.splat('}'), avx2.splat(0x20)
	ADDQ(text, end)

	Label("loop")
	for half := range 2 {
		x, folded := avx2.load(Mem{Base: text, Disp: 32 * half}), YMM()
		VPOR(x, toBrace, folded)
		for kind, pair := range [][2]Op{{x, quote}, {x, backslash}, {folded, opening}, {folded, closing}} {
			equal, bits := YMM(), GP32()
			VPCMPEQB(pair[0], pair[1], equal)
			VPMOVMSKB(equal, bits)
			MOVL(bits, Mem{Base: marks, Disp: 8*kind + 4*half})
		}
	}
	ADDQ(U8(32), marks)
	ADDQ(U8(64), text)
	CMPQ(text, end)
	JCS(LabelRef("loop"))
	VZEROUPPER()
	RET()
}
