// Package source is the near end of a run: it gives the input as blocks of records, a period at a time,
// and says how far it has read.
//
// [Listed] is files that end, and has one period. A [Pipe] is the same inputs, cut into periods by the
// clock. [Followed] is files that grow. [Windowed] gives the records of any of those by their own time.
package source

import (
	"context"
	"time"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/window"
	"github.com/weir-streams/weir/stream"
)

// A Source is the input of one run. Its methods, and the functions of its Periods, are called from one goroutine.
type Source interface {
	// Read returns the periods that come after from, or refuses a position that is not one of these
	// inputs. A period has been committed when emit returns nil. The stream goes on until emit fails, as
	// it does after the last period.
	//
	// A source whose inputs can be read twice may be asked again, from the last commit, when the outputs
	// have failed.
	Read(ctx context.Context, from progress.Position) (stream.Stream[Period], error)
	// Stats describes the inputs as of the last End.
	Stats() Stats
	// Close frees the source, once no block of it is in use.
	Close()
}

// A Period is the input between two commits.
type Period struct {
	// Blocks has the records. It is nil if there are none, in which case the place may still have moved.
	Blocks stream.Stream[*format.Block]
	// Parts, if set, stands for Blocks: the programs start afresh on the Blocks of each part. A part has the
	// records of its Window, or if that is nil only bad records.
	Parts  stream.Stream[Period]
	Window *window.Window
	// From is where in a list of files the blocks begin.
	From input.Position

	// Continues, if set, reports at the end of Blocks whether the input goes on, in this run or a later one.
	Continues func() bool

	// Checkpoint, if set, returns the Place and Inputs from which a later run reads what follows a block.
	// It reports false if it cannot tell yet.
	Checkpoint func(ctx context.Context, after input.Position) (_ progress.Position, known bool, _ error)
	// End is called once, when the work on Blocks has stopped, and returns the Stage, Place and Inputs
	// that are to be committed. If the work has failed, it returns an error, unless the results before the
	// failure can be committed by themselves.
	End func(context.Context, Reached) (progress.Position, error)
}

// HasWork reports whether the programs are to run in p.
func (p Period) HasWork() bool { return p.Blocks != nil || p.Parts != nil }

// Reached is how far the work on a period's blocks has come.
type Reached struct {
	After   input.Position // the last whole block
	Bytes   int64          // of the run's input, up to there
	Halted  bool           // the program has ended the run
	Failure error
}

// Stats are what a Source adds to the result of a run.
type Stats struct {
	Files    int64 // read to their end
	Unread   int64 // bytes of followed files that were seen, and are not read yet
	ReadPipe bool  // an input was a pipe or the like
}

// An endless input may never end, so the clock cuts it into periods.
type endless interface {
	// await blocks until there is a record, and reports that. It also returns at the end of the input,
	// and from time to time if the place can move without records.
	await(ctx context.Context) (found bool, _ error)
	// period returns the input until a time, or with the zero time to its end.
	period(until time.Time) Period
}

// inPeriods cuts in into periods of the given length. With 0, all of it is one period.
//
// While records keep coming, periods end at a steady beat, however long a commit takes. After a lull,
// the first record starts a whole period.
func inPeriods(in endless, length time.Duration) stream.Stream[Period] {
	return func(ctx context.Context, emit func(Period) error) error {
		if length == 0 {
			return emit(in.period(time.Time{}))
		}
		for end := (time.Time{}); ; {
			found, err := in.await(ctx)
			if err != nil {
				return err
			}
			if now := time.Now(); found && now.Sub(end) < length/2 {
				end = end.Add(length)
			} else if found {
				end = now.Add(length)
			}
			period := in.period(end)
			if !found {
				period.Blocks = nil
			}
			if err := emit(period); err != nil {
				return err
			}
		}
	}
}

// stageOf returns the Stage at the end of a period.
func stageOf(last bool) progress.Stage {
	if last {
		return progress.RunEnded
	}
	return progress.PeriodEnded
}
