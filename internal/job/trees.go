package job

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/delta"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/stream"
)

// checkTrees refuses a run that writes into one of its own folders or globs: the next would read
// that output as input.
func (j *Job) checkTrees(targets []target, s Setup, trees []*input.Tree) error {
	for _, tree := range trees {
		for _, t := range targets {
			switch {
			case !j.takesOutput(tree, t, s.Writers[t.name]):
			case t.role == roleMain && t.isDataset() && tree.Is(t.name):
				return fault.Usagef("the output %s lies inside the input %s; to rewrite that dataset, give %v, or %v for some of its rows",
					label(t.name), tree, option.Replace, option.ReplaceWhere.With("PREDICATE"))
			default:
				return takenIn(tree, label(t.name))
			}
		}
	}
	return nil
}

// CheckReport refuses a name for a file that the caller writes about a run, if the job would read it as
// data. It is apart from the run, because even a run that is refused has a report.
func (d *Definition) CheckReport(ctx context.Context, s *store.Store, name string) error {
	for _, in := range d.Inputs {
		tree, _ := input.NewTree(ctx, s, in) // the run says what is wrong with it
		if tree != nil && tree.Takes(name) {
			return takenIn(tree, name)
		}
	}
	for _, out := range d.OutputNames() {
		if lake.IsName(out) && lake.Holds(out, name) {
			return writtenInDataset(name, out)
		}
	}
	return nil
}

func (j *Job) takesOutput(tree *input.Tree, t target, w io.Writer) bool {
	if file, isFile := w.(*os.File); isFile {
		// Where the system does not tell the file's name, the run stops when it comes to that file.
		name, err := filepath.EvalSymlinks(descriptorPath(file))
		return err == nil && tree.Takes(name)
	}
	switch {
	case w != nil:
		return false
	case t.role == roleMain && j.rewrites(tree):
		return false
	case t.isDataset():
		return tree.TakesSome(t.name, catalog.PartName(0)+j.endings(t))
	}
	local, isLocal := localTarget(t.name)
	return isLocal && tree.Takes(local.Path) || (isLocal || store.KindOf(t.name) == store.S3) && tree.Takes(t.name)
}

// descriptorPath returns the link by which Linux names an open file. File.Fd would make it blocking.
func descriptorPath(file *os.File) (path string) {
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { path = fmt.Sprintf("/proc/self/fd/%d", fd) }) // else there is none
	}
	return path
}

func takenIn(tree *input.Tree, output string) error {
	return fault.Usagef("the output %s lies inside the input %s, so a later run would read it too; write it somewhere else", output, tree)
}

// writtenFiles describes the writers that are local files.
func writtenFiles(writers map[string]io.Writer) (written []os.FileInfo) {
	for _, w := range writers {
		if file, isFile := w.(*os.File); isFile {
			if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
				written = append(written, info)
			}
		}
	}
	return written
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

// tableReader returns the way in which the run reads the tables that it finds among its inputs.
func (j *Job) tableReader(s *store.Store) input.TableReader {
	d := &j.Definition
	if d.Append && d.Resume { // which goes by files, and would take those of a compaction for new ones
		return func(dir string, _ input.TableQuery) stream.Stream[input.Listed] {
			return func(context.Context, func(input.Listed) error) error {
				return fault.Usagef("%v with %v can read the Delta table %s only as the whole and only input of one process",
					option.Append, option.Resume, store.Display(dir))
			}
		}
	}
	at, _ := delta.ParseMoment(d.At) // checkDelta has refused a bad one
	return delta.Reader(s, at)
}
