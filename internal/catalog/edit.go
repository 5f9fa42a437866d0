package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sort"
	"strings"
)

// editLists changes the lists and totals of the intent's manifest, and reads only the lists that it can touch.
// add is in order of name. drop holds the files that go, and the partitions whose present files all go; ""
// stands for all.
func (f *Folder) editLists(ctx context.Context, intent *Intent, add []File, drop map[string]bool) error {
	d := &intent.Manifest
	old, touched := d.Lists, d.touchedBy(add, drop)
	d.Lists = make([]FileList, 0, len(old)+1)
	d.count(add, 1)
	if len(old) == 0 {
		return f.storeLists(ctx, d, add)
	}

	var due []FileList
	for _, i := range touched {
		due = append(due, old[i])
	}
	next := 0 // of old
	err := readLists(f.store, f.work, due)(ctx, func(files []File) error {
		i := touched[0]
		d.Lists, next, touched = append(d.Lists, old[next:i]...), i+1, touched[1:]
		adding := len(add)
		if next < len(old) {
			adding = sort.Search(adding, func(k int) bool { return add[k].Name >= old[next].First })
		}
		files = slices.DeleteFunc(files, func(file File) bool {
			goes := drop[""] || drop[file.Name] || drop[PartitionOf(file.Name)]
			if goes {
				d.count([]File{file}, -1)
			}
			return goes
		})
		if adding == 0 && len(files) == old[i].Files {
			d.Lists = append(d.Lists, old[i])
			return nil
		}
		files, add = append(files, add[:adding]...), add[adding:]
		slices.SortFunc(files, ByName)
		intent.Remove = append(intent.Remove, old[i].Path())
		return f.storeLists(ctx, d, files)
	})
	d.Lists = append(d.Lists, old[next:]...)
	return err
}

func (d *Dataset) count(files []File, sign int64) {
	size, records := Total(files)
	d.Files += sign * int64(len(files))
	d.Size += sign * size
	d.Records += sign * records
}

// touchedBy returns, in order, the indexes of the lists that take in a file or may lose one.
func (d *Dataset) touchedBy(add []File, drop map[string]bool) (touched []int) {
	if len(d.Lists) == 0 {
		return nil
	}
	for _, f := range add {
		after := sort.Search(len(d.Lists), func(i int) bool { return d.Lists[i].First > f.Name })
		touched = append(touched, max(after-1, 0))
	}
	for prefix, goes := range drop {
		for i := d.listReaching(prefix); goes && i < len(d.Lists); i++ {
			if first := d.Lists[i].First; first > prefix && !strings.HasPrefix(first, prefix) {
				break
			}
			touched = append(touched, i)
		}
	}
	slices.Sort(touched)
	return slices.Compact(touched)
}

// storeLists appends new lists to d. It divides files evenly, so that no order of additions leaves many short lists.
func (f *Folder) storeLists(ctx context.Context, d *Dataset, files []File) error {
	for lists := (len(files) + listFiles - 1) / listFiles; lists > 0; lists-- {
		share := files[:len(files)/lists]
		files = files[len(share):]
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		for i, file := range share {
			if i > 0 && file.Name == share[i-1].Name {
				return fmt.Errorf("%s is in the dataset already", file.Name)
			}
			if err := encoder.Encode(file); err != nil {
				return err
			}
		}
		name, err := f.storeBeside(ctx, d, listPrefix, text.Bytes())
		if err != nil {
			return err
		}
		d.Lists = append(d.Lists, FileList{Name: name, Files: len(share), First: share[0].Name, Last: share[len(share)-1].Name})
	}
	return nil
}

// storeBeside stores a file of Bookkeeping for the commit of m, and returns its name. That name is unique,
// because on S3 another run may be planning a commit of the same number.
func (f *Folder) storeBeside(ctx context.Context, m *Dataset, prefix string, text []byte) (string, error) {
	name := fmt.Sprintf("%s%06d-%.8s%d", prefix, m.Commit, strings.ToLower(m.ID), len(f.written))
	f.written = append(f.written, Bookkeeping+"/"+name)
	return name, f.store.Put(ctx, f.path(Bookkeeping+"/"+name), text)
}
