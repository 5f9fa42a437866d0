package weir_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/weir-streams/weir"
)

func TestAJobPublishesEveryOutput(t *testing.T) {
	dir := t.TempDir()
	out, ids, bad := filepath.Join(dir, "out.ndjson.gz"), filepath.Join(dir, "ids.csv"), filepath.Join(dir, "bad.ndjson")
	content := `{"id":1,"ok":true}` + "\n" + `{"id":` + "\n" + `{"id":3,"ok":false}` + "\n"
	result, err := weir.Run(t.Context(), weir.Job{
		Program: "select(.ok)", Inputs: []string{file(t, "in.ndjson", content)},
		Output: out, Tees: []weir.Tee{{Program: "{id}", Output: ids}}, Rejects: bad, SHA256: true,
	})
	if err != nil {
		t.Fatal(err)
	}
	if result.Records != 3 || result.Rejects != 1 || result.Bytes != int64(len(content)) || len(result.Causes) != 1 {
		t.Errorf("got %+v", result)
	}
	var want []weir.Output
	for i, name := range []string{out, ids, bad} {
		stored := must(os.ReadFile(name))
		want = append(want, weir.Output{
			Name: name, Size: int64(len(stored)), Records: []int64{1, 2, 1}[i],
			SHA256: fmt.Sprintf("%x", sha256.Sum256(stored)), DigestFile: name + ".sha256",
		})
	}
	if !reflect.DeepEqual(result.Outputs, want) {
		t.Errorf("got %+v\nwant %+v", result.Outputs, want)
	}
	if got := printed(t, weir.Job{Program: ".id", Inputs: []string{out, ids}}); got != "1\n1\n3\n" {
		t.Errorf("read back %q", got)
	}
}

func TestReadersAndWritersGoByTheirNames(t *testing.T) {
	t.Chdir(t.TempDir())
	var table strings.Builder
	got := printed(t, weir.Job{
		Program: "[input_filename, .n]", Inputs: []string{"a.csv", "-"},
		Readers: map[string]io.Reader{"a.csv": strings.NewReader("n\n1\n")}, Stdin: strings.NewReader(`{"n":2}`),
		Tees: []weir.Tee{{Program: ".", Output: "b.tsv"}}, Writers: map[string]io.Writer{"b.tsv": &table},
	})
	if want := "[\"a.csv\",1]\n[\"<stdin>\",2]\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if table.String() != "n\n1\n2\n" {
		t.Errorf("the tee got %q", table.String())
	}
	if made := must(os.ReadDir(".")); len(made) > 0 {
		t.Errorf("files were made: %v", made)
	}
}

func TestVariables(t *testing.T) {
	got := printed(t, weir.Job{
		Program: "[$text, $long, $rows, $ARGS.positional]", NullInput: true,
		Vars: map[string]any{"text": "<a>", "long": json.RawMessage("12345678901234567890")}, Args: []any{nil, []int{1}},
		VarInputs: map[string]string{"rows": file(t, "rows.csv", "n\n1\n")},
	})
	if want := `["<a>",12345678901234567890,[{"n":1}],[null,[1]]]` + "\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheMachineIsClosedUnlessOpened(t *testing.T) {
	t.Setenv("SECRET", "1")
	if got := printed(t, weir.Job{Program: "$ENV, [inputs]", NullInput: true}); got != "{}\n[]\n" {
		t.Errorf("got %q", got)
	}
	job := weir.Job{
		Program: `include "m"; f`, NullInput: true, Stdout: io.Discard,
		Search: []string{filepath.Dir(file(t, "m.jq", "def f: env.A;"))}, Env: []string{"A=b"},
	}
	if e := failure(t, job); e.Kind != weir.KindProgram {
		t.Errorf("got %+v", e)
	}
	job.Modules = true
	if got := printed(t, job); got != "\"b\"\n" {
		t.Errorf("got %q", got)
	}
}

func TestEncryptionBothWays(t *testing.T) {
	key := must(age.GenerateX25519Identity())
	sealed := printed(t, weir.Job{Program: `"hush"`, NullInput: true, Recipients: []string{key.Recipient().String()}})
	if strings.Contains(sealed, "hush") {
		t.Fatal("the output is plain")
	}
	if got := printed(t, weir.Job{Program: ".", Stdin: strings.NewReader(sealed), Identities: []age.Identity{key}}); got != "\"hush\"\n" {
		t.Errorf("got %q", got)
	}
}

