package whole

import (
	"slices"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
)

// Looking up one key after another waits for memory twice for each, once there are thousands. So within
// a batch, the elements of a grouping wait in a queue, and the waits of all their keys overlap (BenchmarkGroups).

// A queue holds the elements that are to enter the groups of one grouping.
type queue struct {
	group    *group
	keys     keyList
	end      uint32 // of the last key
	elements [rowsAhead]value.Value
	records  [rowsAhead]int // of each, in the batch

	// The uses of each group: its count, its first element if a key can imply that, its place, and all others.
	count     *use
	first     *impliedFirst
	keep      sink // for that first element
	place     *use
	keepPlace sink
	others    sink

	sums  []queuedSum
	words [rowsAhead]uint64 // of the addends of one of them
	forms [rowsAhead]value.Form
}

func (x *Extractor) newQueue(g *group) *queue {
	q, f := &queue{group: g}, g.grouping.group.elements
	others := *f
	others.uses = nil
	for _, u := range f.uses {
		switch first := g.grouping.impliedFirst(u); {
		case u.kind == reduceCount:
			q.count = u
		case u.kind == reducePlace:
			q.place, q.keepPlace = u, x.least(u, new([]byte), g, x.packer(u))
		case first != nil:
			q.first, q.keep = first, x.least(u, new([]byte), g, x.packer(u))
		default:
			others.uses = append(others.uses, u)
		}
	}
	others.branches = slices.DeleteFunc(slices.Clone(f.branches), q.takeSum)
	if len(others.uses)+len(others.branches) > 0 {
		q.others = x.flow(&others, g)
	}
	x.queues = append(x.queues, q)
	return q
}

// A queuedSum adds up a field of the elements, as map(.n) | add does. Nothing else needs that field's value,
// or its place, so the addends that are numbers go to their shards in one loop.
type queuedSum struct {
	use    *use
	addend func(value.Value) (value.Value, error)
	any    sink // takes an element whose addend is no number
}

// takeSum reports whether the flow of a branch is one of those, which q then serves.
func (q *queue) takeSum(f *flow) bool {
	x := q.group.x
	uses := slices.DeleteFunc(slices.Clone(f.uses), func(u *use) bool { return u.kind == reduceFailure })
	if _, isPath := fieldNames(f.filter); !isPath || x.strict || len(f.keys)+len(f.branches) > 0 || len(uses) != 1 || uses[0].kind != reduceSum {
		return false
	}
	q.sums = append(q.sums, queuedSum{uses[0], x.evaluator.CompileSingle(f.filter), x.branch(f, q.group)})
	return true
}

// addUp gives a sum the elements, whose groups have these entries.
func (q *queue) addUp(sum *queuedSum, entries []entry) error {
	g, allNumbers := q.group, true
	for i, element := range q.elements[:len(entries)] {
		addend, err := sum.addend(element)
		q.words[i], q.forms[i] = addend.Word()
		if err != nil || q.forms[i] == value.NoForm {
			q.forms[i], allNumbers = value.NoForm, false
		}
	}
	if allNumbers && len(entries) > len(g.shares) {
		g.addWordSteps(sum.use, entries, q.words[:], q.forms[:])
		return nil
	}
	for i, e := range entries {
		g.entry = e
		if q.forms[i] != value.NoForm {
			g.addWordStep(sum.use, q.words[i], q.forms[i])
		} else if err := sum.any(q.elements[i]); err != nil {
			return err
		}
	}
	return nil
}

// add takes an element of the present record, with its key.
func (q *queue) add(element value.Value, key []byte) error {
	q.keys.text = append(q.keys.text, key...)
	return q.push(element)
}

// keyedBy returns what computes the key of an element in its place in the queue, and takes the element.
//
//go:noinline
func (q *queue) keyedBy(compute func(value.Value) (value.Value, error), afterNaN func([]byte) []byte, fail func(error) error) sink {
	x := q.group.x
	return func(element value.Value) error {
		switch key, err := compute(element); {
		case err == nil:
			x.sawMark = x.sawMark || key.Mark() != 0
			q.keys.text = x.arena.AppendKey(q.keys.text, key, afterNaN)
		case !jq.IsEmpty(err):
			return fail(err)
		}
		q.keys.text = append(q.keys.text, value.KeyEnd)
		return q.push(element)
	}
}

// push takes an element whose key has been appended to the text.
func (q *queue) push(element value.Value) error {
	const longKeys = 1 << 20
	keys, x := &q.keys, q.group.x
	i, end := uint(keys.length)%rowsAhead, uint32(len(keys.text))
	keys.starts[i], keys.ends[i], q.end, keys.length = q.end, end, end, int(i)+1
	q.elements[i], q.records[i] = element, *x.record
	if x.queueing && i+1 < rowsAhead && end < longKeys {
		return nil
	}
	return q.drain()
}

// drain gives the elements to their groups. If one fails, its record becomes the present one.
func (q *queue) drain() error {
	g, keys := q.group, &q.keys
	g.enterAll(keys)
	entries := keys.entries[:keys.length]
	keys.length, q.end = 0, 0
	defer func() { keys.text = keys.text[:0] }()
	if q.count != nil {
		all := g.hash.entries
		for _, e := range entries {
			addToSlot(all[e:], q.count, 1)
		}
	}
	for i := 0; q.first != nil && !q.first.unread && i < len(entries); i++ {
		if g.x.sawMark || !value.IsStringKey(keys.text[keys.starts[i%rowsAhead]:]) {
			g.entry, g.key = entries[i], keys.at(i)
			_ = q.keep(q.elements[i]) // a reducer that keeps elements cannot fail
		}
	}
	for i := 0; q.place != nil && i < len(entries); i++ {
		if !hasState(g.hash.entries[entries[i]:], q.place) {
			g.entry = entries[i]
			_ = q.keepPlace(value.Value{})
		}
	}
	for i := range q.sums {
		if err := q.addUp(&q.sums[i], entries); err != nil {
			return err
		}
	}
	if q.others == nil {
		return nil
	}
	record := g.x.record
	present, hasTables := *record, len(g.grouping.group.tables) > 0
	for i, e := range entries {
		g.entry, *record = e, q.records[i]
		if hasTables {
			g.key = keys.at(i)
		}
		if err := q.others(q.elements[i]); err != nil {
			return err
		}
	}
	*record = present
	return nil
}

// drain empties the queues.
func (x *Extractor) drain() error {
	for _, q := range x.queues {
		if q.keys.length == 0 {
			continue
		}
		if err := q.drain(); err != nil {
			return err
		}
	}
	return nil
}
