package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// A Target is where the name of an output leads.
type Target struct {
	// Path is absolute and has its symbolic links resolved, so two names of
	// one output have the same Path.
	Path string
	// InPlace is set for a FIFO, a device or one of the process's descriptors.
	// Those have no part, cannot be resumed and need no journal or digest file.
	InPlace bool

	name string      // as the user gave it, for messages
	old  fs.FileInfo // what is at Path now, or nil
	fd   int         // the descriptor that Path stands for, or -1
}

// PartPath is the file that is written until the commit.
func (t Target) PartPath() string { return t.Path + ".part" }

// Resolve finds the target of name and changes nothing. A folder, or a name in
// a folder that does not exist, is an error.
func Resolve(name string) (Target, error) {
	t := Target{name: name, fd: -1}
	// Stat comes first so that the system's own rules on following links, and
	// its check for loops, apply.
	old, err := os.Stat(name)
	if err != nil && (name == "" || !errors.Is(err, fs.ErrNotExist)) {
		return t, t.fail(err)
	}
	if old != nil && old.IsDir() {
		return t, t.fail(errors.New("it is a folder"))
	}
	t.old = old
	t.InPlace = old != nil && !old.Mode().IsRegular()
	if err := t.follow(); err != nil {
		if errors.Is(err, fs.ErrNotExist) && !t.InPlace {
			return t, t.fail(missingFolder(folderOf(t)))
		}
		if !t.InPlace {
			return t, t.fail(err)
		}
		t.Path = name // a device need not have a folder, as NUL on Windows
	}
	return t, nil
}

// folderOf is the folder of the name as it was given or, if that is a link, of where it leads.
func folderOf(t Target) string {
	if link, err := os.Readlink(t.Path); err == nil {
		return filepath.Dir(link)
	}
	return filepath.Dir(t.name)
}

type missingFolder string

func (dir missingFolder) Error() string { return "the folder " + string(dir) + " does not exist" }
func (missingFolder) Unwrap() error     { return fs.ErrNotExist }

// follow sets Path. Unlike filepath.EvalSymlinks it accepts a last link that
// dangles, and stops at a descriptor: when /dev/stdout leads to a file, the
// shell has opened that, perhaps to append, and it must not be replaced.
func (t *Target) follow() error {
	const maxLinks = 255
	path := t.name
	if !filepath.IsAbs(path) && filepath.VolumeName(path) == "" && !os.IsPathSeparator(path[0]) {
		wd, err := os.Getwd()
		if err != nil {
			return err
		}
		path = wd + string(filepath.Separator) + path
	}
	for range maxLinks {
		dir, base := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir)
		if err != nil {
			return err
		}
		t.Path = filepath.Join(dir, base)
		if fd, err := strconv.Atoi(base); err == nil && (dir == "/dev/fd" || dir == fmt.Sprintf("/proc/%d/fd", os.Getpid())) {
			t.fd, t.InPlace = fd, true
			return nil
		}
		path, err = os.Readlink(t.Path)
		if err != nil {
			return nil //nolint:nilerr // not a link, so this is the target
		}
		if !filepath.IsAbs(path) {
			path = dir + string(filepath.Separator) + path
		}
	}
	return errors.New("too many links")
}

// fail words err in terms of the name that the user gave.
func (t Target) fail(err error) error {
	if pe, ok := errors.AsType[*fs.PathError](err); ok {
		err = pe.Err
	}
	return &fs.PathError{Op: "cannot write", Path: t.name, Err: err}
}
