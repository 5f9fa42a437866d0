package whole

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/spool"
)

// A fold is a reducer that runs an update of the program for each element, in order.
//
// Its state is rows. The key of each is a kind and a place (place.go). First may come the value so
// far, or the failure that has ended the fold; then come the elements that wait. They wait until all
// that came before them are there, and then until they are twice as long as the value, which has to be
// unpacked and packed again.
type fold struct {
	update  node // from the old value to the new
	element *syntax.Symbol
	start   value.Value

	// adds says that the update is + if the old value is a number, and the element a number or null.
	adds bool
	base value.Value // then, what the first element is added to
	// onEntry says that the value is an object with at most one entry. Its place is that of the element which added the entry.
	onEntry bool
}

// The kinds of row in the state of a fold.
const (
	foldValue = iota
	foldFailure
	foldElement
)

func appendFoldRow(dst []byte, kind byte, place, payload []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(1+len(place))), uint64(len(payload)))
	return append(append(append(dst, kind), place...), payload...)
}

func cutFoldRow(rows []byte) (kind byte, place, payload, rest []byte) {
	key, payload, size := spool.CutRow(rows)
	return key[0], key[1:], payload, rows[size:]
}

func (m *merger) mergeFolds(f *fold, state, later []byte, fromStart bool) []byte {
	const short, worthRunning = 128, 512
	if len(state) > 0 {
		if kind, _, _, _ := cutFoldRow(state); kind == foldFailure {
			return state
		}
	}
	state = append(state, later...)
	kind, _, _, waiting := cutFoldRow(state)
	switch {
	case !fromStart:
	case m.laterPiece && f.adds && len(state) >= worthRunning:
		return m.addAhead(state)
	case m.laterPiece:
	case f.adds && len(state) < short, // a number is better off in its slot
		kind == foldElement && len(state) >= worthRunning,
		len(waiting) >= max(worthRunning, 2*(len(state)-len(waiting))):
		return append(state[:0], m.runFold(f, state)...)
	}
	return state
}

// addAhead shortens the state of a sum in a piece that has others before it, as mergeLaterSums does.
// It leaves a null that comes first, the first number, the sum of the numbers that follow, and the
// first element of any other type, at which the whole sum is sure to have failed.
func (m *merger) addAhead(state []byte) []byte {
	m.scratch = m.scratch[:0]
	var sum value.Value
	var sumPlace, other []byte
	hasNumber := false
	for rows := state; len(rows) > 0 && other == nil; {
		_, place, payload, rest := cutFoldRow(rows)
		switch kind := value.PackedKind(payload); {
		case kind == value.KindNumber && hasNumber:
			addend, _ := m.arena.Unpack(payload)
			sum, _ = m.arena.Extend(sum, addend) // numbers can always be added
			sumPlace = place
		case kind == value.KindNumber, kind == value.KindNull && len(m.scratch) == 0:
			m.scratch, hasNumber = appendFoldRow(m.scratch, foldElement, place, payload), kind == value.KindNumber
		case kind == value.KindNull:
		case !hasNumber: // texts and arrays get no shorter by being added
			return state
		default:
			other = rows[:len(rows)-len(rest)]
		}
		rows = rest
	}
	if sumPlace != nil {
		m.scratch = appendFoldRow(m.scratch, foldElement, sumPlace, m.arena.Pack(nil, sum))
	}
	m.scratch = append(m.scratch, other...)
	return append(state[:0], m.scratch...)
}

// runFold returns a state that no elements came before as one row, which is valid until the next call.
func (m *merger) runFold(f *fold, state []byte) []byte {
	if kind, _, _, rest := cutFoldRow(state); kind == foldFailure || kind == foldValue && len(rest) == 0 {
		return state
	}
	r := m.folders[f]
	if r == nil {
		r = newFolder(m.program, f)
		if m.folders == nil {
			m.folders = map[*fold]*folder{}
		}
		m.folders[f] = r
	}
	row := r.run(state)
	m.failed = m.failed || r.failed
	return row
}

// A folder runs one fold, on one goroutine.
type folder struct {
	fold      *fold
	evaluator *jq.Evaluator
	reduce    sink

	rows     []byte // the elements that have not been given yet
	place    []byte // of the last one that has
	hasEntry bool
	since    []byte // the place of the value
	result   value.Value
	failed   bool

	payload, row []byte
}

// A hook is a step of a folder's own.
type hook struct{ foreign jq.Foreign }

func (*hook) String() string { return "fold" }

func (h *hook) node() node { return &syntax.Node{Op: syntax.Foreign, Operation: h} }

func newFolder(program *jq.Program, f *fold) *folder {
	r := &folder{fold: f}
	// An update has no loop, so it needs no context to end it.
	r.evaluator = program.NewEvaluator(context.Background(), jq.Host{Foreign: func(n *syntax.Node) jq.Foreign {
		return n.Operation.(*hook).foreign
	}})
	elements := &hook{jq.Foreign{Many: r.giveElements}}
	update := f.update
	if f.onEntry { // a variable is set from the value without ending the edits in place
		look, unused := &hook{jq.Foreign{One: r.look}}, new(syntax.Symbol)
		update = scoped(syntax.Chain(bind(unused, look.node()), update), unused)
	}
	reduce := scoped(syntax.New(syntax.Reduce, bind(f.element, elements.node()), self(), update), f.element)
	r.reduce = r.evaluator.Compile(reduce, func(v value.Value) error {
		r.result = v
		return nil
	})
	return r
}

func (r *folder) giveElements(_ value.Value, _ []value.Value, emit sink) error {
	for len(r.rows) > 0 {
		_, place, payload, rest := cutFoldRow(r.rows)
		element, _ := r.evaluator.Arena().Unpack(payload)
		r.rows = rest
		err := emit(element)
		r.place = place
		if err != nil {
			return err
		}
	}
	return nil
}

// look is given the value before each update and after the last, and notes when its entry was added.
func (r *folder) look(v value.Value, _ []value.Value) (value.Value, error) {
	hasEntry := r.evaluator.Arena().Len(v) > 0
	if hasEntry && !r.hasEntry {
		r.since = r.place
	}
	r.hasEntry = hasEntry
	return value.Value{}, nil
}

func (r *folder) run(state []byte) []byte {
	arena, old := r.evaluator.Arena(), r.fold.start
	arena.Reset()
	r.rows, r.place, r.since, r.hasEntry = state, nil, nil, false
	if kind, place, payload, rest := cutFoldRow(state); kind == foldValue {
		old, _ = arena.Unpack(payload)
		r.rows, r.place = rest, place
	}
	raised, failed := errors.AsType[*jq.Error](r.evaluator.Run(r.reduce, old))
	r.failed = failed
	if failed {
		r.payload = arena.Pack(r.payload[:0], raised.Value)
		r.row = appendFoldRow(r.row[:0], foldFailure, r.place, r.payload)
		return r.row
	}
	if r.fold.onEntry {
		_, _ = r.look(r.result, nil) // it cannot fail
	}
	r.payload = arena.Pack(r.payload[:0], r.result)
	r.row = appendFoldRow(r.row[:0], foldValue, r.since, r.payload)
	return r.row
}
