package job

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/store"
)

// directives matches the imports at the start of a program, which must stay outside any brackets.
var directives = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\s*(#.*\n|(import|include|module)\b[^;]*;))*`)
})

// compileForDataset compiles the programs that say where results go, and which rows they replace.
func (j *Job) compileForDataset() (err error) {
	d := &j.Definition
	if d.PartitionBy != "" {
		j.partitionBy, err = j.compileOption(option.PartitionBy, d.PartitionBy)
	}
	switch {
	case err != nil:
	case d.Upsert != "":
		j.rule, err = j.compileRule(option.Upsert, d.Upsert, "[%s\n]")
	case d.ReplaceWhere != "" && strings.TrimSpace(d.ReplaceWhere) != "true":
		j.rule, err = j.compileRule(option.ReplaceWhere, d.ReplaceWhere, "any((%s\n); .)")
	}
	return err
}

// compileRule compiles text, and also text within the given form.
func (j *Job) compileRule(name option.Name, text, form string) (*lake.Rule, error) {
	given, err := j.compileOption(name, text)
	if err != nil {
		return nil, err
	}
	imports := directives().FindString(text)
	rule := &lake.Rule{Name: name, Given: given, Text: imports + fmt.Sprintf(form, text[len(imports):])}
	rule.Single, err = j.compileOption(name, rule.Text)
	return rule, err
}

// compileOption compiles the program that an option gives, which runs on each result by itself.
func (j *Job) compileOption(name option.Name, text string) (*jq.Program, error) {
	program, err := jq.Compile(text, j.options)
	if bad, ok := errors.AsType[*jq.CompileError](err); ok {
		bad.File = cmp.Or(bad.File, name.Flag)
	}
	if err == nil && (program.Stateful() || program.UsesLine()) {
		err = fault.Usagef("%v runs on each result, so it cannot use input, inputs, input_line_number or halt", name)
	}
	return program, err
}

// changeOptions returns those that are given, of the options that say what becomes of a dataset's rows.
func (d *Definition) changeOptions() (given []option.Name) {
	names := []option.Name{option.Append, option.Replace, option.ReplaceWhere, option.Upsert}
	for i, isGiven := range []bool{d.Append, d.Replace, d.ReplaceWhere != "", d.Upsert != ""} {
		if isGiven {
			given = append(given, names[i])
		}
	}
	return given
}

// checkDatasets refuses the options of datasets that cannot work.
func (j *Job) checkDatasets() error {
	d, targets := &j.Definition, j.targets()
	needsDataset := func(name option.Name) error {
		return fault.Usagef("%v needs a dataset, which is an output whose name ends in a slash, as in %v", name, option.Output.With("lake/"))
	}
	changes, byRows := d.changeOptions(), d.ReplaceWhere != "" || d.Upsert != ""
	teeDataset := slices.IndexFunc(targets, func(t target) bool { return t.role == roleTee && t.isDataset() })
	switch {
	case d.FileSize < 0 || d.FileRecords < 0 || d.MaxPartitions < 0:
		return fault.Usagef("%v, %v and %v cannot be negative", option.FileSize, option.FileRecords, option.MaxPartitions)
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
	case d.FileSize != 0 && !slices.ContainsFunc(targets, target.isEndpoint):
		return needsDataset(option.FileSize)
	case d.FileRecords != 0 && !slices.ContainsFunc(targets, target.isEndpoint):
		return needsDataset(option.FileRecords)
	case len(changes) > 0:
		return needsDataset(changes[0])
	}
	return nil
}

// checkNesting refuses to write anything else within a dataset, whose readers would take it for data.
func checkNesting(targets []target, s Setup) error {
	for i, t := range targets {
		if !t.isDataset() || s.Stages[t.name] != nil {
			continue
		}
		for _, other := range slices.Delete(slices.Clone(targets), i, i+1) {
			if s.Writers[other.name] == nil && lake.Holds(t.name, other.name) {
				return writtenInDataset(other.name, t.name)
			}
		}
	}
	return nil
}

func writtenInDataset(name, folder string) error {
	return fault.Usagef("%s would be written in the dataset %s; put it beside that", store.Display(name), store.Display(folder))
}
