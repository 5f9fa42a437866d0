package whole

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// A column gives a sum many addends of one form at a time. They travel as one step, a run, whose word
// says where it lies among the payloads: the form, the number of addends in four bytes, and their words.

const (
	runForm   value.Form = 0xff // of such a step
	runHeader            = 1 + 4
)

// addRun gives a sum of the present group some addends.
func (g *group) addRun(u *use, form value.Form, words []int64) {
	s, size := &g.shares[binary.LittleEndian.Uint64(g.slots()[u.slot:])>>32], runHeader+8*len(words)
	g.addWordStep(u, uint64(len(s.payloads)), runForm)
	if need := len(s.payloads) + size; need > cap(s.payloads) && need > 16<<10 { // once, and not little by little
		s.payloads = slices.Grow(s.payloads, max(need, g.x.work.PartSize/len(g.shares)+8*vector.MaxRows)-len(s.payloads))
	}
	s.payloads = slices.Grow(s.payloads, size)
	s.payloads = binary.LittleEndian.AppendUint32(append(s.payloads, byte(form)), uint32(len(words)))
	run := unsafecast.Slice[[8]byte](s.payloads[len(s.payloads):cap(s.payloads)])[:len(words)]
	for i, word := range words {
		binary.LittleEndian.PutUint64(run[i][:], uint64(word))
	}
	s.payloads, g.x.size = s.payloads[:len(s.payloads)+8*len(words)], g.x.size+size
}

// stepsOf returns the steps that a share has for an ordered reducer.
func (s *share) stepsOf(turn int) *[]step {
	for len(s.steps) <= turn {
		s.steps = append(s.steps, nil)
	}
	return &s.steps[turn]
}

// addAlike takes the first of at most rowsAhead steps, for as long as each has the form of its sum, and
// returns how many. It looks up and touches all entries first, so that no store waits for that (BenchmarkQuestions).
//
//go:noinline
func (t *hashTable) addAlike(u *use, steps []step, entries []entry) int {
	if len(t.entries) == 0 || !steps[0].form.IsComputed() {
		return 0
	}
	var found [rowsAhead]entry
	for i := range steps {
		found[i%rowsAhead] = entries[steps[i].group]
	}
	slots, touched := t.entries, byte(0)
	for _, e := range found[:len(steps)] {
		touched += slots[int(e)+u.slot]
	}
	t.touched = touched
	for i, next := range steps {
		e := found[i%rowsAhead]
		if e == 0 {
			return i
		}
		word, form := wordOf(slots[e:], u)
		sum, ok := value.AddAlike(*word, next.word, next.form)
		if !ok || *form != next.form {
			return i
		}
		*word = sum
	}
	return len(steps)
}

// takeRun adds a run to the number in some slots. If the state is no number yet, it takes the addends as steps.
func (s *shard) takeRun(u *use, slots []byte, from *share, i int, named *names) error {
	run := &from.steps[u.turn][i]
	stored := from.payloads[run.word:]
	form, words := value.Form(stored[0]), stored[runHeader:][:8*binary.LittleEndian.Uint32(stored[1:])]
	if sum, sumForm := wordOf(slots, u); *sumForm != value.NoForm {
		*sum, *sumForm = value.AddAllWords(*sum, *sumForm, words, form)
		return nil
	}
	steps := make([]step, len(words)/8)
	for i := range steps {
		steps[i] = step{binary.LittleEndian.Uint64(words[8*i:]), run.group, form}
	}
	single := &share{marks: make([][]mark, u.turn+1)}
	*single.stepsOf(u.turn) = steps
	if u.kind == reduceFold {
		single.marks[u.turn] = slices.Repeat(from.marks[u.turn][i:i+1], len(steps))
	}
	return s.takeSteps(u, steps, single, named)
}
