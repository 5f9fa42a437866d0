package scan

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// A lottery is a Selection that wants about two in three of the children at each place.
type lottery uint32

func (l lottery) OfMember(key string) Selection {
	drawn := crc32.ChecksumIEEE(fmt.Append(nil, uint32(l), key))
	if drawn%3 == 0 {
		return nil
	}
	return lottery(drawn)
}

func (l lottery) OfElements() Selection { return l.OfMember("[]") }

// appendSelected appends the entries of value i that wanted asks for.
func appendSelected(tape []Entry, d *Doc, i int, wanted Selection) []Entry {
	if wanted == nil {
		return tape
	}
	e, self := d.Tape[i], len(tape)
	tape = append(tape, e)
	for c := i + 1; c < i+int(e.Span); c += int(d.Tape[c].Span) {
		child := wanted.OfElements()
		if e.Kind == Object {
			child = wanted.OfMember(string(Unescape(nil, d.Key(&d.Tape[c]))))
		}
		tape = appendSelected(tape, d, c, child)
	}
	tape[self].Span = uint32(len(tape) - self)
	return tape
}

// selectedTranscript is transcript with only the entries that wanted asks for. It also counts the others.
func selectedTranscript(s *Scanner, text []byte, wanted Selection) (events []string, surplus int) {
	var b Batch
	for s.Reset(text); ; {
		err := s.Scan(&b)
		if errors.Is(err, io.EOF) {
			return events, surplus
		}
		if bad, ok := errors.AsType[*Error](err); ok {
			events = append(events, fmt.Sprintf("%+v", *bad))
		}
		for _, r := range b.Records {
			tape := appendSelected(nil, &b.Doc, int(r.Root), wanted)
			events, surplus = append(events, fmt.Sprint(r.Line, tape)), surplus+int(b.Tape[r.Root].Span)-len(tape)
		}
	}
}

// randomValue makes values of few enough layouts for the matcher to learn them.
func randomValue(r *rand.Rand, depth int) string {
	pick := func(options ...string) string { return options[r.IntN(len(options))] }
	if depth == 0 || r.IntN(4) == 0 {
		return pick(`1`, `-2.5e3`, `null`, `true`, `"a"`, `"]}"`, `"\n"`, `"\u00e9"`, `[]`, `{}`, `[ ]`)
	}
	parts := make([]string, 1+r.IntN(3))
	keys := []string{`"a":`, pick(`"b":`, `"b": `, `"\u0062":`, `"a":`), `"a key with spaces, [brackets] and more than 32 bytes":`}
	brackets := pick("[]", "{}", "{}")
	for i := range parts {
		parts[i] = randomValue(r, depth-1)
		if brackets == "{}" {
			parts[i] = keys[i] + parts[i]
		}
	}
	return brackets[:1] + strings.Join(parts, ",") + brackets[1:]
}

func TestSelectionChangesNothingThatIsWanted(t *testing.T) {
	const damage = "{}[]\",:\\ \n01-.ex\x00\x7f\xff"
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 0))
		kinds := make([]string, 1+r.IntN(12))
		for i := range kinds {
			kinds[i] = randomValue(r, 1+r.IntN(4))
		}
		var text []byte
		for range 120 {
			record := []byte(kinds[r.IntN(len(kinds))])
			if r.IntN(4) == 0 {
				at := r.IntN(len(record))
				record = slices.Replace(record, at, at+r.IntN(2), []byte{damage[r.IntN(len(damage))]}[:r.IntN(2)]...)
			}
			text = append(append(text, record...), '\n')
		}
		wanted, oneLine := lottery(seed), seed%2 == 0
		want, _ := selectedTranscript(parserOnly(oneLine), text, wanted)
		eachPath(func(name string) {
			if got, _ := selectedTranscript(&Scanner{OneLine: oneLine, Wanted: wanted}, text, wanted); !slices.Equal(got, want) {
				t.Fatalf("seed %d: %s differs from the parser on\n%s", seed, name, text)
			}
		})
	}
}

func TestMatcherLeavesOutWhatIsNotWanted(t *testing.T) {
	const copies, leftToParser = 200, 10
	eachPath(func(name string) {
		for seed := range lottery(20) {
			for _, sample := range samples[:3] {
				text := bytes.Repeat([]byte(sample+"\n"), copies)
				_, all := selectedTranscript(parserOnly(false), text, seed)
				if _, left := selectedTranscript(&Scanner{Wanted: seed}, text, seed); left*copies > all*leftToParser {
					t.Errorf("%s left %d of %d unwanted entries in %s", name, left, all, sample)
				}
			}
		}
	})
}
