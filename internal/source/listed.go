package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/stream"
)

// Listed is the Source of files that end. They are one period, and their Place is an input.Position.
type Listed struct {
	Files  *input.List    // Close closes it
	Reader *format.Reader // and this

	// Journaled asks for the places and the fingerprint by which a later run resumes.
	Journaled bool
	// Replaced are the files that are outputs too.
	Replaced []*input.File

	sum   string // of the inputs at a checkpoint; "" until one has needed it
	stats Stats
}

// Read implements Source. Its refusal is a progress.Mismatch.
func (l *Listed) Read(ctx context.Context, from progress.Position) (stream.Stream[Period], error) {
	period := Period{End: l.end}
	if l.Journaled {
		period.Checkpoint = l.checkpoint
	}
	if from.Outputs != nil {
		sum, files, err := l.fingerprint(ctx, from.Stage)
		if err != nil {
			return nil, err
		}
		if sum != from.Inputs || json.Unmarshal(from.Place, &period.From) != nil || period.From.File > files {
			return nil, progress.Mismatch("an input has changed since the interrupted run")
		}
	}
	if from.Stage != progress.RunEnded {
		period.Blocks = l.Reader.Blocks(l.Files.Files(period.From))
	}
	return stream.Of(period), nil
}

func (l *Listed) checkpoint(ctx context.Context, after input.Position) (at progress.Position, known bool, err error) {
	// A checkpoint needs the sum of all inputs, which is not worth holding up the work for.
	if !l.Files.Listed() {
		return at, false, nil
	}
	if l.sum == "" {
		sum, _, err := l.fingerprint(ctx, progress.Working)
		if err != nil {
			return at, false, err
		}
		l.sum = sum
	}
	at.Inputs = l.sum
	at.Place, err = json.Marshal(after)
	return at, true, err
}

func (l *Listed) end(ctx context.Context, r Reached) (at progress.Position, err error) {
	l.stats = Stats{Files: int64(r.After.File), ReadPipe: l.Reader.SawLive()}
	at.Stage = progress.RunEnded
	// An input that has changed explains any bad record.
	if err := cmp.Or(l.Files.Close(), r.Failure); err != nil || !l.Journaled {
		return at, err
	}
	at.Inputs, _, err = l.fingerprint(ctx, at.Stage)
	if err == nil {
		at.Place, err = json.Marshal(r.After)
	}
	return at, err
}

// fingerprint stands for the inputs, which it also counts. It waits until they have been listed. A commit
// replaces an input that is also an output, so once the run has ended the version of such an input is
// left out. Journals store the fingerprint, so what it says must never change.
func (l *Listed) fingerprint(ctx context.Context, stage progress.Stage) (sum string, files int, err error) {
	h := sha256.New()
	err = l.Files.All()(ctx, func(f *input.File) error {
		files++
		if stage == progress.RunEnded && slices.ContainsFunc(l.Replaced, func(r *input.File) bool { return r.Label == f.Label }) {
			fmt.Fprintf(h, "%q\n", f.Label)
		} else {
			f.Describe(h)
		}
		return nil
	})
	return hex.EncodeToString(h.Sum(nil)), files, err
}

// Stats implements Source.
func (l *Listed) Stats() Stats { return l.stats }

// Close implements Source.
func (l *Listed) Close() {
	_ = l.Files.Close() // end has reported its error, if the run got that far
	l.Reader.Close()
}
