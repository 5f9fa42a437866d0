package shred

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
)

// A row that must wait is kept as bytes, from which it comes back with its marks. That is a stored
// format, since a run that can resume keeps such rows. One that was read as JSON stays that, on one
// line. Any other is packedRow, a length of four bytes, and a packed value.
const (
	packedRow  = 1 // which JSON never has
	packedHead = 1 + 4
)

// AppendRow appends an object as a row.
func AppendRow(dst []byte, a *value.Arena, row value.Value) []byte {
	if d, at, ok := row.OnTape(); ok {
		if text := d.Text[d.Tape[at].Start:d.Tape[at].End]; row.CopiesAsJSON() || bytes.IndexByte(text, '\n') < 0 {
			return append(append(dst, text...), '\n')
		}
	} else if row.CopiesAsJSON() {
		return append(value.AppendJSON(dst, row), '\n')
	}
	start := len(dst)
	dst = a.Pack(append(dst, packedRow, 0, 0, 0, 0), row)
	binary.LittleEndian.PutUint32(dst[start+1:], uint32(len(dst)-start-packedHead))
	return dst
}

// CutRows returns the length of the fewest whole rows at the start of text that have at least so
// many bytes. If there are not that many, it returns the length of all the whole rows.
func CutRows(text []byte, least int) (length int) {
	for length < min(least, len(text)) {
		rest := text[length:]
		if rest[0] == packedRow {
			if len(rest) < packedHead || len(rest)-packedHead < int(binary.LittleEndian.Uint32(rest[1:])) {
				break
			}
			length += packedHead + int(binary.LittleEndian.Uint32(rest[1:]))
			continue
		}
		wanted := min(least-length, len(rest))
		if lines := bytes.IndexByte(rest[:wanted], packedRow); lines >= 0 {
			length += lines
		} else if end := bytes.IndexByte(rest[wanted-1:], '\n'); end >= 0 {
			return length + wanted + end
		} else {
			return length + bytes.LastIndexByte(rest, '\n') + 1
		}
	}
	return length
}

// A RowReader gives rows back as values, on one goroutine. The zero RowReader is ready.
type RowReader struct {
	// Bundle is given each bundle in its turn among the rows. If it is nil, there must be none.
	Bundle func(Bundle) error

	scanner scan.Scanner
	batch   scan.Batch
	arena   value.Arena
}

// Each calls visit with each of some whole rows, which is valid during the call.
func (r *RowReader) Each(rows []byte, visit func(value.Value) error) (err error) {
	for len(rows) > 0 && err == nil {
		if rows[0] == packedRow && rows[packedHead] == bundleTag && r.Bundle != nil {
			end := packedHead + int(binary.LittleEndian.Uint32(rows[1:]))
			rows, err = rows[end:], r.Bundle(rows[packedHead+1:end])
			continue
		}
		if rows[0] == packedRow {
			r.arena.Reset()
			var row value.Value
			row, rows = r.arena.Unpack(rows[packedHead:])
			err = visit(row)
			continue
		}
		end := bytes.IndexByte(rows, packedRow)
		if end < 0 {
			end = len(rows)
		}
		rows, err = rows[end:], r.eachLine(rows[:end], visit)
	}
	return err
}

func (r *RowReader) eachLine(lines []byte, visit func(value.Value) error) error {
	if len(lines) > scan.MaxText {
		return errors.New("a result of over 2 GiB cannot be a row")
	}
	r.scanner.Reset(lines)
	for {
		err := r.scanner.Scan(&r.batch)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("a result cannot be a row: %w", err)
		}
		for i := range r.batch.Records {
			row := value.Record(&r.batch, i)
			if row.Kind() != value.KindObject {
				return errors.New("a row is not an object")
			}
			if err := visit(row); err != nil {
				return err
			}
		}
	}
}
