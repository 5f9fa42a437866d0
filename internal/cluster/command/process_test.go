package command

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/cli"
	_ "github.com/weir-streams/weir/s3"
)

// patience bounds a wait for something that must happen; no passing test comes near it.
const patience = 3 * time.Minute

// heartbeat is short, so that a lost worker is soon given up.
const heartbeat = 400 * time.Millisecond

// TestMain puts both binaries on PATH, as copies of this one, so that -race covers them too.
func TestMain(m *testing.M) {
	testscript.Main(suite{m}, map[string]func(){
		"weir":         func() { os.Exit(cli.Weir().Main(os.Args[1:])) },
		"weir-cluster": func() { os.Exit(newCluster(heartbeat).Main(os.Args[1:])) },
	})
}

type suite struct{ *testing.M }

func (s suite) Run() (status int) {
	// With a Cleanup it returns, so that the copies are removed.
	goleak.VerifyTestMain(s.M, goleak.Cleanup(func(code int) { status = code }))
	return status
}

// A process is one of the binaries, which ends with the test at the latest.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr transcript
	ended          chan struct{}
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (w *transcript) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(p)
}

func (w *transcript) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.String()
}

func start(t *testing.T, argv ...string) *process {
	t.Helper()
	ctx, kill := context.WithCancel(context.Background())
	p := &process{Cmd: exec.CommandContext(ctx, argv[0], argv[1:]...), t: t, ended: make(chan struct{})}
	p.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	t.Cleanup(kill)
	must(t, p.Start())
	go func() {
		defer close(p.ended)
		_ = p.Wait() // ProcessState tells
	}()
	t.Cleanup(func() {
		kill()
		<-p.ended
		if t.Failed() || strings.Contains(p.stderr.String(), "DATA RACE") {
			t.Errorf("%q said:\n%s", argv, &p.stderr)
		}
	})
	return p
}

// finish waits for the process to end with a status, having said some things, and returns its output.
func (p *process) finish(status int, said ...string) string {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.t.Fatalf("%q did not end", p.Args)
	}
	if got := p.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("%q ended with status %d, want %d", p.Args, got, status)
	}
	for _, want := range said {
		if !strings.Contains(p.stderr.String(), want) {
			p.t.Fatalf("%q did not say %q", p.Args, want)
		}
	}
	return p.stdout.String()
}

// await waits until the process has said something.
func (p *process) await(said string) {
	p.t.Helper()
	eventually(p.t, said, func() bool { return strings.Contains(p.stderr.String(), said) })
}

// eventually polls, for what other processes do not announce.
func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for: %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
