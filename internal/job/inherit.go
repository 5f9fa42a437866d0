package job

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/view"
)

// This file has a run store its results as the dataset that is there has them, where no option says otherwise.

// FindInheritance blocks until it has read the layouts of the datasets among the outputs.
func (j *Job) FindInheritance(ctx context.Context, s *store.Store) (Inheritance, error) {
	found := Inheritance{}
	for _, t := range j.targets() {
		if !t.isDataset() {
			continue
		}
		snapshot, err := lake.Peek(ctx, s, t.name)
		if err != nil && (store.KindOf(t.name) == store.S3 || ctx.Err() != nil) {
			return nil, fault.Output(t.name, err)
		}
		if snapshot == nil {
			continue // whoever opens it says what is wrong
		}
		if taken := j.takeFrom(t, snapshot.State()); taken.Format+taken.Compress+taken.Program != "" || taken.Delta {
			found[t.name] = taken
		}
	}
	return found, nil
}

// takeFrom returns the parts of a dataset's layout that the options leave open for t.
func (j *Job) takeFrom(t target, state catalog.State) (taken catalog.Layout) {
	d, stored := &j.Definition, state.Layout
	taken.Delta = stored.Delta
	formatIsOpen := (d.To == "" || t.role == roleRejects) && format.ByEnding(t.name) == "" && t.ending() == ".ndjson"
	if formatIsOpen && (stored.IsTable() || stored.Format == "json") || j.compacts {
		taken.Format = stored.Format
	}
	t.inherit(taken)
	// The pages of Parquet are compressed by other defaults than whole files are.
	alike := (t.format == format.NameParquet) == (stored.Format == string(format.NameParquet))
	if byName, _ := codec.ForName(t.bareName()); alike && t.compress == "" && byName.Ending() == "" {
		taken.Compress, taken.Level = stored.Compress, stored.Level
	}
	if t.role != roleMain || j.partitionBy != nil {
		return taken
	}
	taken.Program = stored.Program
	if !standsAlone(taken.Program) {
		taken.Program = keysFromFields(stored.Keys, !state.Shared)
	}
	return taken
}

// Inherit returns the job with what it takes from its datasets.
func (j Job) Inherit(found Inheritance) (_ Job, err error) {
	j.inherited = Inheritance{}
	maps.Copy(j.inherited, found)
	if program := found[j.Definition.Output].Program; program != "" && j.partitionBy == nil {
		// Whoever could write to the dataset has chosen this program, so it sees nothing but the result.
		j.partitionBy, err = jq.Compile(program, jq.Options{})
	}
	return j, err
}

// inherit is Inherit for a run, unless the caller has done that.
func (j *Job) inherit(ctx context.Context, s Setup) error {
	if j.inherited != nil || s.Stages != nil {
		return nil
	}
	found, err := j.FindInheritance(ctx, s.Store)
	if err == nil {
		*j, err = j.Inherit(found)
	}
	return err
}

// standsAlone reports whether a program needs no variable, module, environment or input.
func standsAlone(text string) bool {
	if text == "" || strings.Contains(text, "$ARGS") || strings.Contains(text, "input_filename") {
		return false
	}
	program, err := jq.Compile(text, jq.Options{})
	return err == nil && len(program.Dependencies()) == 0 && !program.Stateful() && !program.UsesLine()
}

// keysFromFields returns the program that takes each key from the result's field of that name. If that
// is required, a result without it is a bad one: its key is more likely forgotten than null.
func keysFromFields(spelledKeys []string, required bool) string {
	var members []string
	for _, spelled := range spelledKeys {
		key, _ := view.ParseKey(spelled + "=")
		name := string(value.AppendJSON(nil, value.String(key.Name)))
		get := ".[" + name + "]"
		if required {
			get = fmt.Sprintf(`if has(%s) then %s else error("the dataset is partitioned by " + %s + ", and the result has no such field") end`, name, get, name)
		}
		members = append(members, name+": ("+get+")")
	}
	if members == nil {
		return ""
	}
	return "{" + strings.Join(members, ", ") + "}"
}

// layoutOf returns what the dataset t is to remember of how its files are stored.
func (j *Job) layoutOf(t target) catalog.Layout {
	inherited := j.inherited[t.name]
	l := catalog.Layout{
		Format: cmp.Or(inherited.Format, t.ending()[1:]), Compress: string(t.compress), Level: t.level,
		Encrypted: len(j.Definition.Recipients) > 0, Delta: t.delta, Program: inherited.Program,
	}
	if t.format != format.NameParquet {
		l.Compress = string(t.compression().Format)
		if t.compression().Format.Ending() == "" {
			l.Compress, l.Level = "", 0
		}
	}
	if t.role == roleMain && standsAlone(j.Definition.PartitionBy) {
		l.Program = j.Definition.PartitionBy
	}
	return l
}
