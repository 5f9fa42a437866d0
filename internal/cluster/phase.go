package cluster

import "context"

// A phase is a number of pieces, which run on any workers and in any order, and then one step that
// ends it. Both functions may be called again, also while an earlier call is still at work on another
// machine. They pass data on through the job's folder, and never through Temporal.
type phase struct {
	piece func(assignment, context.Context) (Tally, error)
	end   func(assignment, context.Context) (sequel, error)

	pieceNoun, endNoun string // for the worker's log
}

// phases holds all that workers do. A new phase is registered here.
var phases = map[string]phase{
	phaseTypes:  {piece: assignment.findTypes, end: assignment.settleTypes, pieceNoun: "types of piece", endNoun: "types"},
	phaseSurvey: {piece: assignment.surveyPiece, end: assignment.settleColumns, pieceNoun: "survey of piece", endNoun: "columns"},
	phaseStage:  {piece: assignment.stagePiece, end: assignment.endFirstPass, pieceNoun: "piece", endNoun: "end of the pieces"},

	phaseMerge:        {piece: withDivision(assignment.mergeRange), end: withDivision(assignment.endMerges), pieceNoun: "merge", endNoun: "end of the merges"},
	phaseResultSurvey: {piece: withDivision(assignment.surveyPiece), end: withDivision(assignment.settleColumns), pieceNoun: "survey of result", endNoun: "columns"},
	phaseResults:      {piece: withDivision(assignment.stagePiece), end: assignment.commit, pieceNoun: "result", endNoun: "commit"},
}
