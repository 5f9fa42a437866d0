package lake

import (
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/option"
)

// partitionID returns what a Writer knows the partition of a file by: its folders, and after their last
// slash the letters of catalog.File.Kinds. So 1 and "1" share a folder, but never a file.
func partitionID(f catalog.File) string {
	if f.View == nil {
		return f.Partition() + f.Kinds
	}
	id := []byte(f.Partition())
	for _, field := range f.View.Fields {
		kind := byte(catalog.KindLiteral)
		if strings.HasPrefix(field.JSON, `"`) {
			kind = catalog.KindString
		}
		id = append(id, kind)
	}
	return string(id)
}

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
		return fault.Usagef("some results would be %s and others %s; %v must always give the same keys in the same order",
			describeKeys(others), describeKeys(keys), option.PartitionBy)
	}
	return nil
}

func describeKeys(keys []string) string {
	if len(keys) == 0 {
		return "not partitioned"
	}
	return "partitioned by " + strings.Join(keys, ", ")
}
