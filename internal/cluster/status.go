package cluster

import (
	"time"

	"github.com/weir-streams/weir/internal/job"
)

// This file has all that goes through Temporal: names and counts, but no program and no record.

// Limits govern how a job runs, not what it writes, so they may differ when it is continued.
type Limits struct {
	Parallel int // pieces running or waiting for a worker

	// These are as in a job.Definition. The Rate is that of each piece, and the others judge the whole job.
	Rate                        job.Rate `json:",omitzero"`
	MaxRejects                  *int64   `json:",omitempty"`
	MaxRejectsPercent           *float64 `json:",omitempty"`
	MinRecords                  int64    `json:",omitempty"`
	MaxPartitions               int      `json:",omitempty"`
	NoSignRequest, RequestPayer bool     `json:",omitempty"`
}

// LimitsOf returns the limits that d gives.
func LimitsOf(d *job.Definition, parallel int) Limits {
	return Limits{parallel, d.Rate, d.MaxRejects, d.MaxRejectsPercent, d.MinRecords, d.MaxPartitions, d.NoSignRequest, d.RequestPayer}
}

// passGates returns a *fault.GateError if a job with these totals must not be committed.
func (l Limits) passGates(t Tally) error {
	d := job.Definition{MinRecords: l.MinRecords, MaxRejectsPercent: l.MaxRejectsPercent}
	return d.PassGates(t.Records, t.Rejects, t.Written)
}

// A Tally counts work.
type Tally struct {
	Pieces  int
	Bytes   int64 // of input, as stored
	Records int64 // read, rejected ones included
	Rejects int64
	Written int64 // records of the main output
	Files   int64 // of the main output
}

func (t *Tally) add(u Tally) {
	*t = Tally{t.Pieces + u.Pieces, t.Bytes + u.Bytes, t.Records + u.Records, t.Rejects + u.Rejects, t.Written + u.Written, t.Files + u.Files}
}

// A Status is the whole state of a job's workflow: its argument, its result and the answer to its
// query. Its size does not depend on the job's.
type Status struct {
	Job, Dir string
	Bytes    int64  // to be read, in all phases
	Rejects  string // the name of their dataset, if there is one

	Phase  string // a key of phases
	Pieces int    // of this phase
	Done   Tally
	Report string // says how many rows the commit has removed, if it has done more than add

	Limits    Limits
	PerRun    int // see piecesPerRun
	Heartbeat time.Duration
}

// An order is the argument of an activity.
type order struct {
	Job, Dir  string
	Phase     string
	Piece     int
	Limits    Limits
	Heartbeat time.Duration
}

// A sequel is the result of the step that ends a phase. It describes the next phase, or has no Phase if
// the job is complete.
type sequel struct {
	Phase  string
	Pieces int
	Done   Tally  // the counts that the next phase starts from, with no Pieces
	Report string // for Status.Report
}

// The names of the phases, which running workflows and the names of receipts hold.
const (
	phaseTypes  = "types"
	phaseSurvey = "survey"
	phaseStage  = "stage"

	phaseMerge        = "merge"
	phaseResultSurvey = "result-survey"
	phaseResults      = "results"
)
