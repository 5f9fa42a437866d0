// Package scan validates JSON and indexes it in the same pass.
//
// The index is a tape: one [Entry] for each value, in document order. A record is
// read in one of two ways, with the same result. The parser (parse.go) reads anything.
// The matcher (match.go, and its vector twin) reads only records that are laid out
// like ones the parser has already seen (layout.go), and is several times faster,
// because all that lies between two values is then checked by one wide compare.
package scan

const (
	// MaxDepth is the deepest nesting of arrays and objects that is accepted.
	MaxDepth = 10000
	// MaxText is the length of the longest text that a Scanner takes.
	MaxText = 1<<31 - 1
)

// Kind is the type of a value. The order is jq's sort order.
type Kind uint8

// The kinds of value.
const (
	Null Kind = iota
	False
	True
	Number
	String
	Array
	Object
)

// Flags say what an entry's text needs before it can be used.
type Flags uint8

const (
	// Escaped marks a string that holds a backslash or DEL.
	Escaped Flags = 1 << iota
	// Dirty marks text that is not as jq would print it. Among arrays and
	// objects only a record's root is marked, if anything inside it is dirty.
	Dirty
	// KeyEscaped marks a member whose key holds a backslash or DEL.
	KeyEscaped
	// Repeated marks the root of a record in which some object has a key twice,
	// so that the tape leaves out part of its text.
	Repeated
)

// Verbatim marks a string whose characters stand between its quotes with no escapes, whatever they are.
// The text of its record is then no JSON, so the scanner never gives it.
const Verbatim = Dirty

// An Entry locates one value. An array's elements, or an object's members, follow
// their parent, each Span entries after the one before. No object has a key twice:
// as in jq, the last value stands in the place of the first.
//
// The assembly depends on this layout.
type Entry struct {
	Start, End uint32 // the value's text, quotes included
	Span       uint32 // entries that it takes up, its own included
	KeyBack    uint32 // for a member, how far before Start its key's characters begin
	KeyLen     uint32
	Depth      uint16 // containers around it
	Kind       Kind
	Flags      Flags
}

// A Doc is text and its index.
type Doc struct {
	Text []byte
	Tape []Entry
}

// Key returns a member's key as written, without quotes.
func (d *Doc) Key(e *Entry) []byte {
	return d.Text[e.Start-e.KeyBack:][:e.KeyLen]
}

// A Record is a top-level value.
type Record struct {
	Root uint32 // its place on the tape
	Line uint32 // newlines in the text before it
}

// A Batch is a run of valid records. Its slices are reused by the next scan into it.
type Batch struct {
	Doc
	Records []Record
}

// Source returns record i as it was read.
func (b *Batch) Source(i int) []byte {
	e := &b.Tape[b.Records[i].Root]
	return b.Text[e.Start:e.End]
}

// Offset returns where record i starts in the text.
func (b *Batch) Offset(i int) int { return int(b.Tape[b.Records[i].Root].Start) }
