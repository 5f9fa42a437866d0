package lake

import (
	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/view"
)

// An admission asks the catalog whether it can have a partition, on one goroutine, and remembers those that it can.
type admission struct {
	checkKey func(view.Field) error // nil admits any partition
	known    map[string]bool
}

// check takes a partitionID.
func (a *admission) check(id []byte) error {
	const mostKnown = 1 << 12
	if a.checkKey == nil || a.known[string(id)] {
		return nil
	}
	folders := catalog.PartitionOf(string(id))
	for _, key := range (catalog.File{Name: folders + catalog.PartPrefix, Kinds: string(id[len(folders):])}).Fields() {
		if err := a.checkKey(key); err != nil {
			return err
		}
	}
	if a.known == nil || len(a.known) == mostKnown {
		a.known = map[string]bool{}
	}
	a.known[string(id)] = true
	return nil
}
