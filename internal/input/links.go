package input

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// linkedFiles are the local files that a walk has given, and may come to again by another name. Only
// those that involve a link are held, so a tree without links takes no memory.
type linkedFiles map[linkHint][]fs.FileInfo

// A linkHint is the same for all names of a file, and for few other files.
type linkHint struct{ size, modified int64 }

// isSecondName reports whether the walk gives a local file under another name than this one. It prefers
// the name with no link in it.
func (w *treeWalk) isSecondName(name string, file fs.FileInfo) bool {
	if w.tree.Followed {
		return false // a follower must see the link, to find where its target is rotated to
	}
	hint := linkHint{file.Size(), file.ModTime().UnixNano()}
	second := w.reachesTarget(name) || slices.ContainsFunc(w.linked[hint], func(other fs.FileInfo) bool { return os.SameFile(file, other) })
	if second {
		w.left.add(name)
	} else {
		w.linked[hint] = append(w.linked[hint], file)
	}
	return second
}

// reachesTarget reports whether name has a link in it, and the tree also has the file by its real path.
func (w *treeWalk) reachesTarget(name string) bool {
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		return false
	}
	rest, inside := below(w.tree.root, target)
	return inside && w.tree.root+rest != name && w.tree.Takes(target)
}
