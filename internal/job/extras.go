package job

import (
	"cmp"
	"context"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/output"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/schema"
)

// Extras are what the command adds to a call of weir.Run, and no other program needs. They travel in the
// context so that they need not be exported.
type Extras struct {
	// These are read with the flags, since one may be a pipe. Variables keep their order and their
	// spelling, which are in the fingerprint.
	Named             []Argument
	Positional        []string
	Schema, OutSchema *schema.Source

	Colors *value.Palette

	// These are as in Setup.
	Monitor   *progress.Monitor
	Summarize func(main output.Sink) output.Sink
}

type extrasKey struct{}

// WithExtras returns a context for weir.Run.
func WithExtras(ctx context.Context, e Extras) context.Context {
	return context.WithValue(ctx, extrasKey{}, e)
}

// ExtrasOf returns what WithExtras put in ctx, or the zero Extras.
func ExtrasOf(ctx context.Context) Extras {
	e, _ := ctx.Value(extrasKey{}).(Extras)
	return e
}

// Complete adds to d the extras that belong to a Definition.
func (e Extras) Complete(d *Definition) {
	d.Named = append(d.Named, e.Named...)
	d.Positional = append(d.Positional, e.Positional...)
	d.Schema = cmp.Or(d.Schema, e.Schema)
	d.OutSchema = cmp.Or(d.OutSchema, e.OutSchema)
	d.Colors = e.Colors
}
