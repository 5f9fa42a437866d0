package deflate

import "encoding/binary"

// decodeCodes decodes the body of a block. decodeCommon does nearly all of it,
// and leaves what is rare, or near the end of a buffer, to decodeOne.
func (r *Reader) decodeCodes() error {
	for r.state == inCodes {
		r.decodeCommon()
		if r.filled >= outputSize {
			return nil
		}
		if err := r.decodeOne(); err != nil {
			return err
		}
	}
	return nil
}

// decodeOne decodes one literal, match or end of block, with every check.
func (r *Reader) decodeOne() error {
	bits := r.peek(r.pos)
	e := r.literals.lookup(bits, literalRoot)
	pos, value, distance := r.pos+int(e.size()), e.value(bits), 0
	if e&(isLiteral|isEnd|isInvalid) == 0 {
		bits >>= e.size()
		e = r.distances.lookup(bits, distanceRoot)
		pos, distance = pos+int(e.size()), e.value(bits)
	}
	switch {
	case pos > r.end:
		return errStarved
	case e&isInvalid != 0, distance > r.filled:
		return ErrCorrupt
	case e&isEnd != 0:
		r.endBlock()
	case e&isLiteral != 0:
		r.out[r.filled] = byte(value)
		r.filled++
	default:
		// Each copy doubles the stretch that repeats.
		for from, end := r.filled-distance, r.filled+value; r.filled < end; {
			r.filled += copy(r.out[r.filled:end], r.out[from:r.filled])
		}
	}
	r.pos = pos
	return nil
}

// decodeCommon decodes literals and matches, and stops before anything else.
// It makes no calls, so that its state stays in registers.
func (r *Reader) decodeCommon() {
	in, out := r.pos>>3, r.filled
	limit := r.end>>3 - 16
	if in >= limit {
		return
	}
	// bits holds the next have bits of the stream, which end at byte in. Any
	// bits above them are right too, so a refill may OR over them.
	bits, have := r.peek(r.pos), uint(56-r.pos&7)
	in += 7
	e := r.literals[bits&(1<<literalRoot-1)]
	for in < limit && out < outputSize {
		bits |= binary.LittleEndian.Uint64(r.in[in:in+8]) << (have & 63)
		in += int(7 - have>>3)
		have |= 56
		if e&isLiteral != 0 {
			r.out[out] = byte(e >> 16)
			out++
			bits >>= e.size()
			have -= e.size()
			e = r.literals[bits&(1<<literalRoot-1)]
			if e&isLiteral != 0 {
				r.out[out] = byte(e >> 16)
				out++
				bits >>= e.size()
				have -= e.size()
				e = r.literals[bits&(1<<literalRoot-1)]
			}
			continue
		}
		if e&(isEnd|isLink|isInvalid) != 0 {
			break
		}
		// A match takes at most 11+5+15+13 bits, which leaves enough to look up the next code.
		rest := bits >> e.size()
		d := r.distances.lookup(rest, distanceRoot)
		length, distance := e.value(bits), d.value(rest)
		if distance < wide || distance > out { // an invalid entry has the value 0
			break
		}
		bits = rest >> d.size()
		have -= e.size() + d.size()
		e = r.literals[bits&(1<<literalRoot-1)]

		// Three moves cover most matches, and cost less than a wrong guess at how many are needed.
		to, from := (*matchBytes)(r.out[out:out+len(matchBytes{})]), (*matchBytes)(r.out[out-distance:out-distance+len(matchBytes{})])
		move(to, from, 0)
		move(to, from, wide)
		move(to, from, 2*wide)
		for i := 3 * wide; i < min(length, maxMatch); i += wide {
			move(to, from, i)
		}
		out += length
	}
	r.pos, r.filled = 8*in-int(have), out
}

// wide is the size of the moves by which a match is copied.
const wide = 16

// matchBytes has room for the longest match, and for its last move to overshoot.
type matchBytes [maxMatch + wide]byte

func move(to, from *matchBytes, at int) {
	*(*[wide]byte)(to[at : at+wide]) = *(*[wide]byte)(from[at : at+wide])
}
