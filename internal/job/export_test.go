package job

import (
	"context"

	"github.com/weir-streams/weir/internal/sink"
)

// Outputs returns the outputs that a run of j would write, and a function that frees all else.
func (j Job) Outputs(ctx context.Context, setup Setup) (_ *sink.Set, free func(), _ error) {
	w := &wiring{job: &j, setup: setup.withDefaults(), spool: j.NewSpool(setup), targets: j.targets(), fail: func(error) {}}
	loop, err := w.wire(ctx)
	return loop.Outputs, func() {
		w.closeInputs()
		w.spool.Close()
		w.setup.Store.Close()
	}, err
}
