package cluster

import "context"

// A pass is the phases that write some of the datasets of a job. Most jobs have one; see merge.go.
type pass struct{ survey, stage step }

// A step is a phase of one job.
type step struct {
	phase  string
	pieces int
}

func followsFirstPass(phase string) bool {
	return phase == phaseMerge || phase == phaseResultSurvey || phase == phaseResults
}

// newPass is newStaging for an assignment that may follow the first pass.
func newPass(ctx context.Context, a assignment) (staging, error) {
	s, err := newStaging(ctx, a)
	if err == nil && followsFirstPass(a.phase) {
		s.division, err = s.readDivision(ctx)
	}
	return s, err
}

// passes returns s, which is in the first pass, as it is in each of the job's.
func (s staging) passes(ctx context.Context) (_ []staging, err error) {
	if !overWholeInput(&s.job) {
		return []staging{s}, nil
	}
	second := s
	second.division, err = s.readDivision(ctx)
	return []staging{s, second}, err
}

func (s staging) firstPass() pass {
	pieces := len(s.folder.Pieces)
	return pass{step{phaseSurvey, pieces}, step{phaseStage, pieces}}
}

// pass returns the one that s is in.
func (s staging) pass() pass {
	if s.division == nil {
		return s.firstPass()
	}
	pieces := len(s.division.Results)
	return pass{step{phaseResultSurvey, pieces}, step{phaseResults, pieces}}
}

// writes reports whether the pass of s is the one that writes a dataset.
func (s staging) writes(output int) bool { return s.inSecondPass(output) == (s.division != nil) }

// waits reports whether the pass of s must find the columns of a dataset before it writes that.
func (s staging) waits(output int) bool { return s.writes(output) && s.outputs[output].Waits }

func (s staging) surveys() bool {
	for output := range s.outputs {
		if s.waits(output) {
			return true
		}
	}
	return false
}

// bytesOf returns how much input a piece of a step reads.
func (s staging) bytesOf(at step, piece int) (size int64, err error) {
	if !followsFirstPass(at.phase) {
		_, size, err = s.folder.inputs(piece)
	}
	return size, err
}
