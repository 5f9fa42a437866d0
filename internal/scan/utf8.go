package scan

import "unicode/utf8"

// validUTF8 returns the length of the longest prefix of text that is UTF-8.
func validUTF8(text []byte) int {
	const window = 4096
	p := skipUTF8(text)
	for p < len(text) {
		end := runeStart(text, min(p+window, len(text)))
		if !utf8.Valid(text[p:end]) {
			break
		}
		p = end
	}
	for p < len(text) {
		r, size := utf8.DecodeRune(text[p:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		p += size
	}
	return p
}

// runeStart moves p back to the start of the character that it is in.
func runeStart(text []byte, p int) int {
	for least := max(p-utf8.UTFMax+1, 0); p > least && p < len(text) && !utf8.RuneStart(text[p]); {
		p--
	}
	return p
}

// ValidUTF8 is utf8.Valid, at the speed of the scanner.
func ValidUTF8(text []byte) bool { return validUTF8(text) == len(text) }
