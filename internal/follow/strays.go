package follow

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"
)

// A stray is a file that the inputs do not name, and to which a log may have been rotated: the inputs
// say app.log, and it is app.log.1. It is on trial until it proves to hold a log, or to have come after
// one that was rotated. A stray of a family that is new to the job needs no trial.

// addStrays adds to a listing of the inputs the strays that are in use, and the recent files that are
// named as rotations of the others.
func (f *Follower) addStrays(found listing) error {
	// Some programs keep only whole seconds of an original's time.
	const coarse = int64(2 * time.Second)
	since := map[string]int64{}  // for each family, the time after which a rotation may have news
	links := map[string]string{} // for each family, the link that names it or did
	for _, l := range f.logs() {
		family := l.family(l.Name)
		if l.Link != "" {
			links[family] = l.Link
		}
		if earlier, known := since[family]; !known || l.written()-coarse < earlier {
			since[family] = l.written() - coarse
		}
		x := f.files[l.ID]
		if l.heir != nil {
			x = l.heir
		}
		if x == nil || !x.stray || x.unlinked || found.has(x.ID) {
			continue
		}
		if info, err := f.system.Stat(x.Name); err == nil && info.ID == x.ID {
			found[x.ID] = sighting{Info: info, stray: true}
		}
	}
	newFamilies, listed := map[string]bool{}, make(map[string]bool, len(found))
	for id, seen := range found {
		listed[filepath.Clean(seen.Name)] = true
		if x := f.files[id]; x != nil && x.log.Name != "" {
			continue
		}
		family := newLog(seen.Name).family(seen.Name)
		if _, known := since[family]; known || filepath.Clean(seen.Name) != family {
			continue // a file such as app-20260101.log is no sign that the inputs mean the other days too
		}
		newFamilies[family], since[family] = true, f.began
		if seen.Link != "" {
			since[family] = 0 // no glob of links could name the earlier rotations
		}
	}
	folders := map[string]bool{}
	for family := range since {
		folders[filepath.Dir(family)] = true
	}
	for folder := range folders {
		names, err := f.namesIn(folder)
		if err != nil {
			return err
		}
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return listed[name] }) {
			family := filepath.Join(folder, originOf(filepath.Base(name)))
			after, followed := since[family]
			if !followed || name == family {
				continue
			}
			if info, err := f.system.Stat(name); err == nil && !found.has(info.ID) && info.Modified.UnixNano() > after {
				info.Link = cmp.Or(info.Link, links[family])
				found[info.ID] = sighting{Info: info, stray: true, wanted: newFamilies[family]}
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
	lost := map[ID]*log{}
	var folders []string
	for _, l := range f.logs() {
		x := f.files[l.ID]
		if !found.has(l.ID) && !l.searched && (x == nil || x.log != l || !x.unlinked) {
			lost[l.ID], folders = l, append(folders, filepath.Dir(l.Name))
		}
	}
	slices.Sort(folders)
	for _, folder := range slices.Compact(folders) {
		names, err := f.namesIn(folder)
		if err != nil {
			return err
		}
		for _, name := range names {
			info, err := f.system.Stat(name)
			// Under its old name, it is a file that the inputs have been changed to leave out.
			if l := lost[info.ID]; err == nil && l != nil && (name != filepath.Clean(l.Name) || !f.leftOut(l)) {
				found[info.ID] = sighting{Info: info, stray: true}
			}
		}
	}
	return nil
}

// wanted reports whether x, a stray on trial that holds no log, came after a log that has been rotated
// from under a name of the inputs.
func (f *Follower) wanted(x *file) bool {
	return x.original == nil && slices.ContainsFunc(f.logs(), func(l *log) bool {
		holder := f.files[l.ID]
		rotated := holder == nil || holder.log != l || !holder.live()
		followed := l.family(l.Name) == x.family && (l.First == l.origin || l.Link != "" || l.Stray)
		return followed && rotated && l.written() < x.Modified.UnixNano()
	})
}

// leftOut reports whether the file of a log that was not listed is still there, under the name by which
// the inputs gave it.
func (f *Follower) leftOut(l *log) bool {
	info, err := f.system.Stat(l.label())
	return err == nil && info.ID == l.ID && !l.Stray
}
