package whole

import (
	"encoding/binary"
	"slices"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// A column gives a sum many addends of one form at a time. They travel as one step, a run, whose word
// says where it lies among the payloads: the form, the number of addends in four bytes, and their words.

const (
	runForm   value.Form = 0xff // of such a step
	runHeader            = 1 + 4
)

// addRun gives a sum of the present group so many addends, and returns the share and the place in its
// payloads at which their words are to be written.
func (g *group) addRun(u *use, form value.Form, count int) (s *share, at int) {
	s = &g.shares[binary.LittleEndian.Uint64(g.slots()[u.slot:])>>32]
	g.addWordStep(u, uint64(len(s.payloads)), runForm)
	if need := len(s.payloads) + runHeader + 8*count; need > cap(s.payloads) { // once, and not little by little
		s.payloads = slices.Grow(s.payloads, max(need, g.x.work.PartSize/len(g.shares)+8*vector.MaxRows)-len(s.payloads))
	}
	s.payloads = binary.LittleEndian.AppendUint32(append(s.payloads, byte(form)), uint32(count))
	at = len(s.payloads)
	s.payloads = s.payloads[:at+8*count]
	g.x.size += runHeader + 8*count
	return s, at
}

// takeRun adds a run to the number in some slots. If the state is no number yet, it takes the addends as steps.
func (s *shard) takeRun(u *use, slots []byte, run *step, from *share, named *names) error {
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
	single := &share{steps: make([][]step, u.turn+1)}
	single.steps[u.turn] = steps
	return s.takeSteps(u, steps, single, named)
}
