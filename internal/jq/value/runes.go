package value

import (
	"encoding/binary"
	"sort"
	"unicode/utf8"
	"unsafe"
)

// A countedText is a long text whose characters have been counted, so that the length and the slices of
// any part of it take no time that depends on how long it is.
type countedText struct {
	text string
	// before has the characters before each stretch of the text, and then all. It is empty for ASCII.
	before []int
}

const countedStretch = 256

// count makes s the text, unless it is a part of that.
func (c *countedText) count(s string) {
	if isPartOf(s, c.text) {
		return
	}
	c.text, c.before = s, c.before[:0]
	if RuneCount(s) == len(s) {
		return
	}
	runes := 0
	for at := 0; at < len(s); at += countedStretch {
		c.before = append(c.before, runes)
		runes += RuneCount(s[at:min(at+countedStretch, len(s))])
	}
	c.before = append(c.before, runes)
}

// offsetOf returns where a part of the text begins.
func (c *countedText) offsetOf(part string) int {
	return int(uintptr(unsafe.Pointer(unsafe.StringData(part))) - uintptr(unsafe.Pointer(unsafe.StringData(c.text))))
}

func (c *countedText) runesBefore(offset int) int {
	if len(c.before) == 0 {
		return offset
	}
	stretch := offset / countedStretch
	return c.before[stretch] + RuneCount(c.text[stretch*countedStretch:offset])
}

// RuneCount is the function of that name for the text of a value. A long text is counted once, however
// many slices are then taken of it.
func (a *Arena) RuneCount(s string) int {
	if len(s) < longString {
		return RuneCount(s)
	}
	c := &a.counted
	c.count(s)
	a.used = true
	start := c.offsetOf(s)
	return c.runesBefore(start+len(s)) - c.runesBefore(start)
}

// runeOffset is the function of that name for a text that is not ASCII, and that RuneCount was given last.
func (a *Arena) runeOffset(s string, n int) int {
	if len(s) < longString {
		return runeOffset(s, n)
	}
	c := &a.counted
	start := c.offsetOf(s)
	n += c.runesBefore(start)
	stretch := sort.Search(len(c.before)-1, func(i int) bool { return c.before[i] > n }) - 1
	at := stretch * countedStretch
	return min(at+runeOffset(c.text[at:], n-c.before[stretch])-start, len(s))
}

// isPartOf reports whether s lies in the memory of whole.
func isPartOf(s, whole string) bool {
	offset := uintptr(unsafe.Pointer(unsafe.StringData(s))) - uintptr(unsafe.Pointer(unsafe.StringData(whole)))
	return len(s) <= len(whole) && offset <= uintptr(len(whole)-len(s))
}

// RuneCount returns the number of characters in valid UTF-8.
func RuneCount(s string) int {
	n := 0
	for b := Bytes(s); len(b) >= 32; b, s = b[32:], s[32:] {
		le := binary.LittleEndian
		if (le.Uint64(b)|le.Uint64(b[8:])|le.Uint64(b[16:])|le.Uint64(b[24:]))&0x8080808080808080 == 0 {
			n += 32
		} else {
			n += runesInWord(s) + runesInWord(s[8:]) + runesInWord(s[16:]) + runesInWord(s[24:])
		}
	}
	for ; len(s) >= 8; s = s[8:] {
		n += runesInWord(s)
	}
	for i := range len(s) {
		if utf8.RuneStart(s[i]) {
			n++
		}
	}
	return n
}

// runesInWord counts the characters that start in the first eight bytes of s.
func runesInWord(s string) int {
	const ones = 0x0101010101010101
	w := binary.LittleEndian.Uint64(Bytes(s))
	return int((^w>>7 | w>>6) & ones * ones >> 56)
}

// runeOffset returns where character n of s starts, or len(s).
func runeOffset(s string, n int) int {
	i := 0
	for ; n >= 8 && i+8 <= len(s); i += 8 {
		n -= runesInWord(s[i:])
	}
	for ; i < len(s); i++ {
		if utf8.RuneStart(s[i]) {
			n--
			if n < 0 {
				break
			}
		}
	}
	return i
}
