package cluster

import (
	"encoding/json"
	"fmt"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/whole"
)

// This file has what the steps of a job leave for each other in its folder. The fields are a stored
// format, under the plan's version.

// A round is one try of a job at the next commit of its datasets. Staged files are numbered, and given
// columns, to follow the last commit. So if another run commits first, the job may need another round.
type round struct {
	Bases []lake.Base `json:"bases"` // one for each output
}

// mark goes into the names of the round's files, so that a worker that is left over from another round
// cannot write them.
func (r round) mark() string {
	var commits []byte
	for _, base := range r.Bases {
		commits = fmt.Appendln(commits, base.Commit, base.ID)
	}
	return digest(commits, 4)
}

// A receipt says what a piece has made in one phase. Of several attempts, the first to store one wins.
type receipt struct {
	Read     int64 `json:"read"` // records, rejected ones included
	Rejected int64 `json:"rejected"`
	Written  int64 `json:"written"` // to the main output

	// These two have an element for each output, unless they are absent.
	Files   [][]catalog.Staged `json:"files,omitempty"`
	Columns []json.RawMessage  `json:"columns,omitempty"`

	Types    json.RawMessage `json:"types,omitempty"` // of the columns of CSV input
	Notes    []string        `json:"notes,omitempty"`
	Partials []partial       `json:"partials,omitempty"`
}

// staged returns all that the piece has staged for an output.
func (r *receipt) staged(output int) []catalog.Staged {
	if output >= len(r.Files) {
		return nil
	}
	return r.Files[output]
}

// A partial names the file that holds the state of one program over the whole input, for a piece or
// for a range of keys. That file has the version of its Index.
type partial struct {
	Output int          `json:"output"` // that the program writes
	File   string       `json:"file"`
	Index  *whole.Index `json:"index"`
}

// A division is the work that follows the first pass of a job with programs over the whole input.
type division struct {
	Merges  []keyRange    `json:"merges"`
	Results []resultPiece `json:"results"`
	Done    Tally         `json:"done"` // by the first pass
}

// A keyRange is a range of the keys of the program that writes one of the outputs.
type keyRange struct {
	Output int `json:"output"`
	whole.Range
}

// A resultPiece is a piece of the second pass. It loads all that was merged for one program, and then gives
// the results of one more range, or if that is nil all results.
type resultPiece struct {
	Output int          `json:"output"`
	Range  *whole.Range `json:"range,omitempty"`
}

func (d *division) add(output int, divided whole.Division) {
	for _, r := range divided.Merged {
		d.Merges = append(d.Merges, keyRange{output, r})
	}
	for _, r := range divided.Printed {
		d.Results = append(d.Results, resultPiece{output, &r})
	}
	if len(divided.Printed) == 0 {
		d.Results = append(d.Results, resultPiece{Output: output})
	}
}
