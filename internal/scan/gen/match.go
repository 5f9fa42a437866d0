package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Offsets and constants of package scan. Its assumptions.go holds them to it.
const (
	mText, mTextLen, mSteps            = 0, 8, 24
	mTape, mTapeLen, mTapeCap          = 48, 56, 64
	mRecords, mRecordsLen, mRecordsCap = 72, 80, 88
	mPos, mLine, mEnough, mStop        = 96, 104, 112, 120
	mStringEnds, mNumberEnds           = 128, 136

	stepEntry, stepMask, stepNext, stepAlt = 32, 48, 52, 56
	stepSize, stepOp, stepDirty, stepKept  = 60, 61, 62, 63
	stepBytes                              = 64

	entryStart, entryEnd, entrySpan   = 0, 4, 8
	entryDepth, entryKind, entryFlags = 20, 22, 23
	entryBytes                        = 24
	kindNull, kindFalse, kindTrue     = 0, 1, 2
	flagEscaped, flagDirty            = 1, 2
	opScalar, opClose, opGlue         = 1, 3, 4
	stopMiss, stopEnd, stopFull       = 0, 1, 2
	margin                            = 192
)

// A matcher emits the vector twin of scan's matchPortable.
//
// Its speed is set by the chain from one value's end to the next: a load from the marks,
// a shift and a count of zeros. Every check hangs off that chain as a branch that is not taken.
type matcher struct {
	m, text, p, step, entry, dirty reg.GPVirtual
	stringEnds, numberEnds         reg.GPVirtual
	last, tapeEnd, open, steps     Mem // locals: there are too few registers
}

func (g *matcher) field(offset int) Mem { return Mem{Base: g.m, Disp: offset} }
func (g *matcher) here(offset int) Mem  { return Mem{Base: g.text, Index: g.p, Scale: 1, Disp: offset} }
func (g *matcher) inStep(offset int) Mem {
	return Mem{Base: g.step, Disp: offset}
}
func (g *matcher) inEntry(offset int) Mem {
	return Mem{Base: g.entry, Disp: offset}
}

func match() {
	TEXT("matchAVX2", NOSPLIT, "func(m *byte)")
	Doc("matchAVX2 is matchPortable for a marked text; m is a *matcher.")
	Pragma("noescape")
	g := &matcher{
		m: GP64(), text: GP64(), p: GP64(), step: GP64(), entry: GP64(), dirty: GP64(), stringEnds: GP64(), numberEnds: GP64(),
		last: AllocLocal(8), tapeEnd: AllocLocal(8), open: AllocLocal(8), steps: AllocLocal(8),
	}
	Load(Param("m"), g.m)
	g.enter()
	g.betweenRecords()
	g.glue()
	g.stringValue()
	g.number()
	g.word()
	g.containers()
	g.leave()
}

// tapeAt sets to the address of the entry whose index is in a field of the matcher.
func (g *matcher) tapeAt(index int, to reg.GPVirtual) {
	IMUL3Q(Imm(entryBytes), g.field(index), to)
	ADDQ(g.field(mTape), to)
}

func (g *matcher) enter() {
	t := GP64()
	MOVQ(g.field(mText), g.text)
	MOVQ(g.field(mPos), g.p)
	MOVQ(g.field(mStringEnds), g.stringEnds)
	MOVQ(g.field(mNumberEnds), g.numberEnds)
	MOVQ(g.field(mSteps), t)
	MOVQ(t, g.steps)
	MOVQ(g.field(mTextLen), t)
	SUBQ(U32(margin), t)
	MOVQ(t, g.last)
	g.tapeAt(mTapeCap, t)
	MOVQ(t, g.tapeEnd)
	g.tapeAt(mTapeLen, g.entry)
}

func (g *matcher) betweenRecords() {
	c := GP64()
	JMP(LabelRef("between"))
	Label("newline")
	INCQ(g.field(mLine))
	Label("blank")
	INCQ(g.p)

	Label("between")
	MOVQ(g.p, g.field(mPos))
	MOVQ(g.field(mTapeLen), c)
	CMPQ(c, g.field(mEnough))
	JGE(LabelRef("end"))
	CMPQ(g.p, g.last)
	JGT(LabelRef("end"))
	MOVBLZX(g.here(0), c.As32())
	CMPB(c.As8(), Imm('\n'))
	JEQ(LabelRef("newline"))
	CMPB(c.As8(), Imm(' '))
	JHI(LabelRef("record"))
	JEQ(LabelRef("blank"))
	for _, blank := range []byte{'\r', '\t'} {
		CMPB(c.As8(), U8(blank))
		JEQ(LabelRef("blank"))
	}

	Label("record")
	MOVQ(g.field(mRecordsLen), c)
	CMPQ(c, g.field(mRecordsCap))
	JGE(LabelRef("full"))
	XORL(g.dirty.As32(), g.dirty.As32())
	MOVQ(g.steps, g.step)
	ADDQ(Imm(stepBytes), g.step)
	JMP(LabelRef("step"))
}

