package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/cli"
	"github.com/weir-streams/weir/internal/cluster"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/manifest"
	"github.com/weir-streams/weir/internal/store"
)

type run struct {
	attach
	queue    string
	partSize int64
	parallel int
	detach   bool
}

func (r *run) Flags() []cli.Group {
	groups := cli.Only(r.Options.Flags(),
		"from-file", "arg", "argjson", "slurpfile", "rawfile", "args", "jsonargs",
		"null-input", "slurp", "raw-input", "each", "encoding", "max-record",
		"compact-output", "raw-output", "ascii-output", "sort-keys",
		"output", "compress", "level", "rejects", "max-rejects", "encrypt-to", "sha256",
		"rate", "progress", "quiet")
	for _, group := range groups {
		for i := range group.Flags {
			reword(&group.Flags[i])
		}
	}
	return append(groups, cli.Group{Title: "Cluster", Flags: []cli.Flag{
		{Name: "part-size", Values: "SIZE", Help: "the input that goes into one part, as stored (default 1GiB)", Set: cli.Size(&r.partSize)},
		{Name: "parallel", Values: "N", Help: fmt.Sprintf("offer workers at most N pieces at once (default %d)", cluster.DefaultParallel),
			Set: cli.Number(&r.parallel, 1, cluster.MaxParallel)},
		queueFlag(&r.queue),
		{Name: "detach", Help: "print the job's id and leave it running", Set: cli.Switch(&r.detach)},
	}})
}

// reword gives the flags that mean something else here their own help.
func reword(f *cli.Flag) {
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
	if err := r.Load(operands); err != nil {
		return err
	}
	task, err := r.task(ctx)
	if err != nil {
		return err
	}
	var s store.Store
	defer s.Close()
	plan, err := cluster.NewPlan(ctx, &s, task, r.Inputs, r.Output, r.partSize)
	if err != nil {
		return err
	}
	client, err := r.dial(ctx, env, r.queue)
	if err != nil {
		return err
	}
	defer client.Close()

	limits := cluster.Limits{Parallel: r.parallel, Rate: r.Rate, MaxRejects: -1}
	if r.MaxRejects != nil {
		limits.MaxRejects = *r.MaxRejects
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
		r.summarize(env, "was complete already", cluster.Status{
			Job: m.Job, Dir: plan.Dir, Pieces: len(m.Parts), Done: cluster.Tally{Written: m.Records, Rejects: rejects},
		})
		return nil
	case r.detach:
		return nil
	case !r.Quiet:
		env.Notef("job %s has %s", plan.ID(), count(int64(len(plan.Pieces)), "piece"))
	}
	return r.follow(ctx, env, client, plan.ID())
}

// task gathers what the flags say, with files already read, and refuses what workers cannot do.
func (r *run) task(ctx context.Context) (t cluster.Task, err error) {
	switch {
	case r.Output == "" || r.Output == "-":
		return t, cli.Usagef("-o DIR/ is needed: a shared folder or an s3:// prefix")
	case len(r.Inputs) == 0 || slices.Contains(r.Inputs, "-"):
		return t, cli.Usagef("inputs must be named: workers cannot read this command's standard input")
	case r.Read.Null || r.Read.Slurp:
		return t, errors.New("-n and -s need the whole input in one place, so they cannot run in pieces")
	case r.MaxRejects != nil && r.Rejects == "":
		return t, cli.Usagef("--max-rejects needs --rejects NAME")
	case !utf8.ValidString(r.Program.Text):
		return t, errors.New("the program is not UTF-8")
	}
	if format, encrypted := codec.ForName(r.Output); format.Ending() != "" || encrypted {
		return t, cli.Usagef("%s is named as a file, but -o takes a folder: end it with a slash, and use --compress or --encrypt-to", r.Output)
	}
	t = cluster.Task{
		Program:  r.Program.Text,
		RawInput: r.Read.Raw, Each: r.Read.Each, Encoding: r.Read.Encoding, MaxRecord: r.Read.MaxRecord,
		RawOutput: r.Print.Raw, ASCII: r.Print.Format.ASCII, SortKeys: r.Print.Format.SortKeys,
		Rejects: strings.TrimPrefix(r.Rejects, strings.TrimSuffix(r.Output, "/")+"/"),
	}
	if r.Rejects != "" && t.Rejects == "" {
		t.Rejects = "rejects.ndjson" // DIR itself was named
	}
	if format := codec.Format(r.Compress); format.Ending() != "" {
		t.Compress, t.Level = format, r.Level
	}
	for _, m := range r.Named {
		t.Named = append(t.Named, cluster.Argument{Name: m.Key, JSON: string(value.AppendJSON(nil, m.Value))})
	}
	for _, v := range r.Positional {
		t.Positional = append(t.Positional, string(value.AppendJSON(nil, v)))
	}
	t.Recipients, err = codec.ReadRecipients(r.Recipients)
	if err != nil {
		return t, fmt.Errorf("--encrypt-to: %w", err)
	}
	err = t.Check(ctx)
	if bad, ok := errors.AsType[*jq.CompileError](err); ok {
		bad.File = r.Program.File
	}
	return t, err
}
