package cluster

import "context"

// A phase is a number of pieces, which run on any workers and in any order, and then one step that
// ends it. Both functions may be called again, also while an earlier call is still at work on another
// machine. They pass data on through the job's folder, and never through Temporal.
type phase struct {
	piece func(assignment, context.Context) (Tally, error)
	// end returns the next phase, or nil if it has completed the job.
	end func(assignment, context.Context) (*sequel, error)

	pieceNoun, endNoun string // for the worker's log
}

// The names of the phases, which running workflows hold.
const (
	phaseTypes  = "types"
	phaseSurvey = "survey"
	phaseStage  = "stage"

	phaseMerge        = "merge"
	phaseResultSurvey = "result-survey"
	phaseResults      = "results"
)

// phases holds all that workers do. A new phase is registered here.
var phases = map[string]phase{
	phaseTypes:  {piece: assignment.findTypes, end: assignment.settleTypes, pieceNoun: "types of piece", endNoun: "types"},
	phaseSurvey: {piece: assignment.surveyPiece, end: assignment.settleColumns, pieceNoun: "survey of piece", endNoun: "columns"},
	phaseStage:  {piece: assignment.stagePiece, end: assignment.endFirstPass, pieceNoun: "piece", endNoun: "end of the pieces"},

	phaseMerge:        {piece: withDivision(assignment.mergeRange), end: withDivision(assignment.endMerges), pieceNoun: "merge", endNoun: "end of the merges"},
	phaseResultSurvey: {piece: withDivision(assignment.surveyPiece), end: withDivision(assignment.settleColumns), pieceNoun: "survey of result", endNoun: "columns"},
	phaseResults:      {piece: withDivision(assignment.stagePiece), end: assignment.commitStaged, pieceNoun: "result", endNoun: "commit"},
}

// firstPhase returns the phase that the job begins with, and how many times its programs see the inputs.
func (p *Plan) firstPhase() (name string, passes int64, _ error) {
	compiled, err := p.compile()
	if err != nil {
		return "", 0, err
	}
	s := assignment{plans: compiled.Plans()}
	s.outputs, err = compiled.Datasets(p.Rewrite != "")
	name, passes = s.firstRun()
	if p.Tables {
		name = phaseTypes
	}
	return name, passes, err
}

// firstRun returns the first phase that runs the programs, and how many times they see the inputs.
func (a assignment) firstRun() (name string, passes int64) {
	if a.surveys() {
		return phaseSurvey, 2
	}
	return phaseStage, 1
}

// A sequel is the phase that follows another.
type sequel struct {
	Phase  string
	Pieces int
	Done   Tally // the counts that it starts from, with no Pieces
}
