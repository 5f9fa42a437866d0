package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/view"
	"github.com/weir-streams/weir/stream"
)

// This file has the folders that a catalog governs. A listing of such a folder would give files that
// were removed or never committed, so the catalog chooses them, or the folder is refused.

// A TableReader gives the files of the Delta table in dir. Package delta has one. It reads Parquet, and
// so lies above this package.
type TableReader func(dir string, q TableQuery) stream.Stream[Listed]

// A TableQuery says which files of a Delta table are wanted.
type TableQuery struct {
	// Takes, if set, chooses files by their paths in the table.
	Takes func(path string) bool
	// Filter rules out files, and Skipped is called for each of those.
	Filter  *filter.Test
	Skipped func()
	// Versions asks for the Version of each file.
	Versions bool
}

// Catalogs are a set of kinds of catalog.
type catalogs uint8

const (
	deltaLog catalogs = 1 << iota
	manifest
	hudiTimeline
	icebergMetadata

	allCatalogs = deltaLog | manifest | hudiTimeline | icebergMetadata
)

// markOf returns the kind of catalog that an entry of a folder belongs to, if any.
func markOf(entry string) catalogs {
	switch entry {
	case "_delta_log/":
		return deltaLog
	case catalog.ManifestName, catalog.Version1Name, catalog.Bookkeeping + "/", catalog.JobState + "/":
		return manifest
	case ".hoodie/":
		return hudiTimeline
	}
	return 0
}

// IsDeltaTable blocks until it knows whether the folder dir has a Delta log.
func IsDeltaTable(ctx context.Context, s *store.Store, dir string) (bool, error) {
	if kind := store.KindOf(dir); kind != store.Local && kind != store.S3 {
		return false, nil
	}
	return hasFolder(ctx, s, catalog.Prefix(dir)+"_delta_log/")
}

// InDeltaTable blocks until it knows whether t is a Delta table, or a part of one.
func (t *Tree) InDeltaTable(ctx context.Context, s *store.Store) (bool, error) {
	for folder := t.root; ; folder = parentOf(folder) {
		found, err := hasFolder(ctx, s, folder+"_delta_log/")
		if found || err != nil || !isKeyFolder(folder) {
			return found, err
		}
	}
}

func hasFolder(ctx context.Context, s *store.Store, name string) (bool, error) {
	if store.KindOf(name) == store.Local {
		return isFolder(name), nil
	}
	for _, err := range s.Scan(ctx, name, store.ScanOptions{}) {
		return err == nil, err
	}
	return false, nil
}

// isKeyFolder reports whether the last folder of a path is that of a partition.
func isKeyFolder(folder string) bool {
	_, isKey := view.ParseKey(path.Base(folder))
	return isKey
}

func parentOf(folder string) string {
	parent, _ := path.Split(strings.TrimRightFunc(folder, func(c rune) bool { return c == '/' || c == os.PathSeparator }))
	return parent
}

// readAround reads the tree by a catalog, if its root is a governed folder or a partition of one.
func (w *treeWalk) readAround(ctx context.Context) (governed bool, err error) {
	folder := w.tree.root
	for {
		governed, err = w.readGoverned(ctx, folder, allCatalogs&^icebergMetadata)
		if governed || err != nil {
			return governed, err
		}
		if !isKeyFolder(folder) || parentOf(folder) == "s3://" {
			break
		}
		folder = parentOf(folder)
	}
	if path.Base(folder) == "data" && parentOf(folder) != "s3://" {
		return w.readGoverned(ctx, parentOf(folder), icebergMetadata)
	}
	return false, nil
}

// readHolder reads a folder by its catalog, if a file that the listing has come to lies in one.
func (w *treeWalk) readHolder(ctx context.Context, file string) (governed bool, err error) {
	for end := len(w.tree.root); !governed && err == nil; {
		folder, rest := file[:end], file[end:]
		governed, err = w.readGoverned(ctx, folder, suspects(file, rest))
		slash := strings.IndexByte(rest, '/')
		if slash < 0 {
			break
		}
		end += slash + 1
	}
	return governed, err
}

