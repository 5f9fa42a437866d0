package follow

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// A fakeSystem is a folder and a clock in memory. Like ext4, it gives a new file the lowest free inode.
type fakeSystem struct {
	pattern string
	names   map[string]*fakeFile
	inodes  map[uint64]bool
	now     time.Time
	births  bool // it says when a file was made
	mounts  int  // a handle of an earlier mount is stale
	lost    bool // and so is the folder

	// meanwhile, if set, is called before each thing that the follower does.
	meanwhile func()
	trace     func(format string, args ...any)

	opened, mostOpened int
	bytesRead          int64
}

type fakeFile struct {
	inode             uint64
	data              []byte
	text              []byte // of a compressed one
	modified, changed time.Time
	holders           int   // its name and its handles
	born              int64 // 0 where the file system does not say
	locked            bool
}

func newFakeSystem(pattern string) *fakeSystem {
	return &fakeSystem{
		pattern: pattern, names: map[string]*fakeFile{}, inodes: map[uint64]bool{},
		now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), trace: func(string, ...any) {},
	}
}

func (s *fakeSystem) create(name string) *fakeFile {
	s.remove(name)
	f := &fakeFile{inode: 1, modified: s.Now(), changed: s.now, holders: 1}
	if s.births {
		f.born = s.now.UnixNano()
	}
	for s.inodes[f.inode] {
		f.inode++
	}
	s.names[name], s.inodes[f.inode] = f, true
	s.trace("create %s as #%d", name, f.inode)
	return f
}

func (s *fakeSystem) write(f *fakeFile, data []byte) {
	f.data, f.modified, f.changed = append(f.data, data...), s.Now(), s.now
	s.trace("#%d grows to %d", f.inode, len(f.data))
}

// add appends to a file, which it creates if need be.
func (s *fakeSystem) add(name, text string) {
	if s.names[name] == nil {
		s.create(name)
	}
	s.write(s.names[name], []byte(text))
}

func (s *fakeSystem) truncate(f *fakeFile) {
	f.data, f.modified, f.changed = nil, s.Now(), s.now
	s.trace("truncate #%d", f.inode)
}

func (s *fakeSystem) rename(from, to string) {
	s.remove(to)
	s.names[to] = s.names[from]
	s.names[to].changed = s.Now()
	delete(s.names, from)
	s.trace("rename %s to %s", from, to)
}

func (s *fakeSystem) remove(name string) {
	if f := s.names[name]; f != nil {
		delete(s.names, name)
		s.release(f)
		s.trace("remove %s", name)
	}
}

func (s *fakeSystem) release(f *fakeFile) {
	f.holders--
	if f.holders == 0 {
		delete(s.inodes, f.inode)
	}
}

func (s *fakeSystem) yield() {
	if s.meanwhile != nil {
		s.meanwhile()
	}
}

func (f *fakeFile) info(name string) Info {
	return Info{Name: name, ID: ID{Inode: f.inode}, Size: int64(len(f.data)), Modified: f.modified, Changed: f.changed}
}

func (s *fakeSystem) List(context.Context) ([]Info, error) {
	if s.lost {
		return nil, syscall.ESTALE
	}
	return s.glob(s.pattern), nil
}

func (s *fakeSystem) Folder(string) ([]string, error) {
	s.yield()
	return slices.Sorted(maps.Keys(s.names)), nil
}

// glob reads the names first and describes them afterwards, as a real listing does.
func (s *fakeSystem) glob(pattern string) (infos []Info) {
	s.yield()
	for _, name := range slices.Sorted(maps.Keys(s.names)) {
		if matches, _ := filepath.Match(pattern, name); matches {
			if info, err := s.Stat(name); err == nil {
				infos = append(infos, info)
			}
		}
	}
	return infos
}

func (s *fakeSystem) Stat(name string) (Info, error) {
	s.yield()
	if f := s.names[name]; f != nil {
		return f.info(name), nil
	}
	return Info{}, fs.ErrNotExist
}

func (s *fakeSystem) Open(name string) (Handle, error) {
	s.yield()
	f := s.names[name]
	if f == nil {
		return nil, fs.ErrNotExist
	} else if f.locked {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
	}
	f.holders++
	s.opened++
	s.mostOpened = max(s.mostOpened, s.opened)
	return &fakeHandle{s, f, s.mounts}, nil
}

// Now never gives the same time twice.
func (s *fakeSystem) Now() time.Time {
	s.now = s.now.Add(10 * time.Microsecond)
	return s.now
}

func (s *fakeSystem) Wait(_ context.Context, _, most time.Duration) {
	s.now = s.now.Add(most)
	s.yield()
}

type fakeHandle struct {
	system *fakeSystem
	file   *fakeFile
	mount  int
}

func (h *fakeHandle) ReadAt(p []byte, offset int64) (int, error) {
	h.system.yield()
	if h.mount < h.system.mounts {
		return 0, syscall.ESTALE
	}
	n, err := bytes.NewReader(h.file.data).ReadAt(p, offset)
	h.system.bytesRead += int64(n)
	return n, err
}

func (h *fakeHandle) Stat() (Info, error) {
	h.system.yield()
	if h.mount < h.system.mounts {
		return Info{}, syscall.ESTALE
	}
	return h.file.info(""), nil
}

func (h *fakeHandle) Born() int64 { return h.file.born }

func (h *fakeHandle) Close() error {
	h.system.release(h.file)
	h.system.opened--
	return nil
}

// gzipped returns text as a gzip file of stored blocks, which costs nothing to make.
func gzipped(text []byte) []byte {
	out := []byte{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3}
	for block := range slices.Chunk(text, 1<<15) {
		out = binary.LittleEndian.AppendUint16(append(out, 0), uint16(len(block)))
		out = append(binary.LittleEndian.AppendUint16(out, ^uint16(len(block))), block...)
	}
	out = append(out, 1, 0, 0, 0xff, 0xff)
	out = binary.LittleEndian.AppendUint32(out, crc32.ChecksumIEEE(text))
	return binary.LittleEndian.AppendUint32(out, uint32(len(text)))
}

// numbered returns the lines "name from" up to but not including "name to".
func numbered(name string, from, to int) string {
	var text []byte
	for n := from; n < to; n++ {
		text = fmt.Appendf(text, "%s %d\n", name, n)
	}
	return string(text)
}
