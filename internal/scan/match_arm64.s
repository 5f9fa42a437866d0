//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The matcher is the twin of matchPortable. It finds the end of a value in the bitmaps of
// markVectors, and compares glue a word at a time, which spares it the move from a vector.

#define M           R0
#define TEXT_BASE   R1
#define POS         R2
#define LAST        R3  // the last POS at which a step may begin
#define STEP        R4
#define ENTRY       R5
#define TAPE_END    R6
#define OPEN        R7  // the entry of the innermost container
#define DIRTY       R8  // the record's flags, at the place that the step's have in ABOUT
#define STRING_ENDS R9
#define NUMBER_ENDS R10
#define MASKS       R11 // where the ones of glueMasks end
#define ABOUT       R12 // the step's size, op, dirty and kept, a byte each
#define LINKS       R13 // its mask and next, 32 bits each
#define START       R14 // of the value
#define AT          R15
#define MASK_AT     R16
#define T           R19
#define U           R20

#define DIRTY_SHIFT 16
#define LEN 8 // in a slice
#define CAP 16

// COMPARE tries the next alternative unless 16 bytes of glue, from the given offset, are in the text.
#define COMPARE(offset) \
	LDP  offset(AT), (T, U);          \
	LDP  offset(MASK_AT), (R21, R22); \
	LDP  offset(STEP), (R23, R24);    \
	AND  R21, T;                      \
	AND  R22, U;                      \
	CMP  R23, T;                      \
	CCMP EQ, U, R24, $0;              \
	BNE  alternative

// TAKE moves past the glue, fills in what the step knows of the entry, and goes on by the step's op.
#define TAKE \
	ADD  ABOUT.UXTB, POS;          \
	LDP  step_entry(STEP), (T, U); \
	STP  (T, U), Entry_Span(ENTRY); \
	ANDS $0xff00, ABOUT, T;        \
	BEQ  string;                   \
	CMP  $(const_opOpen<<8), T;    \
	BLO  scalar;                   \
	B    container

// TRY runs the step. Every kind of step ends in a copy of it, which saves a jump and helps the
// branch predictor. The $2 is the carry flag, so that BHS is also taken if POS is past LAST.
#define TRY \
	CMP   LAST, POS;                  \
	CCMP  LE, ENTRY, TAPE_END, $2;    \
	BHS   limit;                      \
	MOVWU step_size(STEP), ABOUT;     \
	MOVD  step_mask(STEP), LINKS;     \
	ADD   POS, TEXT_BASE, AT;         \
	SUB   ABOUT.UXTB, MASKS, MASK_AT; \
	COMPARE(0);                       \
	TBNZ  $16, LINKS, long_glue;      \
	TAKE

// ADVANCE ends a step that matched.
#define ADVANCE \
	ORR ABOUT, DIRTY;    \
	ADD LINKS->32, STEP; \
	TRY

// PUSH ends a step whose value runs from START to POS. An entry that is not kept is overwritten by the next.
#define PUSH \
	STPW (START, POS), (ENTRY); \
	ADD  ABOUT>>24, ENTRY;      \
	ADVANCE

// MARKS sets T to at least 57 bits of a bitmap, from POS on.
#define MARKS(bitmap) \
	LSR  $3, POS, T;     \
	AND  $7, POS, U;     \
	MOVD (bitmap)(T), T; \
	LSR  U, T

// SKIP moves POS to the first of those marks.
#define SKIP \
	RBIT T, T; \
	CLZ  T, T; \
	ADD  T, POS

// DIGITS moves past a run of digits, or jumps if there is none. A very long run is left to the parser.
#define DIGITS(none) \
	MARKS(NUMBER_ENDS); \
	TBNZ $0, T, none;   \
	CBZ  T, miss;       \
	SKIP

// TAPE_AT sets to the address of the entry whose index is at the given offset in the tape's slice.
#define TAPE_AT(index, to) \
	MOVD (matcher_tape+index)(M), to; \
	MOVD $Entry__size, T;             \
	MOVD matcher_tape(M), U;          \
	MADD T, U, to, to

// func matchVectors(m *matcher)
TEXT ·matchVectors(SB), NOSPLIT, $0-8
	MOVD m+0(FP), M
	LDP  matcher_text(M), (TEXT_BASE, LAST)
	SUB  $const_margin, LAST
	MOVD matcher_pos(M), POS
	MOVD matcher_stringEnds(M), STRING_ENDS
	MOVD matcher_numberEnds(M), NUMBER_ENDS
	MOVD $·glueMasks+const_glueWidth(SB), MASKS
	TAPE_AT(LEN, ENTRY)
	TAPE_AT(CAP, TAPE_END)
	B    between

newline:
	MOVD matcher_line(M), T
	ADD  $1, T
	MOVD T, matcher_line(M)

blank:
	ADD $1, POS

between:
	MOVD  POS, matcher_pos(M)
	MOVD  (matcher_tape+LEN)(M), T
	MOVD  matcher_enough(M), U
	CMP   U, T
	BGE   end
	CMP   LAST, POS
	BGT   end
	MOVBU (TEXT_BASE)(POS), T
	CMP   $'\n', T
	BEQ   newline
	CMP   $' ', T
	BHI   record
	BEQ   blank
	CMP   $'\r', T
	BEQ   blank
	CMP   $'\t', T
	BEQ   blank

