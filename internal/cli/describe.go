package cli

import (
	"context"

	report "github.com/weir-streams/weir/internal/describe"
	"github.com/weir-streams/weir/internal/flags"
	"github.com/weir-streams/weir/internal/sink"
)

func describeCommand() Command {
	return Command{
		Name:     "describe",
		Operands: "[INPUT...]",
		Summary:  "list the paths of all records, with their types and ranges",
		About: `Reads every record, and prints each path with its types, how often it is there, its range,
			about how many distinct values it has, and an example: as a table on a terminal, and elsewhere
			as a line of JSON for each path.`,
		New: func() Runner { return new(describer) },
		Examples: []Example{
			{"See what a file holds", "weir describe access.ndjson.gz"},
			{"Find the fields that are sometimes missing", "weir describe users.csv | weir -r 'select(.present < 1 or .types.null).path'"},
			{"Write down a contract", "weir describe --as-schema orders.ndjson > orders.schema.json"},
		},
	}
}

// A describer is the job of the program ".", whose results are counted in place of being printed.
type describer struct {
	job      mainJob
	asSchema bool
}

func (d *describer) Flags() []flags.Group {
	return append([]flags.Group{{Title: "Report", Flags: []flags.Flag{
		{Name: "as-schema", Help: "print a JSON Schema that every record fits", Set: flags.Switch(&d.asSchema)},
	}}}, flags.Only(d.job.Flags(),
		"seq", "each", "encoding", "max-record", "identity", "header", "no-sign-request", "request-payer",
		"rejects", "max-rejects", "from", "separator", "no-header", "skip-lines", "strings", "type", "missing", "decimal",
		"workers", "spool-dir", "progress", "quiet")...)
}

func (d *describer) Run(ctx context.Context, env *Env, operands []string) error {
	form := report.Lines
	switch {
	case d.asSchema:
		form = report.Schema
	case isTerminal(env.Stdout):
		form = report.Table
	}
	d.job.summarize = func(stdout sink.Destination) sink.Destination { return report.NewSink(stdout, form) }
	return d.job.Run(ctx, env, append([]string{"."}, operands...))
}
