package cluster

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store"
)

func TestAHalfDoneJobOfVersion1IsRefusedAndStays(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("../catalog/testdata/v1")))
	complete := filepath.Join(dir, "manifest.json")
	must(t, os.Rename(complete, dir+".manifest"))
	before := visible(t, dir)
	f := plan(t, job.Definition{Program: ".", Inputs: []string{put(t, dir+".in", "1\n")}, Output: dir, ReplaceWhere: "true"}, 100)
	_, err := f.claim(t, idle)
	wantError(t, err, "Finish it with that release, or start over in another folder")
	if now := visible(t, dir); !maps.Equal(now, before) || len(now) == 0 {
		t.Errorf("%v has become %v", before, now)
	}

	must(t, os.Rename(dir+".manifest", complete))
	if got := f.finish(t); got != "[1]\n" {
		t.Errorf("replacing the complete job gave %s", got)
	}
}

func TestALaterPlanIsRefused(t *testing.T) {
	_, err := decodePlan([]byte(`{"version":99,"pieces":"elsewhere"}`))
	wantError(t, err, "needs a later release")
}

// A field from a later release may change what the parts hold, so a worker must not pass over it.
func TestUnknownFieldIsRefused(t *testing.T) {
	plan := planned(t, job.Definition{Program: "."}, 100, "1\n").encode()
	_, err := decodePlan(plan)
	must(t, err)
	_, err = decodePlan(bytes.Replace(plan, []byte(`"program"`), []byte(`"redact":true,"program"`), 1))
	wantError(t, err, `needs a later release of weir-cluster: unknown field "redact"`)
}

// The fixture is a job that was stopped just before its commit. The id is the plan's hash, so a release
// that encoded the plan otherwise could not continue the job.
func TestVersion2PlanIsContinued(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/v2")))
	s := new(store.Store)
	p, err := folder{s, dir}.readPlan(t.Context())
	must(t, err)
	if id := identify(p.encode()); id != p.id {
		t.Errorf("job %s is now %s", p.id, id)
	}
	p.Dir = dir
	must(t, trial{p, s}.prepare(t, Limits{})()) // with no inputs to read
	if got := records(t, dir); got != `["n=1",{"n":1,"late":null}]`+"\n"+`["n=2",{"n":2,"late":true}]`+"\n" {
		t.Errorf("got %s", got)
	}
}
