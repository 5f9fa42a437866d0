package lake

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/store"
)

// An Identity is what a run that repeats another has in common with it.
type Identity struct {
	// Command stands for all that decides the outputs apart from the inputs, and Programs for the programs alone.
	Command, Programs string
	Inputs            *input.List
	// Rewritten is the input that is the main dataset itself, or nil. Its files do not count.
	Rewritten *input.Tree
}

// eachInput gives visit the input files that count. It waits until they have been listed.
func (id *Identity) eachInput(ctx context.Context, visit func(*input.File) error) error {
	return id.Inputs.All()(ctx, func(f *input.File) error {
		if id.Rewritten != nil && id.Rewritten.Takes(f.Request.Name) {
			return nil
		}
		return visit(f)
	})
}

// fingerprint stands for the command and the versions of its inputs, however their paths are spelled. It is
// empty if an input has no version, as a pipe has none. Datasets store it, so what it says must never change.
func (id *Identity) fingerprint(ctx context.Context) (string, error) {
	sum, places, repeatable := sha256.New(), places{}, true
	fmt.Fprint(sum, id.Command)
	err := id.eachInput(ctx, func(f *input.File) error {
		repeatable = repeatable && f.Version != ""
		fmt.Fprintf(sum, "%q %q %d %d\n", places.of(f), f.Version, f.Start(), f.Share())
		return nil
	})
	if !repeatable {
		return "", err
	}
	return hex.EncodeToString(sum.Sum(nil)[:16]), err
}

// committedByVersion2 returns how many of the inputs, from the first, a run among these has read, or -1. It
// goes by the fingerprints that manifests of version 2 have, which know a file by its name as it was given.
func (id *Identity) committedByVersion2(ctx context.Context, runs []string) (files, of int, _ error) {
	sum := sha256.New()
	fmt.Fprint(sum, id.Command)
	files = -1
	look := func() {
		if slices.Contains(runs, hex.EncodeToString(sum.Sum(nil))) {
			files = of
		}
	}
	if !slices.ContainsFunc(runs, func(run string) bool { return len(run) == 2*sha256.Size }) {
		return files, of, nil
	}
	look()
	err := id.eachInput(ctx, func(f *input.File) error {
		f.Describe(sum)
		of++
		look()
		return nil
	})
	return files, of, err
}

// places has the true path of each folder that has been asked for.
type places map[string]string

// of returns a name of f that does not depend on the working folder, or on links to it or its folders.
func (p places) of(f *input.File) string {
	name := f.Request.Name
	if store.KindOf(name) != store.Local {
		return name // of which only a hash is stored, as it may hold a secret
	}
	folder, base := filepath.Split(name)
	if info, err := os.Lstat(name); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		folder, base = name, ""
	}
	if _, known := p[folder]; !known {
		resolved, err := catalog.Resolve(cmp.Or(folder, "."))
		p[folder] = resolved
		if err != nil {
			p[folder] = folder // reading the file will fail
		}
	}
	return filepath.Join(p[folder], base)
}
