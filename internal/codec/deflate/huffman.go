package deflate

import "slices"

// A code is a Huffman code over one of the three alphabets.
type code struct {
	lengths [fixedLiterals]uint8
	bits    [fixedLiterals]uint16
}

// fit makes c a complete code, of at most limit bits, that is short for counts.
func (c *code) fit(counts []uint32, limit int) {
	const symbolBits = 9
	var buf [fixedLiterals]uint32
	used := buf[:0] // count and symbol in one word, to sort by count
	for symbol, n := range counts {
		if n > 0 {
			used = append(used, n<<symbolBits|uint32(symbol))
		}
	}
	for symbol := 0; len(used) < 2; symbol++ { // some decoders refuse a code of one symbol
		if counts[symbol] == 0 {
			used = append(used, uint32(symbol))
		}
	}
	slices.Sort(used)

	// Leaves are sorted and inner nodes are made in order of weight, so the two
	// lightest nodes are always at the heads of those two queues.
	var weight [2 * fixedLiterals]uint32
	var parent, depth [2 * fixedLiterals]uint16
	n := len(used)
	for i, u := range used {
		weight[i] = u >> symbolBits
	}
	for leaf, inner, next := 0, n, n; next < 2*n-1; next++ {
		for range 2 {
			child := inner
			if leaf < n && (inner == next || weight[leaf] <= weight[inner]) {
				child = leaf
				leaf++
			} else {
				inner++
			}
			weight[next] += weight[child]
			parent[child] = uint16(next)
		}
	}
	var atDepth [maxCodeBits + 1]int
	excess := -1 << limit // of code space, in codes of limit bits
	for i := 2*n - 3; i >= 0; i-- {
		depth[i] = depth[parent[i]] + 1
		if i < n {
			d := min(int(depth[i]), limit)
			atDepth[d]++
			excess += 1 << (limit - d)
		}
	}
	// Leaves that were too deep now overfill the last level. Each round moves
	// one of them up beside the deepest leaf above, which moves down.
	for ; excess > 0; excess-- {
		d := limit - 1
		for atDepth[d] == 0 {
			d--
		}
		atDepth[d]--
		atDepth[d+1] += 2
		atDepth[limit]--
	}

	clear(c.lengths[:])
	for d := limit; d > 0; d-- {
		for _, u := range used[:atDepth[d]] {
			c.lengths[u&(1<<symbolBits-1)] = uint8(d)
		}
		used = used[atDepth[d]:]
	}
	assignCodes(c.bits[:], c.lengths[:len(counts)])
}

// cost is how many bits the symbols take, without their extra bits.
func (c *code) cost(counts []uint32) (bits int) {
	for symbol, n := range counts {
		bits += int(n) * int(c.lengths[symbol])
	}
	return bits
}

// A header describes the two codes of a dynamic block.
type header struct {
	literals, distances, given int // how many lengths of each code it holds
	runs                       []run
	code                       code
}

type run struct{ symbol, extra uint8 }

// describe sets h, and returns its size in bits.
func (h *header) describe(literals, distances *code) int {
	h.literals, h.distances = literalSymbols, distanceSymbols
	for literals.lengths[h.literals-1] == 0 {
		h.literals--
	}
	for distances.lengths[h.distances-1] == 0 {
		h.distances--
	}
	var buf [literalSymbols + distanceSymbols]uint8
	lengths := append(append(buf[:0], literals.lengths[:h.literals]...), distances.lengths[:h.distances]...)

	var counts [headerSymbols]uint32
	size := 0
	h.runs = h.runs[:0]
	for i := 0; i < len(lengths); {
		same := 1
		for i+same < len(lengths) && lengths[i+same] == lengths[i] {
			same++
		}
		symbol := int(lengths[i])
		switch {
		case symbol == 0 && same >= 11:
			symbol = manyZeros
		case symbol == 0 && same >= 3:
			symbol = fewZeros
		case same >= 3 && i > 0 && lengths[i-1] == lengths[i]:
			symbol = repeatLast
		}
		base, extra := runRange(symbol)
		same = min(same, base+1<<extra-1)
		h.runs = append(h.runs, run{uint8(symbol), uint8(same - base)})
		counts[symbol]++
		size, i = size+extra, i+same
	}
	h.code.fit(counts[:], headerRoot)
	h.given = headerSymbols
	for h.given > 4 && h.code.lengths[headerOrder[h.given-1]] == 0 {
		h.given--
	}
	return 5 + 5 + 4 + 3*h.given + h.code.cost(counts[:]) + size
}

func (h *header) write(w *bitWriter) {
	w.put(h.literals-firstLength, 5)
	w.put(h.distances-1, 5)
	w.put(h.given-4, 4)
	for _, symbol := range headerOrder[:h.given] {
		w.put(int(h.code.lengths[symbol]), 3)
	}
	for _, r := range h.runs {
		_, extra := runRange(int(r.symbol))
		w.putSymbol(&h.code, int(r.symbol))
		w.put(int(r.extra), extra)
	}
}
