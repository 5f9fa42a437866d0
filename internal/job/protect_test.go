package job_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/testenv"
)

// tool runs an outside program on input and returns its output.
func tool(t *testing.T, input, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, name), args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v: %s", name, args, err, stderr.String())
	}
	return string(out)
}

func TestRealToolsReadOutputsAndTheirsAreRead(t *testing.T) {
	t.Chdir(t.TempDir())
	key := must(age.GenerateX25519Identity())
	recipient := key.Recipient().String()
	writeFile(t, "key", key.String())
	content := readings(3, 60_000)
	var wantRejects, wantAudit strings.Builder
	want, _, _ := capture(t, job.Spec{
		Inputs: []job.Input{text("in", content)}, Program: compile(convert), Rejects: rejectsTo(&wantRejects),
		Tees: []job.Tee{{Program: compile("."), Output: job.Output{Writer: &wantAudit}}},
	})

	for _, packer := range []string{"gzip", "zstd"} {
		writeFile(t, "in", tool(t, tool(t, content, packer), "age", "-r", recipient))
		result, err := job.Run(t.Context(), job.Spec{
			Inputs: []job.Input{{Name: "in"}}, Read: job.ReadOptions{Identities: []age.Identity{key}},
			Program: compile(convert), Output: job.Output{Name: "out.gz.age"},
			Tees:       []job.Tee{{Program: compile("."), Output: job.Output{Name: "audit.zst.age"}}},
			Rejects:    &job.Rejects{Output: job.Output{Name: "rejects"}, Max: -1},
			Recipients: []string{recipient}, DigestFiles: true,
		})
		if err != nil {
			t.Fatal(err)
		}
		open := func(name string) string { return tool(t, "", "age", "-d", "-i", "key", name) }
		if tool(t, open("out.gz.age"), "gzip", "-d") != want || tool(t, open("audit.zst.age"), "zstd", "-d") != wantAudit.String() ||
			open("rejects") != wantRejects.String() {
			t.Errorf("from %s: an output differs from the plain run's", packer)
		}
		tool(t, "", "sha256sum", "-c", "out.gz.age.sha256", "audit.zst.age.sha256", "rejects.sha256")
		if o := result.Output; !strings.HasPrefix(tool(t, "", "sha256sum", o.Name), o.SHA256+" ") || o.Size != must(os.Stat(o.Name)).Size() {
			t.Errorf("got %+v", o)
		}
	}
}

func TestDigestOfAwkwardName(t *testing.T) {
	t.Chdir(t.TempDir())
	name := "a b\\c\nd"
	if runtime.GOOS == "windows" {
		name = "a b"
	}
	must(job.Run(t.Context(), job.Spec{Program: compile("."), Output: job.Output{Name: name}, DigestFiles: true}))
	tool(t, "", "sha256sum", "-c", name+".sha256")
}

func TestFailurePublishesNothing(t *testing.T) {
	key := must(age.GenerateX25519Identity())
	var sealed bytes.Buffer
	w := must(age.Encrypt(&sealed, key.Recipient()))
	must(io.WriteString(w, strings.Repeat("1\n", 100_000)))
	must(0, w.Close())
	altered := bytes.Clone(sealed.Bytes())
	altered[len(altered)/2]++
	packed := gzipped(strings.Repeat("1\n", 100))

	for name, c := range map[string]struct {
		content string
		corrupt bool
	}{
		"bad record":  {"1\nx\n", false},
		"cut gzip":    {packed[:len(packed)-2], true},
		"cut age":     {sealed.String()[:sealed.Len()-1], true},
		"altered age": {string(altered), true},
	} {
		t.Chdir(t.TempDir())
		writeFile(t, "out", "old")
		_, err := job.Run(t.Context(), job.Spec{
			Inputs: []job.Input{text("in", c.content)}, Read: job.ReadOptions{Identities: []age.Identity{key}},
			Program: compile("."), Output: job.Output{Name: "out"}, DigestFiles: true,
			Tees: []job.Tee{{Program: compile("."), Output: job.Output{Name: "audit"}}},
		})
		input, ok := errors.AsType[*job.InputError](err)
		if err == nil || c.corrupt != (ok && input.Corrupt) || listing(".") != "out" || string(must(os.ReadFile("out"))) != "old" {
			t.Errorf("%s: got %v, and the folder holds %q", name, err, listing("."))
		}
	}
}

func TestFailedWriterIsNotSealed(t *testing.T) {
	got, _, err := capture(t, job.Spec{Inputs: []job.Input{text("in", "1\nx\n")}, Program: compile("."), Output: job.Output{Compress: "gzip"}})
	_ = wantError[*job.RecordError](t, err, "in:2")
	if content, err := decoded(".gz", []byte(got)); content != "1\n" || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("decodes to %q, %v", content, err)
	}
}

func TestSecondRunIsRefusedAndCancelledRunLeavesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	input, feed := piped()
	spec := job.Spec{Inputs: []job.Input{input}, Program: compile("."), Output: job.Output{Name: "out"}}
	ctx, cancel := context.WithCancelCause(t.Context())
	done := start(ctx, spec)
	must(io.WriteString(feed, "1\n"))

	spec.Inputs = []job.Input{file(t, "2\n")}
	for _, spec.Resume = range []bool{false, true} {
		if _, err := job.Run(t.Context(), spec); !errors.Is(err, disk.ErrLocked) || listing(".") != "out.part" {
			t.Errorf("got %v, and the folder holds %q", err, listing("."))
		}
	}
	signal := errors.New("signal")
	cancel(signal)
	if !errors.Is(<-done, signal) || listing(".") != "" {
		t.Errorf("the folder holds %q", listing("."))
	}
}

func TestOutputMayBeTheInput(t *testing.T) {
	input := file(t, "1\n2\n")
	must(job.Run(t.Context(), job.Spec{Inputs: []job.Input{input}, Program: compile(". + 1"), Output: job.Output{Name: input.Name}}))
	if got := string(must(os.ReadFile(input.Name))); got != "2\n3\n" {
		t.Errorf("got %q", got)
	}
}

func TestMissingInputComesInItsTurn(t *testing.T) {
	t.Chdir(t.TempDir())
	got, _, err := capture(t, job.Spec{Inputs: []job.Input{text("a", "1"), {Name: "missing"}}, Program: compile(".")})
	if bad := wantError[*job.InputError](t, err, "missing: "); got != "1\n" || bad.Corrupt || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestOwnOutputIsNotAnInput(t *testing.T) {
	all := file(t, "1\n")
	w, stdin := must(os.OpenFile(all.Name, os.O_WRONLY|os.O_APPEND, 0)), must(os.Open(all.Name))
	defer func() { must(0, w.Close()); must(0, stdin.Close()) }()
	for _, in := range []job.Input{all, {Name: "<stdin>", Reader: stdin}} {
		_, err := job.Run(t.Context(), job.Spec{
			Inputs: []job.Input{file(t, "2\n"), in}, Program: compile("."), Output: job.Output{Name: "<stdout>", Writer: w},
		})
		_ = wantError[*job.UsageError](t, err, in.Name+" cannot be an input")
		if got := string(must(os.ReadFile(all.Name))); got != "1\n" {
			t.Errorf("the file holds %q", got)
		}
	}
}
