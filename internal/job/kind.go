package job

import (
	"slices"

	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
)

// A kind is all that the checks and the wiring know of a kind of destination.
type kind struct {
	open func(*wiring, target) (sink.Destination, error)
	// service says that the name is an address. Its ending promises no format, it is shown without
	// its secrets, it takes no option that is for files, and it can be committed again and again.
	service bool
	// transactional says that nothing is visible before a commit, and that each commit stores the position.
	// A follower then delivers exactly once, commits every minute, and outlasts the destination's failures.
	transactional bool
}

// kindOf returns the kind of the output that has this name. A new kind is one more case.
func kindOf(name string) kind {
	switch {
	case store.KindOf(name) == store.HTTP:
		return kind{open: (*wiring).newEndpoint, service: true}
	case lake.IsName(name):
		return kind{open: (*wiring).newDataset, transactional: true}
	}
	return kind{open: (*wiring).newFile}
}

// exactlyOnce reports whether the main output stores the position in its commits.
func (d *Definition) exactlyOnce() bool { return kindOf(d.Output).transactional }

// hasTransactions reports whether some output is transactional.
func (d *Definition) hasTransactions() bool {
	return slices.ContainsFunc(d.OutputNames(), func(name string) bool { return kindOf(name).transactional })
}
