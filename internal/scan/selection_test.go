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

func repeatsKey(b *Batch, r Record) bool {
	var again Batch
	s := parserOnly(false)
	s.Reset(b.Text[b.Tape[r.Root].Start:b.Tape[r.Root].End])
	return s.Scan(&again) == nil && again.Tape[0].Flags&Repeated != 0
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
			if repeatsKey(&b, r) {
				tape[0].Flags = 0
			}
			events, surplus = append(events, fmt.Sprint(r.Line, tape)), surplus+int(b.Tape[r.Root].Span)-len(tape)
		}
	}
}

// checkSelection fails unless every matcher finds the errors that the parser does, and what is wanted.
func checkSelection(t *testing.T, text []byte, wanted Selection) {
	t.Helper()
	oneLine := len(text)%2 == 0
	want, _ := selectedTranscript(parserOnly(oneLine), text, wanted)
	eachPath(func(name string) {
		for _, anyKeys := range []bool{false, true} {
			s := Scanner{OneLine: oneLine, Wanted: wanted, layouts: layouts{anyKeys: anyKeys}}
			if got, _ := selectedTranscript(&s, text, wanted); !slices.Equal(got, want) {
				t.Fatalf("%s, wanting %v with anyKeys %t, differs from the parser on\n%s", name, wanted, anyKeys, text)
			}
		}
	})
}

func FuzzSelection(f *testing.F) {
	for i, s := range samples {
		f.Add([]byte(s), []byte(s), uint32(i))
	}
	f.Fuzz(func(t *testing.T, lesson, text []byte, seed uint32) {
		checkSelection(t, append(bytes.Repeat(append(slices.Clip(lesson), '\n'), 4), padded(text)...), lottery(seed))
	})
}

// randomValue makes values of few enough layouts for the matcher to learn them.
func randomValue(r *rand.Rand, depth int) string {
	pick := func(options ...string) string { return options[r.IntN(len(options))] }
	if depth == 0 || r.IntN(4) == 0 {
		return pick(`1`, `-2.5e3`, `null`, `true`, `"a"`, `"]}"`, `"\n"`, `"\u00e9"`, `[]`, `{}`, `[ ]`)
	}
	parts := make([]string, 1+r.IntN(3))
	keys := []string{`"a":`, pick(`"b":`, `"b": `, `"\u0062":`, `"a":`), `"a key with spaces, [brackets] and more than 32 bytes":`}
	r.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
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
	for seed := range uint64(100) {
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
		checkSelection(t, text, lottery(seed))
	}
}

func TestMatcherLeavesOutWhatIsNotWanted(t *testing.T) {
	const copies, leftToParser = 200, 10
	eachPath(func(name string) {
		for seed := range lottery(20) {
			for _, sample := range samples[:learnable] {
				text := bytes.Repeat([]byte(sample+"\n"), copies)
				_, all := selectedTranscript(parserOnly(false), text, seed)
				if _, left := selectedTranscript(&Scanner{Wanted: seed}, text, seed); left*copies > all*leftToParser {
					t.Errorf("%s left %d of %d unwanted entries in %s", name, left, all, sample)
				}
			}
		}
	})
}

// only is the Selection of the members with these keys.
type only []string

func (keys only) OfElements() Selection { return nil }

func (keys only) OfMember(key string) Selection {
	if !slices.Contains(keys, key) {
		return nil
	}
	return everything{}
}

// After records with their keys in any order, the graph has a path for nearly any run of keys.
func TestWantedKeyThatComesTwice(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var text []byte
	for n := range 1500 {
		keys := r.Perm(4)
		if n%10 == 0 {
			keys = slices.Insert(keys, r.IntN(5), r.IntN(4))
		}
		text = append(text, '{')
		for i, key := range keys {
			text = fmt.Appendf(text, `"k%d":%d,`, key, i)
		}
		text = append(text[:len(text)-1], "}\n"...)
	}
	checkSelection(t, text, only{"k0"})
	checkSelection(t, text, only{"k1", "k3"})
}

func TestMatcherLearnsRecordsThatVaryWhereTheyAreNotWanted(t *testing.T) {
	const records = 3000
	r := rand.New(rand.NewPCG(1, 1))
	var optionalKeys, keysThatAreData []byte
	for i := range records {
		optionalKeys = append(optionalKeys, '{')
		for key := range 20 {
			if r.IntN(2) == 0 {
				optionalKeys = fmt.Appendf(optionalKeys, `"k%d":1,`, key)
			}
		}
		optionalKeys = append(optionalKeys, `"id":1}`+"\n"...)
		keysThatAreData = fmt.Appendf(keysThatAreData, `{"users":{"u%d":{"seen":{"d%d":1}},"v%[1]d":[]},"id":1}`+"\n", i, r.Int())
	}
	for _, text := range [][]byte{optionalKeys, keysThatAreData} {
		s, before := Scanner{Wanted: only{"id", "k7"}}, 0
		for range 5 {
			before = s.layouts.parsed
			s.Reset(text)
			if err := s.ScanAll(new(Batch)); err != nil {
				t.Fatal(err)
			}
		}
		if parsed := s.layouts.parsed - before; parsed > records/20 {
			t.Errorf("the parser still read %d of %d records like %.60s", parsed, records, text)
		}
	}
}
