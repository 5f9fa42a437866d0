package endpoint

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A framer puts its length before each result, and ends the results of a record with a length of zero.
// A bulk API takes an action and its document as two results, which must not go in different requests.
type framer struct{ printer *format.Printer }

const lengthSize = 4

func (f framer) Append(dst []byte, v value.Value) ([]byte, error) {
	start := len(dst)
	framed, err := f.printer.Append(binary.LittleEndian.AppendUint32(dst, 0), v)
	if err != nil {
		return dst, err
	}
	binary.LittleEndian.PutUint32(framed[start:], uint32(len(framed)-start-lengthSize))
	return framed, nil
}

// EndRecord implements format.RecordEnder.
func (framer) EndRecord(dst []byte) []byte { return binary.LittleEndian.AppendUint32(dst, 0) }

// A batch is the results that wait to be posted.
type batch struct {
	text  []byte
	start int // of the first result in text; what lies before it has been posted
	ends  []end
}

// An end is that of one result in the text of a batch.
type end struct {
	at       int
	ofRecord bool // it is the last result of its record
}

// add takes the results that a framer has printed.
func (b *batch) add(framed []byte) {
	if b.start > 0 {
		b.text = slices.Delete(b.text, 0, b.start)
		for i := range b.ends {
			b.ends[i].at -= b.start
		}
		b.start = 0
	}
	for len(framed) > 0 {
		size := lengthSize + int(binary.LittleEndian.Uint32(framed))
		if size > lengthSize {
			b.text = append(b.text, framed[lengthSize:size]...)
			b.ends = append(b.ends, end{at: len(b.text)})
		} else if len(b.ends) > 0 {
			b.ends[len(b.ends)-1].ofRecord = true
		}
		framed = framed[size:]
	}
}

// fills reports whether there is enough for a request of so many bytes or results.
func (b *batch) fills(size, results int64) bool {
	return int64(len(b.text)-b.start) >= size || int64(len(b.ends)) >= results
}

// cut returns how many results go in the next request: the whole records that fit, or if not even one
// does, as many of its results as fit, and at least one.
func (b *batch) cut(size, results int64) int {
	fit, whole := 1, 0
	for i, end := range b.ends {
		if int64(end.at-b.start) > size || int64(i) >= results {
			break
		}
		fit = i + 1
		if end.ofRecord {
			whole = fit
		}
	}
	return cmp.Or(whole, fit)
}

// first returns the text of the first n results.
func (b *batch) first(n int) []byte { return b.text[b.start:b.ends[n-1].at] }

func (b *batch) drop(n int) { b.start, b.ends = b.ends[n-1].at, b.ends[n:] }
