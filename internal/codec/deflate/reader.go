package deflate

import (
	"encoding/binary"
	"errors"
	"io"
)

// ErrCorrupt means that the input breaks the rules of the format.
var ErrCorrupt = errors.New("the compressed data is corrupt")

// ErrMark is what Read returns, with StopAtMarks, after the text before two empty stored blocks in a
// row. The next Read goes on.
var ErrMark = errors.New("a mark")

// errStarved means that the next step needs input that has not been read yet.
// The step has changed nothing, and is taken again when there is more.
var errStarved = errors.New("starved")

const (
	inputSize  = 128 << 10
	outputSize = Window + 128<<10
	// Steps read and write past the ends, and check afterwards. A header is
	// the longest read, a match with its last wide move the longest write.
	inputSlack  = 1024
	outputSlack = 512
)

// What a Reader expects next.
const (
	atHeader = iota
	inStored
	inCodes
	atMark
	atEnd
)

// A Reader decodes deflate streams, and gives access to the bytes between
// them. It reads the source only when it has nothing to return, so whatever
// has arrived comes out at once, flushed or not.
type Reader struct {
	StopAtMarks bool // see ErrMark

	src    io.Reader
	srcErr error
	err    error

	state  int
	final  bool // the current block is the last
	fixed  bool // the tables hold the fixed codes
	stored int  // bytes left in a stored block
	empty  int  // stored blocks in a row, up to the current one, that have no bytes

	pos, end         int // in bits: what is not yet decoded of in
	returned, filled int // in bytes: what is not yet returned of out

	literals, distances table
	in                  [inputSize + inputSlack]byte
	out                 [outputSize + outputSlack]byte
}

// NewReader returns a Reader that stands between streams: call Start to read one.
func NewReader(src io.Reader) *Reader { return &Reader{src: src, state: atEnd} }

// Reset makes r as NewReader would, and keeps its buffers.
func (r *Reader) Reset(src io.Reader) {
	r.src, r.srcErr, r.err, r.state = src, nil, nil, atEnd
	r.pos, r.end, r.returned, r.filled, r.StopAtMarks = 0, 0, 0, 0, false
}

// Start begins a stream at the next byte.
func (r *Reader) Start() { r.state, r.returned, r.filled, r.empty = atHeader, 0, 0, 0 }

// Unread returns the bytes that r has taken from the source and not used, which are valid until the next
// call. r goes on with whatever the source gives next. Call it only at a mark or between streams.
func (r *Reader) Unread() []byte {
	r.align()
	unused := r.in[r.pos/8 : r.end/8]
	r.pos, r.end, r.srcErr = 0, 0, nil
	return unused
}

// History returns the text that the next block may refer to, which is valid until the next call.
func (r *Reader) History() []byte { return r.out[max(r.filled-Window, 0):r.filled] }

// Remember adds the History of a Reader that has decoded some blocks in r's place. Call it only at a mark.
func (r *Reader) Remember(history []byte) {
	kept := copy(r.out[:], r.History())
	r.filled = kept + copy(r.out[kept:], history)
	r.returned = r.filled
}

// BetweenBlocks reports whether r has decoded every bit that it has read, as whole blocks of a stream that goes on.
func (r *Reader) BetweenBlocks() bool { return r.state == atHeader && r.pos == r.end }

// ReadByte returns the next byte of the source. Call it only between streams.
func (r *Reader) ReadByte() (byte, error) {
	r.align()
	if r.pos == r.end {
		if err := r.refill(); err != nil {
			return 0, err
		}
	}
	r.pos += 8
	return r.in[r.pos/8-1], nil
}

// Read returns io.EOF at the end of the stream. If the source ends, fails or is
// corrupt before that, the error comes after everything that could be decoded.
func (r *Reader) Read(p []byte) (n int, _ error) {
	for starved := false; ; {
		copied := copy(p[n:], r.out[r.returned:r.filled])
		n, r.returned = n+copied, r.returned+copied
		switch {
		case n == len(p), n > 0 && (starved || r.err != nil || r.state >= atMark):
			return n, nil
		case r.err != nil:
			return 0, r.err
		case r.state == atEnd:
			return 0, io.EOF
		case r.state == atMark:
			r.state, r.empty = atHeader, 0
			return 0, ErrMark
		case starved:
			starved, r.err = false, r.refill()
			if r.err == io.EOF { //nolint:errorlint // only a bare io.EOF is a clean end
				r.err = io.ErrUnexpectedEOF
			}
		default:
			if err := r.step(); err == errStarved { //nolint:errorlint // never wrapped
				starved = true
			} else {
				r.err = err
			}
		}
	}
}

