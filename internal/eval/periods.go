package eval

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
)

// This file has what a Stage does because its run is committed a period at a time, or from checkpoints.

// Periods say how the work on one period fits with that on the others.
type Periods struct {
	// Salvage says that the results before a bad record or a broken input are committed. A record that
	// fails then leaves no results, and a program over the whole input takes the failure for the end of it.
	Salvage bool

	// Carry says that the main program Streams, and goes on from State.Carried.
	Carry bool
	// Continues, if set, is asked at the end of the blocks whether the input goes on in another period.
	// If so, a program that is carried is stopped where it is, and does not learn of an end.
	Continues func() bool
	// SaveEvery, if not 0, is how often the carried state is saved for the sake of checkpoints.
	SaveEvery time.Duration
}

// errPaused stops a carried program at the end of a period.
var errPaused = errors.New("the input goes on in another period")

// Torn reports, after a failure, whether the results or the carried state may be other than those of the
// records before it, so that no run could go on from that record.
func (s *Stage) Torn() bool { return s.torn.Load() }

// isBadInput reports whether err is the fault of a record or a file, and not of a program.
func isBadInput(err error) bool {
	bad, isRecord := errors.AsType[*format.BadRecord](err)
	return isRecord && bad.Cause != fault.CauseProgram || errors.As(err, new(*fault.InputError))
}

// owesRemainders reports whether the programs over the whole input are to give their results, although
// the input has stopped with err after so many records.
func (s *Stage) owesRemainders(err error, records int64) bool {
	if halt, ok := errors.AsType[*jq.Halt](err); ok {
		return halt.Code == 0 // the main program has succeeded
	}
	before := isBadInput(err) // the states hold just the records before the failure
	if bad, ok := errors.AsType[*format.BadRecord](err); ok {
		records--
		before = before || !slices.ContainsFunc(s.branches(), func(b Branch) bool { return b.Plan != nil && b.Name == bad.Tee })
	}
	return err == nil || s.options.Periods.Salvage && before && records > 0
}

// stop is told why there is no next record, and returns what the main program is to get in place of one.
func (s *sequence) stop(err error) error {
	o := s.e.options.Periods
	switch bad := o.Salvage && isBadInput(err); {
	case o.Carry && bad:
		s.save()
		s.failure = err
		return errPaused
	case o.Carry && ignoreEOF(err) == nil && o.Continues != nil && o.Continues():
		s.save()
		return errPaused
	case bad && s.took:
		s.failure = err
		return io.EOF
	}
	return err
}

// save gives the carried state to the results that are being gathered.
func (s *sequence) save() {
	began := time.Now()
	s.e.results.carried, s.e.results.saved = s.carry.Save(), true
	const patience = 10 // times as long as saving takes is left for the work
	s.saveDue = time.Now().Add(max(s.e.options.Periods.SaveEvery, patience*time.Since(began)))
}

// saveIfDue is called at the end of each block.
func (s *sequence) saveIfDue() {
	if o := s.e.options.Periods; o.Carry && o.SaveEvery > 0 && !time.Now().Before(s.saveDue) {
		s.save()
	}
}
