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
	"time"

	"filippo.io/age"

	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/testenv"
)

// tool runs an outside program on stdin and returns its output.
func tool(t *testing.T, stdin, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, name), args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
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
	plain := from(text("in", content))
	plain.Writers = map[string]io.Writer{"audit": &wantAudit, "bad": &wantRejects}
	want, _, _ := capture(t, job.Definition{Program: convert, Rejects: "bad", Tees: []job.Tee{{Program: ".", Output: "audit"}}}, plain)

	for _, packer := range []string{"gzip", "zstd"} {
		writeFile(t, "in", tool(t, tool(t, content, packer), "age", "-r", recipient))
		result, err := run(t.Context(), job.Definition{
			Inputs: []string{"in"}, Program: convert, Output: "out.gz.age", Tees: []job.Tee{{Program: ".", Output: "audit.zst.age"}},
			Rejects: "rejects", Recipients: []string{recipient}, SHA256: true,
		}, job.Setup{Identities: []age.Identity{key}})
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
	must(run(t.Context(), job.Definition{Program: ".", Output: name, SHA256: true}, from(text("in", "1"))))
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
		d := job.Definition{Program: ".", Output: "out", SHA256: true, Tees: []job.Tee{{Program: ".", Output: "audit"}}}
		_, err := run(t.Context(), d, job.Setup{Stdin: strings.NewReader(c.content), Identities: []age.Identity{key}})
		bad, ok := errors.AsType[*fault.InputError](err)
		if err == nil || c.corrupt != (ok && bad.Corrupt) || listing(".") != "out" || string(must(os.ReadFile("out"))) != "old" {
			t.Errorf("%s: got %v, and the folder holds %q", name, err, listing("."))
		}
	}
}

func TestFailedWriterIsNotSealed(t *testing.T) {
	got, _, err := capture(t, job.Definition{Program: ".", Compress: "gzip"}, from(text("in", "1\nx\n")))
	_ = wantError[*fault.RecordError](t, err, "in:2")
	if content, err := decoded(".gz", []byte(got)); content != "1\n" || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("decodes to %q, %v", content, err)
	}
}

func TestSecondRunIsRefusedAndCancelledRunLeavesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	pipe, feed := piped(t)
	d := job.Definition{Program: ".", Output: "out"}
	ctx, cancel := context.WithCancelCause(t.Context())
	done := start(ctx, d, pipe)
	must(io.WriteString(feed, "1\n"))

	d.Inputs = []string{file(t, "2\n")}
	for _, d.Resume = range []bool{false, true} {
		if _, err := run(t.Context(), d, job.Setup{}); !errors.Is(err, disk.ErrLocked) || listing(".") != "out.part" {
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
	name := file(t, "1\n2\n")
	must(run(t.Context(), job.Definition{Inputs: []string{name}, Program: ". + 1", Output: name}, job.Setup{}))
	if got := string(must(os.ReadFile(name))); got != "2\n3\n" {
		t.Errorf("got %q", got)
	}
}

func TestMissingInputComesInItsTurn(t *testing.T) {
	t.Chdir(t.TempDir())
	got, _, err := capture(t, job.Definition{Program: "."}, from(text("a", "1"), input.Request{Name: "missing"}))
	if bad := wantError[*fault.InputError](t, err, "missing: "); got != "1\n" || bad.Corrupt || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestEditInPlaceStaysCompressed(t *testing.T) {
	for compress, ending := range map[string]string{"": ".gz", "zstd": ".zst", "none": ""} {
		name := file(t, gzipped("1\n"))
		must(run(t.Context(), job.Definition{Inputs: []string{name}, Program: ". + 1", Output: name, Compress: compress}, job.Setup{}))
		if got, err := decoded(ending, must(os.ReadFile(name))); got != "2\n" || err != nil {
			t.Errorf("with --compress %q: got %q, %v", compress, got, err)
		}
	}
}

func TestEndingsChooseTheCompression(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []struct{ name, compress, storedAs string }{
		{"a.gzip", "", ".gz"}, {"a.zstd", "", ".zst"}, {"a.GZ", "", ".gz"}, {"a.bz2", "none", ""}, {"a.xz", "zstd", ".zst"},
	} {
		must(run(t.Context(), job.Definition{Program: "1", NullInput: true, Output: c.name, Compress: c.compress}, job.Setup{}))
		if got, err := decoded(c.storedAs, must(os.ReadFile(c.name))); got != "1\n" || err != nil {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestFailedExitStatusPublishesNothing(t *testing.T) {
	for lines, want := range map[string]error{"": job.ErrNoResult, "1\nnull\n": job.ErrFalsy, "null\n1\n": nil} {
		t.Chdir(t.TempDir())
		d := job.Definition{Program: ".", ExitStatus: true, Output: "out", Tees: []job.Tee{{Program: ".", Output: "audit"}}}
		_, err := run(t.Context(), d, from(text("in", lines)))
		if !errors.Is(err, want) || (listing(".") == "") != (want != nil) {
			t.Errorf("%q: got %v, and the folder holds %q", lines, err, listing("."))
		}
	}
}

// The program's first message comes when the file is open, and most of it is still to be read.
func TestInputThatChangesUnderTheRun(t *testing.T) {
	const records = 20_000
	lines := "0\n" + strings.Repeat("11\n", records)
	appendTo := func(name, more string) {
		f := must(os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0))
		must(io.WriteString(f, more))
		must(0, f.Close())
	}
	for name, c := range map[string]struct {
		change   func(name string)
		harmless bool
	}{
		"truncated":              {change: func(name string) { must(0, os.Truncate(name, int64(len(lines)-300))) }},
		"emptied":                {change: func(name string) { must(0, os.Truncate(name, 0)) }},
		"copied over by more":    {change: func(name string) { writeFile(t, name, "0\n"+strings.Repeat("22\n", 2*records)) }},
		"copied over by as much": {change: func(name string) { writeFile(t, name, "0\n"+strings.Repeat("22\n", records)) }},
		"appended to":            {change: func(name string) { appendTo(name, "11\n") }, harmless: true},
		"renamed over":           {change: func(name string) { must(0, os.Rename(file(t, "22\n"), name)) }, harmless: true},
	} {
		t.Chdir(t.TempDir())
		in := file(t, lines)
		must(0, os.Chtimes(in, time.Time{}, time.Unix(1e9, 0))) // a file system's clock may be coarse
		s := job.Setup{BlockSize: 100, Stderr: writerFunc(func(p []byte) (int, error) {
			c.change(in)
			return len(p), nil
		})}
		_, err := run(t.Context(), job.Definition{Program: "if . == 0 then debug end", Inputs: []string{in}, Output: "out", Workers: 2}, s)
		got, _ := os.ReadFile("out")
		switch {
		case c.harmless && (err != nil || string(got) != lines && string(got) != lines+"11\n"):
			t.Errorf("%s: got %d bytes, %v", name, len(got), err)
		case !c.harmless && (!errors.Is(err, store.ErrChanged) || listing(".") != ""):
			t.Errorf("%s: got %v, and the folder holds %q", name, err, listing("."))
		}
	}
}
