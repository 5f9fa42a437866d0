package job

import (
	"sync"

	"github.com/weir-streams/weir/internal/follow"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/spool"
)

// A wiring puts together the parts of one call of Run.
type wiring struct {
	job     *Job
	setup   Setup
	spool   *spool.Spool
	targets []target
	sizes   sizes
	fail    func(error) // ends the run, from any goroutine

	// Only one of these is set, once the inputs have been found.
	list     *input.List
	followed *follow.Local

	replaced []*input.File // the listed inputs that are outputs too

	datasets *lake.Group    // among the outputs that were made last
	tidying  sync.WaitGroup // the compaction that runs beside the loop
}

func (w *wiring) closeInputs() {
	if w.list != nil {
		_ = w.list.Close() // the source has reported its error, if the run got that far
	}
	if w.followed != nil {
		w.followed.Close()
	}
}
