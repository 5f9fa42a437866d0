//go:build (amd64 || arm64) && !purego

package scan

import (
	"slices"
	"unicode/utf8"
	"unsafe"
)

// marks has two bits for each byte of a stretch of the text, which say where a string or a
// number that reached that byte would stop. Finding the end of a value is then a load and a
// count of zeros, half the latency of a vector compare (BenchmarkScan).
type marks struct {
	from, to int
	bits     []byte
}

// stretch bounds the marks' memory. A record longer than half of it may be left to the parser.
const stretch = 1 << 20

func (k *marks) reset() { k.from, k.to = 0, 0 }

func (k *marks) match(m *matcher) {
	if vectorBytes == 0 {
		matchPortable(m)
		return
	}
	if m.pos < k.from || m.pos > k.to-stretch/2 && k.to+64 <= len(m.text) {
		k.cover(m.text, m.pos)
	}
	if k.to == k.from {
		m.stop = stopEnd
		return
	}
	m.text = m.text[:min(k.to, len(m.text))]
	m.stringEnds = uintptr(unsafe.Pointer(&k.bits[0])) - uintptr(k.from/8)
	m.numberEnds = m.stringEnds + uintptr(len(k.bits)/2)
	matchVectors(m)
}

func (k *marks) cover(text []byte, pos int) {
	k.from = pos &^ 63
	size := min(len(text)-k.from, stretch) &^ 63
	k.to = k.from + size
	if size == 0 {
		return
	}
	k.bits = slices.Grow(k.bits[:0], size/4)[:size/4]
	markVectors(text[k.from:k.to], &k.bits[0], &k.bits[size/8])
}

// skipPlain returns the length of some prefix of s that needs no escapes.
func skipPlain(s []byte) int {
	if vectorBytes == 0 || len(s) < 32 {
		return 0
	}
	return plainVectors(s)
}

// skipUTF8 returns the length of some prefix of text that is UTF-8.
func skipUTF8(text []byte) int {
	if vectorBytes == 0 || len(text) < 128 || !utf8.Valid(text[:runeStart(text, 64+utf8.UTFMax)]) {
		return 0
	}
	// The last character checked may be unfinished.
	return runeStart(text, max(utf8Vectors(text)-1, 0))
}