// follow moves to the step that a field of this one leads to.
func (g *matcher) follow(field int) {
	distance := GP64()
	MOVLQSX(g.inStep(field), distance)
	ADDQ(distance, g.step)
}

// advance ends a step that matched. The next mostly lies right after it, and with a branch on that,
// no step waits for a load from the one before.
func (g *matcher) advance() {
	ORB(g.inStep(stepDirty), g.dirty.As8())
	CMPL(g.inStep(stepNext), Imm(stepBytes))
	JNE(LabelRef("elsewhere"))
	ADDQ(Imm(stepBytes), g.step)
	g.try()
}

// push ends a step that filled an entry for a value that ends at p. If that entry is not kept,
// the next overwrites it.
func (g *matcher) push() {
	kept := GP64()
	MOVL(g.p.As32(), g.inEntry(entryEnd))
	MOVBLZX(g.inStep(stepKept), kept.As32())
	ADDQ(kept, g.entry)
	g.advance()
}

func (g *matcher) glue() {
	Label("elsewhere")
	g.follow(stepNext)
	g.try()

	Label("alternative")
	g.follow(stepAlt)
	Label("step")
	g.try()
}

// try moves past the step's glue if that is at p, and jumps by its op.
// Every kind of step ends in a copy of it, which saves a jump and helps the branch predictor.
func (g *matcher) try() {
	CMPQ(g.p, g.last)
	JGT(LabelRef("end"))
	x, t := avx2.load(g.here(0)), GP64()
	VPCMPEQB(g.inStep(0), x, x)
	VPMOVMSKB(x, t.As32())
	ANDNL(g.inStep(stepMask), t.As32(), t.As32())
	JNE(LabelRef("alternative"))
	CMPQ(g.entry, g.tapeEnd)
	JCC(LabelRef("full"))
	MOVBLZX(g.inStep(stepSize), t.As32())
	ADDQ(t, g.p)
	tail := XMM()
	VMOVDQU(g.inStep(stepEntry), tail)
	VMOVDQU(tail, g.inEntry(entrySpan))
	CMPB(g.inStep(stepOp), Imm(opScalar))
	JLT(LabelRef("string"))
	JEQ(LabelRef("scalar"))
	CMPB(g.inStep(stepOp), Imm(opClose))
	JLT(LabelRef("open"))
	JEQ(LabelRef("close"))
	JMP(LabelRef("other"))
}

// startAtLastByte notes that the value began with the last byte of the glue.
func (g *matcher) startAtLastByte() {
	t := GP32()
	LEAL(Mem{Base: g.p, Disp: -1}, t)
	MOVL(t, g.inEntry(entryStart))
}

// containers handles the remaining ops. While a container is open, its End and Span
// together hold the distance in bytes back to its parent.
func (g *matcher) containers() {
	t, open := GP64(), GP64()
	Label("open")
	g.startAtLastByte()
	MOVQ(g.entry, t)
	SUBQ(g.open, t)
	MOVQ(t, g.inEntry(entryEnd))
	MOVQ(g.entry, g.open)
	ADDQ(Imm(entryBytes), g.entry)
	g.advance()

	Label("other")
	CMPB(g.inStep(stepOp), Imm(opGlue))
	JNE(LabelRef("miss"))
	g.advance()

	Label("close")
	MOVQ(g.open, open)
	MOVQ(Mem{Base: open, Disp: entryEnd}, t)
	SUBQ(t, g.open)
	MOVL(g.p.As32(), Mem{Base: open, Disp: entryEnd})
	MOVQ(g.entry, t)
	SUBQ(open, t)
	SHRQ(Imm(3), t)
	IMUL3L(I32(-0x55555555), t.As32(), t.As32()) // an exact division by 3
	MOVL(t.As32(), Mem{Base: open, Disp: entrySpan})
	CMPW(Mem{Base: open, Disp: entryDepth}, Imm(0))
	JEQ(LabelRef("finished"))
	g.advance()

	Label("finished")
	ORB(g.inStep(stepDirty), g.dirty.As8())
	ANDL(Imm(flagDirty), g.dirty.As32())
	MOVB(g.dirty.As8(), Mem{Base: open, Disp: entryFlags})
	record, n := GP64(), GP64()
	MOVQ(g.field(mRecordsLen), n)
	MOVQ(g.field(mRecords), record)
	LEAQ(Mem{Base: record, Index: n, Scale: 8}, record)
	INCQ(g.field(mRecordsLen))
	MOVQ(g.field(mTapeLen), n)
	MOVL(n.As32(), Mem{Base: record})
	ADDQ(t, g.field(mTapeLen))
	MOVQ(g.field(mLine), n)
	MOVL(n.As32(), Mem{Base: record, Disp: 4})
	JMP(LabelRef("between"))
}

func (g *matcher) leave() {
	for stop, label := range []string{stopMiss: "miss", stopEnd: "end", stopFull: "full"} {
		Label(label)
		MOVQ(U32(stop), g.field(mStop))
		VZEROUPPER()
		RET()
	}
}
