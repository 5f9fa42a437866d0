package delta_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/job"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func runJob(ctx context.Context, d job.Definition, s job.Setup) (job.Result, error) {
	j, err := job.Compile(d, job.Access{})
	if err != nil {
		return job.Result{}, err
	}
	return j.Run(ctx, s)
}

// output runs a job to standard output, and returns its results with spaces between them.
func output(t testing.TB, d job.Definition) (string, job.Result, error) {
	var out strings.Builder
	result, err := runJob(t.Context(), d, job.Setup{Writers: map[string]io.Writer{job.Standard: &out}})
	return strings.Join(strings.Fields(out.String()), " "), result, err
}

func query(t testing.TB, program, name string) (string, error) {
	text, _, err := output(t, job.Definition{Program: program, Inputs: []string{name}})
	return text, err
}

func wantRows(t *testing.T, program, name, want string) {
	t.Helper()
	if got, err := query(t, program, name); got != want || err != nil {
		t.Fatalf("%s of %s gave %s, %v; want %s", program, name, got, err, want)
	}
}

// appending returns the job that adds the results of a program to the table t/.
func appending(program string) job.Definition {
	return job.Definition{Program: program, NullInput: true, Output: "t/", To: "delta", Append: true}
}

func do(t *testing.T, d job.Definition) {
	t.Helper()
	if _, err := runJob(t.Context(), d, job.Setup{}); err != nil {
		t.Fatal(err)
	}
}

func wantFailure(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error that says %q", err, words)
	}
}

func write(name, content string) {
	must(0, os.MkdirAll(filepath.Dir(name), 0o777))
	must(0, os.WriteFile(name, []byte(content), 0o666))
}

func commitName(version int) string { return fmt.Sprintf("t/_delta_log/%020d.json", version) }

// writeCommit adds a version to the log of t/, as another engine would.
func writeCommit(version int, actions ...string) {
	write(commitName(version), strings.Join(actions, "\n")+"\n")
}

const plainProtocol = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}`

// metaData returns that action, for a schema with these fields and a table with these settings.
func metaData(fields, settings string) string {
	return fmt.Sprintf(`{"metaData":{"id":"x","format":{"provider":"parquet"},"schemaString":%q,"partitionColumns":[],"configuration":{%s}}}`,
		`{"type":"struct","fields":[`+fields+`]}`, settings)
}

const fieldN = `{"name":"n","type":"long","nullable":true,"metadata":{}}`

// add writes the results of a program as a data file of t/, and returns the action that adds it.
func add(t *testing.T, name, program, more string) string {
	t.Helper()
	must(0, os.MkdirAll("t", 0o777))
	do(t, job.Definition{Program: program, NullInput: true, Output: "t/" + name})
	return fmt.Sprintf(`{"add":{"path":%q,"partitionValues":{},"size":%d,"modificationTime":1,"dataChange":true%s}}`,
		name, must(os.Stat("t/"+name)).Size(), more)
}

func dataFiles() []string { return must(filepath.Glob("t/*.parquet")) }
