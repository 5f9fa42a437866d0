package weir

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/schema"
)

// definition returns the options of j, with the files that they name read in.
func (j *Job) definition() (d job.Definition, err error) {
	d = j.options()
	for _, name := range slices.Sorted(maps.Keys(j.Vars)) {
		text, err := marshal(j.Vars[name])
		if err != nil {
			return d, fault.Usagef("$%s: %v", name, err)
		}
		d.Named = append(d.Named, job.Argument{Name: name, JSON: text})
	}
	for _, name := range slices.Sorted(maps.Keys(j.VarInputs)) {
		_, taken := j.Vars[name]
		if taken || j.VarInputs[name] == job.Standard || j.VarInputs[name] == "" {
			return d, fault.Usagef("Job.VarInputs[%q] must be a named input, for a variable that is not in Job.Vars", name)
		}
		d.Named = append(d.Named, job.Argument{Name: name, Input: j.VarInputs[name]})
	}
	for i, arg := range j.Args {
		text, err := marshal(arg)
		if err != nil {
			return d, fault.Usagef("$ARGS.positional[%d]: %v", i, err)
		}
		d.Positional = append(d.Positional, text)
	}
	d.Recipients, err = codec.ReadRecipients(j.Recipients, j.Warn)
	if err != nil {
		return d, fault.Usagef("Job.Recipients: %v", err)
	}
	d.Schema, err = readSchema(j.SchemaFile)
	if err != nil {
		return d, fault.Usagef("Job.SchemaFile: %v", err)
	}
	d.OutSchema, err = readSchema(j.OutSchemaFile)
	if err != nil {
		return d, fault.Usagef("Job.OutSchemaFile: %v", err)
	}
	return d, nil
}

func tees(public []Tee) (converted []job.Tee) {
	for _, tee := range public {
		converted = append(converted, job.Tee(tee))
	}
	return converted
}

func marshal(v any) (string, error) {
	text, err := json.Marshal(v)
	return string(text), err
}

func readSchema(file string) (*schema.Source, error) {
	if file == "" {
		return nil, nil //nolint:nilnil // there is none
	}
	return schema.Read(file)
}
