package lake

import (
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
)

// keysOf returns the keys in the path of a partition.
func keysOf(partition string) (keys []string) {
	for folder := range strings.SplitSeq(partition, "/") {
		if key, _, ok := strings.Cut(folder, "="); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// checkKeys refuses a partition whose keys are not those of the others, which no reader could take
// as one table.
func checkKeys(partition string, others []string) error {
	if keys := keysOf(partition); !slices.Equal(keys, others) {
		return catalog.Refusef("some results would be %s and others %s; --partition-by must always give the same keys in the same order",
			describeKeys(others), describeKeys(keys))
	}
	return nil
}

func describeKeys(keys []string) string {
	if len(keys) == 0 {
		return "not partitioned"
	}
	return "partitioned by " + strings.Join(keys, ", ")
}
