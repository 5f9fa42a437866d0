package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// cells emits the pass that finds the cells of a table.
func cells() {
	TEXT("cellsAVX2", NOSPLIT, "func(text []byte, separator byte, separators, specials *byte)")
	Doc("cellsAVX2 is MarkCells for a text whose length is a positive multiple of 32.")
	Pragma("noescape")
	text, end := textParam()
	separators, specials := Load(Param("separators"), GP64()), Load(Param("specials"), GP64())
	low, separator := XMM(), YMM()
	VMOVD(Load(Param("separator"), GP32()), low)
	VPBROADCASTB(low, separator)
	table, lastControl := avx2.table(byLowNibble('"', '\\', 0x7f)), avx2.splat(0x1f)
	ADDQ(text, end)

	Label("loop")
	x, equal, bits := avx2.load(Mem{Base: text}), YMM(), GP32()
	VPCMPEQB(x, separator, equal)
	VPMOVMSKB(equal, bits)
	MOVL(bits, Mem{Base: separators})
	VPANDN(oddBytes(x, table, lastControl), equal, equal)
	VPMOVMSKB(equal, bits)
	MOVL(bits, Mem{Base: specials})
	ADDQ(U8(4), separators)
	ADDQ(U8(4), specials)
	ADDQ(U8(32), text)
	CMPQ(text, end)
	JCS(LabelRef("loop"))
	VZEROUPPER()
	RET()
}
