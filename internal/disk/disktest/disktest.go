// Package disktest is a disk.FS that fails on demand and simulates a power cut.
//
// It acts on real files, so the code under test reads them as usual, and keeps
// beside them a model of what is durable. A test loops over the steps of a run:
//
//	for n := 1; ; n++ {
//		fsys := &disktest.FS{FailAt: n, Dead: true}
//		err := run(fsys)
//		if !fsys.Failed() {
//			break // the run has fewer than n steps
//		}
//		fsys.PowerCut(rng)
//		// check the files, resume on a new FS, and check again
//	}
package disktest

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/weir-streams/weir/internal/disk"
)

// ErrInjected is the cause of every injected failure.
var ErrInjected = errors.New("injected disk failure")

// An FS counts every open, write, truncation, sync, rename and removal as a
// step. The zero value fails none. It is safe for concurrent use.
type FS struct {
	FailAt int  // the step that fails, from 1; a failing write stores half its bytes
	Dead   bool // every later step fails too, so the run cannot clean up

	mu      sync.Mutex
	steps   []string
	live    map[string]*inode // by path; nil for a name known to be absent
	durable map[string]*inode
	pending []change // to folders, not yet synced
}

type inode struct {
	data, synced []byte
	perm         fs.FileMode
}

// A change sets names in one folder, atomically.
type change struct {
	dir   string
	names map[string]*inode
}

// Failed reports whether step FailAt was reached.
func (s *FS) Failed() bool { return s.FailAt > 0 && len(s.Steps()) >= s.FailAt }

// Steps lists the steps so far, such as "rename out.part", with base names.
func (s *FS) Steps() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.steps)
}

// PowerCut rewrites the real files to what a power cut could leave. With a nil
// rng all that was not synced is lost. Otherwise any of the unsynced creations,
// renames and removals survive, and any prefix of the bytes appended since a
// file's sync. Call it once, after the run has closed its files.
func (s *FS) PowerCut(rng *rand.Rand) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.pending {
		if rng != nil && rng.IntN(2) == 0 {
			maps.Copy(s.durable, c.names)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(s.durable)) {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		node := s.durable[path]
		if node == nil {
			continue
		}
		data := node.synced
		if rng != nil && rng.IntN(2) == 0 {
			kept := min(len(node.synced), len(node.data))
			data = node.data[:kept+rng.IntN(len(node.data)-kept+1)]
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, node.perm); err != nil {
			return err
		}
	}
	return nil
}

// step runs do under the lock, unless this step is to fail.
func (s *FS) step(op, path string, do func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps = append(s.steps, op+" "+filepath.Base(path))
	if n := len(s.steps); n == s.FailAt || s.Dead && s.FailAt > 0 && n > s.FailAt {
		return &fs.PathError{Op: op, Path: path, Err: ErrInjected}
	}
	return do()
}

// track returns the canonical form of path. A file seen for the first time is
// taken to be durable.
func (s *FS) track(path string) string {
	path = filepath.Join(canonical(filepath.Dir(path)), filepath.Base(path))
	if s.live == nil {
		s.live, s.durable = map[string]*inode{}, map[string]*inode{}
	}
	if _, seen := s.live[path]; !seen {
		var node *inode
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
			data, _ := os.ReadFile(path)
			node = &inode{data: data, synced: slices.Clone(data), perm: info.Mode().Perm()}
		}
		s.live[path], s.durable[path] = node, node
	}
	return path
}

func canonical(dir string) string {
	dir, _ = filepath.Abs(dir)
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return dir
}

func (s *FS) change(path string, names map[string]*inode) {
	maps.Copy(s.live, names)
	s.pending = append(s.pending, change{filepath.Dir(path), names})
}

// OpenLocked implements disk.FS.
func (s *FS) OpenLocked(name string, create bool, perm fs.FileMode) (opened disk.File, err error) {
	err = s.step("open", name, func() error {
		path := s.track(name)
		f, err := disk.OS{}.OpenLocked(name, create, perm)
		if err != nil {
			return err
		}
		if create {
			s.change(path, map[string]*inode{path: {perm: perm}})
		}
		opened = &file{File: f, fsys: s, path: path, node: s.live[path]}
		return nil
	})
	return opened, err
}

// Rename implements disk.FS.
func (s *FS) Rename(from, to string) error {
	return s.step("rename", from, func() error {
		from, to := s.track(from), s.track(to)
		if info, err := os.Lstat(from); err == nil && info.IsDir() {
			return s.renameFolder(from, to)
		}
		err := os.Rename(from, to)
		if err == nil {
			s.change(to, map[string]*inode{from: nil, to: s.live[from]})
		}
		return err
	})
}

// renameFolder takes the renaming of a folder to be durable at once, as the making of one is.
func (s *FS) renameFolder(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	moved := func(path string) string {
		if path == from || strings.HasPrefix(path, from+string(filepath.Separator)) {
			return to + path[len(from):]
		}
		return path
	}
	move := func(names map[string]*inode) map[string]*inode {
		renamed := map[string]*inode{}
		for path, node := range names {
			if path != from && path != to {
				renamed[moved(path)] = node
			}
		}
		return renamed
	}
	s.live, s.durable = move(s.live), move(s.durable)
	for i, c := range s.pending {
		s.pending[i] = change{moved(c.dir), move(c.names)}
	}
	return nil
}

// Link implements disk.FS.
func (s *FS) Link(from, to string) error {
	return s.step("link", to, func() error {
		from, to := s.track(from), s.track(to)
		err := os.Link(from, to)
		if err == nil {
			s.change(to, map[string]*inode{to: s.live[from]})
		}
		return err
	})
}

// Remove implements disk.FS.
func (s *FS) Remove(name string) error {
	return s.step("remove", name, func() error {
		path := s.track(name)
		err := os.Remove(name)
		if err == nil {
			s.change(path, map[string]*inode{path: nil})
		}
		return err
	})
}

// SyncDir implements disk.FS.
func (s *FS) SyncDir(dir string) error {
	dir = canonical(dir)
	return s.step("syncdir", dir, func() error {
		s.pending = slices.DeleteFunc(s.pending, func(c change) bool {
			if c.dir == dir {
				maps.Copy(s.durable, c.names)
			}
			return c.dir == dir
		})
		return nil
	})
}

type file struct {
	disk.File
	fsys *FS
	path string
	node *inode
}

func (f *file) Write(p []byte) (n int, err error) {
	err = f.fsys.step("write", f.path, func() error {
		n, err = f.write(p)
		return err
	})
	if errors.Is(err, ErrInjected) && len(f.fsys.Steps()) == f.fsys.FailAt {
		f.fsys.mu.Lock()
		defer f.fsys.mu.Unlock()
		n, _ = f.write(p[:len(p)/2])
	}
	return n, err
}

func (f *file) write(p []byte) (int, error) {
	at, err := f.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, err
	}
	n, err := f.File.Write(p)
	f.node.resize(max(len(f.node.data), int(at)+n))
	copy(f.node.data[at:], p[:n])
	return n, err
}

func (f *file) Truncate(size int64) error {
	return f.fsys.step("truncate", f.path, func() error {
		f.node.resize(int(size))
		return f.File.Truncate(size)
	})
}

// Sync changes only the model, which keeps tests with many steps quick.
func (f *file) Sync() error {
	return f.fsys.step("sync", f.path, func() error {
		f.node.synced = slices.Clone(f.node.data)
		return nil
	})
}

func (n *inode) resize(size int) {
	n.data = append(n.data, make([]byte, max(0, size-len(n.data)))...)[:size]
}
