package command

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/weir-streams/weir/internal/cli"
	"github.com/weir-streams/weir/internal/cluster"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/flags"
	"github.com/weir-streams/weir/internal/progress"
)

const statusBadInput = 5

type attach struct{ link link }

func (a *attach) Flags() []flags.Group {
	return flags.Only(a.link.options.Flags(), "no-sign-request", "request-payer", "progress", "quiet")
}

func (a *attach) Run(ctx context.Context, env *cli.Env, operands []string) error {
	if len(operands) != 1 {
		return flags.Usagef("one JOB is needed: the id that run printed")
	}
	w := newWatcher(env, &a.link.options)
	client, err := a.link.dial(ctx, w.display.Note)
	if err != nil {
		return err
	}
	defer client.Close()
	return w.watch(ctx, client, operands[0])
}

// A watcher tells the user how a job is doing.
type watcher struct {
	env     *cli.Env
	options *flags.Options
	display *cli.Display
}

func newWatcher(env *cli.Env, o *flags.Options) watcher {
	return watcher{env: env, options: o, display: cli.NewDisplay(env, o, false)}
}

// watch shows a job's progress until it ends, and says how.
func (w watcher) watch(ctx context.Context, client *cluster.Client, id string) error {
	var latest atomic.Pointer[progress.Snapshot]
	latest.Store(new(progress.Snapshot))
	w.display.Start(func() progress.Snapshot { return *latest.Load() })
	status, err := client.Watch(ctx, id, func(p progress.Snapshot) { latest.Store(&p) })
	w.display.Stop(err == nil)

	const kept = "nothing was committed; the same command continues, and keeps the pieces that are done"
	failure, failed := errors.AsType[*cluster.Failure](err)
	switch {
	case err == nil:
		w.summarize("is complete", status)
		return nil
	case errors.Is(err, cluster.ErrCancelled):
		return cli.WithAdvice(err, kept)
	case failed && failure.BadData:
		advice := []string{"nothing was committed"}
		remedy := cli.Remedy(&w.options.Definition, err)
		if bad, ok := errors.AsType[*fault.RecordError](err); ok && remedy != "" {
			advice = append(advice, strings.Replace(remedy, "FILE", "DIR/", 1))
			if !bad.OverLimit {
				advice = append(advice, "that makes another job, which starts over")
			}
		}
		return cli.WithStatus(cli.WithAdvice(err, advice...), statusBadInput)
	case failed:
		return cli.WithAdvice(err, "nothing was committed")
	case ctx.Err() != nil:
		return cli.WithAdvice(context.Cause(ctx), "the job goes on: weir-cluster attach "+id, "to stop it: weir-cluster cancel "+id)
	}
	return err
}

// summarize mentions rejects even under --quiet.
func (w watcher) summarize(outcome string, s cluster.Status) {
	if !w.options.Quiet && s.Pieces == 0 { // the job had ended before, and the dataset does not keep its counts
		w.env.Notef("job %s %s; see %s", s.Job, outcome, s.Dir)
	} else if !w.options.Quiet {
		w.env.Notef("job %s %s: %s in %s; see %s", s.Job, outcome, count(s.Done.Written, "record"), count(s.Done.Files, "part"), s.Dir)
	}
	if !w.options.Quiet && s.Report != "" {
		w.env.Note(s.Report)
	}
	if s.Done.Rejects > 0 {
		w.env.Notef("%s rejected; see %s", count(s.Done.Rejects, "record"), s.Rejects)
	}
}

func count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return humanize.Comma(n) + " " + noun + "s"
}
