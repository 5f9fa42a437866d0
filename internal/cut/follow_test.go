package cut

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestSkimPassesOnlyWhatCannotMatter(t *testing.T) {
	const common = `aaaa"""",: `
	r := rand.New(rand.NewPCG(3, 3))
	for range 20_000 {
		text := make([]byte, r.IntN(48))
		for i := range text {
			text[i] = common[r.IntN(len(common))]
			if r.IntN(4) == 0 {
				text[i] = byte(r.Uint32())
			}
		}
		at, quoted := skim(text, 0)
		inside := false
		for _, c := range text[:at] {
			if c < ' ' || c == '\\' || !inside && strings.IndexByte("[]{}", c) >= 0 {
				t.Fatalf("%q: passed over %q on the way to %d", text, c, at)
			}
			inside = inside != (c == '"')
		}
		if quoted != inside {
			t.Fatalf("%q: at %d, quoted is %v", text, at, quoted)
		}
	}
	if at, _ := skim([]byte(`"a":"[水]","b":12},"more text"`), 0); at != 18 {
		t.Errorf("stopped at %d, not at the brace", at)
	}
}
