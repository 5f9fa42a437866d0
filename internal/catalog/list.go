package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-streams/weir/internal/fault"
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

// isList reports whether name is a path that a FileList can have.
func isList(name string) bool {
	rest, ok := strings.CutPrefix(name, Bookkeeping+"/"+listPrefix)
	return ok && validName(rest)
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
		return nil, fmt.Errorf("%s is damaged: %w; if you remove it, weir compact lists its files again", store.Display(name), err)
	}
	return files, nil
}

// lost returns the error for a list that is not there.
func (l FileList) lost(dir string) error {
	return fault.Usagef("%s is missing, which lists files of the dataset; weir compact %s lists them again from the files that are there",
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

// readFile is Store.Get for text that an editor may have saved with a byte order mark.
func readFile(ctx context.Context, s *store.Store, name string) (text []byte, tag string, err error) {
	text, tag, err = s.Get(ctx, name)
	if err == nil {
		text, _, err = transform.Bytes(xunicode.BOMOverride(transform.Nop), text)
	}
	return text, tag, err
}
