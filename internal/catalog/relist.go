package catalog

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/view"
)

// Relist mends a dataset that has lost lists, and returns it as it then is. In place of
// a lost list it takes the parts that lie in that list's range of names. count returns the records of one.
func (f *Folder) Relist(ctx context.Context, base Snapshot, count func(File) (int64, error)) (Snapshot, error) {
	if len(f.lost) == 0 {
		return base, nil
	}
	m := &f.base
	m.Lists = slices.DeleteFunc(slices.Clone(m.Lists), func(l FileList) bool { return slices.Contains(f.lost, l) })
	m.Files, m.Size, m.Records = 0, 0, 0
	err := readLists(f.store, f.work, m.Lists)(ctx, func(files []File) error {
		m.count(files, 1)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, list := range f.lost {
		files, err := f.findFiles(ctx, list, count)
		if err != nil {
			return nil, err
		}
		f.notef("%s: found %d of the %d files that the lost %s had listed", f.name, len(files), list.Files, list.Path())
		m.unlisted = append(m.unlisted, files...)
		m.count(files, 1)
	}
	f.lost = nil
	return f.Commit(ctx, base, Change{Layout: m.Layout})
}

// findFiles describes the parts that a list would hold.
func (f *Folder) findFiles(ctx context.Context, list FileList, count func(File) (int64, error)) (files []File, _ error) {
	prefix := Prefix(f.work)
	for info, err := range f.store.Scan(ctx, prefix+commonPrefix(list.First, list.Last), store.ScanOptions{Deep: true}) {
		if err != nil {
			return nil, err
		}
		name := info.Name[len(prefix):]
		if !IsPart(name) || name < list.First || name > list.Last || path.Base(name) >= PartName(f.base.Next) {
			continue
		}
		found, err := read(ctx, f.store, info.Name, false, nil)
		if err != nil {
			return nil, err
		}
		file := File{Name: name, Size: info.Size, SHA256: found.digest, Unlined: layoutOf(name).Format != "ndjson"}
		if len(f.base.Kinds) == len(view.KeysOf(name)) {
			file.Kinds = f.base.Kinds
		}
		file.Records, err = count(file)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func commonPrefix(a, b string) string {
	for !strings.HasPrefix(b, a) {
		a = a[:len(a)-1]
	}
	return a
}
