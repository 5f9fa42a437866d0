package cut

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestWholeValues(t *testing.T) {
	// A bar marks each newline that lies between values.
	const marked = "1\n|{\"a\":\n[1,\n\"}\\\"\"\n]\n} \"x\"\n|\n|[] {\n}\n|{\"torn\n|true\r\n|"
	text, want, offset := strings.ReplaceAll(marked, "|", ""), 0, 0
	for i := range marked {
		if marked[i] == '|' {
			continue
		}
		offset++
		if strings.HasPrefix(marked[i+1:], "|") {
			want = offset
		}
		if got := WholeValues([]byte(text[:offset]), false); got != want {
			t.Errorf("WholeValues(%q) = %d, want %d", text[:offset], got, want)
		}
	}
}

// FuzzWholeValues holds that no beginning of a value is whole, and that all of one is.
func FuzzWholeValues(f *testing.F) {
	f.Add("{\n\"a\": [\n1,\n{}\n]\n}")
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.Trim(text, " \t\r\n")
		if whole := WholeValues([]byte(text), false); whole > 0 && (json.Valid([]byte(text)) || text[whole-1] != '\n') {
			t.Errorf("%d bytes are whole", whole)
		}
		if json.Valid([]byte(text)) && WholeValues([]byte(text+"\n"), false) != len(text)+1 {
			t.Error("it is not whole with its newline")
		}
	})
}
