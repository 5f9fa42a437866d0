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
	m := &intent.Manifest
	old, touched := m.Lists, m.touchedBy(add, drop)
	m.Lists = make([]FileList, 0, len(old)+1)
	m.count(add, 1)
	if len(old) == 0 {
		return f.storeLists(ctx, m, add)
	}

	var due []FileList
	for _, i := range touched {
		due = append(due, old[i])
	}
	next := 0 // of old
	err := readLists(f.store, f.work, due)(ctx, func(files []File) error {
		i := touched[0]
		m.Lists, next, touched = append(m.Lists, old[next:i]...), i+1, touched[1:]
		adding := len(add)
		if next < len(old) {
			adding = sort.Search(adding, func(k int) bool { return add[k].Name >= old[next].First })
		}
		files = slices.DeleteFunc(files, func(file File) bool {
			goes := drop[""] || drop[file.Name] || drop[PartitionOf(file.Name)]
			if goes {
				m.count([]File{file}, -1)
			}
			return goes
		})
		if adding == 0 && len(files) == old[i].Files {
			m.Lists = append(m.Lists, old[i])
			return nil
		}
		files, add = append(files, add[:adding]...), add[adding:]
		slices.SortFunc(files, ByName)
		intent.Remove = append(intent.Remove, old[i].Path())
		return f.storeLists(ctx, m, files)
	})
	m.Lists = append(m.Lists, old[next:]...)
	return err
}

func (m *Manifest) count(files []File, sign int64) {
	size, records := Total(files)
	m.Files += sign * int64(len(files))
	m.Size += sign * size
	m.Records += sign * records
}

// touchedBy returns, in order, the indexes of the lists that take in a file or may lose one.
func (m *Manifest) touchedBy(add []File, drop map[string]bool) (touched []int) {
	if len(m.Lists) == 0 {
		return nil
	}
	for _, f := range add {
		after := sort.Search(len(m.Lists), func(i int) bool { return m.Lists[i].First > f.Name })
		touched = append(touched, max(after-1, 0))
	}
	for prefix, goes := range drop {
		for i := m.listReaching(prefix); goes && i < len(m.Lists); i++ {
			if first := m.Lists[i].First; first > prefix && !strings.HasPrefix(first, prefix) {
				break
			}
			touched = append(touched, i)
		}
	}
	slices.Sort(touched)
	return slices.Compact(touched)
}

// storeLists appends new lists to m. It divides files evenly, so that no order of additions leaves many short lists.
func (f *Folder) storeLists(ctx context.Context, m *Manifest, files []File) error {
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
		name, err := f.storeBeside(ctx, m, listPrefix, text.Bytes())
		if err != nil {
			return err
		}
		m.Lists = append(m.Lists, FileList{Name: name, Files: len(share), First: share[0].Name, Last: share[len(share)-1].Name})
	}
	return nil
}

// storeBeside stores a file of Bookkeeping for the commit of m, and returns its name. That name is unique,
// because on S3 another run may be planning a commit of the same number.
func (f *Folder) storeBeside(ctx context.Context, m *Manifest, prefix string, text []byte) (string, error) {
	name := fmt.Sprintf("%s%06d-%.8s%d", prefix, m.Commit, strings.ToLower(m.ID), len(f.written))
	f.written = append(f.written, Bookkeeping+"/"+name)
	return name, f.store.Put(ctx, f.path(Bookkeeping+"/"+name), text)
}
