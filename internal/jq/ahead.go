package jq

import (
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A lookup in a large Table waits for memory twice. If its key is a field of the record, the keys of the
// next records of the batch are known too, and the waits of all those can overlap (BenchmarkJoin).

// KeysAhead is the most keys that [Table.Expect] is given.
const KeysAhead = 32

// A batchPlace is where [Machine.RunBatch] stands.
type batchPlace struct {
	batch  value.Batch
	at     *int // nil while no batch is run
	before int  // records in earlier batches
}

// lookingAhead returns what a lookup in x calls with its key, which is the output of n. It changes no result.
func (m *Machine) lookingAhead(x *Index, n *syntax.Node) func(key string) {
	if n.Op == syntax.Pipe && callsBuiltin(n.Args[1], "tostring") {
		n = n.Args[0]
	}
	if !isFieldPath(n) {
		return func(string) {}
	}
	field, place := m.compile(n, setting{}).one, &m.place
	var text []byte
	keyOf := func(record int) string {
		start := len(text)
		if v, err := field(place.batch.At(record)); err == nil && v.Kind() < value.KindArray {
			text = v.AppendText(text)
		}
		return m.arena.Str(value.View(text[start:]))
	}
	var keys []string
	var expected int // records of all batches that have been looked at
	return func(key string) {
		if place.at == nil || place.before+*place.at < expected || !x.Table.IsLarge() {
			return
		}
		end := min(*place.at+KeysAhead, place.batch.Len())
		text, keys, expected = text[:0], keys[:0], place.before+end
		if keyOf(*place.at) != key { // the field is not the record's
			return
		}
		keys = append(keys, key)
		for i := *place.at + 1; i < end; i++ {
			keys = append(keys, keyOf(i))
		}
		x.Table.Expect(keys)
	}
}

func isFieldPath(n *syntax.Node) bool {
	return n.Op == syntax.Identity || n.Op == syntax.Index && n.Args[1].Op == syntax.Const && isFieldPath(n.Args[0])
}
