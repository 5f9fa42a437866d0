package job_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/store"
)

func TestMain(m *testing.M) {
	if definition := os.Getenv(victimVariable); definition != "" {
		os.Exit(runVictim(definition))
	}
	value.PoisonReleased()
	goleak.VerifyTestMain(m)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// text returns an input that is not a file.
func text(name, content string) input.Request {
	return input.Request{Name: name, Reader: strings.NewReader(content)}
}

// from returns the Setup that reads the given inputs.
func from(inputs ...input.Request) job.Setup { return job.Setup{Inputs: inputs} }

// writing returns s with w in place of the named output.
func writing(s job.Setup, name string, w io.Writer) job.Setup {
	writers := map[string]io.Writer{name: w}
	for other, w := range s.Writers {
		if other != name {
			writers[other] = w
		}
	}
	s.Writers = writers
	return s
}

// on returns s with another file system, and checkpoints so far apart.
func on(s job.Setup, fsys disk.FS, checkpointEvery time.Duration) job.Setup {
	s.Store, s.CheckpointEvery = &store.Store{FS: fsys}, checkpointEvery
	return s
}

// everyBlock is the time between checkpoints that gives one after each block.
const everyBlock = time.Nanosecond

func writeFile(t testing.TB, name, content string) string {
	t.Helper()
	if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return name
}

// file returns the name of a new file with the content.
func file(t testing.TB, content string) string {
	t.Helper()
	return writeFile(t, filepath.Join(t.TempDir(), "in"), content)
}

func run(ctx context.Context, d job.Definition, s job.Setup) (job.Result, error) {
	compiled, err := job.Compile(d, job.Access{})
	if err != nil {
		return job.Result{}, err
	}
	return compiled.Run(ctx, s)
}

// capture runs a job and returns its main output.
func capture(t testing.TB, d job.Definition, s job.Setup) (string, job.Result, error) {
	var out strings.Builder
	result, err := run(t.Context(), d, writing(s, job.Standard, &out))
	return out.String(), result, err
}

func wantError[E error](t testing.TB, err error, words string) E {
	t.Helper()
	typed, ok := errors.AsType[E](err)
	if !ok || !strings.Contains(err.Error(), words) {
		t.Fatalf("got error %v (%[1]T), want a %T that says %q", err, typed, words)
	}
	return typed
}

func gzipped(content string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	must(io.WriteString(w, content))
	must(0, w.Close())
	return packed.String()
}

// decoded returns the text of a stored file. A gzip file must be one member.
func decoded(name string, stored []byte) (string, error) {
	source := bytes.NewReader(stored)
	var r io.Reader = source
	switch filepath.Ext(name) {
	case ".gz":
		member, err := gzip.NewReader(source)
		if err != nil {
			return "", err
		}
		member.Multistream(false)
		r = member
	case ".zst":
		frames := must(zstd.NewReader(source, zstd.WithDecoderConcurrency(1)))
		defer frames.Close()
		r = frames
	}
	content, err := io.ReadAll(r)
	if err == nil && source.Len() > 0 {
		err = errors.New("bytes follow the end")
	}
	return string(content), err
}

func listing(dir string) string {
	var names []string
	for _, entry := range must(os.ReadDir(dir)) {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

// readings returns lines of which about one in twenty is torn, and as many are not numbers.
func readings(seed uint64, lines int) string {
	r := rand.New(rand.NewPCG(seed, 0))
	var all strings.Builder
	for i := range lines {
		line := fmt.Sprintf(`{"id":%d,"sensor":"roof-%d","c":%d}`, i, r.IntN(1000), r.IntN(60)-20)
		switch r.IntN(20) {
		case 0:
			line = line[:1+r.IntN(len(line)-1)]
		case 1:
			line = fmt.Sprintf(`{"id":%d,"c":"n/a"}`, i)
		}
		all.WriteString(line + "\n")
	}
	return all.String()
}

const convert = `{id, f: (.c + 40)}`