// suspects returns the catalogs that are worth a look in a folder, given the path from it to a file. On S3,
// to ask for all of them in every folder would take longer than the listing, which comes to their marks
// anyway: only a file that is listed before a mark has to be judged by its name.
func suspects(file, rest string) (kinds catalogs) {
	if strings.HasPrefix(rest, "data/") || strings.HasPrefix(rest, "metadata/") {
		kinds = icebergMetadata
	}
	if store.KindOf(file) == store.Local {
		return kinds | deltaLog | manifest | hudiTimeline
	}
	if rest < "_delta_log/" && strings.HasSuffix(rest, ".parquet") {
		kinds |= deltaLog
	}
	if rest < catalog.ManifestName && catalog.IsPart(rest) {
		kinds |= manifest
	}
	return kinds
}

// A probe is what a walk knows of the catalogs of a folder that it is in.
type probe struct {
	folder        string
	marked, tried catalogs
}

// probeOf forgets the folders that the walk has left.
func (w *treeWalk) probeOf(folder string) *probe {
	if i := slices.IndexFunc(w.probes, func(p probe) bool { return p.folder == folder }); i >= 0 {
		return &w.probes[i]
	}
	w.probes = slices.DeleteFunc(w.probes, func(p probe) bool { return !strings.HasPrefix(folder, p.folder) && p.folder != w.tree.root })
	w.probes = append(w.probes, probe{folder: folder})
	return &w.probes[len(w.probes)-1]
}

// readGoverned emits the tree's files in a folder, if that has a catalog of one of these kinds, or of one
// whose mark the listing has passed. It looks for each kind once.
func (w *treeWalk) readGoverned(ctx context.Context, folder string, kinds catalogs) (governed bool, err error) {
	p := w.probeOf(folder)
	kinds = (kinds | p.marked) &^ p.tried
	p.tried |= kinds
	for _, c := range [...]struct {
		kind catalogs
		read func(context.Context, string) (bool, error)
	}{{deltaLog, w.readTable}, {manifest, w.readDataset}, {hudiTimeline, w.refuseHudi}, {icebergMetadata, w.refuseIceberg}} {
		if kinds&c.kind != 0 && !governed && err == nil {
			governed, err = c.read(ctx, folder)
		}
	}
	if governed {
		w.governed = folder
	}
	return governed, err
}

// takesIn reports whether the tree has the file at a path in a governed folder.
func (w *treeWalk) takesIn(folder, file string) bool {
	rest, inside := strings.CutPrefix(folder+file, w.tree.root)
	return inside && w.tree.matches(rest)
}

// outerFields returns the fields that the folders above a governed one give its files. A dataset that is
// an input by itself has none, so that it reads back as it was written, wherever it lies.
func (w *treeWalk) outerFields(ctx context.Context, folder string) ([]view.Field, error) {
	if len(folder) <= len(w.tree.root) {
		return nil, nil
	}
	return w.keys.fieldsOf(ctx, folder)
}

func joinFields(outer, own []view.Field) []view.Field {
	if len(outer) == 0 {
		return own
	}
	hidden := func(f view.Field) bool {
		return slices.ContainsFunc(own, func(g view.Field) bool { return g.Name == f.Name })
	}
	return append(slices.DeleteFunc(slices.Clone(outer), hidden), own...)
}

