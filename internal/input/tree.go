package input

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/store"
)

// A Tree is a name that stands for many files: a folder, an S3 prefix or a glob.
type Tree struct {
	name    string // as it was given
	root    string // the folder that holds them all: empty, or ending in a separator
	pattern string // for the paths below root, as it was given; "" for a folder

	levels   []string // pattern, cut at its slashes
	expanded string   // pattern, as doublestar has to be told it

	// Followed says that it is listed again and again for new files. A dataset in it must then only have
	// grown, since the files that replace others may hold the same records.
	Followed bool
}

// NewTree returns nil if name stands for one input, or for none. It lists nothing.
func NewTree(ctx context.Context, s *store.Store, name string) (*Tree, error) {
	switch store.KindOf(name) {
	case store.Local:
		return localTree(name), nil
	case store.S3:
		return objectTree(ctx, s, name)
	default:
		return nil, nil
	}
}

func localTree(name string) *Tree {
	info, err := os.Stat(name)
	switch {
	case err == nil && info.IsDir() && os.IsPathSeparator(name[len(name)-1]):
		return &Tree{name: name, root: name}
	case err == nil && info.IsDir():
		return &Tree{name: name, root: name + "/"}
	case err == nil || !strings.ContainsAny(name, "*?[{"):
		return nil
	}
	// The folders that exist are no patterns either.
	slashed := filepath.ToSlash(name)
	root, _ := path.Split(slashed)
	for strings.ContainsAny(root, `*?[{\`) && !isFolder(root) {
		root, _ = path.Split(strings.TrimSuffix(root, "/"))
	}
	return newGlob(name, root, slashed[len(root):])
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

func objectTree(ctx context.Context, s *store.Store, name string) (*Tree, error) {
	first := strings.IndexAny(name, `*?[{\`)
	switch slashes := strings.Count(name, "/"); {
	case first < 0 && slashes < len("///"):
		return &Tree{name: name, root: name + "/"}, nil
	case first < 0 && strings.HasSuffix(name, "/"):
		return &Tree{name: name, root: name}, nil
	case first < 0:
		return nil, nil
	case strings.Count(name[:first], "/") < len("///"):
		return nil, errors.New("the bucket cannot be a pattern")
	case strings.HasSuffix(name, "/") && holdsObjects(ctx, s, name):
		return &Tree{name: name, root: name}, nil
	}
	if _, err := s.Stat(ctx, name); err == nil {
		return nil, nil
	}
	root, _ := path.Split(name[:first])
	return newGlob(name, root, name[len(root):]), nil
}

func holdsObjects(ctx context.Context, s *store.Store, prefix string) bool {
	for _, err := range s.Scan(ctx, prefix, store.ScanOptions{}) {
		return err == nil
	}
	return false
}

func newGlob(name, root, pattern string) *Tree {
	if strings.HasSuffix(pattern, "/") {
		pattern += "**/*" // it matches folders, which are read whole
	}
	t := &Tree{name: name, root: root, pattern: pattern, levels: strings.Split(pattern, "/")}
	// The library takes ** for * unless it is a whole level, so **.json would miss files in silence.
	levels := slices.Clone(t.levels)
	for i, level := range levels {
		if before, after, found := strings.Cut(level, "**"); found && level != "**" {
			levels[i] = before + "{*,*/**/*}" + after
		}
	}
	t.expanded = strings.Join(levels, "/")
	return t
}

// String returns the name as it was given.
func (t *Tree) String() string { return store.Display(t.name) }

// Root returns the folder that holds all its files: "", or a name that ends in a separator.
func (t *Tree) Root() string { return t.root }

// prefix is what the names of all files begin with.
func (t *Tree) prefix() string {
	return t.root + t.pattern[:max(strings.IndexAny(t.pattern, `*?[{\/`), 0)]
}

// matches reports whether the pattern takes the file at a path below the root.
func (t *Tree) matches(file string) bool {
	if t.pattern == "" {
		return true
	}
	ok, _ := doublestar.Match(t.expanded, file)
	return ok
}

// mayHold reports whether a file that matches could lie in a folder below the root.
func (t *Tree) mayHold(folder string) bool {
	if t.pattern == "" {
		return true
	}
	for i, name := range strings.Split(strings.TrimSuffix(folder, "/"), "/") {
		level := t.levels[i]
		if strings.Contains(level, "**") || !doublestar.ValidatePattern(level) { // as when braces hold a slash
			return true
		}
		if i == len(t.levels)-1 || !doublestar.MatchUnvalidated(level, name) {
			return false
		}
	}
	return true
}

// leavesOut reports whether the file or folder at a path below the root is passed over for its own name.
func (t *Tree) leavesOut(name string) bool {
	base := path.Base(name)
	switch {
	case isSideFile(name):
		return true
	case !isHidden(base), t.pattern != "" && !strings.Contains(t.pattern, "**") && !isBookkeeping(base):
		return false
	}
	asksForIt := func(level string) bool { return isHidden(level) && doublestar.MatchUnvalidated(level, base) }
	return !slices.ContainsFunc(t.levels, asksForIt)
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

// spellsBookkeeping reports whether the pattern asks for bookkeeping by name. It then gets that, and no
// catalog has a say.
func (t *Tree) spellsBookkeeping() bool {
	return slices.ContainsFunc(t.levels, func(level string) bool { return isHidden(level) && isBookkeepingPattern(level) })
}

// bookkeeping is the names of what weir, Delta, Spark and Hadoop keep beside the data of a folder.
var bookkeeping = [...]string{
	catalog.ManifestName, catalog.Bookkeeping, catalog.JobState, "_delta_log", "_change_data", "_temporary", "_SUCCESS",
	"_spark_metadata", "_metadata", "_common_metadata", ".hoodie",
}

// isBookkeeping reports whether a file or folder of this name holds no records.
func isBookkeeping(base string) bool {
	return slices.Contains(bookkeeping[:], base) || strings.HasPrefix(base, ".") && strings.HasSuffix(base, ".crc")
}

func isBookkeepingPattern(level string) bool {
	return slices.ContainsFunc(bookkeeping[:], func(name string) bool { return doublestar.MatchUnvalidated(level, name) })
}

// isSideFile reports whether name has the ending of a file that weir writes beside an output.
func isSideFile(name string) bool {
	ending := path.Ext(name)
	return ending == ".part" || ending == ".journal" || ending == ".sha256"
}

// enters reports whether a listing goes into a folder below the root, which is "" or ends in a slash.
func (t *Tree) enters(folder string) bool {
	for i := range folder {
		if folder[i] == '/' && t.leavesOut(folder[:i+1]) {
			return false
		}
	}
	return folder == "" || t.mayHold(folder)
}

// Takes reports whether t would give a file of this name, whether or not there is one yet. It looks
// through links in the folders of both.
func (t *Tree) Takes(name string) bool {
	file, inside := below(t.root, name)
	folder, _ := path.Split(file)
	return inside && t.enters(folder) && t.matches(file) && !t.leavesOut(file)
}

// TakesSome is Takes for the files called base at any depth of a folder.
func (t *Tree) TakesSome(folder, base string) bool {
	folder = catalog.Prefix(folder)
	inner, inside := below(t.root, folder)
	_, around := below(folder, t.root)
	reaches := inside && t.enters(inner) || !inside && around
	return reaches && (t.pattern == "" || doublestar.MatchUnvalidated(path.Base(t.pattern), base))
}

// Is reports whether t is all of a folder, however that is spelled.
func (t *Tree) Is(folder string) bool {
	inner, inside := below(t.root, catalog.Prefix(folder))
	return t.pattern == "" && inside && inner == ""
}

// below returns the path of a file, or of a folder with its last slash, from a folder, if it lies in it.
func below(folder, file string) (_ string, inside bool) {
	if store.KindOf(folder) != store.KindOf(file) {
		return "", false
	}
	if store.KindOf(folder) == store.Local {
		dir, base := filepath.Split(file)
		folder, file = realPath(folder), realPath(dir)+base
	}
	return strings.CutPrefix(file, folder)
}

// realPath returns the path of a local folder with no links in it, as far as it exists, and a last slash.
func realPath(folder string) string {
	if wd, err := os.Getwd(); err == nil && !filepath.IsAbs(folder) {
		folder = wd + "/" + folder // not cleaned: a .. may follow a link
	}
	resolved, err := filepath.EvalSymlinks(folder)
	if err == nil {
		return strings.TrimSuffix(filepath.ToSlash(resolved), "/") + "/"
	}
	parent, base := path.Split(strings.TrimRight(filepath.ToSlash(folder), "/"))
	if !errors.Is(err, fs.ErrNotExist) || parent == "" {
		return folder
	}
	return path.Join(realPath(parent), base) + "/"
}
