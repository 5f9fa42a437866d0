package scan

import (
	"math/rand/v2"
	"testing"
)

func TestMarkCells(t *testing.T) {
	text := make([]byte, 64<<10+8) // every byte comes at every place of a vector
	_, _ = rand.NewChaCha8([32]byte{}).Read(text)
	for _, separator := range []byte{',', '\t', 0xa7} {
		eachPath(func(name string) {
			separators, specials := make([]byte, len(text)/8), make([]byte, len(text)/8)
			MarkCells(text, separator, separators, specials)
			for i, c := range text {
				separates, special := separators[i/8]>>(i%8)&1 == 1, specials[i/8]>>(i%8)&1 == 1
				if separates != (c == separator) || special != (c != separator && Plain([]byte{c}) == 0) {
					t.Fatalf("%s: %#x at %d separates: %t, is special: %t", name, c, i, separates, special)
				}
			}
		})
	}
}
