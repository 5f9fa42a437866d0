package csv

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/jq/value"
)

// A saver writes random tables as some program with random habits would.
type saver struct {
	r                                     *rand.Rand
	separator, newline, decimal, thousand string
	spaced, quoteAll, trailing            bool
	missing                               string

	showsMark, needsMark bool // some number has only one reading; some has two
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func newSaver(r *rand.Rand) *saver {
	s := &saver{
		r: r, separator: pick(r, ",", ";", "\t", "|"), newline: pick(r, "\n", "\r\n"), decimal: ".", thousand: pick(r, "", "", ",", " ", "'", "\u00a0"),
		spaced: r.IntN(6) == 0, quoteAll: r.IntN(4) == 0, trailing: r.IntN(5) == 0, missing: pick(r, "", "NA", "null", "-", "#N/A"),
	}
	if s.separator != "," && r.IntN(2) == 0 {
		s.decimal, s.thousand = ",", strings.ReplaceAll(s.thousand, ",", ".")
	}
	return s
}

// number returns a cell, and the JSON that it stands for.
func (s *saver) number(fractionDigits int) (cell, json string) {
	whole := strconv.Itoa(s.r.IntN(pick(s.r, 10, 1000, 100_000, 100_000_000)))
	cell, json = whole, whole
	for at := len(whole) - 3; at > 0; at -= 3 {
		cell = cell[:at] + s.thousand + cell[at:]
	}
	if fractionDigits > 0 {
		fraction := fmt.Sprintf("%04d", s.r.IntN(10_000))[:fractionDigits]
		cell, json = cell+s.decimal+fraction, json+"."+fraction
	}
	if marks := strings.Count(cell, ".") + strings.Count(cell, ","); marks == 1 && whole != "0" &&
		len(cell) <= len("999.999") && strings.IndexAny(cell, ".,") == len(cell)-len(".999") {
		s.needsMark = true
	} else if marks > 0 {
		s.showsMark = true
	}
	if s.r.IntN(4) == 0 {
		return "-" + cell, "-" + json
	}
	return cell, json
}

// cell returns one of a column of some kind. That of the first row tells the kind.
func (s *saver) cell(kind int, first bool) (cell, json string) {
	isText := kind >= 6
	switch {
	case !first && s.r.IntN(8) == 0 && isText:
		return "", "null"
	case !first && s.r.IntN(8) == 0 && !isText:
		return s.missing, "null"
	case kind <= 4:
		return s.number(kind)
	case kind == 5:
		cell = pick(s.r, "true", "FALSE", "True")
		return cell, strings.ToLower(cell)
	case kind == 6 && first:
		cell = "00501"
	case kind == 6:
		cell = strconv.Itoa(s.r.IntN(99999))
	case first:
		cell = "word"
	default:
		cell = pick(s.r, "NA", "12", "3,5", "true", "a b", "x, y", "p;q", `5" disk`, `"quoted"`, "two\nlines", "é|", "-", "2026-01-02")
	}
	return cell, string(value.AppendJSON(nil, value.String(cell)))
}

func (s *saver) line(cells ...string) string {
	for i, cell := range cells {
		if s.quoteAll || strings.ContainsAny(cell, s.separator+"\"\n") {
			cells[i] = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
	}
	if s.trailing {
		cells = append(cells, "")
	}
	separator := s.separator
	if s.spaced {
		separator += " "
	}
	return strings.Join(cells, separator) + s.newline
}

// save returns a file, and its transcript with "aside" for the units and the total.
func (s *saver) save() (text string, want []string) {
	r := s.r
	kinds := []int{7, r.IntN(5)}
	for range r.IntN(5) {
		kinds = append(kinds, r.IntN(8))
	}
	names, units, total, numberColumns := make([]string, len(kinds)), make([]string, len(kinds)), make([]string, len(kinds)), 0
	for i, kind := range kinds {
		names[i] = pick(r, "name", "Price, net", "größe", "a b") + string(rune('A'+i))
		if kind <= 4 {
			units[i], total[i], numberColumns = "m/s", "12", numberColumns+1
		}
	}
	padded := append([]string{"Sales report"}, make([]string, len(kinds)-1)...)
	text = pick(r, "", byteOrderMark) + pick(r, "", "", "Sales report"+s.newline, s.line(padded...), "Sales, by month"+s.newline+s.newline,
		"# made today, by hand"+s.newline+"#"+s.newline)
	header := s.line(slices.Clone(names)...)
	text += header
	if numberColumns >= 2 && r.IntN(4) == 0 {
		text, want = text+s.line(units...), append(want, "aside")
	}
	for row := range pick(r, 3, 10, 300) {
		cells, members := make([]string, len(kinds)), make([]string, len(kinds))
		for i, kind := range kinds {
			cells[i], members[i] = s.cell(kind, row == 0)
			members[i] = strconv.Quote(names[i]) + ":" + members[i]
		}
		if strings.Join(cells, "") == "" {
			continue
		}
		text, want = text+s.line(cells...), append(want, "{"+strings.Join(members, ",")+"}")
		if r.IntN(40) == 0 {
			text += pick(r, header, s.newline)
		}
	}
	if r.IntN(4) == 0 {
		total[0] = pick(r, "Total", "SUMME", "Grand total:")
		text, want = text+s.line(total...), append(want, "aside")
	}
	return text, want
}

func TestSavedTablesReadBack(t *testing.T) {
	refused := 0
	for seed := range uint64(600) {
		s := newSaver(rand.New(rand.NewPCG(seed, 3)))
		text, want := s.save()
		var o ReadOptions
		if ambiguous := s.needsMark && !s.showsMark; ambiguous && s.separator == ";" {
			refused++
			if got := read(t, strings.NewReader(text), o, 4096); len(got) != 1 || !strings.Contains(got[0], "--decimal") {
				t.Fatalf("seed %d: %q is not refused: %.300q", seed, text, got)
			}
			o.Decimal = s.decimal[0]
		} else if ambiguous && s.decimal == "," {
			o.Decimal = comma // with tabs, the point is taken
		}
		got := read(t, strings.NewReader(text), o, pick(s.r, 100, 4096))
		for i := range max(len(got), len(want)) {
			gotLine, wantLine := cmp.Or(got[min(i, len(got)):]...), cmp.Or(want[min(i, len(want)):]...)
			if gotLine != wantLine && (wantLine != "aside" || !strings.Contains(gotLine, "if it is data")) {
				t.Errorf("seed %d: %.400q\n got %s\nwant %s", seed, text, gotLine, wantLine)
				break
			}
		}
	}
	if refused == 0 {
		t.Error("no file was ambiguous")
	}
}
