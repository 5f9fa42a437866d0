package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/weir-streams/weir/internal/flags"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
)

// mainJob is weir without a subcommand.
type mainJob struct {
	options   flags.Options
	summarize func(sink.Destination) sink.Destination // see job.Setup
}

func (m *mainJob) Flags() []flags.Group { return m.options.Flags() }

func (m *mainJob) Run(ctx context.Context, env *Env, operands []string) error {
	o, d := &m.options, &m.options.Definition
	if err := m.load(ctx, env, operands); err != nil {
		return err
	}
	if o.Explain {
		return m.explain(ctx, env)
	}
	display := NewDisplay(env, o, needsTerminal(env, d))
	setup, err := m.newSetup(ctx, env, display)
	if err != nil {
		return err
	}
	defer setup.Store.Close()
	stopMetrics, err := serveMetrics(o.Metrics, setup.Monitor)
	if err != nil {
		return err
	}
	defer stopMetrics()
	stats, err := createStats(ctx, env, o, setup.Store)
	if err != nil {
		return err
	}
	running := &runningStats{file: &stats, monitor: setup.Monitor, totals: display.totals}
	if o.Stats != "" {
		setup.Committed = running.committed
	}
	if d.Periodic() { // for which a signal is the normal end
		setup.Stop, ctx = ctx.Done(), context.WithoutCancel(ctx)
	}
	display.Start(setup.Monitor.Snapshot)
	stopStats := running.watch()
	result, err := compileAndRun(ctx, env, *d, setup)
	stopStats()
	display.Stop(err == nil)
	err = m.conclude(env, result, err)
	if statsErr := stats.write(result, display.totals(), statusOf(err)); statsErr != nil {
		env.report(err)
		return statsErr
	}
	return err
}

func compileAndRun(ctx context.Context, env *Env, d job.Definition, setup job.Setup) (job.Result, error) {
	compiled, err := compile(env, d)
	if err != nil {
		return job.Result{}, err
	}
	result, err := compiled.Run(ctx, setup)
	return result, flags.BlameCommand(ctx, err)
}

func (m *mainJob) explain(ctx context.Context, env *Env) error {
	compiled, err := compile(env, m.options.Definition)
	if err != nil {
		return err
	}
	setup := job.Setup{Store: m.options.Definition.NewStore(env.Note)}
	defer setup.Store.Close()
	setup.Identities, err = m.options.ReadIdentities()
	if err != nil {
		return err
	}
	files, err := compiled.ExplainDataset(ctx, setup)
	if err != nil {
		return err
	}
	_, err = io.WriteString(env.Stdout, compiled.Explain()+files)
	return err
}

// newSetup returns the process as a run sees it. The caller closes its Store.
func (m *mainJob) newSetup(ctx context.Context, env *Env, display *Display) (job.Setup, error) {
	o, d := &m.options, &m.options.Definition
	identities, err := o.ReadIdentities()
	if err != nil {
		return job.Setup{}, err
	}
	setup := job.Setup{
		Identities: identities,
		Stdin:      env.Stdin,
		Writers:    map[string]io.Writer{job.Standard: standardOutput(ctx, env, display, d.Periodic())},
		Stderr:     display.Share(env.Stderr),
		Warn:       display.Note,
		Store:      d.NewStore(display.Note),
		Monitor:    new(progress.Monitor),
		Summarize:  m.summarize,
	}
	if !d.Periodic() { // in which a signal is the normal end, and standard output outlives each commit
		setup.BeforeCommit = func(result job.Result) error { return m.beforeCommit(env, result) }
	}
	if !o.Quiet {
		setup.Notify = display.Note
	}
	return setup, nil
}

// load completes the Definition.
func (m *mainJob) load(ctx context.Context, env *Env, operands []string) error {
	o, d := &m.options, &m.options.Definition
	// As in jq, "... | weir" prints its input.
	if len(operands) == 0 && !o.FromFile && (!isTerminal(env.Stdin) || !isTerminal(env.Stdout)) {
		operands = []string{"."}
	}
	if err := o.Load(operands, env.Note); err != nil {
		return err
	}
	if err := checkStandardOutput(env, d); err != nil {
		return err
	}
	d.Colors = palette(env, o)
	return nil
}

// beforeCommit looks for the failures that only the process can know of.
func (m *mainJob) beforeCommit(env *Env, result job.Result) error {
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
func (m *mainJob) conclude(env *Env, result job.Result, err error) error {
	d := &m.options.Definition
	switch {
	case err == nil:
		summarize(env, d, result)
		return nil
	case errors.Is(err, job.ErrFalsy), errors.Is(err, job.ErrNoResult):
		if !slices.ContainsFunc(d.OutputNames(), isPublished) {
			summarize(env, d, result)
			return exitStatus(statusOf(err))
		}
	case errors.As(err, new(*jq.CompileError)):
		return err
	}
	return WithAdvice(err, advise(d, err, result)...)
}

// summarize says what a user must not miss about a run that came to its end, even under --quiet.
func summarize(env *Env, d *job.Definition, result job.Result) {
	const causesShown = 3
	if result.Rejects > 0 {
		env.Notef("%s of %s rejected; see %s", humanize.Comma(result.Rejects), count(result.Records, "record"), result.RejectsOutput.Name)
	}
	// A cause may quote its record, which must not reach a log if the rejects are encrypted.
	if len(d.Recipients) == 0 {
		for _, cause := range result.Causes.Commonest(causesShown) {
			fmt.Fprintf(env.Stderr, "  %s like: %s\n", humanize.Comma(cause.Count), harmless(cause.Example, recordLimit))
		}
	}
	for _, out := range result.Outputs() {
		if d.SHA256 && out.DigestFile == "" && out.SHA256 != "" { // it was written in place
			fmt.Fprintf(env.Stderr, "%s  %s\n", out.SHA256, harmless(strings.Replace(out.Name, job.Stdout, "-", 1), messageLimit))
		}
	}
}
