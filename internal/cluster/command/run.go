package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/cli"
	"github.com/weir-streams/weir/internal/cluster"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/flags"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/manifest"
)

type run struct {
	link     link
	partSize int64
	parallel int
	detach   bool
}

func (r *run) Flags() []flags.Group {
	groups := flags.Only(r.link.options.Flags(),
		"from-file", "arg", "argjson", "slurpfile", "rawfile", "args", "jsonargs",
		"null-input", "slurp", "raw-input", "each", "encoding", "max-record", "no-sign-request", "request-payer",
		"compact-output", "raw-output", "ascii-output", "sort-keys",
		"output", "compress", "level", "rejects", "max-rejects", "encrypt-to", "sha256",
		"rate", "progress", "quiet")
	for _, group := range groups {
		for i := range group.Flags {
			reword(&group.Flags[i])
		}
	}
	return append(groups, flags.Group{Title: "Cluster", Flags: []flags.Flag{
		{Name: "part-size", Values: "SIZE", Help: "the input that goes into one part, as stored (default 1GiB)", Set: flags.Size(&r.partSize)},
		{Name: "parallel", Values: "N", Help: fmt.Sprintf("offer workers at most N pieces at once (default %d)", cluster.DefaultParallel),
			Set: flags.Number(&r.parallel, 1, cluster.MaxParallel)},
		r.link.queueFlag(),
		{Name: "detach", Help: "print the job's id and leave it running", Set: flags.Switch(&r.detach)},
	}})
}

// reword gives the flags that mean something else here their own help.
func reword(f *flags.Flag) {
	switch f.Name {
	case "null-input", "slurp":
		f.Help = "refused: it needs the whole input in one place"
	case "output":
		f.Values, f.Help = "DIR", "the shared folder or s3:// prefix for the parts and their manifest"
	case "compress":
		f.Help = "compress each part"
	case "rejects":
		f.Values, f.Help = "NAME", "keep bad records in DIR, and go on; bad.ndjson gives bad-000000.ndjson and so on"
	case "sha256":
		f.Help = "has no effect: the manifest always has the digests"
	case "rate":
		f.Help = "each piece reads at most 10MB/s, say, or 500/s records"
	}
}

func (r *run) Run(ctx context.Context, env *cli.Env, operands []string) error {
	o, d := &r.link.options, &r.link.options.Definition
	if err := o.Load(ctx, operands, env.Note); err != nil {
		return err
	}
	task, err := newTask(*d)
	if err != nil {
		return err
	}
	s := o.NewStore(env.Note)
	defer s.Close()
	plan, err := cluster.NewPlan(ctx, s, task, d.Inputs, d.Output, r.partSize)
	if err != nil {
		return err
	}
	w := newWatcher(env, o)
	client, err := r.link.dial(ctx, w.display.Note)
	if err != nil {
		return err
	}
	defer client.Close()

	limits := cluster.Limits{Parallel: r.parallel, Rate: d.Rate, MaxRejects: -1}
	if d.MaxRejects != nil {
		limits.MaxRejects = *d.MaxRejects
	}
	m, err := client.Start(ctx, plan, limits)
	if err != nil {
		return interrupted(ctx, err)
	}
	if r.detach {
		if _, err := fmt.Fprintln(env.Stdout, plan.ID()); err != nil {
			return err
		}
	}
	switch {
	case m != nil:
		_, rejects := manifest.Total(m.Rejects)
		w.summarize("was complete already", cluster.Status{
			Job: m.Job, Dir: plan.Dir, Pieces: len(m.Parts), Done: cluster.Tally{Written: m.Records, Rejects: rejects},
		})
		return nil
	case r.detach:
		return nil
	case !o.Quiet:
		env.Notef("job %s has %s", plan.ID(), count(int64(len(plan.Pieces)), "piece"))
	}
	return w.watch(ctx, client, plan.ID())
}

// newTask refuses what workers cannot do.
func newTask(d job.Definition) (job.Definition, error) {
	switch {
	case d.Output == "" || d.Output == job.Standard:
		return d, flags.Usagef("-o DIR/ is needed: a shared folder or an s3:// prefix")
	case len(d.Inputs) == 0 || slices.Contains(d.Inputs, job.Standard):
		return d, flags.Usagef("inputs must be named: workers cannot read this command's standard input")
	case d.NullInput || d.Slurp:
		return d, errors.New("-n and -s need the whole input in one place, so they cannot run in pieces")
	case !utf8.ValidString(d.Program):
		return d, errors.New("the program is not UTF-8")
	}
	if format, encrypted := codec.ForName(d.Output); format.Ending() != "" || encrypted {
		return d, flags.Usagef("%s is named as a file, but -o takes a folder: end it with a slash, and use --compress or --encrypt-to", d.Output)
	}
	if d.Rejects != "" {
		inFolder := strings.TrimPrefix(d.Rejects, strings.TrimSuffix(d.Output, "/")+"/")
		d.Rejects = cmp.Or(inFolder, "rejects.ndjson") // DIR itself may have been named
	}
	task, err := cluster.NewTask(d)
	if bad, ok := errors.AsType[*jq.CompileError](err); ok {
		bad.File = d.ProgramFile
	}
	return task, err
}
