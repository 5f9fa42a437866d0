package whole

import (
	"math/bits"

	"github.com/weir-streams/weir/internal/jq/value"
)

// mergeLaterSums is mergeSums for a piece that has others before it. What those add up to is not
// known, and an error must name the same two values as in a single run. So the state has the first
// addend by itself, then the sum of those that follow and have its type, and last the first that has
// not, at which the whole sum is sure to have failed.
func (m *merger) mergeLaterSums(state, later []byte) []byte {
	state = appendAddends(state, later[1:])
	if state[1] == raisedMark {
		m.arena.Reset()
		_, unreached, _ := unpack(&m.arena, state[1:])
		return state[:len(state)-len(unreached)]
	}
	kind := value.PackedKind(state[1:])
	if kind == value.KindString || kind == value.KindArray || kind == value.KindObject && len(state) < 1<<state[0] {
		return state
	}
	m.arena.Reset()
	_, rest := m.arena.Unpack(state[1:])
	firstEnd := len(state) - len(rest)
	var sum value.Value
	for kind != value.KindBool && len(rest) > 0 && rest[0] != raisedMark && value.PackedKind(rest) == kind {
		var addend value.Value
		addend, rest = m.arena.Unpack(rest)
		sum, _ = m.arena.Extend(sum, addend) // numbers can always be added, and so can objects
	}
	m.scratch = m.scratch[:0]
	if sum.Kind() != value.KindNull {
		m.scratch = m.arena.Pack(m.scratch, sum)
	}
	if len(rest) > 0 {
		_, unreached, _ := unpack(&m.arena, rest)
		m.scratch = append(m.scratch, rest[:len(rest)-len(unreached)]...)
	}
	state = append(state[:firstEnd], m.scratch...)
	state[0] = byte(max(firstSumLimit, bits.Len(uint(len(state)))+1))
	return state
}
