package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/weir-streams/weir/internal/store"
)

// An Edit is a change to the files of a dataset.
type Edit struct {
	Add []File // in order of name
	// Drop holds the files that go, and the partitions whose present files all go. "" stands for all.
	Drop map[string]bool

	// Obsolete is called with each list that is no longer needed.
	Obsolete func(FileList)
	// Store stores the text of a new list, and returns its name.
	Store func(text []byte) (name string, _ error)
}

// Apply changes the lists and totals of d, the manifest of the dataset in dir. It reads only the
// lists that e can touch.
func (d *Dataset) Apply(ctx context.Context, s *store.Store, dir string, e Edit) error {
	w := listWriter{dataset: d, store: e.Store}
	old, touched := d.Lists, d.touchedBy(e)
	d.Lists = make([]FileList, 0, len(old)+1)
	d.count(e.Add, 1)
	if len(old) == 0 {
		return w.write(e.Add)
	}

	var due []FileList
	for _, i := range touched {
		due = append(due, old[i])
	}
	next := 0 // of old
	err := readLists(s, dir, due)(ctx, func(files []File) error {
		i := touched[0]
		d.Lists, next, touched = append(d.Lists, old[next:i]...), i+1, touched[1:]
		adding := len(e.Add)
		if next < len(old) {
			adding = sort.Search(adding, func(k int) bool { return e.Add[k].Name >= old[next].First })
		}
		files = slices.DeleteFunc(files, func(f File) bool {
			drop := e.Drop[""] || e.Drop[f.Name] || e.Drop[PartitionOf(f.Name)]
			if drop {
				d.count([]File{f}, -1)
			}
			return drop
		})
		if adding == 0 && len(files) == old[i].Files {
			d.Lists = append(d.Lists, old[i])
			return nil
		}
		files, e.Add = append(files, e.Add[:adding]...), e.Add[adding:]
		slices.SortFunc(files, ByName)
		e.Obsolete(old[i])
		return w.write(files)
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
func (d *Dataset) touchedBy(e Edit) (touched []int) {
	if len(d.Lists) == 0 {
		return nil
	}
	for _, f := range e.Add {
		after := sort.Search(len(d.Lists), func(i int) bool { return d.Lists[i].First > f.Name })
		touched = append(touched, max(after-1, 0))
	}
	for prefix, drop := range e.Drop {
		for i := d.listReaching(prefix); drop && i < len(d.Lists); i++ {
			if first := d.Lists[i].First; first > prefix && !strings.HasPrefix(first, prefix) {
				break
			}
			touched = append(touched, i)
		}
	}
	slices.Sort(touched)
	return slices.Compact(touched)
}

// A listWriter appends new lists to a manifest.
type listWriter struct {
	dataset *Dataset
	store   func(text []byte) (name string, _ error)
}

// write divides files evenly, so that no order of additions leaves many short lists.
func (w *listWriter) write(files []File) error {
	for lists := (len(files) + listFiles - 1) / listFiles; lists > 0; lists-- {
		share := files[:len(files)/lists]
		files = files[len(share):]
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		for i, f := range share {
			if i > 0 && f.Name == share[i-1].Name {
				return fmt.Errorf("%s is in the dataset already", f.Name)
			}
			if err := encoder.Encode(f); err != nil {
				return err
			}
		}
		name, err := w.store(text.Bytes())
		if err != nil {
			return err
		}
		w.dataset.Lists = append(w.dataset.Lists, FileList{Name: name, Files: len(share), First: share[0].Name, Last: share[len(share)-1].Name})
	}
	return nil
}
