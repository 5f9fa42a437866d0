package serve

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/job"
)

// startAppending returns a server that adds to the dataset which d describes, in a new folder.
func startAppending(t *testing.T, program string, d job.Definition) (_ *rig, dir string) {
	d.Output = filepath.Join(t.TempDir(), "lake") + "/"
	dir = d.Output
	writer, err := job.Compile(DivideJob(&d), job.Access{})
	if err != nil {
		t.Fatal(err)
	}
	return start(t, program, Config{Job: job.Job{Definition: d}, Writer: &writer, Token: "key"}), dir
}

// holds returns what a program gives on all rows of a dataset.
func (r *rig) holds(program, dir string) string {
	r.Helper()
	j, err := job.Compile(job.Definition{Program: program, Slurp: true, Inputs: []string{dir}}, job.Access{})
	r.must(err)
	var text strings.Builder
	_, err = j.Run(r.Context(), job.Setup{Writers: map[string]io.Writer{job.Standard: &text}})
	r.must(err)
	return strings.TrimSpace(text.String())
}

const withKey = "Authorization: Bearer key"

func TestAppendAnswersAfterTheCommit(t *testing.T) {
	r, dir := startAppending(t, "select(.n > 0)", job.Definition{To: "parquet"})
	if resp, _ := r.call("POST /append", strings.NewReader(`{"n":9}`)); resp.StatusCode != http.StatusUnauthorized {
		t.Errorf("without the token: got %s", resp.Status)
	}
	if resp, body := r.call("POST /append", strings.NewReader("{\"n\":8}\ntorn\n"), withKey); resp.StatusCode != http.StatusUnprocessableEntity {
		t.Errorf("with a bad record: got %s, %s", resp.Status, body)
	}
	_, body := r.call("POST /append", strings.NewReader("n\n0\n1\n2\n"), withKey, "Content-Type: text/csv", "Accept: text/csv")
	if got := r.holds("map(.n)", dir); got != "[1,2]" || body != `{"records":3,"results":2}`+"\n" {
		t.Errorf("the answer is %s, and the dataset has %s", body, got)
	}
	long := strings.Repeat(`{"n":1,"pad":"`+strings.Repeat("x", 100)+"\"}\n", 30_000) // more than is held in memory
	r.call("POST /append", strings.NewReader(long), withKey)
	if got := r.holds("length", dir); got != "30002" {
		t.Errorf("the dataset has %s rows", got)
	}
	if _, body := r.call("POST /checkpoint", strings.NewReader(`{"n":1}`), withKey); body != "{\"n\":1}\n" {
		t.Errorf("the other routes answer %q", body)
	}
}

func TestAppendFailsOnlyTheRequestThatTheDatasetRefuses(t *testing.T) {
	const clients = 20
	r, dir := startAppending(t, ".", job.Definition{PartitionBy: "{p: (.n % 2)}", Every: 50 * time.Millisecond})
	var all sync.WaitGroup
	for n := range clients {
		all.Go(func() {
			upload, want := fmt.Sprintf(`{"n":%d} {"n":%[1]d}`, n), http.StatusOK
			if n%10 == 3 {
				upload, want = upload+` {"n":"no number"}`, http.StatusUnprocessableEntity
			}
			if resp, body := r.call("POST /append", strings.NewReader(upload), withKey); resp.StatusCode != want {
				t.Errorf("%s: got %s, %s", upload, resp.Status, body)
			}
		})
	}
	all.Wait()
	if got := r.holds("[length, (map(.n) | unique | length), any(.n % 10 == 3)]", dir); got != "[36,18,false]" {
		t.Errorf("got %s", got)
	}
}

func TestAppendNeedsADatasetThatOpens(t *testing.T) {
	if resp, _ := start(t, ".", Config{}).call("POST /append", strings.NewReader("1")); resp.StatusCode != http.StatusNotFound {
		t.Errorf("without a dataset: got %s", resp.Status)
	}
	first, dir := startAppending(t, ".", job.Definition{})
	first.call("POST /append", strings.NewReader("1"), withKey)
	writer, err := job.Compile(DivideJob(&job.Definition{Output: dir}), job.Access{})
	first.must(err)
	if err := start(t, ".", Config{Writer: &writer}).wait(); err == nil || !strings.Contains(err.Error(), "another run") {
		t.Errorf("a second server on the dataset: got %v", err)
	}
}
