package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/weir-streams/weir/internal/job"
)

// A warning of a piece goes into its receipt, from there to one file for the job, and so to the user.

// mostNotes bounds the different warnings that are kept of a piece, and of a job.
const mostNotes = 20

// recordWarnings returns what tells of the warnings that a run with this setup has given.
func recordWarnings(setup *job.Setup) func() []string {
	var mu sync.Mutex
	var notes []string
	log := setup.Warn
	setup.Warn = func(text string) {
		log(text)
		mu.Lock()
		defer mu.Unlock()
		if len(notes) <= mostNotes { // one more tells the job that some are left out
			notes = append(notes, text)
		}
	}
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(notes)
	}
}

// noteCounts gathers the warnings of all pieces.
type noteCounts struct {
	texts  []string
	pieces []int // that gave each
	more   bool
}

func (c *noteCounts) add(texts []string) {
	for _, text := range texts {
		if i := slices.Index(c.texts, text); i >= 0 {
			c.pieces[i]++
		} else if len(c.texts) < mostNotes {
			c.texts, c.pieces = append(c.texts, text), append(c.pieces, 1)
		} else {
			c.more = true
		}
	}
}

func notesName(id string) string { return id + ".notes.json" }

func (f folder) keepNotes(ctx context.Context, c noteCounts) error {
	if len(c.texts) == 0 {
		return nil
	}
	lines := slices.Clone(c.texts)
	for i, n := range c.pieces {
		if n > 1 {
			lines[i] += fmt.Sprintf(" (in each of %d pieces)", n)
		}
	}
	if c.more {
		lines = append(lines, "the workers' logs have more warnings")
	}
	return f.writeState(ctx, notesName(f.id), lines)
}

// tellNotes passes on the warnings of a complete job.
func (c *Client) tellNotes(ctx context.Context, s Status) {
	var lines []string
	err := folder{&Plan{Dir: s.Dir}, c.store}.readState(ctx, notesName(s.Job), &lines)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.notef("the job's warnings, if it had any, are in the workers' logs: %v", err)
	}
	for _, line := range lines {
		c.notef("%s", line)
	}
}
