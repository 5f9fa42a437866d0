package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"go.uber.org/goleak"
)

// patience bounds a wait for something that must happen; no passing test comes near it.
const patience = time.Minute

func TestMain(m *testing.M) {
	testscript.Main(leakChecked{m}, map[string]func(){
		"weir": func() { os.Exit(Weir().Main(os.Args[1:])) },
	})
}

type leakChecked struct{ *testing.M }

func (m leakChecked) Run() int {
	// A process built with -race would otherwise linger for a second at each exit.
	if err := os.Setenv("GORACE", "atexit_sleep_ms=0"); err != nil {
		panic(err)
	}
	// Under nohup the scripts' processes would inherit an ignored SIGHUP. One that is caught is not inherited.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	status := m.M.Run()
	if err := goleak.Find(); status == 0 && err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return status
}

// TestScripts runs testdata/script. Beside testscript's own commands, a script has those below
// and those of process_test.go, and $EXAMPLES is the examples folder.
func TestScripts(t *testing.T) {
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", examples)
			env.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			env.Values[processesKey] = processes{}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": positive(status), "write": positive(write), "records": positive(records), "await": positive(await),
			"start": positive(start), "feed": positive(feed), "expect": positive(expect), "flood": positive(flood),
			"append": positive(appendTo), "signal": positive(sendSignal), "finish": positive(finish),
		},
	})
}

func positive(cmd func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		cmd(ts, args)
	}
}

// status N PROGRAM ARG... is exec for a program that must exit with N.
func status(ts *testscript.TestScript, args []string) {
	checkStatus(ts, ts.Exec(args[1], args[2:]...), args[0])
}

func checkStatus(ts *testscript.TestScript, err error, want string) {
	got := "0"
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok {
		ts.Check(err)
	} else if exit.Exited() {
		got = strconv.Itoa(exit.ExitCode())
	} else {
		got = "killed"
	}
	if got != want {
		ts.Fatalf("exit status %s, want %s", got, want)
	}
}

// write FILE TEXT creates a file from text with Go's escapes, in which quotes stand for themselves.
func write(ts *testscript.TestScript, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), unescape(ts, args[1]), 0o666))
}

// append FILE TEXT is write for the end of a file.
func appendTo(ts *testscript.TestScript, args []string) {
	file, err := os.OpenFile(ts.MkAbs(args[0]), os.O_WRONLY|os.O_APPEND, 0)
	ts.Check(err)
	_, err = file.Write(unescape(ts, args[1]))
	ts.Check(errors.Join(err, file.Close()))
}

func unescape(ts *testscript.TestScript, s string) []byte {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(s, `"`, `\"`) + `"`)
	ts.Check(err)
	return []byte(text)
}

// records FILE N writes N records of about 50 bytes, whose field n counts from 1.
func records(ts *testscript.TestScript, args []string) {
	n, err := strconv.ParseUint(args[1], 10, 64)
	ts.Check(err)
	var text []byte
	for i := uint64(1); i <= n; i++ {
		text = fmt.Appendf(text, `{"n":%d,"id":"%016x","ok":true}`+"\n", i, i*0x9e3779b97f4a7c15)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), text, 0o666))
}

// await FILE [PATTERN] waits until a file exists and matches.
func await(ts *testscript.TestScript, args []string) {
	pattern, err := regexp.Compile(append(args, "")[1])
	ts.Check(err)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if text, err := os.ReadFile(ts.MkAbs(args[0])); err == nil && pattern.Match(text) {
			return
		}
	}
	ts.Fatalf("%s never came to match %q", args[0], pattern)
}
