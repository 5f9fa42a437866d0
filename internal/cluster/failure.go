package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"go.temporal.io/sdk/temporal"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/store"
)

// The types of failure, as Temporal carries them. Only trouble is tried again.
const (
	badData = "BadData"
	refused = "Refused"
	trouble = "Trouble"
)

const (
	// maxAttempts is how often a step is tried before its trouble ends the job.
	maxAttempts = 30
	// evidenceSize is as much of a bad record, and of its message, as is kept.
	evidenceSize = 4 << 10
)

// ErrCancelled is the end of a job that was cancelled.
var ErrCancelled = errors.New("the job was cancelled")

// A Failure is why a job ended without a commit.
type Failure struct {
	Err     error // a *fault.RecordError if the record could be fetched
	BadData bool  // the input is at fault
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// An evidence is a bad record. It reaches the client through the folder, since neither the record
// nor a message that may quote it belongs in Temporal's history.
type evidence struct {
	File      string      `json:"file"`
	Line      int64       `json:"line"`
	Offset    int64       `json:"offset"`
	Cause     fault.Cause `json:"cause"`
	Message   string      `json:"message"`
	Record    []byte      `json:"record"`
	Cut       bool        `json:"cut"`
	OverLimit bool        `json:"over_limit"`
}

// forTemporal words the error of an activity, and says whether another attempt is worth making.
func (a assignment) forTemporal(ctx context.Context, err error) error {
	if bad, ok := errors.AsType[*fault.RecordError](err); ok {
		what := bad.Where() + ": bad record"
		if bad.File == "" {
			what = "the program failed once the input had ended"
		}
		return temporal.NewNonRetryableApplicationError(what+"; the worker's log has the cause", badData, nil, a.keepEvidence(ctx, bad))
	}
	input, _ := errors.AsType[*fault.InputError](err)
	switch {
	case input != nil && input.Corrupt, errors.As(err, new(*fault.GateError)):
		return temporal.NewNonRetryableApplicationError(err.Error(), badData, nil)
	case errors.Is(err, codec.ErrNoIdentity):
		return temporal.NewNonRetryableApplicationError(err.Error()+" to each worker", refused, nil)
	case errors.Is(err, catalog.ErrConflict): // an earlier attempt may still hold the lock
	case errors.As(err, new(*fault.UsageError)), errors.As(err, new(*jq.CompileError)), errors.Is(err, store.ErrChanged),
		// A local file may be missing on this worker alone.
		input != nil && store.KindOf(input.Name) != store.Local && errors.Is(err, fs.ErrNotExist):
		return temporal.NewNonRetryableApplicationError(err.Error(), refused, nil)
	}
	return temporal.NewApplicationError(err.Error(), trouble)
}

// keepEvidence stores bad and returns where, or "" if it could not.
func (a assignment) keepEvidence(ctx context.Context, bad *fault.RecordError) string {
	e := evidence{File: bad.File, Line: bad.Line, Offset: bad.Offset, Cause: bad.Cause, OverLimit: bad.OverLimit}
	if len(a.plan.Task.Recipients) > 0 { // the folder is not trusted with plain text
		e.Message = "bad record; as the output is encrypted, only the worker's log has the cause"
	} else {
		e.Message = fmt.Sprintf("%.*s", evidenceSize, bad.Err)
		e.Record, e.Cut = bad.Record[:min(len(bad.Record), evidenceSize)], bad.Cut || len(bad.Record) > evidenceSize
	}
	name := fmt.Sprintf("%s-%06d.failure.json", a.plan.id, a.piece)
	if a.folder.write(ctx, name, e) != nil {
		return ""
	}
	return a.folder.path(name)
}

// fromTemporal turns the error that a workflow ended with into ErrCancelled or a *Failure.
func fromTemporal(ctx context.Context, s *store.Store, err error) error {
	if errors.As(err, new(*temporal.CanceledError)) || errors.As(err, new(*temporal.TerminatedError)) {
		return ErrCancelled
	}
	app, ok := errors.AsType[*temporal.ApplicationError](err)
	switch {
	case errors.As(err, new(*temporal.TimeoutError)):
		return &Failure{Err: fmt.Errorf("a piece was given up after %d attempts: its last worker stopped answering", maxAttempts)}
	case !ok:
		return &Failure{Err: err}
	case app.Type() == trouble:
		return &Failure{Err: fmt.Errorf("%s (given up after %d attempts)", app.Message(), maxAttempts)}
	}
	failure := &Failure{Err: errors.New(app.Message()), BadData: app.Type() == badData}
	var name string
	if app.HasDetails() && app.Details(&name) == nil && name != "" {
		var e evidence
		if text, _, err := s.Get(ctx, name); err == nil && json.Unmarshal(text, &e) == nil {
			failure.Err = &fault.RecordError{
				File: e.File, Line: e.Line, Offset: e.Offset, Cause: e.Cause, Err: errors.New(e.Message),
				Record: e.Record, Cut: e.Cut, OverLimit: e.OverLimit,
			}
		}
	}
	return failure
}