func (w *treeWalk) readTable(ctx context.Context, folder string) (bool, error) {
	found, err := hasFolder(ctx, w.store, folder+"_delta_log/")
	if !found {
		return false, err
	}
	if w.selection.ReadTable == nil {
		return true, fmt.Errorf("%s is a Delta table, which can be followed only as the one input", store.Display(folder))
	}
	outer, err := w.outerFields(ctx, folder)
	if err != nil {
		return true, err
	}
	q := TableQuery{Filter: w.selection.Filter, Skipped: w.skipped, Versions: w.selection.needsVersions()}
	if w.tree.pattern != "" || len(folder) < len(w.tree.root) {
		q.Takes = func(file string) bool { return w.takesIn(folder, file) }
	}
	w.found = w.found || q.Takes == nil
	var emitErr error
	err = w.selection.ReadTable(folder, q)(ctx, func(f Listed) error {
		f.View.Fields = joinFields(outer, f.View.Fields)
		emitErr = w.give(f)
		return emitErr
	})
	if err != nil && emitErr == nil && folder != w.tree.root {
		err = fmt.Errorf("%s: %w", store.Display(folder), err)
	}
	return true, err
}

func (w *treeWalk) readDataset(ctx context.Context, folder string) (bool, error) {
	contents, err := catalog.Open(ctx, w.store, folder)
	if errors.Is(err, catalog.ErrNone) {
		return false, nil
	} else if err != nil {
		return true, err
	}
	if len(contents.Manifest.Rejects) > 0 && strings.HasPrefix(path.Base(w.tree.pattern), "rejects") {
		return false, nil // a cluster job left those beside its data
	}
	if err := w.checkDataset(contents.Manifest, folder); err != nil {
		return true, err
	}
	outer, err := w.outerFields(ctx, folder)
	if err != nil {
		return true, err
	}
	within := ""
	if len(folder) <= len(w.tree.root) {
		within = w.tree.prefix()[len(folder):]
	}
	w.found = w.found || w.tree.pattern == "" && within == ""
	return true, contents.Files(within, w.warn)(ctx, func(f catalog.Found) error {
		if !w.takesIn(folder, f.File.Name) {
			return nil
		}
		fields := f.File.Fields()
		if fields != nil && !w.admits(fields) {
			w.skipped()
			return nil
		}
		// An older manifest does not know the types of its keys, whose values may differ from the
		// fields of the same names, too.
		if keys := view.KeysOf(f.File.Name); fields == nil && keys != nil {
			fields, err = w.keys.typed(ctx, keys, f.Info.Name)
			if err != nil {
				return err
			}
		}
		return w.give(Listed{f.Info, view.View{Fields: joinFields(outer, fields), InManifest: true}})
	})
}

func (w *treeWalk) checkDataset(d *catalog.Manifest, folder string) error {
	switch {
	case w.tree.Followed && d.Replaced > 0:
		return fmt.Errorf("files of the dataset %s have been replaced, so following it could read records twice", store.Display(folder))
	case w.selection.CheckDataset != nil:
		if err := w.selection.CheckDataset(d); err != nil {
			return fmt.Errorf("%s: %w", store.Display(folder), err)
		}
	}
	return nil
}

func (w *treeWalk) refuseHudi(ctx context.Context, folder string) (bool, error) {
	found, err := hasFolder(ctx, w.store, folder+".hoodie/")
	if found {
		err = otherTable(folder, "Hudi")
	}
	return found, err
}

func (w *treeWalk) refuseIceberg(ctx context.Context, folder string) (bool, error) {
	others := func(name string) bool {
		return !strings.HasSuffix(strings.TrimSuffix(name, ".gz"), ".metadata.json") || !isIcebergVersion(path.Base(name))
	}
	for _, err := range w.store.Scan(ctx, folder+"metadata/", store.ScanOptions{Skip: others}) {
		if err != nil {
			return false, err
		}
		return true, otherTable(folder, "Iceberg")
	}
	return false, nil
}

// isIcebergVersion reports whether a name begins as v12.metadata.json or 00012-UUID.metadata.json does.
func isIcebergVersion(name string) bool {
	name = strings.TrimPrefix(name, "v")
	rest := strings.TrimLeft(name, "0123456789")
	return rest != name && (rest[0] == '.' || rest[0] == '-')
}

func otherTable(folder, format string) error {
	return fmt.Errorf("%s is an Apache %s table, whose catalog weir cannot read; its files alone would give rows that were deleted",
		store.Display(cmp.Or(folder, "./")), format)
}
