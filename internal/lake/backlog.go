package lake

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// A hold keeps the rows of any number of partitions in one file that only grows. Each piece there
// begins with the place of its partition's piece before, so memory holds only the last.
type hold struct {
	file interface {
		io.Writer
		io.ReaderAt
	}
	size int64
	head []byte // scratch for push
}

// A backlog is one partition's rows in a hold. Checkpoints store it, so its fields are a stored format.
type backlog struct {
	Last int64 `json:"last"` // the offset of its last piece
	Size int64 `json:"size"` // of its text
	Rows int64 `json:"rows"`
}

// A pieceHeader is stored as four numbers of eight bytes, before the piece's marks and text.
type pieceHeader struct {
	before int64 // the offset of the piece before, or -1
	rows   int64
	marks  int64 // their size
	text   int64 // its size
}

const pieceHeaderSize = 32

var errDamagedHold = errors.New("the rows that were set aside are damaged")

// push adds r to the end of b.
func (h *hold) push(b *backlog, r rows) error {
	if r.count == 0 {
		return nil
	}
	before := b.Last
	if b.Rows == 0 {
		before = -1
	}
	h.head = h.head[:0]
	for _, n := range [...]int64{before, r.count, int64(len(r.marks)), int64(len(r.text))} {
		h.head = binary.LittleEndian.AppendUint64(h.head, uint64(n))
	}
	h.head = append(h.head, r.marks...)
	if _, err := h.file.Write(h.head); err != nil {
		return err
	}
	if _, err := h.file.Write(r.text); err != nil {
		return err
	}
	*b = backlog{Last: h.size, Size: b.Size + int64(len(r.text)), Rows: b.Rows + r.count}
	h.size += int64(len(h.head) + len(r.text))
	return nil
}

// A heldPiece is where the marks of a piece begin, and what follows there.
type heldPiece struct {
	offset int64
	pieceHeader
}

// pieces returns those of b, in order.
func (h *hold) pieces(b backlog) (pieces []heldPiece, _ error) {
	var raw [pieceHeaderSize]byte
	number := func(i int) int64 { return int64(binary.LittleEndian.Uint64(raw[8*i:])) }
	for at, left := b.Last, b.Rows; left > 0; {
		if err := h.read(raw[:], at); err != nil {
			return nil, err
		}
		p := heldPiece{at + pieceHeaderSize, pieceHeader{number(0), number(1), number(2), number(3)}}
		if p.before >= at || p.rows < 1 || p.rows > min(left, p.marks) || p.text < 0 || p.marks > h.size-p.offset-p.text {
			return nil, errDamagedHold
		}
		pieces, at, left = append(pieces, p), p.before, left-p.rows
	}
	slices.Reverse(pieces)
	return pieces, nil
}

func (h *hold) read(p []byte, offset int64) error {
	n, err := h.file.ReadAt(p, offset)
	if n == len(p) {
		return nil
	} else if errors.Is(err, io.EOF) {
		return errDamagedHold
	}
	return err
}

// replay gives the rows of b and then last to emit, at least pieceSize at a time until the end. They
// are valid during the call. Several replays may run at once, but not during a push.
func (h *hold) replay(b backlog, last rows, emit func(rows) error) error {
	if b.Rows == 0 {
		return emit(last)
	}
	pieces, err := h.pieces(b)
	if err != nil {
		return err
	}
	var piece []byte
	gathered := rows{text: make([]byte, 0, min(b.Size, 2*pieceSize)+int64(len(last.text)))}
	for _, p := range pieces {
		piece = slices.Grow(piece[:0], int(p.marks+p.text))[:p.marks+p.text]
		if err := h.read(piece, p.offset); err != nil {
			return err
		}
		if len(gathered.text) >= pieceSize {
			if err := emit(gathered); err != nil {
				return err
			}
			gathered = rows{text: gathered.text[:0], marks: gathered.marks[:0]}
		}
		gathered.append(rows{text: piece[p.marks:], marks: piece[:p.marks], count: p.rows})
	}
	gathered.append(last)
	return emit(gathered)
}
