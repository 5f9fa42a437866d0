package job

import (
	"slices"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/option"
)

// checkDatasets refuses the options of datasets that cannot work.
func (j *Job) checkDatasets() error {
	d, targets := &j.Definition, j.targets()
	needsDataset := func(name option.Name) error {
		return fault.Usagef("%v needs a dataset, which is an output whose name ends in a slash, as in %v", name, option.Output.With("lake/"))
	}
	changes, byRows := d.changeOptions(), d.ReplaceWhere != "" || d.Upsert != ""
	teeDataset := slices.IndexFunc(targets, func(t target) bool { return t.role == roleTee && t.isDataset() })
	switch {
	case len(changes) > 1:
		return fault.Usagef("%v cannot be combined with %v", changes[0], changes[1])
	case d.Shard.Count > 0 && (d.Replace || d.ReplaceWhere != ""):
		return fault.Usagef("%v cannot be combined with %v: each shard would remove what the others had written; delete the old rows first, and give the shards %v",
			option.Shard, changes[0], option.Append)
	case byRows && teeDataset >= 0:
		return fault.Usagef("%v says which rows of the main output are to go, and nothing of %s; make that tee a file", changes[0], targets[teeDataset].name)
	case targets[0].isDataset():
		return nil
	case byRows:
		return needsDataset(changes[0])
	case d.PartitionBy != "":
		return needsDataset(option.PartitionBy)
	case d.MaxPartitions != 0:
		return needsDataset(option.MaxPartitions)
	case slices.ContainsFunc(targets, target.isDataset):
		return nil
	case d.FileSize != 0 && !slices.ContainsFunc(targets, target.isService):
		return needsDataset(option.FileSize)
	case d.FileRecords != 0 && !slices.ContainsFunc(targets, target.isService):
		return needsDataset(option.FileRecords)
	case len(changes) > 0:
		return needsDataset(changes[0])
	}
	return nil
}
