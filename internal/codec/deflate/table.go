package deflate

import "slices"

// An entry of a decoding table says what the next bits of the stream mean:
//
//	bits 0-5    how many bits the symbol takes, with its extra bits
//	bits 8-11   how many of those are its code
//	bits 12-15  one of the flags below, or none for a length or distance
//	bits 16-31  the literal, the base length or distance, or where the subtable starts
type entry uint32

const (
	isLiteral entry = 1 << (12 + iota)
	isEnd
	isLink // to a subtable, for a code longer than the root's index
	isInvalid
)

func (e entry) size() uint { return uint(e & 63) }

// value adds the extra bits, given the stream from the start of the code.
func (e entry) value(bits uint64) int {
	return int(e>>16) + int(bits&(1<<e.size()-1)>>(e>>8&15))
}

// The bits that index the root of each table.
const (
	literalRoot  = 11
	distanceRoot = 8
	headerRoot   = 7
)

// A table is a root followed by subtables. In a complete code each subtable
// serves at least two symbols, which bounds their number.
type table [1<<literalRoot + fixedLiterals/2<<(maxCodeBits-literalRoot)]entry

func (t *table) lookup(bits uint64, root uint) entry {
	e := t[bits&(1<<root-1)]
	if e&isLink != 0 {
		e = t[uint64(e>>16)+bits>>root&(1<<e.size()-1)]
	}
	return e
}

// build fills t for a code, and reports whether the lengths make one. As in
// zlib, only a code with no symbol, or a single one of one bit, may be incomplete.
func (t *table) build(lengths []uint8, root int, meaning func(symbol int) entry) bool {
	var codes [fixedLiterals]uint16
	longest := int(slices.Max(lengths))
	if unused := assignCodes(codes[:], lengths); unused < 0 || unused > 0 && longest > 1 {
		return false
	}
	// The symbols of each length form a list, in which they count from 1.
	var first [maxCodeBits + 1]uint16
	var next [fixedLiterals + 1]uint16
	for symbol, length := range lengths {
		if length > 0 {
			next[symbol+1], first[length] = first[length], uint16(symbol+1)
		}
	}
	// The root doubles for each length, which repeats the shorter codes. Small files spend much of their time here.
	t[0] = isInvalid | 1
	for n := 1; n <= root; n++ {
		copy(t[1<<(n-1):1<<n], t[:])
		for i := int(first[n]); i > 0; i = int(next[i]) {
			t[codes[i-1]] = meaning(i-1) + entry(n<<8+n)
		}
	}
	free, subBits := 1<<root, longest-root
	for n := root + 1; n <= longest; n++ {
		for i := int(first[n]); i > 0; i = int(next[i]) {
			code, e := int(codes[i-1]), meaning(i-1)+entry(n<<8+n)
			link := &t[code&(1<<root-1)]
			if *link&isLink == 0 {
				*link = isLink | entry(free<<16|subBits)
				free += 1 << subBits
			}
			slots := t[*link>>16:][:1<<subBits]
			for code >>= root; code < len(slots); code += 1 << (n - root) {
				slots[code] = e
			}
		}
	}
	return true
}

func literalMeaning(symbol int) entry {
	switch {
	case symbol < endOfBlock:
		return isLiteral | entry(symbol)<<16
	case symbol == endOfBlock:
		return isEnd
	case symbol < literalSymbols:
		base, extra := lengthRange(symbol)
		return entry(base<<16 | extra)
	default:
		return isInvalid
	}
}

func distanceMeaning(symbol int) entry {
	if symbol >= distanceSymbols {
		return isInvalid
	}
	base, extra := distanceRange(symbol)
	return entry(base<<16 | extra)
}

func headerMeaning(symbol int) entry { return entry(symbol) << 16 }
