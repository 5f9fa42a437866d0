package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// ScanOptions say how far Scan goes.
type ScanOptions struct {
	// Deep enters folders. Otherwise each is given as an Info whose Name ends in
	// a slash and whose Size is -1.
	Deep bool
	// Skip, if set, leaves out a file, or a folder with all that is in it. It gets
	// the full name, which for a folder ends in a slash, once for each.
	Skip func(name string) bool
	// After, if set, begins with the prefix, and leaves out the names up to it. It is not for a Deep scan.
	After string
	// SkipLinked, if set, is asked about each local file that may have another name too: a link, a file
	// under a link to a folder, or one with hard links.
	SkipLinked func(name string, file fs.FileInfo) bool

	underLink bool
}

func (o ScanOptions) skips(name string) bool { return name <= o.After || o.Skip != nil && o.Skip(name) }

// Scan describes the files or objects whose names begin with prefix, in byte
// order: "logs/" is all of a folder, "logs/2026-" some of it, and "" the working
// folder. Names begin with prefix as it is spelled. A folder that does not exist
// is empty. The first error ends the sequence.
//
// It holds one page of an S3 listing, or the names in the local folders that it
// is in. Links are followed, except back into one of those folders. A FIFO or a
// broken link has Size -1. An S3 store that is built on folders may list "a/"
// before "a-b", which Scan mends only within a page.
func (s *Store) Scan(ctx context.Context, prefix string, opts ScanOptions) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		emit := func(info Info) error {
			if !yield(info, nil) {
				return errScanLeft
			}
			return context.Cause(ctx)
		}
		var err error
		switch KindOf(prefix) {
		case S3:
			err = s.scanObjects(ctx, prefix, opts, emit)
		case Local:
			dir, start := filepath.Split(prefix)
			err = scanFolder(dir, start, nil, opts, emit)
		case Unsupported:
			err = unsupported(prefix)
		default:
			err = failure(prefix, errors.New("only a folder or an s3:// prefix can be listed"))
		}
		if err != nil && !errors.Is(err, errScanLeft) {
			yield(Info{}, err)
		}
	}
}

var errScanLeft = errors.New("the caller has left the loop")

func (s *Store) scanObjects(ctx context.Context, prefix string, opts ScanOptions, emit func(Info) error) error {
	objects, o, err := s.prefix(ctx, prefix)
	if err != nil {
		return err
	}
	filter := keyFilter{opts: opts, entered: prefix[:len(prefix)-len(o.Key)+strings.LastIndex(o.Key, "/")+1]}
	if o.Key == "" {
		filter.entered = Join(prefix, "")
	}
	if opts.After != "" {
		o.After = o.Key + opts.After[len(prefix):]
	}
	for page, err := range objects.Pages(ctx, o, opts.Deep) {
		if err != nil {
			return err
		}
		slices.SortFunc(page, byName)
		for _, info := range page {
			if filter.skips(info.Name) {
				continue
			}
			if err := emit(info); err != nil {
				return err
			}
		}
	}
	return nil
}

func byName(a, b Info) int { return strings.Compare(a.Name, b.Name) }

// A keyFilter asks Skip about the folders that a flat list of keys implies.
type keyFilter struct {
	opts    ScanOptions
	entered string // the deepest folder of the last name that was not skipped
	skipped string // the last folder that was
}

func (f *keyFilter) skips(name string) bool {
	if f.skipped != "" && strings.HasPrefix(name, f.skipped) {
		return true
	}
	for !strings.HasPrefix(name, f.entered) {
		f.entered = f.entered[:strings.LastIndex(f.entered[:len(f.entered)-1], "/")+1]
	}
	for {
		slash := strings.Index(name[len(f.entered):], "/")
		if slash < 0 {
			return name != f.entered && f.opts.skips(name)
		}
		folder := name[:len(f.entered)+slash+1]
		if f.opts.skips(folder) {
			f.skipped = folder
			return true
		}
		f.entered = folder
	}
}

// scanFolder emits the entries of dir that begin with start. dir is empty or ends in a separator.
func scanFolder(dir, start string, parents []fs.FileInfo, opts ScanOptions, emit func(Info) error) error {
	self, err := os.Stat(dir + ".")
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	} else if err != nil {
		return failure(dir, errors.Unwrap(err))
	}
	if slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, self) }) {
		return nil
	}
	names, err := readNames(dir, start, strings.TrimPrefix(opts.After, dir))
	if err != nil {
		return failure(dir, errors.Unwrap(err))
	}
	for _, at := range names.starts {
		name := dir + string(names.at(at))
		switch {
		case opts.skips(name):
		case !strings.HasSuffix(name, "/"):
			err = emitFile(name, opts, emit)
		case opts.Deep:
			err = scanFolder(name, "", append(parents, self), opts.within(name), emit)
		default:
			err = emit(Info{Name: name, Size: -1})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// within returns the options for a folder that a scan enters.
func (o ScanOptions) within(folder string) ScanOptions {
	if o.SkipLinked != nil && !o.underLink {
		info, err := os.Lstat(strings.TrimSuffix(folder, "/"))
		o.underLink = err == nil && !info.IsDir()
	}
	return o
}

func emitFile(name string, opts ScanOptions, emit func(Info) error) error {
	file, err := os.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // renamed since the folder was read
	}
	isLink := err == nil && file.Mode()&fs.ModeSymlink != 0
	if isLink {
		file, err = os.Stat(name)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return emit(Info{Name: name, Size: -1})
	case err != nil:
		return failure(name, errors.Unwrap(err))
	case opts.SkipLinked != nil && (isLink || opts.underLink || hasHardLinks(file)) && opts.SkipLinked(name, file):
		return nil
	}
	info, err := describe(name, file)
	if err != nil {
		return err
	}
	return emit(info)
}

// A nameList is packed, since one folder may hold millions of names.
type nameList struct {
	text   []byte // the names, each followed by a zero
	starts []int  // where they begin, in byte order of the names
}

func (l *nameList) at(start int) []byte {
	rest := l.text[start:]
	return rest[:bytes.IndexByte(rest, 0)]
}

// readNames gives a folder's name its slash, so that it sorts as the paths in it do.
func readNames(dir, start, after string) (*nameList, error) {
	f, err := os.Open(dir + ".")
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // only read
	l := new(nameList)
	for {
		entries, err := f.ReadDir(1024)
		if errors.Is(err, io.EOF) {
			slices.SortFunc(l.starts, func(a, b int) int { return bytes.Compare(l.at(a), l.at(b)) })
			return l, nil
		} else if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if !strings.HasPrefix(e.Name(), start) || e.Name() < after {
				continue
			}
			l.starts = append(l.starts, len(l.text))
			l.text = append(l.text, e.Name()...)
			if leadsToFolder(dir, e) {
				l.text = append(l.text, '/')
			}
			l.text = append(l.text, 0)
		}
	}
}

func leadsToFolder(dir string, e fs.DirEntry) bool {
	if e.Type()&fs.ModeSymlink == 0 {
		return e.IsDir()
	}
	target, err := os.Stat(dir + e.Name())
	return err == nil && target.IsDir()
}
