package whole

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/spool"
)

// The state of a reducer is bytes, and is empty before the first element. Functions that change a
// state work as append does: in place if there is room.
//
//	count    the number, in eight bytes
//	sum      a byte, and then the payloads that are still to be added up
//	least    rows, each a sort key that no other element has and a payload; see candidates
//	failure  as least, keeping one; so is place
//	fold     see fold.go
//
// A payload is a packed value, or raisedMark and the packed value of an error.

const raisedMark = 0x80

func appendRaised(a *value.Arena, dst []byte, message value.Value) []byte {
	return a.Pack(append(dst, raisedMark), message)
}

// unpack returns the value of the payload at the start of b, as a view, or its error.
func unpack(a *value.Arena, b []byte) (v value.Value, rest []byte, err error) {
	if b[0] != raisedMark {
		v, rest = a.Unpack(b)
		return v, rest, nil
	}
	v, rest = a.Unpack(b[1:])
	return v, rest, &value.Error{Value: value.Keep(v)}
}

// packedJSON returns the JSON of a payload, if it is a container that is packed so.
func packedJSON(payload []byte) (json []byte, ok bool) {
	if payload[0] == raisedMark {
		return nil, false
	}
	return value.PackedJSON(payload)
}

func countOf(state []byte) uint64 {
	if len(state) == 0 {
		return 0
	}
	return binary.LittleEndian.Uint64(state)
}

func addCount(state []byte, n uint64) []byte {
	return binary.LittleEndian.AppendUint64(state[:0], countOf(state)+n)
}

// A merger combines states, on one goroutine.
type merger struct {
	arena   value.Arena
	scratch []byte
	state   []byte // scratch for a whole state
	rows    []candidate

	laterPiece bool          // the elements of other States come before all that it sees
	long       *longPayloads // takes those of candidates, unless it is nil
	err        error         // the first of long

	program *jq.Program
	folders map[*fold]*folder
	failed  bool // a fold has
}

// merge returns the state of u for the elements of state and then those of later. With fromStart,
// no elements came before those of state.
func (m *merger) merge(u *use, state, later []byte, fromStart bool) []byte {
	switch {
	case len(later) == 0:
		return state
	case u.kind == reduceCount:
		return addCount(state, countOf(later))
	case u.kind == reduceFold:
		return m.mergeFolds(u.fold, state, later, fromStart)
	case u.kind == reduceSum && fromStart && m.laterPiece:
		return m.mergeLaterSums(state, later)
	case u.kind == reduceSum:
		return m.mergeSums(state, later, fromStart)
	case len(state) == 0 && (u.keep == 1 || len(later) <= m.long.threshold(u.keep)):
		return append(state, later...)
	}
	for rows := candidateRows(later, u.keep); len(rows) > 0; {
		key, payload, size := spool.CutRow(rows)
		if admits(state, u.keep, key) {
			state = m.admit(state, u.keep, key, m.shorten(payload, u.keep))
		}
		rows = rows[size:]
	}
	return state
}

// Adding is not associative, so the addends of a sum wait until all that came before them are there.
// Numbers are then added at once. Objects are added whenever the state has doubled, which its first
// byte tells, as a power of two. Strings and arrays wait to the end, since their sum is no smaller.

const firstSumLimit = 12

func appendAddends(state, payloads []byte) []byte {
	if len(state) == 0 {
		state = append(state, firstSumLimit)
	}
	return append(state, payloads...)
}

func (m *merger) mergeSums(state, later []byte, fromStart bool) []byte {
	if fromStart && len(state) > 0 && state[1] == raisedMark {
		return state
	}
	if fromStart && len(state) > 0 && value.PackedKind(state[1:]) == value.KindNumber {
		if sum, ok := m.addNumbers(state[1:], later[1:]); ok {
			return m.arena.Pack(state[:1], sum)
		}
	}
	state = appendAddends(state, later[1:])
	if !fromStart || state[1] == raisedMark {
		return state
	}
	switch kind := value.PackedKind(state[1:]); {
	case kind == value.KindString, kind == value.KindArray:
		return state
	case kind == value.KindObject && len(state) < 1<<state[0]:
		return state
	}
	m.arena.Reset()
	sum, err := addUp(&m.arena, state)
	if raised, ok := err.(*value.Error); ok { //nolint:errorlint // adding never wraps an error
		m.scratch = appendRaised(&m.arena, m.scratch[:0], raised.Value)
	} else {
		m.scratch = m.arena.Pack(m.scratch[:0], sum)
	}
	state[0] = byte(max(firstSumLimit, bits.Len(uint(len(m.scratch)))+1))
	return append(state[:1], m.scratch...)
}