func TestSchemaFiles(t *testing.T) {
	numbers := file(t, "numbers.json", `{"type":"number"}`)
	var bad bytes.Buffer
	got := printed(t, weir.Job{
		Program: `if . == 2 then "two" end`, Stdin: strings.NewReader("1\n2\n\"x\"\n"), SchemaFile: numbers, OutSchemaFile: numbers,
		Rejects: "bad", Writers: map[string]io.Writer{"bad": &bad},
	})
	if got != "1\n" || bytes.Count(bad.Bytes(), []byte("\n")) != 2 {
		t.Errorf("got %q, and the rejects %q", got, bad.String())
	}
}

func TestProgressComesDuringTheRunAndAtItsEnd(t *testing.T) {
	r, w := io.Pipe()
	go func() { _, _ = io.WriteString(w, "1\n2\n") }()
	var last weir.Progress
	printed(t, weir.Job{Program: ".", Stdin: r, Progress: func(p weir.Progress) {
		if p.Records == 2 && last.Records < 2 { // only this ends the input
			_, _ = io.WriteString(w, "3\n")
			_ = w.Close()
		}
		last = p
	}})
	if last.Records != 3 || last.Bytes != 6 {
		t.Errorf("the last progress is %+v", last)
	}
}

func TestTheCallerCanKeepARunFromPublishing(t *testing.T) {
	reason := errors.New("not --today")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	for _, before := range []func(weir.Result) error{
		func(weir.Result) error { return reason },
		func(weir.Result) error { cancel(reason); return nil },
	} {
		out := filepath.Join(t.TempDir(), "out")
		_, err := weir.Run(ctx, weir.Job{Program: "1", NullInput: true, Output: out, BeforeCommit: before})
		if err != reason { //nolint:errorlint // it must not be wrapped
			t.Errorf("got %v", err)
		}
		if _, err := os.Stat(out); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the output: %v", err)
		}
	}
}

func TestFollowingIntoADataset(t *testing.T) {
	log, lake := file(t, "app.log", `{"day":1}`+"\n"), t.TempDir()+"/lake/"
	stop := make(chan struct{})
	var files []weir.File
	_, err := weir.Run(t.Context(), weir.Job{
		Program: ".", Inputs: []string{log}, Output: lake, PartitionBy: "{day}",
		Follow: true, Every: time.Millisecond, Stop: stop,
		Committed: func(r weir.Result) error {
			if files == nil && r.Records > 0 {
				files = r.Outputs[0].Files
				close(stop)
			}
			return nil
		},
	})
	if err != nil || len(files) != 1 || !strings.HasPrefix(files[0].Name, "day=1/part-") || files[0].Records != 1 {
		t.Errorf("got %+v, %v", files, err)
	}
}

func TestRecordsCostNoAllocation(t *testing.T) {
	const records = 100_000
	in := file(t, "in", strings.Repeat("{\"n\":1}\n", records))
	for _, job := range []weir.Job{
		{Program: "select(.n > 0)"},
		{Program: "inputs | empty", NullInput: true},
		{Program: ".", RawInput: true, RawOutput: true},
	} {
		job.Inputs, job.Stdout = []string{in}, io.Discard
		allocations := testing.AllocsPerRun(1, func() { must(weir.Run(t.Context(), job)) })
		if allocations > records/50 {
			t.Errorf("%s: %v allocations for %d records", job.Program, allocations, records)
		}
	}
}

func BenchmarkRun(b *testing.B) {
	content := strings.Repeat(`{"ts":1712345678,"level":"info","status":200,"req":{"path":"/orders/17"},"ms":12.5}`+"\n", 400_000)
	in := file(b, "in", content)
	for _, job := range []weir.Job{{Program: "empty"}, {Program: "."}, {Program: "inputs|empty", NullInput: true}} {
		b.Run(job.Program, func(b *testing.B) {
			job.Inputs, job.Stdout = []string{in}, io.Discard
			b.SetBytes(int64(len(content)))
			for b.Loop() {
				must(weir.Run(b.Context(), job))
			}
		})
	}
}
