package input

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/store/remote"
	"github.com/weir-streams/weir/internal/view"
	"github.com/weir-streams/weir/stream"
)

// A Listed is a file that a listing has found.
type Listed struct {
	store.Info
	View view.View
}

// Files lists t, in byte order of the paths and in bounded memory. If there is neither a file nor a
// catalog, the error wraps fs.ErrNotExist. notify is told what was left out.
func (t *Tree) Files(s *store.Store, notify func(text string)) stream.Stream[Listed] {
	o := Options{Store: s, Monitor: new(progress.Monitor), Warn: notify, Notify: notify}
	return t.walk(&Selection{}, o, newKeyTypes(s, []*Tree{t}, nil))
}

func (t *Tree) walk(s *Selection, o Options, keys *keyTypes) stream.Stream[Listed] {
	return func(ctx context.Context, emit func(Listed) error) error {
		w := &treeWalk{tree: t, selection: s, store: o.Store, monitor: o.Monitor, warn: o.Warn, keys: keys, emit: emit, linked: linkedFiles{}}
		if err := w.run(ctx); err != nil {
			return err
		}
		if !w.found {
			return remote.OfKind(w.nothingFound(), fs.ErrNotExist)
		}
		if w.left.any() {
			o.Notify(t.name + ": " + w.left.String())
		}
		return nil
	}
}

// A treeWalk is one listing of a Tree.
type treeWalk struct {
	tree      *Tree
	selection *Selection
	store     *store.Store
	monitor   *progress.Monitor
	warn      func(string)
	keys      *keyTypes
	emit      func(Listed) error

	found    bool // a file, or a whole catalog
	left     leftOut
	linked   linkedFiles
	probes   []probe
	governed string // the last folder that was read by its catalog

	lastFields []view.Field // that the filter was asked about
	lastAdmits bool

	// rulesOut keeps these.
	lastDoubted []view.Field
	isDoubtful  bool     // the filter admits some reading of lastDoubted
	columns     []string // of one Parquet file of the tree
}

func (w *treeWalk) run(ctx context.Context) error {
	if !w.tree.spellsBookkeeping() {
		if governed, err := w.readAround(ctx); governed || err != nil {
			return err
		}
	}
	return w.scan(ctx)
}

func (w *treeWalk) give(f Listed) error {
	w.found = true
	return w.emit(f)
}

// skipped counts a file that the filter has ruled out.
func (w *treeWalk) skipped() {
	w.found = true
	w.monitor.FilesSkipped.Add(1)
}

// admits reports whether the program may do anything with records that have these fields.
func (w *treeWalk) admits(fields []view.Field) bool {
	if w.lastFields == nil || !slices.Equal(fields, w.lastFields) {
		w.lastFields, w.lastAdmits = fields, w.selection.Filter.Admits(view.Ranges(fields))
	}
	return w.lastAdmits
}

func (w *treeWalk) scan(ctx context.Context) error {
	t := w.tree
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	skip := func(name string) bool {
		if ctx.Err() != nil {
			return true
		}
		skips, err := w.skips(ctx, name)
		if err != nil {
			stop(err)
		}
		return skips || err != nil
	}
	deep := t.pattern == "" || strings.Contains(t.pattern, "/") || strings.Contains(t.pattern, "**")
	for info, err := range w.store.Scan(ctx, t.prefix(), store.ScanOptions{Deep: deep, Skip: skip, SkipLinked: w.isSecondName}) {
		switch {
		case err != nil:
			return cmp.Or(context.Cause(ctx), err)
		case strings.HasSuffix(info.Name, "/"):
		case info.Size < 0 && isSpecialFile(info.Name):
			w.left.add(info.Name)
		default:
			fields, err := w.keys.fieldsOf(ctx, info.Name)
			if err == nil {
				err = w.give(Listed{info, view.View{Fields: fields}})
			}
			if err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}

// isSpecialFile tells a FIFO, a socket or a device, which could be waited on for ever, from a broken link.
func isSpecialFile(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// skips reports whether the listing passes over a file or a folder. Where the name leads it to a catalog,
// it emits the files of that.
func (w *treeWalk) skips(ctx context.Context, name string) (bool, error) {
	if w.governed != "" && strings.HasPrefix(name, w.governed) {
		return true, nil
	}
	folder := parentOf(name)
	if mark := markOf(name[len(folder):]); mark != 0 && !w.tree.spellsBookkeeping() {
		w.probeOf(folder).marked |= mark
		if w.tree.pattern == "" { // the catalog may list files that are missing
			if governed, err := w.readGoverned(ctx, folder, mark); governed || err != nil {
				return true, err
			}
		}
	}
	if w.skipsByName(name) {
		return true, nil
	} else if strings.HasSuffix(name, "/") {
		return false, nil
	}
	if !w.tree.spellsBookkeeping() {
		if governed, err := w.readHolder(ctx, name); governed || err != nil {
			return true, err
		}
	}
	return w.rulesOut(ctx, name)
}

func (w *treeWalk) skipsByName(name string) bool {
	t, rest := w.tree, name[len(w.tree.root):]
	folder := strings.HasSuffix(name, "/")
	switch {
	case folder && !t.mayHold(rest):
		if t.matches(strings.TrimSuffix(rest, "/")) {
			w.left.add(name) // a shell would have named it
		}
		return true
	case !folder && !t.matches(rest):
		return true
	case t.leavesOut(rest):
		w.left.add(name)
		return true
	}
	return false
}

func (w *treeWalk) nothingFound() error {
	t, message := w.tree, "no file matches"
	switch {
	case t.pattern == "" && store.KindOf(t.name) == store.S3:
		message = "no object has this prefix"
	case t.pattern == "":
		message = "the folder has no file to read"
	case store.KindOf(t.name) == store.S3:
		message = "no object matches"
	}
	if _, err := path.Match(t.pattern, ""); err != nil {
		message += ": " + err.Error()
	}
	if w.left.any() {
		message += "; " + w.left.String()
	}
	return errors.New(message)
}

// leftOut counts what is passed over.
type leftOut struct {
	files, folders int
	example        string
}

// add takes a name, which for a folder ends in a slash.
func (l *leftOut) add(name string) {
	l.example = cmp.Or(l.example, name)
	if strings.HasSuffix(name, "/") {
		l.folders++
	} else {
		l.files++
	}
}

func (l *leftOut) any() bool { return l.files+l.folders > 0 }

func (l *leftOut) String() string {
	var counts []string
	if l.files > 0 {
		counts = append(counts, english.Plural(l.files, "file", ""))
	}
	if l.folders > 0 {
		counts = append(counts, english.Plural(l.folders, "folder", ""))
	}
	if l.files+l.folders == 1 {
		return "left out " + counts[0] + ", " + l.example
	}
	return "left out " + strings.Join(counts, " and ") + ", such as " + l.example
}
