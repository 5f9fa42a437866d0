package scan

import "encoding/binary"

// MarkCells writes two bits for each byte of text, whose length is a multiple of 8: whether it is the
// separator, and whether it is any other byte that JSON escapes, as quotes and newlines are.
func MarkCells(text []byte, separator byte, separators, specials []byte) {
	for at := markSomeCells(text, separator, separators, specials); at < len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		found := equalBytes(word, separator)
		controls := equalBytes(word&(0xe0*ones), 0)
		separators[at/8] = byte(found)
		specials[at/8] = byte((controls | equalBytes(word, '"') | equalBytes(word, '\\') | equalBytes(word, del)) &^ found)
	}
}
