package cluster

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store"
)

// The id is the plan's hash, so a release that encoded it otherwise could not continue the job.
func TestVersion1PlanIsContinued(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("../manifest/testdata/v1")))
	s := new(store.Store)
	want, err := catalog.Read(t.Context(), s, filepath.Join(dir, catalog.Name))
	must(t, err)
	must(t, os.Remove(filepath.Join(dir, catalog.Name)))
	p, err := readPlan(t.Context(), s, dir)
	must(t, err)
	if id := identify(p.encode()); id != want.Job {
		t.Errorf("job %s is now %s", want.Job, id)
	}
	p.Dir = dir
	if got := (folder{p, s}).finish(t); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	_, err = decodePlan([]byte(`{"version":99,"pieces":"elsewhere"}`))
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

// The fixture is a job that was stopped just before its commit.
func TestVersion2PlanIsContinued(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/v2")))
	s := new(store.Store)
	p, err := readPlan(t.Context(), s, dir)
	must(t, err)
	if id := identify(p.encode()); id != p.id {
		t.Errorf("job %s is now %s", p.id, id)
	}
	p.Dir = dir
	must(t, folder{p, s}.prepare(t, Gates{})()) // with no inputs to read
	if got := records(t, dir); got != `["n=1",{"n":1,"late":null}]`+"\n"+`["n=2",{"n":2,"late":true}]`+"\n" {
		t.Errorf("got %s", got)
	}
	if _, ok := visible(t, dir)["bad-000001.ndjson"]; !ok {
		t.Error("the rejects are missing")
	}
}

// The text is from a plan of the first release, which was given every flag that goes with the others.
func TestTasksAreEncodedAsAtFirst(t *testing.T) {
	const want = `{"program":".","named":[{"name":"a","json":"{\"\u003cé\u003e\":1.0}"}],"positional":["\"x\""],"each":".x","encoding":"latin1","max_record":1000,"raw_output":true,"ascii":true,"sort_keys":true,"compress":"gzip","level":2,"recipients":["age1qz6pasq37knhgxu85jwyes9dtff8qwetr4qpvy9dh8majv9exsksrwvch5"],"rejects":"bad"}`
	task, version, err := newTask(job.Definition{
		Program: ".", ProgramFile: "p.jq", Inputs: []string{"in"}, Output: "out/",
		Named: []job.Argument{{Name: "a", JSON: `{ "<é>": 1.0 }`}}, Positional: []string{`"x"`},
		Each: ".x", Encoding: "latin1", MaxRecord: 1000, RawOutput: true, ASCII: true, SortKeys: true,
		Compress: "gzip", Level: 2, Recipients: []string{"age1qz6pasq37knhgxu85jwyes9dtff8qwetr4qpvy9dh8majv9exsksrwvch5"},
		Rejects: "out/bad", MaxRejects: new(int64(1)), SHA256: true, Rate: job.Rate{Records: 5},
	})
	must(t, err)
	if got, _ := json.Marshal(task); string(got) != want || version != partsVersion {
		t.Errorf("version %d of\n%s\nwant\n%s", version, got, want)
	}
	// That release would pass over a new field.
	if _, version, _ := newTask(job.Definition{Program: ".", Strings: true}); version == partsVersion {
		t.Error("a new field is in a plan of version 1")
	}
}

// A worker takes up a running job by replaying its history. This one is of the first release.
func TestFirstHistoryReplays(t *testing.T) {
	replayer := worker.NewWorkflowReplayer()
	replayer.RegisterWorkflowWithOptions(runJob, workflow.RegisterOptions{Name: workflowName})
	must(t, replayer.ReplayWorkflowHistoryFromJSONFile(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), "testdata/history-v1.json"))
}
