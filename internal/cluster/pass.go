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

// passes returns an assignment of the first pass as it would be in each pass of the job.
func (a assignment) passes(ctx context.Context) (_ []assignment, err error) {
	if !hasWholeInputProgram(&a.job) {
		return []assignment{a}, nil
	}
	second := a
	second.division, err = a.readDivision(ctx)
	return []assignment{a, second}, err
}

func (a assignment) firstPass() pass {
	pieces := len(a.folder.Pieces)
	return pass{step{phaseSurvey, pieces}, step{phaseStage, pieces}}
}

// pass returns the pass that the assignment is in.
func (a assignment) pass() pass {
	if a.division == nil {
		return a.firstPass()
	}
	pieces := len(a.division.Results)
	return pass{step{phaseResultSurvey, pieces}, step{phaseResults, pieces}}
}

// writes reports whether an output is written in the pass of this assignment.
func (a assignment) writes(output int) bool { return a.inSecondPass(output) == (a.division != nil) }

// waits reports whether this pass must find the columns of an output before it writes that output.
func (a assignment) waits(output int) bool { return a.writes(output) && a.outputs[output].Waits }

func (a assignment) surveys() bool {
	for output := range a.outputs {
		if a.waits(output) {
			return true
		}
	}
	return false
}

// bytesOf returns how much input a piece of a step reads.
func (a assignment) bytesOf(at step, piece int) (size int64, err error) {
	if !followsFirstPass(at.phase) {
		_, size, err = a.folder.inputs(piece)
	}
	return size, err
}
