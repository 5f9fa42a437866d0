package csv

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// A quote around the first cell of each row changes no record, and keeps every row from being plain.
func TestPlainRowsAgreeWithOthers(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 4))
		separator, width := pick(r, ",", "\t", "|"), 2+r.IntN(20)
		names := make([]string, width)
		for i := range names {
			names[i] = "name" + string(rune('a'+i))
		}
		header := strings.Join(names, separator) + "\n"
		plain, quoted := header, header
		for line := range 300 {
			cells := make([]string, width)
			for i := range cells {
				cells[i] = pick(r, "word", "é", "two words", strings.Repeat("x", 1+r.IntN(60)))
				if i%2 == 1 {
					cells[i] = pick(r, "1", "25", "0.5", "-3", "123456789.25")
				}
			}
			switch at := r.IntN(40 * width); {
			case line < 20:
			case at < width:
				cells[at] = pick(r, "", "", "NA", `a\b`, strings.Repeat("y", 70))
			case at < 2*width:
				cells = pick(r, names, make([]string, width), cells[1:], append(cells, "more"))
			}
			end := strings.Join(append([]string{""}, cells[1:]...), separator) + pick(r, "\n", "\n", "\r\n", "\r\n", "\r\r\n", "\n\n")
			plain += cells[0] + end
			if cells[0] == "" || cells[0] == names[0] {
				quoted += cells[0] + end
			} else {
				quoted += `"` + cells[0] + `"` + end
			}
		}
		skipped := r.Uint32() | pick[uint32](r, 0, 0, 0, 1<<32-1)
		o := ReadOptions{SkipLines: new(0), Wanted: func(name string) bool { return skipped>>(name[len(name)-1]-'a')&1 == 0 }}
		size := pick(r, 500, 1<<15)
		if got, want := read(t, strings.NewReader(plain), o, size), read(t, strings.NewReader(quoted), o, size); !slices.Equal(got, want) || len(want) < 250 {
			t.Fatalf("seed %d: %d and %d records differ:\n%.500q\n%.500q", seed, len(got), len(want), got, want)
		}
	}
}
