package lake

import (
	"encoding/json"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/store"
)

// This file lets many processes each write a share of one commit, which another makes.

// A Base is what those who write files must know of the commit that the files are to follow. Cluster
// jobs store it, so its fields are a stored format.
type Base struct {
	Commit int64  `json:"commit"`
	ID     string `json:"id,omitempty"`
	Next   int64  `json:"next"`
	// Stem makes the names of the files unique, in a lake that has several writers. Later stems sort later.
	Stem string `json:"stem,omitempty"`

	// Keeps says that files may stay beside the new ones. PartitionBy and Columns are then theirs.
	Keeps       bool            `json:"keeps,omitempty"`
	PartitionBy []string        `json:"partition_by,omitempty"`
	Columns     json.RawMessage `json:"columns,omitempty"`
	// Rewritable says that the commit may write those files again, so that a column can be widened.
	Rewritable bool `json:"rewritable,omitempty"`
}

// partName returns the name of the nth file of the commit, without its endings.
func (b Base) partName(n int64) string {
	return catalog.PartPrefix + b.Stem + strings.TrimPrefix(catalog.PartName(b.Next+n), catalog.PartPrefix)
}

// A Gathering describes the job whose shares a Sink commits.
type Gathering struct {
	// Run is the job's fingerprint, by which the dataset knows that it has the result already.
	Run string
	// Rewrites says that the main dataset is an input too.
	Rewrites bool
}

// A Batch is the files that have been staged for one commit, or for a share of it.
type Batch struct {
	Files []catalog.Staged
	// Numbers is how many file numbers they have used up.
	Numbers int64
	// Columns are those of the files, if they are a table.
	Columns json.RawMessage

	scratch []string // staged files that are of no use after the commit
}

// A Share is one of those that make up a commit.
type Share struct {
	Base Base
	// Number is its place among them, from 0. Each uses up one file number.
	Number int
	// Columns are those that the surveys of all shares have found.
	Columns json.RawMessage
	// Survey asks for no files, but only for the columns that they would have.
	Survey bool
}

// NewStage returns the Stage for a share of a commit to the dataset in dir. Local files wait in its
// folder catalog.JobState, which must exist.
//
// No share knows how many files the others have, and an upload keeps the name that it was begun
// with. So the first file of share 7 is part-000007, and the next is part-000007_000001.
func NewStage(s *store.Store, dir string, share Share) *Stage {
	stage, first := newStage(s, dir, catalog.JobState, share), share.Base.partName(int64(share.Number))
	stage.name = func(n int64) string {
		if n == 0 {
			return first
		}
		return first + "_" + strings.TrimPrefix(catalog.PartName(n), catalog.PartPrefix)
	}
	return stage
}