record:
	LDP  (matcher_records+LEN)(M), (T, U)
	CMP  U, T
	BGE  full
	MOVD ZR, DIRTY
	MOVD ENTRY, OPEN
	MOVD matcher_steps(M), STEP
	ADD  $(const_rootState*step__size), STEP
	TRY

alternative:
	MOVW step_alt(STEP), T
	ADD  T, STEP
	TRY

long_glue:
	COMPARE(16)
	TAKE

string:
	SUB $1, POS, START // the glue ended with the quote

characters:
	MARKS(STRING_ENDS)
	CBZ   T, longer
	SKIP
	MOVBU (TEXT_BASE)(POS), T
	ADD   $1, POS
	CMP   $'"', T
	BNE   odd
	PUSH

longer:
	ADD $56, POS

resume:
	CMP LAST, POS
	BLE characters
	B   end

odd:
	MOVD  $(const_Escaped|const_Dirty), U
	CMP   $const_del, T
	BEQ   flagged
	CMP   $'\\', T
	BNE   miss
	MOVBU (TEXT_BASE)(POS), T
	ADD   $1, POS
	MOVD  $·escapes(SB), U
	MOVBU (U)(T), U
	CBZ   U, miss
	CMP   $'u', T
	BNE   flagged
	MOVD  $·hexDigits(SB), R21
	ADD   $4, POS, R22

hex_digit:
	MOVBU (TEXT_BASE)(POS), T
	MOVBU (R21)(T), T
	CBZ   T, miss
	ADD   $1, POS
	CMP   R22, POS
	BNE   hex_digit

flagged:
	MOVBU Entry_Flags(ENTRY), T
	ORR   U, T
	MOVB  T, Entry_Flags(ENTRY)
	ORR   U<<DIRTY_SHIFT, DIRTY
	B     resume

scalar:
	MOVD  POS, START
	MOVWU (TEXT_BASE)(POS), R21
	DIGITS(no_digit)

whole:
	// R21 has the first bytes. A zero may not come before a digit, nor before the like of one.
	MOVD  $0xf0ff, U
	AND   U, R21
	MOVD  $0x3030, U
	CMP   U, R21
	BEQ   miss
	MOVBU (TEXT_BASE)(POS), T
	CMP   $',', T
	BNE   fraction

number:
	PUSH

fraction:
	CMP   $'.', T
	BNE   exponent
	ADD   $1, POS
	DIGITS(miss)
	MOVBU (TEXT_BASE)(POS), T

exponent:
	ORR   $0x20, T
	CMP   $'e', T
	BNE   number
	CMP   LAST, POS
	BGT   end
	ADD   $1, POS
	MOVBU (TEXT_BASE)(POS), T
	MOVD  $'-', U
	CMP   $'+', T
	CCMP  NE, T, U, $4 // the zero flag
	CINC  EQ, POS, POS
	DIGITS(miss)
	B     number

no_digit:
	AND   $0xff, R21, T
	CMP   $'-', T
	BNE   word
	ADD   $1, POS
	MOVWU (TEXT_BASE)(POS), R21
	DIGITS(miss)
	B     whole

word:
	// There is no branch on which word it is, since that would often be guessed wrong.
	MOVD  (TEXT_BASE)(POS), T
	AND   $0xffffffffff, T
	MOVD  $0x65736c6166, U      // false
	CMP   U, T
	CSET  EQ, R22
	MOVD  $0x65757274, U        // true
	CMP   U, R21
	CSET  EQ, R23
	ADD   R23<<1, R22, R23      // the kind: Null, False or True
	MOVD  $0x6c6c756e, U        // null
	CMP   U, R21
	CCMP  NE, R23, $0, $0
	BEQ   no_scalar
	MOVB  R23, Entry_Kind(ENTRY)
	ADD   $4, POS
	ADD   R22, POS
	PUSH

no_scalar:
	// Another step may have the same glue and then a quote or a bracket.
	SUB ABOUT.UXTB, POS
	B   alternative

container:
	BHI close

	// While a container is open, its End holds the distance in bytes back to its parent.
	SUB    $1, POS, START
	SUB    OPEN, ENTRY, T
	MOVD   ENTRY, OPEN
	STPW.P (START, T), Entry__size(ENTRY)
	ADVANCE

close:
	CMP   $(const_opGlue<<8), T
	BEQ   more_glue
	BHI   miss
	SUB   OPEN, ENTRY, R21
	LSR   $3, R21
	MOVD  $0xaaaaaaab, U
	MULW  U, R21               // an exact division by 3, which gives the span
	MOVWU Entry_End(OPEN), T
	STPW  (POS, R21), Entry_End(OPEN)
	CBZ   T, finished
	SUB   T, OPEN

more_glue:
	ADVANCE

finished:
	ORR  ABOUT, DIRTY
	LSR  $DIRTY_SHIFT, DIRTY
	AND  $const_Dirty, DIRTY
	MOVB DIRTY, Entry_Flags(OPEN)
	LDP  matcher_records(M), (R22, T)
	ADD  T<<3, R22
	ADD  $1, T
	MOVD T, (matcher_records+LEN)(M)
	MOVD (matcher_tape+LEN)(M), T
	MOVD matcher_line(M), U
	STPW (T, U), (R22)
	ADD  R21, T
	MOVD T, (matcher_tape+LEN)(M)
	B    between

limit:
	CMP LAST, POS
	BGT end

full:
	MOVD $const_stopFull, T
	B    stop

end:
	MOVD $const_stopEnd, T
	B    stop

miss:
	MOVD $const_stopMiss, T

stop:
	MOVD T, matcher_stop(M)
	RET
