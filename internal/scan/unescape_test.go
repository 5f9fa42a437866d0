package scan

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestUnescapeAgreesWithTheStandardLibrary(t *testing.T) {
	parts := []string{`\"`, `\\`, `\n`, `\/`, `\u00e9`, `\ud83d\ude00`, "]", "é", "u", "abcdefg", strings.Repeat("x", 70)}
	random := rand.New(rand.NewPCG(1, 0))
	for range 5000 {
		var text, want string
		for range random.IntN(20) {
			text += parts[random.IntN(len(parts))]
		}
		if err := json.Unmarshal([]byte(`"`+text+`"`), &want); err != nil {
			t.Fatal(err)
		}
		if got := string(Unescape([]byte("<"), []byte(text))); got != "<"+want {
			t.Fatalf("%s gives %q", text, got)
		}
	}
}
