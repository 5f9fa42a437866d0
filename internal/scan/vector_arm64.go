//go:build !purego

package scan

// vectorBytes is the width of NEON, which every arm64 processor has. Only tests change it, to 0.
var vectorBytes = 16

// matchVectors is matchPortable for a marked text.
//
//go:noescape
func matchVectors(m *matcher)

// markVectors writes two bits for each byte of text, whose length is a positive multiple of 64:
// whether a string cannot simply hold it, and whether it is not a digit.
//
//go:noescape
func markVectors(text []byte, stringEnds, numberEnds *byte)

// plainVectors finds the first byte that needs an escape, or else the end of the whole vectors.
//
//go:noescape
func plainVectors(text []byte) int

// utf8Vectors checks text from byte 64 on, 64 bytes at a time. It returns where the whole groups end,
// or where the first one with a fault starts.
//
//go:noescape
func utf8Vectors(text []byte) int

// The class of a byte is what both of its nibbles allow.
const (
	classControl = 1 << iota
	classQuote
	classBackslash
	classDel
	classDigit = 0x80 // the top bit, which is the one that goes into a bitmap

	classEndsString = classControl | classQuote | classBackslash | classDel
)

// byteClasses is indexed by the low nibble, and by the high one.
var byteClasses = [2][16]byte{{
	classControl | classDigit, classControl | classDigit, classControl | classDigit | classQuote,
	classControl | classDigit, classControl | classDigit, classControl | classDigit, classControl | classDigit,
	classControl | classDigit, classControl | classDigit, classControl | classDigit,
	classControl, classControl, classControl | classBackslash, classControl, classControl, classControl | classDel,
}, {
	0: classControl, 1: classControl, 2: classQuote, 3: classDigit, 5: classBackslash, 7: classDel,
}}

// The ways in which two neighbouring bytes can be wrong, as gen/utf8.go lists them. One holds if three
// nibbles of the pair all allow it.
const (
	leadAlone    = 1 << iota
	afterASCII   // a continuation
	twoTooLong   // where one byte would do
	threeTooLong // where two would
	surrogate
	fourTooLongOrBig // where three would, or past U+10FFFF
	fourTooBig
	twoContinuations // right only in a longer character

	anyLow       = leadAlone | afterASCII | twoContinuations
	pastF4       = anyLow | fourTooLongOrBig | fourTooBig
	continuation = afterASCII | twoTooLong | twoContinuations
)

// utf8Rules is indexed by the high and the low nibble of a pair's first byte, the high nibble of its
// second, and the high nibbles of the bytes two and three before the second.
var utf8Rules = [5][16]byte{{
	afterASCII, afterASCII, afterASCII, afterASCII, afterASCII, afterASCII, afterASCII, afterASCII,
	twoContinuations, twoContinuations, twoContinuations, twoContinuations,
	leadAlone | twoTooLong, leadAlone, leadAlone | threeTooLong | surrogate, leadAlone | fourTooLongOrBig | fourTooBig,
}, {
	anyLow | twoTooLong | threeTooLong | fourTooLongOrBig, anyLow | twoTooLong, anyLow, anyLow, anyLow | fourTooBig,
	pastF4, pastF4, pastF4, pastF4, pastF4, pastF4, pastF4, pastF4, pastF4 | surrogate, pastF4, pastF4,
}, {
	leadAlone, leadAlone, leadAlone, leadAlone, leadAlone, leadAlone, leadAlone, leadAlone,
	continuation | threeTooLong | fourTooLongOrBig, continuation | threeTooLong | fourTooBig,
	continuation | surrogate | fourTooBig, continuation | surrogate | fourTooBig,
	leadAlone, leadAlone, leadAlone, leadAlone,
}, {
	0xe: twoContinuations, 0xf: twoContinuations,
}, {
	0xf: twoContinuations,
}}

// glueMasks, read from glueWidth-n on, has ones in its first n bytes.
var glueMasks = [2 * glueWidth / 8]uint64{1<<64 - 1, 1<<64 - 1, 1<<64 - 1, 1<<64 - 1}
