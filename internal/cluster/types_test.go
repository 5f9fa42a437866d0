package cluster

import (
	"testing"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/job"
)

func TestPiecesShareTheTypesOfColumns(t *testing.T) {
	task := job.Definition{Program: "[.zip, .n]", From: format.NameCSV}
	f := planned(t, task, 10, "zip,n\n10001,NA\n", "zip;n\n00501;3,5\n", "n,zip\n,7\n")
	if len(f.Pieces) != 3 {
		t.Fatalf("there are %d pieces", len(f.Pieces))
	}
	if got, want := f.finish(t), "[[\"10001\",null]]\n[[\"00501\",3.5]]\n[[\"7\",null]]\n"; got != want {
		t.Errorf("got %s", got)
	}
}
