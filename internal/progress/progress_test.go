package progress_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/progress"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestSnapshotNamesTheLastStageThatWaits(t *testing.T) {
	var m progress.Monitor
	check := func(want progress.Wait) {
		t.Helper()
		if got := m.Snapshot().Waiting; got != want {
			t.Errorf("it waits for %v, want %v", got, want)
		}
	}
	check(progress.WaitCPU)
	m.Reading.Enter()
	check(progress.WaitInput)
	m.Pacing.Enter()
	check(progress.WaitRate)
	m.Writing.Enter()
	m.Writing.Enter()
	m.Writing.Leave()
	check(progress.WaitOutput)
	m.Writing.Leave()
	check(progress.WaitRate)
}

func TestPositionComesBackFromAManifestThatIndentsIt(t *testing.T) {
	outputs := []progress.Output{{Name: "out", Size: 3}}
	for _, want := range []progress.Position{
		{Stage: progress.PeriodEnded, Job: "J", Periods: 2, Place: []byte(`{"logs":[{"name":"\u003ca\u003e"}]}`), Carried: `["\u0000NaN"]`},
		{Stage: progress.Working, Command: "c", Inputs: "i", Place: []byte(`{"input":1}`), Done: progress.Tally{Records: 5}, Outputs: outputs},
		{Stage: progress.RunEnded, Outputs: outputs},
	} {
		text, err := want.Encode()
		var indented bytes.Buffer
		if err := cmp.Or(err, json.Indent(&indented, text, "", "  ")); err != nil {
			t.Fatal(err)
		}
		if got, err := progress.ParsePosition(indented.Bytes()); !reflect.DeepEqual(got, want) || err != nil {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
}

func TestFollowerThatHasEndedIsNotTakenForACommitToComplete(t *testing.T) {
	text, _ := progress.Position{Stage: progress.RunEnded, Place: []byte("1"), Done: progress.Tally{Records: 5}}.Encode()
	if got, err := progress.ParsePosition(text); got.Stage != progress.PeriodEnded || got.Done.Records != 0 || err != nil {
		t.Errorf("%s: got %+v, %v", text, got, err)
	}
}

func TestParsePositionRefusesWhatIsNone(t *testing.T) {
	for text, want := range map[string]error{
		``: progress.ErrDamaged, `{}`: progress.ErrDamaged, `null`: progress.ErrDamaged, `[1]`: progress.ErrDamaged,
		`{"weir_journal":2,"periods":"x"}`: progress.ErrDamaged, `{"weir_journal":-1}`: progress.ErrDamaged,
		`{"weir_journal":99,"outputs":1}`: progress.ErrLater,
	} {
		if _, err := progress.ParsePosition([]byte(text)); !errors.Is(err, want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestStateTooLargeToReadAgainIsNotWritten(t *testing.T) {
	if _, err := (progress.Position{Carried: strings.Repeat("1", 33<<20)}).Encode(); !errors.As(err, new(*fault.UsageError)) {
		t.Errorf("got %v", err)
	}
}

func FuzzParsePosition(f *testing.F) {
	f.Add([]byte(`{"version":1,"logs":[]}`))
	f.Add([]byte(`{"weir_journal":1,"committing":true,"position":{"input":1},"outputs":[{"name":"out"}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		first, err := progress.ParsePosition(text)
		if err != nil {
			return
		}
		again, err := first.Encode()
		second, _ := progress.ParsePosition(again)
		if err != nil || !bytes.Equal(first.Place, second.Place) || first.Carried != second.Carried {
			t.Errorf("%s became %s, %v", text, again, err)
		}
	})
}
