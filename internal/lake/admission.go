package lake

import (
	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/view"
)

// An admission asks the catalog whether it can have a partition, on one goroutine, and remembers those that it can.
type admission struct {
	storedKey func(view.Field) (view.Field, error) // as in catalog.Snapshot; nil admits any partition as it is
	known     map[string][]value.Member
}

// admit takes a partitionID. It returns those of its keys that will be read back with another value.
func (a *admission) admit(id []byte) (changed []value.Member, _ error) {
	const mostKnown = 1 << 12
	changed, known := a.known[string(id)]
	if known || a.storedKey == nil {
		return changed, nil
	}
	folders := catalog.PartitionOf(string(id))
	for _, key := range (catalog.File{Name: folders + catalog.PartPrefix, Kinds: string(id[len(folders):])}).Fields() {
		stored, err := a.storedKey(key)
		if err != nil {
			return nil, err
		}
		if v, err := value.Parse([]byte(stored.JSON)); err == nil && stored.JSON != key.JSON {
			changed = append(changed, value.Member{Key: key.Name, Value: v})
		}
	}
	if a.known == nil || len(a.known) == mostKnown {
		a.known = map[string][]value.Member{}
	}
	a.known[string(id)] = changed
	return changed, nil
}
