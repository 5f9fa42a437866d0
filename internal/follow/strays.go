package follow

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"
)

// A stray is a file that the inputs do not name, and to which a log may have been rotated: the inputs
// say app.log, and it is app.log.1. It is read only if it holds a log, or came after one that was rotated.

// addStrays adds to a listing of the inputs the strays that are in use, and the recent files that are
// named as rotations of the others.
func (f *Follower) addStrays(found listing) error {
	oldest := map[string]int64{} // of each family, the earliest time at which a log was last written
	note := func(family string, modified int64) {
		if earlier, ok := oldest[family]; !ok || modified < earlier {
			oldest[family] = modified
		}
	}
	listed := make(map[string]bool, len(found))
	for id, seen := range found {
		listed[filepath.Clean(seen.Name)] = true
		if x := f.files[id]; x == nil || x.log.Name == "" {
			note(newLog(seen.Name).family(seen.Name), seen.Modified.UnixNano())
		}
	}
	for _, l := range f.orphans {
		note(l.family(l.Name), l.Modified)
	}
	for _, x := range f.sorted() {
		if x.log.Name != "" {
			note(x.log.family(x.Name), x.log.Modified)
		}
		if _, known := found[x.ID]; known || !x.stray || x.unlinked || x.log.Name == "" && !x.awaited {
			continue
		}
		if info, err := f.system.Stat(x.Name); err == nil && info.ID == x.ID {
			found[x.ID], listed[filepath.Clean(x.Name)] = sighting{Info: info, stray: true}, true
		}
	}
	return f.addRotations(found, listed, oldest)
}

func (f *Follower) addRotations(found listing, listed map[string]bool, oldest map[string]int64) error {
	// Some programs keep only whole seconds of an original's time.
	const coarse = 2 * time.Second
	var folders []string
	for family := range oldest {
		folders = append(folders, filepath.Dir(family))
	}
	slices.Sort(folders)
	for _, folder := range slices.Compact(folders) {
		names, err := f.namesIn(folder)
		if err != nil {
			return err
		}
		for _, name := range names {
			if listed[name] {
				continue
			}
			family := filepath.Join(folder, originOf(filepath.Base(name)))
			since, followed := oldest[family]
			if !followed || name == family {
				continue
			}
			info, err := f.system.Stat(name)
			if _, twice := found[info.ID]; err == nil && !twice && info.Modified.After(time.Unix(0, since).Add(-coarse)) {
				found[info.ID] = sighting{Info: info, stray: true}
			}
		}
	}
	return nil
}

// namesIn returns nothing for a folder that is gone, or may only be passed through.
func (f *Follower) namesIn(folder string) ([]string, error) {
	names, err := f.system.Folder(folder)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	return names, err
}

// findRenamed adds to a listing the files of lost logs that are still in their folders, under any name.
func (f *Follower) findRenamed(found listing) error {
	lost := slices.DeleteFunc(slices.Clone(f.orphans), func(l *log) bool { return l.searched })
	for _, x := range f.sorted() {
		if !x.unlinked && x.log.Name != "" {
			lost = append(lost, x.log)
		}
	}
	folders := map[string]listing{}
	for _, l := range lost {
		if _, listed := found[l.ID]; listed {
			continue
		}
		folder := filepath.Dir(l.Name)
		if folders[folder] == nil {
			names, err := f.namesIn(folder)
			if err != nil {
				return err
			}
			folders[folder] = listing{}
			for _, name := range names {
				if info, err := f.system.Stat(name); err == nil {
					folders[folder][info.ID] = sighting{Info: info, stray: true}
				}
			}
		}
		// Under its old name, it is one that the inputs have been changed to leave out.
		if seen, there := folders[folder][l.ID]; there && (seen.Name != filepath.Clean(l.Name) || l.Stray) {
			found[l.ID] = seen
		}
	}
	return nil
}

// wanted reports whether a file that holds no log is to be read from its start.
func (f *Follower) wanted(x *file, files []*file) bool {
	if !x.onTrial() {
		return true
	} else if x.repeats != nil {
		return false
	}
	before := func(l *log) bool {
		return l.Name != "" && l.family(l.Name) == x.family && l.Modified < x.Modified.UnixNano()
	}
	return slices.ContainsFunc(f.orphans, before) ||
		slices.ContainsFunc(files, func(other *file) bool { return !other.live() && before(other.log) })
}
