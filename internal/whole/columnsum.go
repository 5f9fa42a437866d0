package whole

import (
	"encoding/binary"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
	"github.com/weir-streams/weir/internal/vector/compute"
)

// A columnSum gives a sum the numbers of a batch, which the State adds up in their order.
type columnSum struct {
	use     *use
	groups  *rowGroups
	addends *compute.Operand

	counts []int    // for each group, of its addends in the batch
	runs   []runEnd // and where the next of them goes
}

// A runEnd is the part of a run that is still to be written.
type runEnd struct {
	share *share // nil before the first addend
	at    int
}

func (*columnSum) prepare(*vector.Batch, []int32) (bool, error) { return true, nil }

func (s *columnSum) apply(*vector.Batch) error {
	const shortestRun = 16 // on average; shorter ones cost more than their steps would
	rows, words, form := s.addends.Numbers, s.addends.Words, s.addends.Form
	switch {
	case form == value.NoForm || len(rows) < shortestRun*len(s.groups.keys):
		for i := range rows {
			s.addStep(i)
		}
	case s.groups.isTop():
		s.addStep(0)
		share, at := s.groups.group.addRun(s.use, form, len(rows)-1)
		run := share.payloads[at:]
		for i, word := range words[1:] {
			binary.LittleEndian.PutUint64(run[8*i:], uint64(word))
		}
	default:
		s.addRuns(rows, words, form)
	}
	return nil
}

// addStep gives the sum one addend as a record would have it, with the spelling that may show if it is the first.
func (s *columnSum) addStep(i int) {
	s.groups.enter(s.addends.Numbers[i])
	word, form := s.addends.Word(i)
	s.groups.group.addWordStep(s.use, word, form)
}

// addRuns gives each group its first addend as a step, and the others as a run.
func (s *columnSum) addRuns(rows []int32, words []int64, form value.Form) {
	ofRow, groups := s.groups.ofRow, len(s.groups.keys)
	s.counts, s.runs = append(s.counts[:0], make([]int, groups)...), append(s.runs[:0], make([]runEnd, groups)...)
	counts, runs := s.counts, s.runs
	for _, row := range rows {
		counts[ofRow[row%vector.MaxRows]]++
	}
	for i, row := range rows {
		number := ofRow[row%vector.MaxRows]
		if run := &runs[number]; run.share != nil {
			binary.LittleEndian.PutUint64(run.share.payloads[run.at:], uint64(words[i]))
			run.at += 8
		} else {
			s.addStep(i)
			run.share, run.at = s.groups.group.addRun(s.use, form, counts[number]-1)
		}
	}
}
