//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// LOAD_CLASSES sets V28 to V31 for CLASSIFY.
#define LOAD_CLASSES \
	MOVD  $·byteClasses(SB), R7;        \
	VLD1  (R7), [V28.B16, V29.B16];     \
	VMOVI $0x0f, V30.B16;               \
	VMOVI $const_classEndsString, V31.B16

// CLASSIFY replaces each byte of x by its class, and sets the bytes of ends that end a string.
#define CLASSIFY(x, ends) \
	VUSHR  $4, x.B16, ends.B16;            \
	VAND   V30.B16, x.B16, x.B16;          \
	VTBL   ends.B16, [V29.B16], ends.B16;  \
	VTBL   x.B16, [V28.B16], x.B16;        \
	VAND   ends.B16, x.B16, x.B16;         \
	VCMTST V31.B16, x.B16, ends.B16

// GATHER leaves in the high nibble of each byte of d the top bits of a, b, c and d, lowest first.
#define GATHER(a, b, c, d) \
	VSRI $1, a.B16, b.B16; \
	VSRI $1, c.B16, d.B16; \
	VSRI $2, b.B16, d.B16

// func markVectors(text []byte, stringEnds, numberEnds *byte)
TEXT ·markVectors(SB), NOSPLIT, $0-40
	MOVD text_base+0(FP), R0
	MOVD text_len+8(FP), R1
	MOVD stringEnds+24(FP), R2
	MOVD numberEnds+32(FP), R3
	LOAD_CLASSES
	VMOVQ $0, $0xffffffffffffffff, V27

loop:
	// The load deals the bytes out in turn, so one lane of the four registers holds four neighbours.
	VLD4.P 64(R0), [V0.B16, V1.B16, V2.B16, V3.B16]
	CLASSIFY(V0, V4)
	CLASSIFY(V1, V5)
	CLASSIFY(V2, V6)
	CLASSIFY(V3, V7)
	GATHER(V4, V5, V6, V7)
	GATHER(V0, V1, V2, V3)

	// Join the nibbles in pairs: the ends of strings in the low half, and the digits in the high one.
	VUZP1  V3.B16, V7.B16, V0.B16
	VUZP2  V3.B16, V7.B16, V1.B16
	VSRI   $4, V0.B16, V1.B16
	VEOR   V27.B16, V1.B16, V1.B16
	VST1.P V1.D[0], 8(R2)
	VST1.P V1.D[1], 8(R3)
	SUBS   $64, R1
	BGT    loop
	RET

// func plainVectors(text []byte) int
TEXT ·plainVectors(SB), NOSPLIT, $0-32
	MOVD text_base+0(FP), R0
	MOVD text_len+8(FP), R1
	LOAD_CLASSES
	AND  $~15, R1
	MOVD ZR, R2

loop:
	CMP    R1, R2
	BEQ    done
	VLD1.P 16(R0), [V0.B16]
	CLASSIFY(V0, V1)
	VMOV   V1.D[0], R3
	CBNZ   R3, found
	VMOV   V1.D[1], R3
	ADD    $16, R2
	CBZ    R3, loop
	SUB    $8, R2

found:
	RBIT R3, R3
	CLZ  R3, R3
	ADD  R3>>3, R2

done:
	MOVD R2, ret+24(FP)
	RET

// CHECK sets bits of V16 if x, which follows before, holds a fault. It takes the high nibbles of
// before, and gives those of x. V24 to V28 hold utf8Rules.
#define CHECK(before, beforeHigh, x, high) \
	VUSHR $4, x.B16, high.B16;                    \
	VEXT  $15, high.B16, beforeHigh.B16, V17.B16; \
	VEXT  $15, x.B16, before.B16, V18.B16;        \
	VEXT  $14, high.B16, beforeHigh.B16, V19.B16; \
	VEXT  $13, high.B16, beforeHigh.B16, V20.B16; \
	VAND  V30.B16, V18.B16, V18.B16;              \
	VTBL  V17.B16, [V24.B16], V17.B16;            \
	VTBL  V18.B16, [V25.B16], V18.B16;            \
	VTBL  high.B16, [V26.B16], V21.B16;           \
	VTBL  V19.B16, [V27.B16], V19.B16;            \
	VTBL  V20.B16, [V28.B16], V20.B16;            \
	VAND  V18.B16, V17.B16, V17.B16;              \
	VAND  V21.B16, V17.B16, V17.B16;              \
	VORR  V20.B16, V19.B16, V19.B16;              \
	VEOR  V19.B16, V17.B16, V17.B16;              \
	VORR  V17.B16, V16.B16, V16.B16

// func utf8Vectors(text []byte) int
TEXT ·utf8Vectors(SB), NOSPLIT, $0-32
	MOVD   text_base+0(FP), R0
	MOVD   text_len+8(FP), R1
	MOVD   $·utf8Rules(SB), R7
	VLD1.P 64(R7), [V24.B16, V25.B16, V26.B16, V27.B16]
	VLD1   (R7), [V28.B16]
	VMOVI  $0x0f, V30.B16
	VMOVI  $0, V16.B16
	AND    $~63, R1
	ADD    R0, R1
	ADD    $64, R0, R2

loop:
	CMP R1, R2
	BHS done

	// A character that the group before left unfinished has a high bit in its last byte.
	MOVBU  -1(R2), R5
	VLD1.P 64(R2), [V0.B16, V1.B16, V2.B16, V3.B16]
	VORR   V1.B16, V0.B16, V4.B16
	VORR   V3.B16, V2.B16, V5.B16
	VORR   V5.B16, V4.B16, V4.B16
	VMOV   V4.D[0], R3
	VMOV   V4.D[1], R4
	ORR    R5, R3
	ORR    R4, R3
	TST    $0x8080808080808080, R3
	BEQ    loop

	FMOVQ -80(R2), F4
	VUSHR $4, V4.B16, V5.B16
	CHECK(V4, V5, V0, V6)
	CHECK(V0, V6, V1, V5)
	CHECK(V1, V5, V2, V6)
	CHECK(V2, V6, V3, V5)
	VMOV  V16.D[0], R3
	VMOV  V16.D[1], R4
	ORR   R4, R3
	CBZ   R3, loop
	SUB   $64, R2

done:
	SUB  R0, R2
	MOVD R2, ret+24(FP)
	RET
