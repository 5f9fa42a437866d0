package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/weir-streams/weir/internal/catalog"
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
// manifest, the error wraps fs.ErrNotExist. notify is told what was left out.
func (t *Tree) Files(s *store.Store, notify func(text string)) stream.Stream[Listed] {
	return t.walk(Options{Store: s, Notify: notify}, newKeyTypes(s, []*Tree{t}, nil))
}

func (t *Tree) walk(o Options, keys *keyTypes) stream.Stream[Listed] {
	return func(ctx context.Context, emit func(Listed) error) error {
		w := &treeWalk{tree: t, store: o.Store, notify: o.Notify}
		w.emit = func(info store.Info) error {
			fields, err := keys.fieldsOf(ctx, info.Name)
			if err != nil {
				return err
			}
			return emit(Listed{info, view.View{Fields: fields}})
		}
		if t.pattern == "" {
			if err := w.readDataset(ctx, t.root); err != nil || w.found {
				return err
			}
		}
		if err := w.scan(ctx); err != nil {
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
	tree   *Tree
	store  *store.Store
	notify func(string)
	emit   func(store.Info) error

	found   bool // a file, or a manifest
	left    leftOut
	probed  string // the last folder in which a manifest was looked for
	dataset string // the last one that had it
}

func (w *treeWalk) scan(ctx context.Context) error {
	t := w.tree
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	skip := func(name string) bool {
		if folder, ok := w.signOfDataset(name); ok && ctx.Err() == nil {
			if err := w.readDataset(ctx, folder); err != nil {
				stop(err)
			}
		}
		return ctx.Err() != nil || w.dataset != "" && strings.HasPrefix(name, w.dataset) || w.skips(name)
	}
	deep := t.pattern == "" || strings.Contains(t.pattern, "/") || strings.Contains(t.pattern, "**")
	for info, err := range w.store.Scan(ctx, t.prefix(), store.ScanOptions{Deep: deep, Skip: skip}) {
		switch {
		case err != nil:
			return cmp.Or(context.Cause(ctx), err)
		case strings.HasSuffix(info.Name, "/"):
		case info.Size < 0 && isSpecialFile(info.Name):
			w.left.add(info.Name)
		default:
			w.found = true
			if err := w.emit(info); err != nil {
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

func (w *treeWalk) skips(name string) bool {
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

// signOfDataset returns the folder whose manifest is worth a look, going by a name in it. To ask in
// every folder would take longer than the listing.
func (w *treeWalk) signOfDataset(name string) (folder string, ok bool) {
	if w.tree.pattern != "" || w.dataset != "" && strings.HasPrefix(name, w.dataset) {
		return "", false
	}
	folder, base := path.Split(strings.TrimSuffix(name, "/"))
	switch stem, _, _ := strings.Cut(base, "."); {
	case base == catalog.DatasetName, base == catalog.Name, base == catalog.Bookkeeping, base == catalog.JobState:
	case strings.HasPrefix(stem, catalog.PartPrefix) && strings.Count(stem, "-") == 1:
		for len(folder) > len(w.tree.root) && strings.Contains(path.Base(folder), "=") {
			folder, _ = path.Split(strings.TrimSuffix(folder, "/"))
		}
	default:
		return "", false
	}
	return folder, folder != w.probed && folder != w.tree.root
}

// readDataset emits the files that the manifest of folder lists, if it has one.
func (w *treeWalk) readDataset(ctx context.Context, folder string) error {
	w.probed = folder
	snapshot, err := catalog.Open(ctx, w.store, folder)
	if errors.Is(err, catalog.ErrNone) {
		return nil
	} else if err != nil {
		return err
	}
	if w.tree.Followed && snapshot.Dataset != nil && snapshot.Dataset.Replaced > 0 {
		return fmt.Errorf("files of the dataset %s have been replaced, so following it could read records twice", store.Display(folder))
	}
	if w.tree.CheckDataset != nil && snapshot.Dataset != nil {
		if err := w.tree.CheckDataset(snapshot.Dataset); err != nil {
			return fmt.Errorf("%s: %w", store.Display(folder), err)
		}
	}
	w.found, w.dataset = true, folder
	return snapshot.Files("", w.notify)(ctx, func(found catalog.Found) error { return w.emit(found.Info) })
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
