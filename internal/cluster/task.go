package cluster

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/store"
)

// newTask returns the part of d that a plan holds: all that decides the contents of the outputs, apart
// from the inputs. It names no file to be read, so a worker needs nothing else.
func newTask(d job.Definition) (task job.Definition, err error) {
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
		task.Tees[i].Output, err = sharedDataset(option.Tees, tee.Output)
		if err != nil {
			return task, err
		}
	}
	if task.Rejects != "" {
		task.Rejects, err = sharedDataset(option.Rejects, task.Rejects)
	}
	return task, err
}

// sharedDataset returns the name of a tee or of the rejects as the workers need it.
func sharedDataset(of option.Name, name string) (string, error) {
	if !lake.IsName(name) {
		return "", fault.Usagef("%v %s: many workers cannot write one file; end the name with a slash, which makes it a dataset", of, name)
	}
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

// sharedName returns name as a process in another working folder needs it.
func sharedName(name string) (_ string, err error) {
	if store.KindOf(name) == store.Local {
		name, err = filepath.Abs(name)
	}
	if !utf8.ValidString(name) {
		return "", fault.Usagef("the name %q is not UTF-8, so a plan cannot hold it", store.Display(name))
	}
	return name, err
}

// sharedFolder is sharedName for the folder of an output. The result has no last slash.
func sharedFolder(name string) (string, error) {
	if kind := store.KindOf(name); kind != store.Local && kind != store.S3 {
		return "", fault.Usagef("the output must be a folder or an s3:// prefix, not %s", store.Display(name))
	} else if kind == store.S3 {
		name = strings.TrimSuffix(name, "/")
	}
	return sharedName(name)
}
