package job

import (
	"io"
	"os"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/store"
)

// This file has the rules for a local file that plays two parts in one run.

// checkOverlaps refuses a run that would destroy or read back its own work. It returns the inputs
// that outputs will replace, and gives each such target the compression of its input.
func checkOverlaps(targets []target, writers map[string]io.Writer, inputs *input.List) (replaced []*input.File, _ error) {
	for i := range targets {
		t := &targets[i]
		if w := writers[t.name]; w != nil {
			if err := checkWriter(label(t.name), w, targets, inputs); err != nil {
				return nil, err
			}
			continue
		}
		local, ok := localTarget(t.name)
		if !ok {
			continue
		}
		if f := inputAt(local.PartPath(), inputs); f != nil {
			return nil, fault.Usagef("%s cannot be an input: it is where %s is written first", f.Label, t.name)
		}
		f := inputAt(local.Path, inputs)
		switch {
		case f == nil:
			continue
		case t.role == roleRejects:
			return nil, fault.Usagef("%s cannot be an input: the rejects would replace it", f.Label)
		}
		replaced = append(replaced, f)
		if err := t.keepCompression(local.Path); err != nil {
			return nil, err
		}
	}
	return replaced, nil
}

func inputAt(path string, inputs *input.List) *input.File {
	info, err := os.Lstat(path)
	if err != nil {
		return nil
	}
	return inputs.Find(info)
}

// checkWriter refuses a writer that is a file with another part in the run. After `weir . * >> all`
// the run would read its own output for as long as the disk lasts, and after `--tee P o > o` the
// tee would replace the file that the main output is in.
func checkWriter(name string, w io.Writer, targets []target, inputs *input.List) error {
	file, ok := w.(*os.File)
	if !ok {
		return nil
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // writing reports a file that is of no use
	}
	if f := inputs.Find(info); f != nil {
		return fault.Usagef("%s cannot be an input: it is where %s goes; to replace a file, use %v", f.Label, name, option.Output)
	}
	for _, t := range targets {
		if store.KindOf(t.name) != store.Local {
			continue
		}
		if other, err := os.Stat(t.name); err == nil && os.SameFile(info, other) {
			return fault.Usagef("two outputs would both write %s: it is where %s goes", t.name, name)
		}
	}
	return nil
}

// keepCompression lets an edit in place leave a file as it was stored, though its name does not say how.
func (t *target) keepCompression(path string) error {
	if byName, _ := codec.ForName(t.name); t.compress != "" || byName != codec.None {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil //nolint:nilerr // reading it reports that
	}
	defer file.Close() //nolint:errcheck // only read
	switch stored := codec.Format(codec.OuterLayer(file)); stored {
	case codec.Gzip, codec.Zstd:
		t.compress = stored
	case "bzip2", "xz":
		return fault.Usagef("%s is stored as %s, which weir does not write; say what is meant with %v gzip, zstd or none",
			t.name, stored, option.Compress)
	}
	return t.check(true)
}
