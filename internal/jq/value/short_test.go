package value

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/testenv"
)

func TestShortCopiesStayInBounds(t *testing.T) {
	for size := range 2 * shortText {
		key, text := strings.Repeat("k", size), strings.Repeat("v", size)
		want := fmt.Sprintf(`{"n":1,"%s":"%s","z":2}`, key, text)
		spaced := strings.ReplaceAll(want, ":", ": ")
		for _, record := range []string{want, spaced, want + padding[:size/2], spaced + padding} {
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
				for room := range 2 * memberRoom {
					buffer := []byte(strings.Repeat("#", 4*memberRoom))
					if got := string(AppendJSON(buffer[:0:room], v)); got != want || strings.Trim(string(buffer[room:]), "#") != "" {
						t.Fatalf("%s in %d bytes gave %s and left %s", record, room, got, buffer)
					}
				}
			}
		}
	}
}
