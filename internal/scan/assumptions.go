package scan

import "unsafe"

// This function does not compile unless the tape and the steps are as the assembly assumes. Each
// index must be zero. The numbers are those of gen/match.go.
func _() {
	var holds [1]struct{}

	var e Entry
	_ = holds[unsafe.Offsetof(e.Start)]
	_ = holds[unsafe.Offsetof(e.End)-4]
	_ = holds[unsafe.Offsetof(e.Span)-8]
	_ = holds[unsafe.Offsetof(e.Depth)-20]
	_ = holds[unsafe.Offsetof(e.Kind)-22]
	_ = holds[unsafe.Offsetof(e.Flags)-23]
	_ = holds[unsafe.Sizeof(e)-24]

	// An entryTail is copied over an Entry from Span on, in one move.
	var t entryTail
	_ = holds[unsafe.Sizeof(t)-16]
	_ = holds[8+unsafe.Offsetof(t.span)-unsafe.Offsetof(e.Span)]
	_ = holds[8+unsafe.Offsetof(t.keyBack)-unsafe.Offsetof(e.KeyBack)]
	_ = holds[8+unsafe.Offsetof(t.keyLen)-unsafe.Offsetof(e.KeyLen)]
	_ = holds[8+unsafe.Offsetof(t.depth)-unsafe.Offsetof(e.Depth)]
	_ = holds[8+unsafe.Offsetof(t.kind)-unsafe.Offsetof(e.Kind)]
	_ = holds[8+unsafe.Offsetof(t.flags)-unsafe.Offsetof(e.Flags)]

	var r Record
	_ = holds[unsafe.Offsetof(r.Root)]
	_ = holds[unsafe.Offsetof(r.Line)-4]
	_ = holds[unsafe.Sizeof(r)-8]

	var s step
	_ = holds[unsafe.Offsetof(s.glue)]
	_ = holds[unsafe.Offsetof(s.entry)-32]
	_ = holds[unsafe.Offsetof(s.mask)-48]
	_ = holds[unsafe.Offsetof(s.next)-52]
	_ = holds[unsafe.Offsetof(s.alt)-56]
	_ = holds[unsafe.Offsetof(s.size)-60]
	_ = holds[unsafe.Offsetof(s.op)-61]
	_ = holds[unsafe.Offsetof(s.dirty)-62]
	_ = holds[unsafe.Offsetof(s.kept)-63]
	_ = holds[unsafe.Sizeof(s)-64]

	_, _, _ = holds[Null], holds[False-1], holds[True-2]
	_, _ = holds[Escaped-1], holds[Dirty-2]
	_, _, _, _, _, _ = holds[opString], holds[opScalar-1], holds[opOpen-2], holds[opClose-3], holds[opGlue-4], holds[opMiss-5]
	_, _, _ = holds[stopMiss], holds[stopEnd-1], holds[stopFull-2]
	_, _, _ = holds[margin-192], holds[glueWidth-32], holds[rootState-1]

	_ = holds[len(blanks)-margin-64]

	// The offsets in a matcher are for the processors that have assembly, whose words are of 8 bytes.
	const word = unsafe.Sizeof(uintptr(0))
	var m matcher
	_ = holds[unsafe.Offsetof(m.text)]
	_ = holds[unsafe.Offsetof(m.steps)-3*word]
	_ = holds[unsafe.Offsetof(m.tape)-6*word]
	_ = holds[unsafe.Offsetof(m.records)-9*word]
	_ = holds[unsafe.Offsetof(m.pos)-12*word]
	_ = holds[unsafe.Offsetof(m.line)-13*word]
	_ = holds[unsafe.Offsetof(m.enough)-14*word]
	_ = holds[unsafe.Offsetof(m.stop)-15*word]
	_ = holds[unsafe.Offsetof(m.stringEnds)-16*word]
	_ = holds[unsafe.Offsetof(m.numberEnds)-17*word]
}
