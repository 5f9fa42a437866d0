package spool

import "bytes"

// Merge returns the rows of sorted cursors in the order of their keys. Of rows with equal keys,
// those of an earlier cursor come first.
func Merge(cursors []Cursor) Cursor {
	if len(cursors) == 1 {
		return cursors[0]
	}
	m := &merger{inputs: make([]mergeInput, len(cursors))}
	for i, c := range cursors {
		m.inputs[i].cursor = c
	}
	return m
}

// A merger is a tournament among its inputs. Each inner node of the tree keeps the loser of its
// match, so that replacing the winner takes one comparison for each level.
type merger struct {
	inputs []mergeInput
	losers []int // node i has the children 2i and 2i+1; input j is the leaf len(inputs)+j
	winner int
	err    error
}

type mergeInput struct {
	cursor     Cursor
	prefix     uint64 // of key
	key, value []byte
	ended      bool
}

func (m *merger) Next() bool {
	if len(m.inputs) == 0 {
		return false
	}
	if m.losers == nil {
		m.losers = make([]int, len(m.inputs))
		m.winner = m.play(1)
	} else {
		winner := m.winner
		m.advance(winner)
		for node := (len(m.inputs) + winner) / 2; node > 0; node /= 2 {
			if m.before(m.losers[node], winner) {
				m.losers[node], winner = winner, m.losers[node]
			}
		}
		m.winner = winner
	}
	return m.err == nil && !m.inputs[m.winner].ended
}

// play reads the first row of each input under node, and returns the winner among them.
func (m *merger) play(node int) int {
	if leaf := node - len(m.inputs); leaf >= 0 {
		m.advance(leaf)
		return leaf
	}
	winner, loser := m.play(2*node), m.play(2*node+1)
	if m.before(loser, winner) {
		winner, loser = loser, winner
	}
	m.losers[node] = loser
	return winner
}

func (m *merger) advance(i int) {
	in := &m.inputs[i]
	if !in.ended && in.cursor.Next() {
		in.key, in.value = in.cursor.Row()
		in.prefix = prefixOf(in.key)
		return
	}
	in.ended, in.prefix = true, ^uint64(0) // above the prefix of any key
	if m.err == nil {
		m.err = in.cursor.Err()
	}
}

func (m *merger) before(i, j int) bool {
	a, b := &m.inputs[i], &m.inputs[j]
	if a.prefix != b.prefix {
		return a.prefix < b.prefix
	}
	if !a.ended && keyGoesOn(a.prefix) {
		if order := bytes.Compare(a.key, b.key); order != 0 {
			return order < 0
		}
	}
	return i < j
}

func (m *merger) Row() (key, value []byte) {
	in := &m.inputs[m.winner]
	return in.key, in.value
}

func (m *merger) Err() error { return m.err }
