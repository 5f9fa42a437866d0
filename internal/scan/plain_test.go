package scan

import (
	"bytes"
	"testing"

	"github.com/weir-streams/weir/internal/testenv"
)

func TestPlainStopsAtEachOddByte(t *testing.T) {
	const size = 101
	text := testenv.Guarded(t, bytes.Repeat([]byte("x"), size))
	eachPath(func(name string) {
		for at := range size {
			for c := range 256 {
				want := size
				if c < ' ' || c == '"' || c == '\\' || c == del {
					want = at
				}
				text[at] = byte(c)
				if got := Plain(text); got != want {
					t.Fatalf("%s: %#x at %d: got %d, want %d", name, c, at, got, want)
				}
			}
			text[at] = 'x'
		}
	})
}
