package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A pair of neighbouring bytes is classed by three of its nibbles, as in Keiser and
// Lemire, "Validating UTF-8 in less than one instruction per byte". Each rule is a bit,
// and holds when all three nibbles are in its sets. Only the last is no fault in itself.
var pairRules = [8]struct{ firstHigh, firstLow, secondHigh string }{
	{"cdef", anyNibble, "01234567cdef"}, // a lead without a continuation
	{"01234567", anyNibble, "89ab"},     // a continuation after ASCII
	{"c", "01", "89ab"},                 // two bytes where one would do
	{"e", "0", "89"},                    // three where two would
	{"e", "d", "ab"},                    // a surrogate
	{"f", "056789abcdef", "8"},          // four where three would, or past U+10FFFF
	{"f", "456789abcdef", "9ab"},        // past U+10FFFF
	{"89ab", anyNibble, "89ab"},         // two continuations: right in a longer character
}

const anyNibble = "0123456789abcdef"

func pairTables() (tables [3][16]byte) {
	for bit, rule := range pairRules {
		for t, set := range []string{rule.firstHigh, rule.firstLow, rule.secondHigh} {
			for _, c := range []byte(set) {
				tables[t][c&0xf+9*(c>>6)] |= 1 << bit
			}
		}
	}
	return tables
}

// topBits sets to the top bits of 64 bytes, or with narrow vectors to those of both halves together.
func (w width) topBits(at Mem, to reg.GPVirtual) {
	x := w.load(at)
	if w == avx512 {
		k := K()
		VPMOVB2M(x, k)
		KMOVQ(k, to)
	} else {
		VPOR(at.Offset(32), x, x)
		VPMOVMSKB(x, to.As32())
	}
}

// validateUTF8 works in two loops, because a branch on ASCII would be guessed wrong all
// through mixed text: one lists the groups of 64 bytes that need a look, and one looks at them.
func validateUTF8(w width) {
	const listed = 256
	name := "utf8" + w.String()
	TEXT(name, 0, "func(text []byte) int")
	Doc(name+" checks text from byte 64 on, in whole groups of 64.", "It returns where they end, or where the first one with a fault starts.")
	Pragma("noescape")
	text, last := textParam()
	list := AllocLocal(4 * listed)
	check := pairChecker(w)
	p, end, n, i, carry, high := GP64(), GP64(), GP64(), GP64(), GP64(), GP64()
	MOVQ(U32(64), p)
	MOVQ(U32(1), carry)
	SUBQ(Imm(64), last)

	Label("group")
	CMPQ(p, last)
	JGT(LabelRef("done"))
	LEAQ(Mem{Base: p, Disp: 64 * (listed - 1)}, end)
	CMPQ(end, last)
	CMOVQGT(last, end)
	XORL(n.As32(), n.As32())
	XORL(i.As32(), i.As32())

	Label("list")
	w.topBits(Mem{Base: text, Index: p, Scale: 1}, high)
	MOVL(p.As32(), list.Idx(n, 4))
	ORQ(high, carry)
	CMPQ(carry, Imm(1))
	SBBQ(I8(-1), n)
	MOVQ(high, carry)
	SHRQ(U8(w-1), carry) // the next group may have to finish a character
	ADDQ(Imm(64), p)
	CMPQ(p, end)
	JLE(LabelRef("list"))

	Label("look")
	CMPQ(i, n)
	JEQ(LabelRef("group"))
	MOVL(list.Idx(i, 4), end.As32())
	INCQ(i)
	for at := 0; at < 64; at += int(w) {
		check(Mem{Base: text, Index: end, Scale: 1, Disp: at})
		JNE(LabelRef("fault"))
	}
	JMP(LabelRef("look"))

	Label("fault")
	MOVQ(end, p)

	Label("done")
	finish(p)
}

// pairChecker loads its constants, and returns a function that emits the check of one vector.
// The check clears the zero flag on a fault.
func pairChecker(w width) func(at Mem) {
	and, or, xor := VPAND, VPOR, VPXOR
	if w == avx512 {
		and = func(a, b, c Op) { VPANDD(a, b, c) }
		or = func(a, b, c Op) { VPORD(a, b, c) }
		xor = func(a, b, c Op) { VPXORD(a, b, c) }
	}
	t := pairTables()
	firstHigh, firstLow, secondHigh := w.table(t[0]), w.table(t[1]), w.table(t[2])
	nibble, top := w.splat(0x0f), w.splat(0x80)
	lead3, lead4 := w.splat(0xe0-0x80), w.splat(0xf0-0x80)
	class := func(table, bytes reg.VecVirtual, high bool) reg.VecVirtual {
		v := w.vector()
		if high {
			VPSRLW(Imm(4), bytes, v)
			bytes = v
		}
		and(nibble, bytes, v)
		VPSHUFB(v, table, v)
		return v
	}
	return func(at Mem) {
		first := w.load(at.Offset(-1))
		faults := class(firstHigh, first, true)
		and(class(firstLow, first, false), faults, faults)
		and(class(secondHigh, w.load(at), true), faults, faults)
		third, fourth := w.load(at.Offset(-2)), w.load(at.Offset(-3))
		VPSUBUSB(lead3, third, third)
		VPSUBUSB(lead4, fourth, fourth)
		or(third, fourth, third)
		and(top, third, third)
		xor(third, faults, faults)
		if w == avx512 {
			k := K()
			VPTESTMB(faults, faults, k)
			KORTESTQ(k, k)
		} else {
			VPTEST(faults, faults)
		}
	}
}
