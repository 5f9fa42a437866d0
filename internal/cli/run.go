package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/weir-streams/weir"
	"github.com/weir-streams/weir/internal/flags"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/mirror"
	"github.com/weir-streams/weir/internal/output"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/store"
)

// mainJob is weir without a subcommand.
type mainJob struct {
	options   flags.Options
	summarize func(output.Sink) output.Sink // see job.Setup
}

func (m *mainJob) Flags() []flags.Group { return m.options.Flags() }

func (m *mainJob) Run(ctx context.Context, env *Env, operands []string) error {
	o, d := &m.options, &m.options.Definition
	if err := m.load(ctx, env, operands); err != nil {
		return err
	}
	if o.Explain {
		return explain(env, *d)
	}
	display := NewDisplay(env, o, needsTerminal(env, d))
	names := o.NewStore(display.Note)
	defer names.Close()
	call, err := m.newCall(ctx, env, display, names)
	if err != nil {
		return err
	}
	stats, err := createStats(ctx, env, o, names)
	if err != nil {
		return err
	}
	if o.Stats != "" {
		call.Committed = func(result weir.Result) error { return stats.write(result, display.totals(), statusRunning) }
	}
	if d.Periodic() { // for which a signal is the normal end
		call.Stop, ctx = ctx.Done(), context.WithoutCancel(ctx)
	}

	extras := m.newExtras()
	display.Start(extras.Monitor.Snapshot)
	result, err := weir.Run(job.WithExtras(ctx, extras), call)
	display.Stop(err == nil)

	err = m.conclude(env, result, inFlagTerms(err))
	if statsErr := stats.write(result, display.totals(), statusOf(err)); statsErr != nil {
		env.report(err)
		return statsErr
	}
	return err
}

// newCall returns the job as package weir takes it, set to reach names as the given store does.
func (m *mainJob) newCall(ctx context.Context, env *Env, display *Display, names *store.Store) (call weir.Job, err error) {
	o := &m.options
	call = mirror.Of[weir.Job](o.Definition)
	call.Env, call.Modules = env.Environ, true
	call.Header, call.NoSignRequest, call.RequestPayer = names.Header, names.NoSignRequest, names.RequestPayer
	call.Stdin, call.Stdout = env.Stdin, standardOutput(ctx, env, display, o.Definition.Periodic())
	call.Stderr, call.Warn = display.Share(env.Stderr), display.Note
	if !o.Quiet {
		call.Notify = display.Note
	}
	call.BeforeCommit = func(result weir.Result) error { return m.beforeCommit(env, result) }
	call.Identities, err = o.ReadIdentities()
	return call, err
}

func (m *mainJob) newExtras() job.Extras {
	extras := mirror.Of[job.Extras](m.options.Definition)
	extras.Monitor, extras.Summarize = new(progress.Monitor), m.summarize
	return extras
}

// inFlagTerms returns an error of weir.Run as it was before its flags were renamed to fields.
func inFlagTerms(err error) error {
	if public, ok := errors.AsType[*weir.Error](err); ok {
		return public.Unwrap()
	}
	return err
}

func explain(env *Env, d job.Definition) error {
	compiled, err := compile(env, d)
	if err != nil {
		return err
	}
	_, err = io.WriteString(env.Stdout, compiled.Explain())
	return err
}

// load completes the Definition.
func (m *mainJob) load(ctx context.Context, env *Env, operands []string) error {
	o, d := &m.options, &m.options.Definition
	// As in jq, "... | weir" prints its input.
	if len(operands) == 0 && !o.FromFile && (!isTerminal(env.Stdin) || !isTerminal(env.Stdout)) {
		operands = []string{"."}
	}
	if err := o.Load(ctx, operands, env.Note); err != nil {
		return err
	}
	if err := checkStandardOutput(env, d); err != nil {
		return err
	}
	d.Colors = palette(env, o)
	return nil
}

// beforeCommit looks for the failures that only the process can know of.
func (m *mainJob) beforeCommit(env *Env, result weir.Result) error {
	d := &m.options.Definition
	if result.ReadPipe && env.signals != nil && slices.ContainsFunc(d.OutputNames(), isPublished) {
		env.signals.settle()
	}
	if standardUses(d) == 0 {
		return nil // --stats may still need it
	}
	return env.closeStdout()
}

// conclude says what there is to say of a run that has ended with err, and returns the command's error.
func (m *mainJob) conclude(env *Env, result weir.Result, err error) error {
	d := &m.options.Definition
	switch {
	case err == nil:
		summarize(env, d, result)
		return nil
	case errors.As(err, new(*jq.CompileError)):
		return withCompileAdvice(d, err)
	case errors.Is(err, job.ErrFalsy), errors.Is(err, job.ErrNoResult):
		if !slices.ContainsFunc(d.OutputNames(), isPublished) {
			summarize(env, d, result)
			return exitStatus(statusOf(err))
		}
	}
	return WithAdvice(err, advise(d, err, result)...)
}

// summarize says what a user must not miss about a run that came to its end, even under --quiet.
func summarize(env *Env, d *job.Definition, result weir.Result) {
	const causesShown = 3
	if result.Rejects > 0 {
		env.Notef("%s of %s rejected; see %s", humanize.Comma(result.Rejects), count(result.Records, "record"), result.Outputs[len(result.Outputs)-1].Name)
	}
	// A cause may quote its record, which must not reach a log if the rejects are encrypted.
	if len(d.Recipients) == 0 {
		for _, cause := range result.Causes[:min(len(result.Causes), causesShown)] {
			fmt.Fprintf(env.Stderr, "  %s like: %s\n", humanize.Comma(cause.Count), harmless(cause.Example, recordLimit))
		}
	}
	for _, out := range result.Outputs {
		if d.SHA256 && out.DigestFile == "" && out.SHA256 != "" { // it was written in place
			fmt.Fprintf(env.Stderr, "%s  %s\n", out.SHA256, harmless(strings.Replace(out.Name, job.Stdout, "-", 1), messageLimit))
		}
	}
}
