// Package command is the command line of weir-cluster. It is apart from package cli so that weir
// does not link Temporal.
package command

import (
	"context"
	"fmt"

	"github.com/weir-streams/weir/internal/cli"
	"github.com/weir-streams/weir/internal/cluster"
	"github.com/weir-streams/weir/internal/codec"
)

// maxSlots is far above any useful count.
const maxSlots = 1000

// Cluster returns the weir-cluster binary.
func Cluster() cli.Command {
	return cli.Command{
		Name:     "weir-cluster",
		Operands: "COMMAND",
		Summary:  "run a weir job on many machines, through Temporal",
		About: `Cuts the inputs into pieces, has workers turn each piece into a part of the output,
			and commits the parts with a manifest, which weir verify checks.

			Temporal is found as its own tools find it: by TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE,
			TEMPORAL_API_KEY, the TEMPORAL_TLS variables and temporal.toml.`,
		Subcommands: []cli.Command{{
			Name:    "worker",
			Summary: "run pieces until stopped",
			About: `Joins Temporal and runs the pieces of every job on its queue, with this process's access to
				S3 and to files. A signal hands its pieces to other workers.`,
			New: func() cli.Runner {
				return &worker{Worker: cluster.Worker{Slots: cluster.DefaultSlots}, queue: cluster.DefaultQueue}
			},
		}, {
			Name:     "run",
			Operands: "PROGRAM INPUT... -o DIR/",
			Summary:  "start or continue a job, and follow it",
			About: `Runs PROGRAM on each record of each INPUT, and writes part-000000 and so on to DIR, then
				manifest.json. Inputs have one record a line. They and DIR are on S3, or in a folder that every
				worker sees at the same path. PROGRAM cannot carry state between records, import modules or see
				any environment.

				A signal leaves the job running. The same command attaches to it again or, if it has failed or
				been cancelled, continues it and keeps the parts that are done.`,
			New: func() cli.Runner {
				return &run{queue: cluster.DefaultQueue, partSize: cluster.DefaultPartSize, parallel: cluster.DefaultParallel}
			},
		}, {
			Name:     "attach",
			Operands: "JOB",
			Summary:  "follow a job, by the id that run printed",
			About:    "Shows the job's progress, and ends as run would have.",
			New:      func() cli.Runner { return new(attach) },
		}, {
			Name:     "cancel",
			Operands: "JOB",
			Summary:  "stop a job",
			About:    "Stops the job and waits for its workers to let go. Parts that are done stay, and no manifest is written.",
			New:      func() cli.Runner { return cancel{} },
		}},
		Examples: []cli.Example{
			{Purpose: "On each machine", Line: "weir-cluster worker"},
			{Purpose: "Anywhere", Line: "weir-cluster run 'del(.user.email)' 's3://lake/raw/*.ndjson' \\\n  -o s3://lake/clean/ --compress zstd --rejects bad.ndjson"},
		},
	}
}

func queueFlag(queue *string) cli.Flag {
	return cli.Flag{Name: "queue", Values: "NAME", Help: "the Temporal task queue (default " + cluster.DefaultQueue + ")", Set: cli.Text(queue)}
}

type worker struct {
	cluster.Worker
	options cli.Options
	queue   string
}

func (w *worker) Flags() []cli.Group {
	return append(cli.Only(w.options.Flags(), "identity", "workers"), cli.Group{Title: "Cluster", Flags: []cli.Flag{
		queueFlag(&w.queue),
		{Name: "slots", Values: "N", Help: fmt.Sprintf("run N pieces at once (default %d)", cluster.DefaultSlots), Set: cli.Number(&w.Slots, 1, maxSlots)},
	}})
}

func (w *worker) Run(ctx context.Context, env *cli.Env, operands []string) (err error) {
	if len(operands) > 0 {
		return cli.Usagef("a worker takes no operands: programs come with their jobs")
	}
	w.Identities, err = codec.ReadIdentities(w.options.Identities)
	if err != nil {
		return fmt.Errorf("--identity: %w", err)
	}
	w.Cores, w.Stderr = w.options.Workers, env.Stderr
	client, err := cluster.Dial(ctx, w.queue, env.Notef)
	if err != nil {
		return err
	}
	defer client.Close()
	return w.Worker.Run(ctx, client)
}

type cancel struct{}

func (cancel) Flags() []cli.Group { return nil }

func (cancel) Run(ctx context.Context, env *cli.Env, operands []string) error {
	if len(operands) != 1 {
		return cli.Usagef("one JOB is needed: the id that run printed")
	}
	client, err := cluster.Dial(ctx, "", env.Notef)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.Cancel(ctx, operands[0]); err != nil {
		return interrupted(ctx, err)
	}
	env.Notef("job %s is cancelled; the command that started it continues it", operands[0])
	return nil
}

// interrupted prefers the signal to whatever it made a call fail with.
func interrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
