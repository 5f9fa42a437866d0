package input

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/view"
	"github.com/weir-streams/weir/stream"
)

// keyTypes gives files the fields that their key=value folders stand for. A key is a number only if
// all its values are integers, among all the inputs of a run, so that month=10 is text beside month=01.
// It serves one goroutine.
type keyTypes struct {
	store *store.Store
	trees []*Tree
	// isNumber has each key whose type is settled.
	isNumber map[string]bool

	lastFolder string
	lastFields []view.Field
}

// newKeyTypes takes the trees of a run, and the names of its other inputs.
func newKeyTypes(s *store.Store, trees []*Tree, names []string) *keyTypes {
	k := &keyTypes{store: s, trees: trees, isNumber: map[string]bool{}}
	for _, t := range trees {
		names = append(names, t.root)
	}
	for _, name := range names {
		for _, key := range view.KeysOf(keyPath(name)) {
			if !key.Null && !key.IsInteger() {
				k.isNumber[key.Name] = false
			}
		}
	}
	return k
}

// keyPath returns the part of a name that can have keys, with slashes.
func keyPath(name string) string {
	if store.KindOf(name) == store.Local {
		return path.Clean(filepath.ToSlash(name) + "x") // the x keeps a last slash, and a .. undoes a key
	}
	return store.Display(name)
}

// fieldsOf returns the fields of the file called name. They must not be changed.
func (k *keyTypes) fieldsOf(ctx context.Context, name string) ([]view.Field, error) {
	if !strings.Contains(name, "=") {
		return nil, nil
	}
	folder, _ := path.Split(keyPath(name))
	if folder == k.lastFolder {
		return k.lastFields, nil
	}
	fields, err := k.typed(ctx, view.KeysOf(folder), name)
	if err == nil {
		k.lastFolder, k.lastFields = folder, fields
	}
	return fields, err
}

// typed returns some of the keys in the path of a file as fields.
func (k *keyTypes) typed(ctx context.Context, keys []view.Key, file string) (fields []view.Field, _ error) {
	for _, key := range keys {
		if _, settled := k.isNumber[key.Name]; !settled && !key.Null {
			if err := k.settle(ctx, key, file); err != nil {
				return nil, err
			}
		}
		fields = append(fields, key.Field(k.isNumber[key.Name]))
	}
	return fields, nil
}

// settle finds the type of a key that is first met in the path of a file.
func (k *keyTypes) settle(ctx context.Context, key view.Key, file string) (err error) {
	depth, number := 0, key.IsInteger()
	for _, t := range k.trees {
		if rest, inside := strings.CutPrefix(file, t.root); inside {
			isKey := func(folder string) bool { found, _ := view.ParseKey(folder); return found.Name == key.Name }
			depth = max(depth, 1+slices.IndexFunc(strings.Split(path.Dir(rest), "/"), isKey))
		}
	}
	for _, t := range k.trees {
		if number && err == nil {
			number, err = k.onlyIntegers(ctx, t, key.Name, depth)
		}
	}
	k.isNumber[key.Name] = number
	return err
}

// onlyIntegers reports whether a key has no other values in the folders of t, down to some depth. It
// lists those folders ahead of the walk, a level at a time, and never what lies within the key's own.
func (k *keyTypes) onlyIntegers(ctx context.Context, t *Tree, name string, depth int) (bool, error) {
	const listingsAtOnce = 16
	level := []string{t.root}
	for ; depth > 0 && len(level) > 0; depth-- {
		subfolders := stream.ParallelMap(stream.Of(level...), listingsAtOnce, func(ctx context.Context, folder string) ([]string, error) {
			return t.subfolders(ctx, k.store, folder)
		})
		found, err := stream.Collect(ctx, subfolders, len(level))
		if err != nil {
			return false, err
		}
		level = nil
		for _, folder := range slices.Concat(found...) {
			switch key, _ := view.ParseKey(path.Base(folder)); {
			case key.Name != name:
				level = append(level, folder)
			case !key.Null && !key.IsInteger():
				return false, nil
			}
		}
	}
	return true, nil
}

// subfolders returns the folders that a listing of t would enter from one of its own.
func (t *Tree) subfolders(ctx context.Context, s *store.Store, folder string) (names []string, _ error) {
	skip := func(name string) bool { return !strings.HasSuffix(name, "/") || !t.enters(name[len(t.root):]) }
	for info, err := range s.Scan(ctx, folder, store.ScanOptions{Skip: skip}) {
		if err != nil {
			return nil, err
		}
		if info.Name != folder {
			names = append(names, info.Name)
		}
	}
	return names, nil
}