// refill reads at least one more byte.
func (r *Reader) refill() error {
	kept := copy(r.in[:], r.in[r.pos/8:r.end/8])
	n := 0
	for n == 0 && r.srcErr == nil {
		n, r.srcErr = r.src.Read(r.in[kept:inputSize])
	}
	r.pos, r.end = r.pos%8, 8*(kept+n)
	if n == 0 {
		return r.srcErr
	}
	return nil
}

// step decodes until a block ends, the output is full or the input runs out.
// Everything decoded before has been returned.
func (r *Reader) step() error {
	if r.filled >= outputSize {
		r.filled = copy(r.out[:], r.out[r.filled-Window:r.filled])
		r.returned = r.filled
	}
	switch r.state {
	case inStored:
		return r.copyStored()
	case inCodes:
		return r.decodeCodes()
	default:
		start := r.pos
		state, ok := r.readHeader()
		if r.pos > r.end { // whatever it made of the bytes past the end
			r.pos = start
			return errStarved
		} else if !ok {
			return ErrCorrupt
		}
		r.state, r.empty = state, r.empty+1
		if state != inStored || r.stored > 0 {
			r.empty = 0
		}
		return nil
	}
}

func (r *Reader) endBlock() {
	switch {
	case r.final:
		r.state = atEnd
	case r.StopAtMarks && r.empty >= 2:
		r.state = atMark
	default:
		r.state = atHeader
	}
}

func (r *Reader) align() { r.pos = (r.pos + 7) &^ 7 }

// peek returns at least 56 bits from pos on.
func (r *Reader) peek(pos int) uint64 { return binary.LittleEndian.Uint64(r.in[pos>>3:]) >> (pos & 7) }

func (r *Reader) take(n int) int {
	r.pos += n
	return int(r.peek(r.pos-n) & (1<<n - 1))
}

func (r *Reader) copyStored() error {
	n := min(r.stored, (r.end-r.pos)/8, outputSize-r.filled)
	copy(r.out[r.filled:], r.in[r.pos/8:][:n])
	r.pos, r.filled, r.stored = r.pos+8*n, r.filled+n, r.stored-n
	if r.stored == 0 {
		r.endBlock()
	} else if n == 0 {
		return errStarved
	}
	return nil
}

func (r *Reader) readHeader() (state int, ok bool) {
	r.final = r.take(1) == 1
	switch r.take(2) {
	case storedBlock:
		r.align()
		r.stored = r.take(16)
		return inStored, r.stored^r.take(16) == 0xffff
	case fixedBlock:
		if !r.fixed {
			var literals [fixedLiterals]uint8
			var distances [fixedDistances]uint8
			fixedLengths(&literals, &distances)
			r.fixed = r.buildTables(literals[:], distances[:])
		}
		return inCodes, true
	case dynamicBlock:
		r.fixed = false
		return inCodes, r.readCodeLengths()
	default:
		return 0, false
	}
}

func (r *Reader) readCodeLengths() bool {
	literals, distances, given := firstLength+r.take(5), 1+r.take(5), 4+r.take(4)
	if literals > literalSymbols || distances > distanceSymbols {
		return false
	}
	var own [headerSymbols]uint8
	for _, symbol := range headerOrder[:given] {
		own[symbol] = uint8(r.take(3))
	}
	if !r.distances.build(own[:], headerRoot, headerMeaning) { // borrowed until buildTables
		return false
	}
	var lengths [literalSymbols + distanceSymbols]uint8
	for i := 0; i < literals+distances; {
		e := r.distances.lookup(r.peek(r.pos), headerRoot)
		r.pos += int(e.size())
		symbol, length := int(e>>16), uint8(0)
		run, extra := runRange(symbol)
		run += r.take(extra)
		switch {
		case e&isInvalid != 0, i+run > literals+distances, symbol == repeatLast && i == 0:
			return false
		case symbol == repeatLast:
			length = lengths[i-1]
		case symbol < repeatLast:
			length = uint8(symbol)
		}
		for ; run > 0; run, i = run-1, i+1 {
			lengths[i] = length
		}
	}
	return r.buildTables(lengths[:literals], lengths[literals:][:distances])
}

func (r *Reader) buildTables(literals, distances []uint8) bool {
	return r.literals.build(literals, literalRoot, literalMeaning) &&
		r.distances.build(distances, distanceRoot, distanceMeaning)
}
