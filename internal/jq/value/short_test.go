package value

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/testenv"
)

func TestShortCopiesStayInBounds(t *testing.T) {
	for size := range 2*shortText + 2 {
		key, text := strings.Repeat("k", size), strings.Repeat("v", size)
		want := fmt.Sprintf(`{"n":1,"%s":"%s","y":[{"%[1]s":["%[2]s"]}],"z":2}`, key, text)
		spaced := strings.ReplaceAll(want, ":", ": ")
		for _, record := range []string{want, spaced, want + padding[:size/2], spaced + padding + padding} {
			var (
				a       Arena
				scanner scan.Scanner
				batch   scan.Batch
			)
			scanner.Reset(testenv.Guarded(t, []byte(record)))
			if err := scanner.Scan(&batch); err != nil {
				t.Fatal(err)
			}
			for _, v := range []Value{Record(&batch, 0), a.expand(Record(&batch, 0), 0)} {
				for room := range 4 * memberRoom {
					buffer := []byte(strings.Repeat("#", 6*memberRoom))
					if got := string(AppendJSON(buffer[:0:room], v)); got != want || strings.Trim(string(buffer[room:]), "#") != "" {
						t.Fatalf("%s in %d bytes gave %s and left %s", record, room, got, buffer)
					}
				}
			}
		}
	}
}

// spacedValue returns a value as it may be written, and as jq prints it.
func spacedValue(r *rand.Rand, depth int) (spaced, compact string) {
	if depth == 0 || r.IntN(6) == 0 {
		long := `"` + strings.Repeat("x", r.IntN(80)) + `"`
		pair := [][2]string{{"1.50", "1.50"}, {"null", "null"}, {`"\u00e9"`, `"é"`}, {long, long}, {"[ ]", "[]"}, {"{ }", "{}"}}[r.IntN(6)]
		return pair[0], pair[1]
	}
	brackets := []string{"[]", "{}"}[r.IntN(2)]
	for i := range 1 + r.IntN(3)/2 {
		key, plainKey := "", ""
		if brackets == "{}" {
			pair := [][2]string{{"", ""}, {`\/`, "/"}, {padding, padding}}[r.IntN(8)/3]
			key, plainKey = fmt.Sprintf(`"%s%d" : `, pair[0], i), fmt.Sprintf(`"%s%d":`, pair[1], i)
		}
		child, plainChild := spacedValue(r, depth-1)
		spaced, compact = spaced+", "+key+child, compact+","+plainKey+plainChild
	}
	return brackets[:1] + spaced[1:] + brackets[1:], brackets[:1] + compact[1:] + brackets[1:]
}

func TestSpacedTextPrintsCompactly(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		spaced, want := spacedValue(r, r.IntN(2*shallow))
		var (
			scanner scan.Scanner
			batch   scan.Batch
		)
		scanner.Reset([]byte(spaced + strings.Repeat(" ", r.IntN(100))))
		if err := scanner.Scan(&batch); err != nil {
			t.Fatal(err)
		}
		if got := AppendJSON(make([]byte, 0, r.IntN(1000)), Record(&batch, 0)); string(got) != want {
			t.Fatalf("%s gave %s", spaced, got)
		}
	}
}
