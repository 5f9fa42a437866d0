package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sort"
	"strings"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/stream"
)

const (
	listPrefix = "list-"
	// listFiles is the most that a list holds. It balances the cost of writing a list again against
	// that of the manifest's line for it.
	listFiles = 512
	// lookups is how many lists are read at once.
	lookups = 8
)

// A FileList is a file of the Bookkeeping folder that never changes, with a File on each line. Its
// fields are a stored format.
type FileList struct {
	Name  string `json:"name"`
	Files int    `json:"files"`
	First string `json:"first"` // the names of its first and last files
	Last  string `json:"last"`
}

// Path is where l is in the dataset.
func (l FileList) Path() string { return Bookkeeping + "/" + l.Name }

// IsList reports whether name is a path that a FileList can have.
func IsList(name string) bool {
	rest, ok := strings.CutPrefix(name, Bookkeeping+"/"+listPrefix)
	return ok && ValidName(rest)
}

// Read blocks until it has read the files of l, which belongs to the dataset in dir.
func (l FileList) Read(ctx context.Context, s *store.Store, dir string) ([]File, error) {
	name := store.Join(dir, l.Path())
	text, _, err := readFile(ctx, s, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, markedError{l.lost(dir), fs.ErrNotExist}
	} else if err != nil {
		return nil, err
	}
	files, err := l.decode(text)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", store.Display(name), err)
	}
	return files, nil
}

// lost returns the error for a list that is not there.
func (l FileList) lost(dir string) error {
	return Refusef("%s is missing, which lists files of the dataset; weir compact %s lists them again from the files that are there",
		store.Display(store.Join(dir, l.Path())), store.Display(Prefix(dir)))
}

func (l FileList) decode(text []byte) (files []File, _ error) {
	for line := range bytes.Lines(text) {
		var f File
		if err := json.Unmarshal(line, &f); err != nil {
			return nil, err
		}
		if err := f.check(IsPart); err != nil {
			return nil, err
		}
		if len(files) > 0 && f.Name <= files[len(files)-1].Name {
			return nil, fmt.Errorf("%s is out of order", f.Name)
		}
		files = append(files, f)
	}
	if len(files) != l.Files || files[0].Name != l.First || files[len(files)-1].Name != l.Last {
		return nil, fmt.Errorf("it does not hold the %d files from %s to %s", l.Files, l.First, l.Last)
	}
	return files, nil
}

// readLists gives the files of one list after another.
func readLists(s *store.Store, dir string, lists []FileList) stream.Stream[[]File] {
	return stream.ParallelMap(stream.Of(lists...), lookups, func(ctx context.Context, l FileList) ([]File, error) {
		return l.Read(ctx, s, dir)
	})
}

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

// listReaching returns the index of the first list that holds name or a later one.
func (d *Dataset) listReaching(name string) int {
	return sort.Search(len(d.Lists), func(i int) bool { return d.Lists[i].Last >= name })
}

// listsWithin returns the lists that may hold a path which begins with prefix and is not before from.
func (d *Dataset) listsWithin(prefix, from string) []FileList {
	lists := d.Lists[d.listReaching(max(prefix, from)):]
	return lists[:sort.Search(len(lists), func(i int) bool { return lists[i].First > prefix+"\xff" })]
}

// PartitionsAfter returns some of the partitions that follow after, at the cost of reading one list,
// and whether there are more.
func (d *Dataset) PartitionsAfter(ctx context.Context, s *store.Store, dir, after string) (partitions []string, more bool, err error) {
	if after != "" {
		after += "\xff" // past its files
	}
	i := d.listReaching(after)
	if i == len(d.Lists) {
		return nil, false, nil
	}
	files, err := d.Lists[i].Read(ctx, s, dir)
	for _, f := range files {
		if f.Name > after {
			partitions = append(partitions, PartitionOf(f.Name))
		}
	}
	return slices.Compact(partitions), i+1 < len(d.Lists), err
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
