// Package command is the command line of weir-cluster. It is apart from package cli so that weir
// does not link Temporal.
package command

import (
	"context"
	"fmt"
	"time"

	"github.com/weir-streams/weir/internal/cli"
	"github.com/weir-streams/weir/internal/cluster"
	"github.com/weir-streams/weir/internal/flags"
)

// maxSlots is far above any useful count.
const maxSlots = 1000

// Cluster returns the weir-cluster binary.
func Cluster() cli.Command { return newCluster(cluster.DefaultHeartbeat) }

func newCluster(heartbeat time.Duration) cli.Command {
	at := link{queue: cluster.DefaultQueue, heartbeat: heartbeat}
	return cli.Command{
		Name:     "weir-cluster",
		Operands: "COMMAND",
		Summary:  "run a weir job on many machines, through Temporal",
		About: `Cuts the inputs into pieces, has workers turn each piece into files of the output,
			and commits them all at once, as a dataset.

			Temporal is found as its own tools find it: by TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE,
			TEMPORAL_API_KEY, the TEMPORAL_TLS variables and temporal.toml.`,
		Subcommands: []cli.Command{{
			Name:    "worker",
			Summary: "run pieces until stopped",
			About: `Joins Temporal and runs the pieces of every job on its queue, with this process's access to
				S3 and to files. A signal hands its pieces to other workers.`,
			New: func() cli.Runner {
				return &worker{link: at, slots: cluster.DefaultSlots}
			},
		}, {
			Name:     "run",
			Operands: "PROGRAM INPUT... -o DIR/",
			Summary:  "start or continue a job, and follow it",
			About: `Runs PROGRAM on each record of each INPUT, and commits the results to the dataset DIR. An INPUT
				is a file, a folder, a prefix or a quoted glob, and JSON has one record a line. Inputs and DIR are on
				S3, or in a folder that every worker sees at the same path. PROGRAM cannot carry state between
				records, import modules or see any environment.

				A signal leaves the job running. The same command attaches to it again or, if it has failed or
				been cancelled, continues it and keeps the pieces that are done.`,
			New: func() cli.Runner {
				return &run{link: at, partSize: cluster.DefaultPartSize, parallel: cluster.DefaultParallel}
			},
		}, {
			Name:     "attach",
			Operands: "JOB",
			Summary:  "follow a job, by the id that run printed",
			About:    "Shows the job's progress, and ends as run would have.",
			New:      func() cli.Runner { return &attach{link: at} },
		}, {
			Name:     "cancel",
			Operands: "JOB",
			Summary:  "stop a job",
			About:    "Stops the job and waits for its workers to let go. Pieces that are done are kept, and nothing is committed.",
			New:      func() cli.Runner { return &cancel{link: at} },
		}},
		Examples: []cli.Example{
			{Purpose: "On each machine", Line: "weir-cluster worker"},
			{Purpose: "Anywhere", Line: "weir-cluster run 'del(.user.email)' 's3://lake/raw/*.ndjson' \\\n  -o s3://lake/clean/ --compress zstd --rejects s3://lake/bad/"},
			{Purpose: "A partitioned table", Line: "weir-cluster run . s3://lake/raw/ -o s3://lake/days/ \\\n  --to parquet --partition-by '{day: .ts[:10]}'"},
		},
	}
}

// A link is how a command reaches Temporal and the store.
type link struct {
	options   flags.Options
	queue     string
	heartbeat time.Duration
}

func (l *link) queueFlag() flags.Flag {
	return flags.Flag{Name: "queue", Values: "NAME", Help: "the Temporal task queue (default " + cluster.DefaultQueue + ")", Set: flags.Text(&l.queue)}
}

// dial connects to Temporal. Remarks go to note, from any goroutine.
func (l *link) dial(ctx context.Context, note func(text string)) (*cluster.Client, error) {
	return cluster.Dial(ctx, cluster.Config{Queue: l.queue, Heartbeat: l.heartbeat, Store: l.options.Definition.NewStore(note), Note: note})
}

type worker struct {
	link  link
	slots int
}

func (w *worker) Flags() []flags.Group {
	groups := flags.Only(w.link.options.Flags(), "identity", "no-sign-request", "request-payer", "workers", "memory", "spool-dir")
	return append(groups, flags.Group{Title: "Cluster", Flags: []flags.Flag{
		w.link.queueFlag(),
		{Name: "slots", Values: "N", Help: fmt.Sprintf("run N pieces at once (default %d)", cluster.DefaultSlots), Set: flags.Number(&w.slots, 1, maxSlots)},
	}})
}

func (w *worker) Run(ctx context.Context, env *cli.Env, operands []string) error {
	if len(operands) > 0 {
		return flags.Usagef("a worker takes no operands: programs come with their jobs")
	}
	o := &w.link.options
	identities, err := o.ReadIdentities()
	if err != nil {
		return err
	}
	client, err := w.link.dial(ctx, env.Note)
	if err != nil {
		return err
	}
	defer client.Close()
	d := &o.Definition
	running := cluster.Worker{Slots: w.slots, Cores: d.Workers, Memory: d.Memory, SpoolDir: d.SpoolDir, Identities: identities, Stderr: env.Stderr}
	return running.Run(ctx, client)
}

type cancel struct{ link link }

func (*cancel) Flags() []flags.Group { return nil }

func (c *cancel) Run(ctx context.Context, env *cli.Env, operands []string) error {
	if len(operands) != 1 {
		return flags.Usagef("one JOB is needed: the id that run printed")
	}
	client, err := c.link.dial(ctx, env.Note)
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
