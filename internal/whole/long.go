package whole

import (
	"encoding/binary"
	"sync"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/spool"
)

// A reducer that keeps a thousand elements has them all in one state, which must fit in memory. So
// a State puts those that are long in the spool, and the candidate says where: its payload is
// spooledMark, an offset and a length.

const spooledMark = 0x81

// longPayloads holds the payloads of such elements. It is safe for concurrent use.
type longPayloads struct {
	spool *spool.Spool
	mu    sync.Mutex
	file  *spool.File // nil while there are none
}

// threshold returns the length past which a payload is long, for a reducer that keeps so many. Its state
// has up to twice as many, with as much room again, and as much again in the rooms that it has outgrown.
func (l *longPayloads) threshold(keep int) int {
	const neverLong = 64
	return int(max(neverLong, min(l.spool.Limit()/int64(16*keep), maxHashMemory)))
}

// shorten returns what stands for a candidate's payload in a state. An error is left in m.
func (m *merger) shorten(payload []byte, keep int) []byte {
	l := m.long
	if keep == 1 || len(payload) <= l.threshold(keep) || m.err != nil {
		return payload
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		l.file, m.err = l.spool.Create()
		if m.err != nil {
			return payload
		}
	}
	m.state = binary.AppendVarint(binary.AppendVarint(append(m.state[:0], spooledMark), l.file.Size()), int64(len(payload)))
	_, m.err = l.file.Write(payload)
	return m.state
}

// fetch returns the payload that a candidate's stands for. If it must be read, it is put in the arena.
func (l *longPayloads) fetch(a *value.Arena, payload []byte) ([]byte, error) {
	if payload[0] != spooledMark {
		return payload, nil
	}
	offset, n := binary.Varint(payload[1:])
	size, _ := binary.Varint(payload[1+n:])
	payload = value.Bytes(a.Take(append(a.Buffer(), make([]byte, size)...)))
	l.mu.Lock()
	file := l.file
	l.mu.Unlock()
	_, err := file.ReadAt(payload, offset)
	return payload, err
}

func (l *longPayloads) close() {
	if l.file != nil {
		l.file.Close()
	}
}

// unpackCandidate returns the value or the error of a candidate's payload.
func (r *reader) unpackCandidate(payload []byte) (value.Value, error) {
	payload, err := r.state.long.fetch(r.arena, payload)
	if err != nil {
		return value.Value{}, err
	}
	v, _, err := unpack(r.arena, payload)
	return v, err
}

// appendWhole appends a state of a reducer that keeps many, with all its payloads in it.
func (m *merger) appendWhole(dst, state []byte, keep int) []byte {
	for _, row := range appendLeast(nil, state, keep) {
		m.arena.Reset()
		payload, err := m.long.fetch(&m.arena, row.payload)
		if err != nil {
			m.err = err
			break
		}
		dst = m.admit(dst, keep, row.key, payload)
	}
	return dst
}
