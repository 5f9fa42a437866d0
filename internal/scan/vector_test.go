//go:build (amd64 || arm64) && !purego

package scan

import (
	"math/rand/v2"
	"testing"
)

func TestMarksAreWhereValuesEnd(t *testing.T) {
	text := make([]byte, 256<<10) // every byte comes at every place of a vector
	_, _ = rand.NewChaCha8([32]byte{}).Read(text)
	eachPath(func(name string) {
		if vectorBytes == 0 {
			return
		}
		stringEnds, numberEnds := make([]byte, len(text)/8), make([]byte, len(text)/8)
		markVectors(text, &stringEnds[0], &numberEnds[0])
		for i, c := range text {
			endsString, endsNumber := stringEnds[i/8]>>(i%8)&1 == 1, numberEnds[i/8]>>(i%8)&1 == 1
			if endsString != (c < ' ' || c == '"' || c == '\\' || c == del) || endsNumber == isDigit(c) {
				t.Fatalf("%s: %#x at %d ends a string: %t, a number: %t", name, c, i, endsString, endsNumber)
			}
		}
	})
}
