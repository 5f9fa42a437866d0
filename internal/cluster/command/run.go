package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/cli"
	"github.com/weir-streams/weir/internal/cluster"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/flags"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq"
)

type run struct {
	link     link
	partSize int64
	parallel int
	detach   bool
}

func (r *run) Flags() []flags.Group {
	groups := jobFlags(&r.link.options)
	return append(groups, flags.Group{Title: "Cluster", Flags: []flags.Flag{
		{Name: "part-size", Values: "SIZE", Help: "the input that goes into one piece, as stored (default 1GiB)", Set: flags.Size(&r.partSize)},
		{Name: "parallel", Values: "N", Help: fmt.Sprintf("offer workers at most N pieces at once, and never over %d (default %d)", cluster.MaxParallel, cluster.DefaultParallel),
			Set: flags.Number(&r.parallel, 1, math.MaxInt)},
		r.link.queueFlag(),
		{Name: "detach", Help: "print the job's id and leave it running", Set: flags.Switch(&r.detach)},
	}})
}

func (r *run) Run(ctx context.Context, env *cli.Env, operands []string) error {
	o, d := &r.link.options, &r.link.options.Definition
	if err := o.Load(operands, env.Note); err != nil {
		return err
	}
	if err := checkOperands(d); err != nil {
		return err
	}
	if err := o.EmbedVariables(ctx, env.Stdin, env.Note); err != nil {
		return err
	}
	s := o.Definition.NewStore(env.Note)
	defer s.Close()
	plan, err := cluster.NewPlan(ctx, s, *d, r.partSize, func(text string) {
		if !o.Quiet {
			env.Note(text)
		}
	})
	if bad, ok := errors.AsType[*jq.CompileError](err); ok && !errors.As(err, new(*job.TeeError)) {
		bad.File = cmp.Or(bad.File, d.ProgramFile)
	}
	if err != nil {
		return interrupted(ctx, err)
	}
	w := newWatcher(env, o)
	client, err := r.link.dial(ctx, w.display.Note)
	if err != nil {
		return err
	}
	defer client.Close()

	complete, err := client.Start(ctx, plan, cluster.LimitsOf(d, r.parallel))
	if err != nil {
		return interrupted(ctx, err)
	}
	if r.detach {
		if _, err := fmt.Fprintln(env.Stdout, plan.ID()); err != nil {
			return err
		}
	}
	switch {
	case complete != nil:
		w.summarize("was complete already", *complete)
		return nil
	case r.detach:
		return nil
	case !o.Quiet:
		env.Notef("job %s has %s", plan.ID(), count(int64(len(plan.Pieces)), "piece"))
	}
	return w.watch(ctx, client, plan.ID())
}

// checkOperands refuses what workers cannot do.
func checkOperands(d *job.Definition) error {
	switch {
	case d.Output == "" || d.Output == job.Standard:
		return flags.Usagef("-o DIR/ is needed: a shared folder or an s3:// prefix")
	case len(d.Inputs) == 0 || slices.Contains(d.Inputs, job.Standard):
		return flags.Usagef("inputs must be named: workers cannot read this command's standard input")
	case d.MaxPartitions != 0 && d.PartitionBy == "":
		return flags.Usagef("--max-partitions needs --partition-by")
	case !utf8.ValidString(d.Program+" "+d.PartitionBy) || slices.ContainsFunc(d.Tees, func(t job.Tee) bool { return !utf8.ValidString(t.Program) }):
		return errors.New("the program is not UTF-8")
	}
	if format, encrypted := codec.ForName(d.Output); format.Ending() != "" || encrypted {
		return flags.Usagef("%s is named as a file, but -o takes a folder: end it with a slash, and use --compress or --encrypt-to", d.Output)
	}
	return nil
}
