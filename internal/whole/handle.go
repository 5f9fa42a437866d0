package whole

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/spool"
)

// A handle is a string that stands for a scope: for all the elements of a source, or for one group.
// It serves every array that is made from them. It has
//
//   - the number of its store;
//   - the state of each reducer of the scope;
//   - for a group, where its array begins in the list of each of the scope's tables, and its length.
//
// So groups are values like any other, and can be filtered, sorted and kept in turn.

// A rowReader turns the rows of a table into the payloads of its elements.
type rowReader struct {
	store           *store
	table           *table
	handle, payload []byte
}

// payloadOf returns the element that a row stands for, which is valid until the next call. For a
// group it lists the arrays that are in it, so rows must then come in order, and once.
func (r *rowReader) payloadOf(ctx context.Context, key, row []byte) ([]byte, error) {
	switch r.table.use.kind {
	case tableList, tableEntries:
		return row, nil
	case tableDistinct:
		first, _ := cutState(row)
		_, payload, _ := spool.CutRow(first)
		return payload, nil
	default:
	}
	r.handle = append(binary.AppendUvarint(r.handle[:0], uint64(r.store.number)), row...)
	for _, inner := range r.table.use.group.tables {
		t := r.store.tables[inner.table]
		first := t.list.count
		if err := r.store.listRows(ctx, t, key); err != nil {
			return nil, err
		}
		r.handle = binary.AppendUvarint(binary.AppendUvarint(r.handle, uint64(first)), uint64(t.list.count-first))
	}
	r.payload = r.store.arena.Pack(r.payload[:0], value.View(r.handle))
	return r.payload, nil
}

// listRows moves the next rows of t to its list, as far as their keys begin with that of a group.
func (s *store) listRows(ctx context.Context, t *table, group []byte) error {
	if !t.listed {
		rows, err := t.rows(ctx, s.state.options.Monitor)
		if err != nil {
			return err
		}
		t.listed, t.unlisted, t.lister = true, rows, rowReader{store: s, table: t}
		if err := t.advance(); err != nil {
			return err
		}
	}
	for t.unlisted != nil {
		key, row := t.unlisted.Row()
		if !bytes.HasPrefix(key, group) {
			break
		}
		payload, err := t.lister.payloadOf(ctx, key, row)
		if err == nil {
			err = t.list.add(payload)
		}
		if err == nil {
			err = t.advance()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// advance moves on to the next row that is not in the list. After the last, the rows are let go.
func (t *table) advance() error {
	if t.unlisted.Next() {
		return nil
	}
	err := t.unlisted.Err()
	t.unlisted = nil
	if t.reading == 0 {
		t.freeRows()
	}
	return err
}

// stateIn returns the state of a reducer, as a view of the handle of its scope.
func stateIn(handle []byte, u *use) []byte { return stateAmong(statesIn(handle), u) }

// statesIn returns the part of a handle that begins with the states.
func statesIn(handle []byte) []byte {
	_, n := binary.Uvarint(handle)
	return handle[n:]
}

func stateAmong(states []byte, u *use) []byte {
	state, rest := cutState(states)
	for range u.place {
		state, rest = cutState(rest)
	}
	return state
}

// A span is the stretch of a table's list that is one array.
type span struct {
	table        *table
	first, count int64
	// Of a slice: how many elements of the array that it was cut from come before it and after it.
	before, after int64
}

// uncut returns the array that s is a slice of, or else s.
func (s span) uncut() span {
	return span{table: s.table, first: s.first - s.before, count: s.before + s.count + s.after}
}

func (s *State) storeOf(handle []byte) *store {
	number, _ := binary.Uvarint(handle)
	return s.stores[number]
}

// spanIn returns the array that a table has for the scope of a handle.
func (s *State) spanIn(ctx context.Context, handle []byte, u *use) (span, error) {
	st := s.storeOf(handle)
	t := st.tables[u.table]
	if u.kind == tableSlice {
		return spanOfSlice(handle, t), nil
	}
	if u.atTop() {
		err := st.listRows(ctx, t, nil)
		return span{table: t, count: t.list.count}, err
	}
	_, n := binary.Uvarint(handle)
	rest := handle[n:]
	for range u.flow.scope.reducers {
		_, rest = cutState(rest)
	}
	var first, count uint64
	for range u.place + 1 {
		first, n = binary.Uvarint(rest)
		rest = rest[n:]
		count, n = binary.Uvarint(rest)
		rest = rest[n:]
	}
	return span{table: t, first: int64(first), count: int64(count)}, nil
}
