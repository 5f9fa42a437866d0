package lake

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/store"
)

// IsName reports whether an output's name is that of a dataset.
func IsName(name string) bool {
	return strings.HasSuffix(name, "/") && store.KindOf(name) == store.S3 || store.KindOf(name) == store.Local && endsInSeparator(name)
}

func endsInSeparator(name string) bool { return name != "" && os.IsPathSeparator(name[len(name)-1]) }

// Holds reports whether name is the dataset in dir or lies in it, however the two are spelled.
func Holds(dir, name string) bool {
	if store.KindOf(dir) != store.Local || store.KindOf(name) != store.Local {
		return strings.HasPrefix(name, dir)
	}
	dir, dirErr := catalog.Resolve(dir)
	name, nameErr := catalog.Resolve(name)
	relative, err := filepath.Rel(dir, name)
	return errors.Join(dirErr, nameErr, err) == nil && filepath.IsLocal(relative)
}
