package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/weir-streams/weir/internal/job"
)

// A warning of a piece goes into its receipt, from there to one file for the job, and so to the user.

// mostNotes bounds the different warnings that are kept of a piece, and of a job.
const mostNotes = 20

// recordWarnings has setup keep the warnings of its run, and returns a function that lists them.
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

// keep stores the warnings for the client of a job.
func (c *noteCounts) keep(ctx context.Context, f folder, id string) error {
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
	return f.write(ctx, notesName(id), lines)
}
