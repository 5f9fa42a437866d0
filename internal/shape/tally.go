package shape

import (
	"bytes"
	"math"
	"unsafe"

	"github.com/axiomhq/hyperloglog"
	"github.com/cespare/xxhash/v2"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
)

// A Tally is the statistics of one place. None depends on the order of the values.
type Tally struct {
	Kinds [value.KindObject + 1]int64 // how many values there were of each

	Numbers Range                  // as they were written
	Strings Range                  // by their bytes, cut to textLimit
	Lengths struct{ Min, Max int } // of the arrays
	// Example is the JSON of a string, number or boolean, cut to about textLimit; nil if there was none.
	Example []byte

	least, most float64 // of the numbers
	exampleRank uint64
	hashes      map[uint64]struct{} // while there are few
	sketch      *hyperloglog.Sketch // after that
}

// A Range is the least and the greatest of some values.
type Range struct{ Min, Max []byte }

const (
	textLimit   = 80
	exactHashes = 512
)

// Count returns how many values there were.
func (t *Tally) Count() (n int64) {
	for _, count := range t.Kinds {
		n += count
	}
	return n
}

// Distinct returns how many different strings, numbers and booleans there were: exactly if they are
// few, and otherwise within about 2%.
func (t *Tally) Distinct() int64 {
	if t.sketch == nil {
		return int64(len(t.hashes))
	}
	scalars := t.Kinds[value.KindBool] + t.Kinds[value.KindNumber] + t.Kinds[value.KindString]
	return min(max(int64(t.sketch.Estimate()), exactHashes), scalars)
}

// Estimated reports whether Distinct is not exact.
func (t *Tally) Estimated() bool { return t.sketch != nil }

// Count adds the records of b to the tallies of o's places. They have been observed, and are as
// jq -c prints them.
func (o *Observer) Count(b *scan.Batch) {
	for _, r := range b.Records {
		o.count(&o.shape.Root, &b.Doc, r.Root)
	}
}

func (o *Observer) count(n *Node, d *scan.Doc, at uint32) {
	if n.Tally == nil {
		n.Tally = new(Tally)
	}
	t, e := n.Tally, &d.Tape[at]
	text, end := d.Text[e.Start:e.End], at+e.Span
	switch e.Kind {
	case scan.Null:
		t.Kinds[value.KindNull]++
	case scan.False, scan.True:
		t.addScalar(value.KindBool, text)
	case scan.Number:
		t.addNumber(text, value.Literal(unsafe.String(&text[0], len(text))).Float())
		t.addScalar(value.KindNumber, text)
	case scan.String:
		characters := text[1 : len(text)-1]
		if e.Flags&scan.Escaped != 0 {
			o.characters = scan.Unescape(o.characters[:0], characters)
			characters = o.characters
		}
		t.addString(characters)
		t.addScalar(value.KindString, text)
	case scan.Array:
		length := 0
		for i := at + 1; i < end; i, length = i+d.Tape[i].Span, length+1 {
			if n.Elem != nil {
				o.count(n.Elem, d, i)
			}
		}
		t.addLength(length)
		t.Kinds[value.KindArray]++
	case scan.Object:
		t.Kinds[value.KindObject]++
		for i, field := at+1, -1; i < end && !n.Wide; i += d.Tape[i].Span {
			field = n.Find(d, &d.Tape[i], field+1)
			o.count(n.Fields[field], d, i)
		}
	}
}

func (t *Tally) addScalar(kind value.Kind, text []byte) {
	t.Kinds[kind]++
	hash := xxhash.Sum64(text)
	t.addHash(hash)
	// The example is the value with the least hash, but one that is short and not empty comes first.
	rank := hash >> 1
	if len(text) > textLimit || string(text) == `""` {
		rank |= 1 << 63
	}
	if t.Example == nil || rank < t.exampleRank {
		t.Example, t.exampleRank = shortened(text), rank
	}
}

// shortened returns a copy of a scalar's JSON, with a long string cut short.
func shortened(text []byte) []byte {
	if len(text) <= textLimit || text[0] != '"' {
		return bytes.Clone(text)
	}
	characters := scan.Unescape(nil, text[1:len(text)-1])
	if len(characters) > textLimit {
		characters = append(bytes.ToValidUTF8(characters[:textLimit], nil), "…"...)
	}
	return value.AppendJSON(nil, value.View(characters))
}

