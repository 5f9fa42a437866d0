package cli

import (
	"slices"
	"testing"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/job"
)

func TestAdviceGivesTheCauseBeforeTheWayOn(t *testing.T) {
	got := advise(&job.Definition{}, &fault.RecordError{OverLimit: true}, job.Result{Resumable: true})
	want := []string{
		"that is one bad record more than --max-rejects allows",
		"nothing was published; with a higher --max-rejects, the command continues from the last checkpoint",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
