package scan

import (
	"math/rand/v2"
	"testing"
)

// plainContainerEnd is ContainerEnd, a byte at a time. As there, a backslash also escapes a quote outside a string.
func plainContainerEnd(text []byte) int {
	depth, quoted, escaped := 0, false, false
	for i, c := range text {
		switch {
		case c == '"' && !escaped:
			quoted = !quoted
		case !quoted && (c == '[' || c == '{'):
			depth++
		case !quoted && (c == ']' || c == '}'):
			depth--
			if depth == 0 {
				return i + 1
			}
		}
		escaped = c == '\\' && !escaped
	}
	return 0
}

func TestContainerEnd(t *testing.T) {
	const common = `aaaaaa""\\[[{{]}]}`
	r := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		text := []byte("{[[[[[["[:1+r.IntN(7)])
		for range r.IntN(700) {
			c := common[r.IntN(len(common))]
			if r.IntN(3) == 0 {
				c = byte(r.Uint32())
			}
			text = append(text, c)
		}
		eachPath(func(name string) {
			if got, want := ContainerEnd(text), plainContainerEnd(text); got != want {
				t.Fatalf("%s: %q ends at %d, not %d", name, text, want, got)
			}
		})
	}
}
