package cli

import (
	"context"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/flags"
	"github.com/weir-streams/weir/internal/job"
)

func compactCommand() Command {
	return Command{
		Name:     "compact",
		Operands: "DATASET",
		Summary:  "join the small files of a dataset",
		About: `Joins the files that are under half of --file-size, within each partition and in order, in one
			commit. It deletes the files that a Delta table has kept past its retention, and lists the files of
			a dataset again if its manifest has lost a list.`,
		New:      func() Runner { return new(compactor) },
		Examples: []Example{{"Tidy up after many appends", "weir compact s3://lake/clean/"}},
	}
}

type compactor struct{ options flags.Options }

func (c *compactor) Flags() []flags.Group {
	return flags.Only(c.options.Flags(), "file-size", "identity", "encrypt-to", "request-payer", "workers", "memory", "spool-dir", "quiet")
}

func (c *compactor) Run(ctx context.Context, env *Env, operands []string) (err error) {
	if len(operands) != 1 || operands[0] == "" {
		return flags.Usagef("one DATASET is needed")
	}
	o := &c.options
	if err := o.Load([]string{"."}, env.Note); err != nil {
		return err
	}
	o.Definition.Output = catalog.Prefix(operands[0])
	setup := job.Setup{Store: o.Definition.NewStore(env.Note), Warn: env.Note}
	defer setup.Store.Close()
	if !o.Quiet {
		setup.Notify = env.Note
	}
	setup.Identities, err = o.ReadIdentities()
	if err != nil {
		return err
	}
	return job.Compact(ctx, o.Definition, setup)
}
