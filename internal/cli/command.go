// Package cli is the command line: it runs the job that the flags define, and turns its progress and
// errors into messages and an exit status.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"golang.org/x/term"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/flags"
	"github.com/weir-streams/weir/internal/job"
)

// A Command is a binary, or one of its subcommands.
type Command struct {
	Name     string
	Operands string // for the usage line, such as "PROGRAM [INPUT...]"
	Summary  string // a phrase in lower case
	About    string // paragraphs, with a blank line between them
	Examples []Example
	// Topics, if there are any, make the help a short overview that leads to a page for each group of flags.
	Topics []Topic

	// New returns the state of one invocation. It is nil if only the subcommands can run.
	New func() Runner
	// Subcommands are chosen by the first argument.
	Subcommands []Command
}

// An Example is a command line and what it is for.
type Example struct{ Purpose, Line string }

// A Runner is one invocation of a Command.
type Runner interface {
	// Flags returns flags that store their values in the Runner.
	Flags() []flags.Group
	// Run blocks until the command is done. A signal cancels ctx, with a cause that Run should
	// return unless stopping is its normal end. The error decides the message and exit status.
	Run(ctx context.Context, env *Env, operands []string) error
}

// An Env is the process around a command.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Environ        []string

	name    string   // of the binary, which starts every message
	signals *signals // nil unless the command is the process
}

// Getenv returns a variable of Environ, or "".
func (e *Env) Getenv(name string) string {
	for _, entry := range e.Environ {
		if key, v, _ := strings.Cut(entry, "="); key == name {
			return v
		}
	}
	return ""
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// understandsEscapes reports whether a stream is a terminal that can show colour and redraw a line.
func (e *Env) understandsEscapes(stream io.Writer) bool {
	return isTerminal(stream) && e.Getenv("TERM") != "dumb" && enableEscapes(stream.(*os.File))
}

// closeStdout closes standard output if it is a file of this process, since a network file system
// reports lost writes only then.
func (e *Env) closeStdout() error {
	file, isFile := e.Stdout.(*os.File)
	if !isFile || e.signals == nil {
		return nil
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // it has been closed before
	}
	return fault.Output(job.Stdout, file.Close())
}

// Main runs the command as this process, with its streams and signals, and returns the exit
// status. It is meant to be called once, just before exiting.
func (c Command) Main(args []string) int {
	postponeCollection()
	ctx, signals := watchSignals()
	defer signals.stop()
	return c.Execute(ctx, &Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Environ: os.Environ(), signals: signals}, args)
}

// postponeCollection lets a job set up its buffers before the garbage collector first runs.
// It would find nothing to free, and cost a short run a twentieth of its time.
func postponeCollection() {
	const patient = 300
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(patient)
	runtime.AddCleanup(new([32]byte), func(usual int) {
		if now := debug.SetGCPercent(usual); now != patient {
			debug.SetGCPercent(now) // the command has made a choice of its own
		}
	}, usual)
}

// Execute runs the command to its end, reports any failure on env.Stderr, and returns the exit status.
func (c Command) Execute(ctx context.Context, env *Env, args []string) int {
	env.name = c.Name
	chosen, args := c.choose(args)
	err := chosen.withNearestName(chosen.invoke(ctx, env, args))
	if err == nil {
		err = env.closeStdout()
	}
	if errors.As(err, new(*flags.ArgumentError)) {
		err = WithAdvice(err, "see "+chosen.Name+" --help")
	}
	return env.report(err)
}

// subcommands returns the subcommands under their full names, such as "weir serve".
func (c Command) subcommands() []Command {
	subs := make([]Command, len(c.Subcommands))
	for i, sub := range c.Subcommands {
		sub.Name = c.Name + " " + sub.Name
		subs[i] = sub
	}
	return subs
}

func (c Command) invoke(ctx context.Context, env *Env, args []string) error {
	runner, groups := c.instance()
	operands, err := flags.Parse(groups, args)
	var page flags.PrintRequest
	switch {
	case errors.As(err, &page):
		_, err = io.WriteString(env.Stdout, string(page))
		return err
	case err != nil:
		return err
	case runner != nil:
		return runner.Run(ctx, env, operands)
	case len(operands) > 0:
		return flags.Usagef("%s", strings.TrimSuffix(fmt.Sprintf("unknown command %q; %s", operands[0], c.nearestCommand(operands[0])), "; "))
	}
	return flags.Usagef("a command is needed")
}

// instance returns a fresh Runner, if the command has one, with its flags and those of every command.
func (c Command) instance() (runner Runner, groups []flags.Group) {
	if c.New != nil {
		runner = c.New()
		groups = runner.Flags()
	}
	about := []flags.Flag{c.helpFlag()}
	if c.isBinary() {
		about = append(about,
			flags.Flag{Name: "version", Short: 'V', Help: "print the version",
				Set: func([]string) error { return flags.PrintRequest(c.Name + " " + Version() + "\n") }},
			flags.Flag{Name: "completion", Values: "bash|zsh|fish", Help: "print a completion script for that shell",
				Set: func(v []string) error { return flags.PrintRequest(c.completion(v[0])) }},
			flags.Flag{Name: "man", Help: "print the manual page, in roff",
				Set: func([]string) error { return flags.PrintRequest(c.manual()) }})
	}
	return runner, append(groups, flags.Group{Title: "About", Flags: about})
}

func (c Command) isBinary() bool { return !strings.Contains(c.Name, " ") }

func (c Command) groups() []flags.Group {
	_, groups := c.instance()
	return flags.Offered(groups)
}

// version is set by packaging/release, through the linker.
var version string

// Version returns the release's number, or what the Go toolchain recorded of the source.
func Version() string {
	if version != "" {
		return version
	}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "devel"
	}
	if number, isKnown := strings.CutPrefix(info.Main.Version, "v"); isKnown {
		return number
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			return setting.Value
		}
	}
	return "devel"
}
