package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// oddBytes marks the control characters of x and the bytes of a byLowNibble table.
func oddBytes(x, table, lastControl reg.VecVirtual) reg.VecVirtual {
	listed, control := YMM(), YMM()
	VPSHUFB(x, table, listed)
	VPCMPEQB(x, listed, listed)
	VPMINUB(x, lastControl, control)
	VPCMPEQB(x, control, control)
	VPOR(listed, control, listed)
	return listed
}

func plain() {
	TEXT("plainAVX2", NOSPLIT, "func(text []byte) int")
	Doc("plainAVX2 finds the first byte that needs an escape, or else the end of the whole vectors.")
	Pragma("noescape")
	text, last := textParam()
	table, lastControl := avx2.table(byLowNibble('"', '\\', 0x7f)), avx2.splat(0x1f)
	p, found := GP64(), GP64()
	XORL(p.As32(), p.As32())
	SUBQ(Imm(32), last)

	Label("loop")
	CMPQ(p, last)
	JGT(LabelRef("done"))
	VPMOVMSKB(oddBytes(avx2.load(Mem{Base: text, Index: p, Scale: 1}), table, lastControl), found.As32())
	ADDQ(Imm(32), p)
	TZCNTL(found.As32(), found.As32())
	JCS(LabelRef("loop"))
	LEAQ(Mem{Base: p, Index: found, Scale: 1, Disp: -32}, p)

	Label("done")
	finish(p)
}

// mark emits the pass that goes before the matcher.
func mark(w width) {
	name := "mark" + w.String()
	TEXT(name, NOSPLIT, "func(text []byte, stringEnds, numberEnds *byte)")
	Doc(name+" writes two bits for each byte of text, whose length is a positive multiple of 64:",
		"whether a string cannot simply hold it, and whether it is not a digit.")
	Pragma("noescape")
	text, end := textParam()
	strings, numbers := Load(Param("stringEnds"), GP64()), Load(Param("numberEnds"), GP64())
	table, lastControl := w.table(byLowNibble('"', '\\', 0x7f)), w.splat(0x1f)
	toLowest, highest := w.splat(0x80-'0'), w.splat(0x80+9)
	ADDQ(text, end)

	Label("loop")
	for at := 0; at < 64; at += int(w) {
		x, y := w.load(Mem{Base: text, Disp: at}), w.vector()
		ofStrings, ofNumbers := Mem{Base: strings, Disp: at / 8}, Mem{Base: numbers, Disp: at / 8}
		VPADDB(x, toLowest, y)
		if w == avx512 {
			a, b := K(), K()
			VPCMPGTB(highest, y, a)
			KMOVQ(a, ofNumbers)
			VPSHUFB(x, table, y)
			VPCMPEQB(x, y, a)
			VPCMPUB(Imm(2), lastControl, x, b) // x <= lastControl
			KORQ(a, b, a)
			KMOVQ(a, ofStrings)
		} else {
			bits := GP32()
			VPCMPGTB(highest, y, y)
			VPMOVMSKB(y, bits)
			MOVL(bits, ofNumbers)
			VPMOVMSKB(oddBytes(x, table, lastControl), bits)
			MOVL(bits, ofStrings)
		}
	}
	ADDQ(Imm(8), strings)
	ADDQ(Imm(8), numbers)
	ADDQ(Imm(64), text)
	CMPQ(text, end)
	JCS(LabelRef("loop"))
	VZEROUPPER()
	RET()
}

func prefetch() {
	TEXT("prefetch", NOSPLIT, "func(from *byte, size int)")
	Doc("prefetch asks for size bytes, a few KiB past from, to be brought into the cache. They need not exist.")
	Pragma("noescape")
	const ahead = 4096
	from, size := Load(Param("from"), GP64()), Load(Param("size"), GP64())
	Label("loop")
	PREFETCHT0(Mem{Base: from, Index: size, Scale: 1, Disp: ahead})
	SUBQ(Imm(64), size)
	JGT(LabelRef("loop"))
	RET()
}
