package whole

import (
	"slices"

	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/spool"
)

// In group_by(.k) | map({k: .[0].k}), and in unique, all that is read of a group's first element is
// its key. A string has one spelling in the output, so such an element need not be kept: it is made
// again from the key when the group leaves its hash table. The same goes for one that nobody reads.

// An impliedFirst is the first element of each group, where its key says all that is wanted of it.
type impliedFirst struct {
	unread bool
	prefix []byte // of its payload: all that comes before the packed key
}

// impliedFirst returns what stands for the reducer first of the grouping u, or nil if nothing can.
func (u *use) impliedFirst(first *use) *impliedFirst {
	switch {
	case u.key == nil, first.flow != u.group.elements, first.request != request{kind: reduceLeast, keep: 1}:
		return nil
	case first.wanted == nil:
		return &impliedFirst{unread: true}
	case !u.atTop() || u.flow.element.isHandle():
		return nil
	}
	names, isPath := fieldNames(u.key.filter)
	known, element := reach.All(), value.Value{}
	for _, name := range slices.Backward(names) {
		known, element = reach.Member(name, known), value.ObjectOf(value.Member{Key: name, Value: element})
	}
	if !isPath || reach.Union(known, first.wanted) != known {
		return nil
	}
	packed := new(value.Arena).Pack(nil, element)
	return &impliedFirst{prefix: packed[:len(packed)-1]} // the null at the end takes one byte
}

// fieldNames returns the names of a path such as .a.b, if n is one.
func fieldNames(n node) (names []string, isPath bool) {
	for _, stage := range stagesOf(n) {
		if stage.Op != syntax.Index || stage.Optional || stage.Args[0].Op != syntax.Identity {
			return nil, false
		}
		name, ok := fixedName(stage.Args[1])
		if !ok {
			return nil, false
		}
		names = append(names, name)
	}
	return names, true
}

func (f *impliedFirst) isImpliedBy(key []byte) bool { return f.unread || value.IsStringKey(key) }

// appendState appends the state that the reducer would have for a key that implies it.
func (f *impliedFirst) appendState(dst []byte, m *merger, key []byte) []byte {
	var element value.Value
	if !f.unread {
		text, _ := value.KeyText(key)
		element = value.View(text)
	}
	m.scratch = m.arena.Pack(append(m.scratch[:0], f.prefix...), element)
	return spool.AppendRow(dst, nil, m.scratch)
}
