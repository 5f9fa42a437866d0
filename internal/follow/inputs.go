package follow

import (
	"context"
	"path/filepath"
)

// Foreign returns a file of the position if that was kept by a job with other inputs: these name none of
// its files, although some are where they were. Otherwise it returns "". It must be called before Next.
func (f *Follower) Foreign(ctx context.Context) (name string, _ error) {
	if len(f.files) == 0 {
		return "", nil
	}
	infos, err := f.system.List(ctx)
	if err != nil {
		return "", err
	}
	listed := make(map[string]bool, len(infos))
	for _, info := range infos {
		if f.files[info.ID] != nil {
			return "", nil
		}
		listed[filepath.Clean(info.Name)] = true
	}
	for _, x := range f.sorted() {
		if former := f.elsewhere(x.Name); former != "" {
			return former, nil
		}
		if listed[filepath.Clean(x.Name)] {
			return "", nil
		}
		if name == "" && f.leftOut(x.log) {
			name = x.Name
		}
	}
	return name, nil
}

// leftOut reports whether the file of a log that was not listed is still there, under the same name.
func (f *Follower) leftOut(l *log) bool {
	info, err := f.system.Stat(l.Name)
	return err == nil && info.ID == l.ID && !l.Stray
}

// elsewhere returns the path of the file that a relative name led to in an earlier run, if that had
// another working folder and the file is still there.
func (f *Follower) elsewhere(name string) string {
	if f.formerDir == "" || f.formerDir == f.options.Dir || filepath.IsAbs(name) {
		return ""
	}
	former := filepath.Join(f.formerDir, name)
	there, err := f.system.Stat(former)
	if err != nil {
		return ""
	}
	if here, err := f.system.Stat(name); err == nil && here.ID == there.ID {
		return "" // one folder, by two paths
	}
	return former
}