func isNumberPayload(payload []byte) bool {
	return payload[0] != raisedMark && value.PackedKind(payload) == value.KindNumber
}

// appendStateOfWord appends the state of an ordered reducer whose elements so far come to a number.
func (m *merger) appendStateOfWord(dst []byte, u *use, word uint64, form value.Form) []byte {
	if u.kind == reduceSum {
		return value.PackWord(append(dst, firstSumLimit), word, form)
	}
	m.scratch = value.PackWord(m.scratch[:0], word, form)
	return appendFoldRow(dst, foldValue, nil, m.scratch)
}

// wordOfState is the reverse, for a state that no elements came before. It gives no form for any other.
func (m *merger) wordOfState(u *use, state []byte) (word uint64, form value.Form) {
	payload := state[min(1, len(state)):]
	if u.kind == reduceFold {
		kind, _, packed, rest := cutFoldRow(state)
		if kind != foldValue || len(rest) > 0 || !u.fold.adds {
			return 0, value.NoForm
		}
		payload = packed
	}
	if len(payload) == 0 || !isNumberPayload(payload) {
		return 0, value.NoForm
	}
	total, rest := m.arena.Unpack(payload)
	if len(rest) > 0 {
		return 0, value.NoForm
	}
	return total.Word()
}

// addNumbers returns the sum of a number and some addends, if those are all numbers.
func (m *merger) addNumbers(first, addends []byte) (sum value.Value, ok bool) {
	sum, rest := m.arena.Unpack(first)
	for len(rest) == 0 && len(addends) > 0 && isNumberPayload(addends) {
		var addend value.Value
		addend, addends = m.arena.Unpack(addends)
		sum, _ = m.arena.Extend(sum, addend) // numbers can always be added
	}
	return sum, len(addends) == 0
}

// addUp returns the sum that a state holds, which may be a view of it.
func addUp(a *value.Arena, state []byte) (sum value.Value, err error) {
	for addends := state[min(1, len(state)):]; len(addends) > 0 && err == nil; {
		var addend value.Value
		addend, addends, err = unpack(a, addends)
		if err == nil {
			sum, err = a.Extend(sum, addend)
		}
	}
	return sum, err
}

// The state of a reducer that keeps one element is one row. One that keeps n has up to 2n, in no order,
// after a header of two bytes with their number. Once it has been cut down to the least n, the greatest
// of those stands first, and only a key below that one is admitted.

const (
	candidateHeader = 2
	wasCutDown      = 1 << 15 // in the header
)

// A candidate is a row of such a state.
type candidate struct{ key, payload []byte }

func candidateRows(state []byte, keep int) []byte {
	if keep == 1 || len(state) == 0 {
		return state
	}
	return state[candidateHeader:]
}

// admits reports whether an element with this key may be among the least.
func admits(state []byte, keep int, key []byte) bool {
	if len(state) == 0 || keep > 1 && binary.LittleEndian.Uint16(state)&wasCutDown == 0 {
		return true
	}
	greatest, _, _ := spool.CutRow(candidateRows(state, keep))
	return bytes.Compare(key, greatest) < 0
}

func (m *merger) admit(state []byte, keep int, key, payload []byte) []byte {
	if keep == 1 {
		return spool.AppendRow(state[:0], key, payload)
	}
	if len(state) == 0 {
		state = append(state, 0, 0)
	}
	header := binary.LittleEndian.Uint16(state) + 1
	binary.LittleEndian.PutUint16(state, header)
	state = spool.AppendRow(state, key, payload)
	if int(header&^wasCutDown) < 2*keep {
		return state
	}
	m.rows = appendLeast(m.rows[:0], state, keep)
	m.scratch = binary.LittleEndian.AppendUint16(m.scratch[:0], uint16(keep)|wasCutDown)
	for _, row := range slices.Backward(m.rows) {
		m.scratch = spool.AppendRow(m.scratch, row.key, row.payload)
	}
	return append(state[:0], m.scratch...)
}

// appendLeast appends to the empty dst the least rows of a state, in order.
func appendLeast(dst []candidate, state []byte, keep int) []candidate {
	for rows := candidateRows(state, keep); len(rows) > 0; {
		key, payload, size := spool.CutRow(rows)
		dst, rows = append(dst, candidate{key, payload}), rows[size:]
	}
	slices.SortFunc(dst, func(a, b candidate) int { return bytes.Compare(a.key, b.key) })
	return dst[:min(len(dst), keep)]
}

// The states of a scope's reducers travel together, each after its length.

func appendState(dst, state []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(state))), state...)
}

func cutState(states []byte) (state, rest []byte) {
	size, n := uint64(states[0]), 1
	if size >= 0x80 {
		size, n = binary.Uvarint(states)
	}
	return states[n:][:size:size], states[n:][size:]
}
