package cluster

import (
	"context"

	"github.com/weir-streams/weir/internal/job"
)

// A phase is a number of pieces, which run on any workers and in any order, and then one step that
// ends it. Both functions may be called again, also while an earlier call is still at work on another
// machine. They pass data on through the job's folder, and never through Temporal.
type phase struct {
	piece func(context.Context, assignment) (Tally, error)
	// end returns the next phase, or nil if it has completed the job.
	end func(context.Context, assignment) (*sequel, error)

	pieceNoun, endNoun string // for the worker's log
}

// The names of the phases, which running workflows hold.
const (
	phaseParts  = ""
	phaseSurvey = "survey"
	phaseStage  = "stage"

	phaseMerge        = "merge"
	phaseResultSurvey = "result-survey"
	phaseResults      = "results"
)

// phases holds all that workers do. A new phase is registered here.
var phases = map[string]phase{
	phaseParts:  {piece: writePart, end: commitParts, pieceNoun: "piece", endNoun: "manifest"},
	phaseSurvey: {piece: surveyPiece, end: settleColumns, pieceNoun: "survey of piece", endNoun: "columns"},
	phaseStage:  {piece: stagePiece, end: endFirstPass, pieceNoun: "piece", endNoun: "end of the pieces"},

	phaseMerge:        {piece: mergeRange, end: endMerges, pieceNoun: "merge", endNoun: "end of the merges"},
	phaseResultSurvey: {piece: surveyPiece, end: settleColumns, pieceNoun: "survey of result", endNoun: "columns"},
	phaseResults:      {piece: stagePiece, end: commitStaged, pieceNoun: "result", endNoun: "commit"},
}

// firstPhase returns the phase that the job begins with, and how many times it reads its inputs.
func (p *Plan) firstPhase() (name string, passes int64, _ error) {
	if p.Version == partsVersion {
		return phaseParts, 1, nil
	}
	compiled, err := p.compile()
	if err != nil {
		return "", 0, err
	}
	s := staging{plans: compiled.Plans()}
	s.outputs, err = compiled.Datasets(p.Rewrite != "")
	if s.surveys() {
		return phaseSurvey, 2, err
	}
	return phaseStage, 1, err
}

// A sequel is the phase that follows another.
type sequel struct {
	Phase  string
	Pieces int
	Done   Tally // the counts that it starts from, with no Pieces
}

// An assignment is what a worker has for one piece of a phase, or for its end.
type assignment struct {
	folder folder
	phase  string
	piece  int
	job    job.Job   // the plan's task, with the limits of this run
	setup  job.Setup // with all that the worker provides, and no inputs
	gates  Gates     // for the end to judge
}
