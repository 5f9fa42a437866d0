// Package cluster runs one job as many pieces on Temporal workers.
//
// The output folder holds all the state: a plan, a receipt for each piece, and last the manifest.
// Temporal sees only the folder's name, piece numbers and counts, so a job whose history is lost
// continues from the folder. A job goes through [phases], in which each piece is one job.Run.
package cluster

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/store"
)

// newTask returns the part of d that a plan holds, and the version of plan that it needs. That is all
// that decides the contents of the outputs, apart from the inputs. It names no file to be read, so a
// worker needs nothing else. Its Rejects is a dataset, or a name such as bad.ndjson.gz into which each
// piece puts its number.
func newTask(d job.Definition) (task job.Definition, version int, err error) {
	task = d.Fixed()
	task.Inputs, task.Output, task.SHA256 = nil, "", false
	// However an argument was spaced, it is the same job.
	task.Named, task.Positional = slices.Clone(task.Named), slices.Clone(task.Positional)
	for i := range task.Named {
		task.Named[i].JSON = compact(task.Named[i].JSON)
	}
	for i := range task.Positional {
		task.Positional[i] = compact(task.Positional[i])
	}
	task.Tees = slices.Clone(task.Tees)
	for i, tee := range task.Tees {
		if !lake.IsName(tee.Output) {
			return task, 0, fault.Usagef("--tee %s: many workers cannot write one file; end the name with a slash, which makes it a dataset", tee.Output)
		}
		task.Tees[i].Output, err = sharedDataset(tee.Output)
		if err != nil {
			return task, 0, err
		}
	}
	task.Rejects, err = rejectsOf(d)
	if err != nil {
		return task, 0, err
	}
	table := format.ByEnding(d.Output).IsTable() && !d.RawOutput
	gated := d.MinRecords > 0 || d.MaxRejectsPercent != nil // so that nothing shows before the end
	if table || gated || !knownToFirstRelease(task) {
		return task, stagedVersion, nil
	}
	if codec.Format(task.Compress).Ending() == "" {
		task.Compress, task.Level = "", 0
	}
	return task, partsVersion, nil
}

func knownToFirstRelease(t job.Definition) bool {
	return !lake.IsName(t.Rejects) && reflect.DeepEqual(t, job.Definition{
		Program: t.Program, Named: t.Named, Positional: t.Positional,
		RawInput: t.RawInput, Each: t.Each, Encoding: t.Encoding, MaxRecord: t.MaxRecord,
		RawOutput: t.RawOutput, ASCII: t.ASCII, SortKeys: t.SortKeys,
		Compress: t.Compress, Level: t.Level, Recipients: t.Recipients, Rejects: t.Rejects,
	})
}

func sharedDataset(name string) (string, error) {
	dir, err := sharedFolder(name)
	return catalog.Prefix(dir), err
}

// compact leaves text that is not JSON as it is, for the compiler to refuse.
func compact(text string) string {
	v, err := value.Parse([]byte(text))
	if err != nil {
		return text
	}
	return string(value.AppendJSON(nil, v))
}

// rejectsOf returns the Rejects of the task for d.
func rejectsOf(d job.Definition) (string, error) {
	if d.Rejects == "" {
		return "", nil
	}
	name := strings.TrimPrefix(d.Rejects, strings.TrimSuffix(d.Output, "/")+"/")
	name = cmp.Or(name, "rejects.ndjson") // the folder itself may have been named
	switch first := rejectsName(&job.Definition{Rejects: name, Recipients: d.Recipients}, "0"); {
	case lake.IsName(name):
		return sharedDataset(d.Rejects)
	case !catalog.ValidName(name) || name[0] == '.':
		return "", fault.Usagef("--rejects takes a plain name such as bad.ndjson, or a dataset such as bad/, not %s: rejects are numbered and kept beside the parts", name)
	case strings.HasPrefix(first, catalog.PartPrefix) || strings.HasSuffix(first, unfinished):
		return "", fault.Usagef("--rejects %s would give files that pass for parts", name)
	}
	return name, nil
}

// keepsRejects reports whether each piece puts a file of rejects beside the data.
func (p *Plan) keepsRejects() bool { return p.Task.Rejects != "" && !lake.IsName(p.Task.Rejects) }

// compile returns the job of the first piece, which the others need only give their own names. The error
// is the *jq.CompileError or *fault.UsageError that each piece would meet.
func (p *Plan) compile() (job.Job, error) {
	// Whoever submits a job must not see into the worker, or choose its folders: Access stays closed,
	// and the fields that are free to change are the worker's to set.
	d := p.Task.Fixed()
	d.Output = catalog.Prefix(p.Dir)
	if p.Version == partsVersion {
		d.Output += partName(&d, 0)
	}
	if p.keepsRejects() {
		d.Rejects = store.Join(p.Dir, rejectsName(&d, number(0)))
	}
	compiled, err := job.Compile(d, job.Access{})
	if err != nil {
		return compiled, err
	}
	return compiled, compiled.CheckPieces()
}

func number(piece int) string { return fmt.Sprintf("%06d", piece) }

func partName(task *job.Definition, piece int) string {
	ending := ".ndjson"
	if task.RawOutput {
		ending = ".txt"
	}
	return sealed(task, catalog.PartPrefix+number(piece)+ending+codec.Format(task.Compress).Ending())
}

func rejectsName(task *job.Definition, number string) string {
	stem, _, _ := strings.Cut(task.Rejects, ".")
	return sealed(task, stem+"-"+number+task.Rejects[len(stem):])
}

// sealed gives the name of an encrypted file its ending.
func sealed(task *job.Definition, name string) string {
	if len(task.Recipients) == 0 {
		return name
	}
	return strings.TrimSuffix(name, ".age") + ".age"
}
