package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// A process is a program that a script talks to while it runs. Nothing reads its standard output
// but expect and finish.
type process struct {
	cmd    *exec.Cmd
	stdin  *os.File
	stdout *bufio.Reader
	stderr bytes.Buffer
}

type processes map[string]*process

const processesKey = "processes"

func running(ts *testscript.TestScript, name string) *process {
	p := ts.Value(processesKey).(processes)[name]
	if p == nil {
		ts.Fatalf("no process %s", name)
	}
	return p
}

// start NAME PROGRAM ARG... starts a process whose standard input stays open until finish.
func start(ts *testscript.TestScript, args []string) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	p := &process{cmd: exec.CommandContext(ctx, args[1], args[2:]...)}
	p.cmd.Dir, p.cmd.Stderr = ts.MkAbs("."), &p.stderr
	for _, name := range []string{"PATH", "GORACE", "GOCOVERDIR", "TMPDIR", "AWS_EC2_METADATA_DISABLED"} {
		p.cmd.Env = append(p.cmd.Env, name+"="+ts.Getenv(name))
	}
	stdout, err := p.cmd.StdoutPipe()
	ts.Check(err)
	r, w, err := os.Pipe()
	ts.Check(err)
	p.cmd.Stdin, p.stdin, p.stdout = r, w, bufio.NewReader(stdout)
	ts.Defer(func() {
		cancel()
		_ = w.Close()
		_ = p.cmd.Wait()
	})
	ts.Check(p.cmd.Start())
	ts.Check(r.Close())
	ts.Value(processesKey).(processes)[args[0]] = p
}

// feed NAME TEXT writes text, with escapes as for write, to a process.
func feed(ts *testscript.TestScript, args []string) {
	_, err := running(ts, args[0]).stdin.Write(unescape(ts, args[1]))
	ts.Check(err)
}

// expect NAME LINE waits for a process's next line of output.
func expect(ts *testscript.TestScript, args []string) {
	line, err := running(ts, args[0]).stdout.ReadString('\n')
	ts.Check(err)
	if line != args[1]+"\n" {
		ts.Fatalf("got %q, want %q", line, args[1])
	}
}

// flood NAME MIB writes records until a process stops reading, which must be within MIB
// mebibytes. It sets $FLOODED to their number.
func flood(ts *testscript.TestScript, args []string) {
	stdin := running(ts, args[0]).stdin
	limit, err := strconv.Atoi(args[1])
	ts.Check(err)
	// A write of at most 512 bytes to a pipe is all or nothing, so no record is torn.
	record := []byte(`{"pad":"` + strings.Repeat("x", 500) + "\"}\n")
	for n := 0; n*len(record) <= limit<<20; n++ {
		ts.Check(stdin.SetWriteDeadline(time.Now().Add(time.Second)))
		_, err = stdin.Write(record)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			ts.Logf("stalled after %d KiB", n*len(record)>>10)
			ts.Setenv("FLOODED", strconv.Itoa(n))
			return
		}
		ts.Check(err)
	}
	ts.Fatalf("it read more than %d MiB ahead", limit)
}

// signal NAME INT|TERM|HUP|KILL sends a signal and waits for the process to end, while its input
// stays open and its output unread. Then finish checks how it ended. With a third
// argument, it sends the signal again and again for half a second.
func sendSignal(ts *testscript.TestScript, args []string) {
	p := running(ts, args[0])
	signals := map[string]os.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP, "KILL": syscall.SIGKILL}
	ts.Check(p.cmd.Process.Signal(signals[args[1]]))
	for began := time.Now(); len(args) > 2 && time.Since(began) < time.Second/2; time.Sleep(100 * time.Microsecond) {
		ts.Check(p.cmd.Process.Signal(signals[args[1]]))
	}
	_ = p.cmd.Wait() // finish reads ProcessState
}

// finish NAME STATUS ends a process's input, collects its output for the stdout and stderr
// commands, and checks its exit status, which may be "killed".
func finish(ts *testscript.TestScript, args []string) {
	p := running(ts, args[0])
	ts.Check(p.stdin.Close())
	if p.cmd.ProcessState == nil {
		_, err := io.Copy(ts.Stdout(), p.stdout)
		ts.Check(err)
		_ = p.cmd.Wait() // ProcessState says it all
	}
	_, err := ts.Stderr().Write(p.stderr.Bytes())
	ts.Check(err)
	checkStatus(ts, &exec.ExitError{ProcessState: p.cmd.ProcessState}, args[1])
}