func (t *Tally) addHash(hash uint64) {
	if t.sketch != nil {
		t.sketch.InsertHash(hash)
		return
	}
	if _, ok := t.hashes[hash]; ok {
		return
	}
	if t.hashes == nil {
		t.hashes = map[uint64]struct{}{}
	}
	t.hashes[hash] = struct{}{}
	if len(t.hashes) > exactHashes {
		t.startSketch()
	}
}

func (t *Tally) startSketch() {
	t.sketch = hyperloglog.NewNoSparse()
	for hash := range t.hashes {
		t.sketch.InsertHash(hash)
	}
	t.hashes = nil
}

func (t *Tally) addNumber(text []byte, f float64) {
	first := t.Numbers.Min == nil
	if first || f < t.least || f == t.least && compareSpellings(text, t.Numbers.Min) < 0 {
		t.least, t.Numbers.Min = f, append(t.Numbers.Min[:0], text...)
	}
	if first || f > t.most || f == t.most && compareSpellings(text, t.Numbers.Max) > 0 {
		t.most, t.Numbers.Max = f, append(t.Numbers.Max[:0], text...)
	}
}

// compareSpellings orders two numbers that are the same float64: exactly, and then by their text.
func compareSpellings(a, b []byte) int {
	if bytes.Equal(a, b) {
		return 0
	}
	if order := new(value.Arena).Compare(value.Literal(string(a)), value.Literal(string(b))); order != 0 {
		return order
	}
	return bytes.Compare(a, b)
}

func (t *Tally) addString(characters []byte) {
	characters = characters[:min(len(characters), textLimit)]
	switch r := &t.Strings; {
	case r.Min == nil:
		r.Min, r.Max = append([]byte{}, characters...), append([]byte{}, characters...)
	case bytes.Compare(characters, r.Max) > 0:
		r.Max = append(r.Max[:0], characters...)
	case bytes.Compare(characters, r.Min) < 0:
		r.Min = append(r.Min[:0], characters...)
	}
}

// addLength comes before the array is counted.
func (t *Tally) addLength(length int) {
	if t.Kinds[value.KindArray] == 0 {
		t.Lengths.Min = math.MaxInt
	}
	t.Lengths.Min, t.Lengths.Max = min(t.Lengths.Min, length), max(t.Lengths.Max, length)
}

// AddTallies adds o's tallies to those of s, which has had all of o's Changes.
func (s *Shape) AddTallies(o *Observer) { addTallies(&s.Root, &o.shape.Root) }

func addTallies(to, from *Node) {
	if from.Tally == nil {
		return
	}
	if to.Tally == nil {
		to.Tally = new(Tally)
	}
	to.Tally.add(from.Tally)
	for _, field := range from.Fields {
		if i, ok := to.index[field.Key]; ok {
			addTallies(to.Fields[i], field)
		}
	}
	if to.Elem != nil && from.Elem != nil {
		addTallies(to.Elem, from.Elem)
	}
}

func (t *Tally) add(other *Tally) {
	if other.Kinds[value.KindNumber] > 0 {
		t.addNumber(other.Numbers.Min, other.least)
		t.addNumber(other.Numbers.Max, other.most)
	}
	if other.Kinds[value.KindString] > 0 {
		t.addString(other.Strings.Min)
		t.addString(other.Strings.Max)
	}
	if other.Kinds[value.KindArray] > 0 {
		t.addLength(other.Lengths.Min)
		t.Lengths.Max = max(t.Lengths.Max, other.Lengths.Max)
	}
	for kind, count := range other.Kinds {
		t.Kinds[kind] += count
	}
	if other.Example != nil && (t.Example == nil || other.exampleRank < t.exampleRank) {
		t.Example, t.exampleRank = other.Example, other.exampleRank
	}
	for hash := range other.hashes {
		t.addHash(hash)
	}
	if other.sketch != nil {
		if t.sketch == nil {
			t.startSketch()
		}
		_ = t.sketch.Merge(other.sketch) // fails only if the precisions differ
	}
}
