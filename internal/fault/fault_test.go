package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/weir-streams/weir/internal/option"
)

func TestARecordErrorSaysAsMuchOfItsPlaceAsIsKnown(t *testing.T) {
	bad := errors.New("bad")
	for want, e := range map[string]RecordError{
		"in:3: bad":        {File: "in", Line: 3, Offset: 70, Err: bad},
		"in: byte 70: bad": {File: "in", Offset: 70, Err: bad},
		"bad":              {Err: bad},
	} {
		if e.Error() != want || !errors.Is(&e, bad) {
			t.Errorf("got %q, want %q", &e, want)
		}
	}
}

func TestANameIsSaidOnce(t *testing.T) {
	for _, cause := range []error{fs.ErrPermission, fmt.Errorf("data: %w", fs.ErrPermission)} {
		for _, err := range []error{&InputError{Name: "data", Err: cause}, Output("data", cause)} {
			if err.Error() != "data: permission denied" || !errors.Is(err, fs.ErrPermission) {
				t.Errorf("got %q", err)
			}
		}
	}
}

// A follower tries an OutputError again for ever, so a refusal must not become one.
func TestOutputLeavesAloneWhatHasAKind(t *testing.T) {
	for _, err := range []error{nil, Usagef("refused"), fmt.Errorf("then: %w", Output("tee", fs.ErrClosed))} {
		if got := Output("main", err); got != err { //nolint:errorlint // it must be the very same
			t.Errorf("%v has become %v", err, got)
		}
	}
}

func TestRefusalsAndGatesKeepTheirOptions(t *testing.T) {
	for _, err := range []error{Usagef("give %v", option.Append), Gatef("give %v", option.Append)} {
		if err.Error() != "give --append" || option.InFields(err) != "give Job.Append" {
			t.Errorf("got %q and %q", err, option.InFields(err))
		}
	}
}

// Clusters store the numbers of the causes.
func TestCausesKeepTheirNumbers(t *testing.T) {
	causes := []Cause{
		CauseSyntax, CauseUnfinished, CauseNotUTF8, CauseTooDeep, CauseTooLarge, CauseProgram,
		CauseNoArray, CauseSequence, CauseRow, CauseLongRow, CauseSchema, CauseTable,
	}
	for want, cause := range causes {
		if int(cause) != want {
			t.Errorf("cause %d is now %d", want, cause)
		}
	}
}
