package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A Part is an output being written to NAME.part under a lock, which it holds
// until Commit, Abort or Close. The steps of a commit are Prepare, Rename and
// SyncDir; for a target that is written in place they do nothing.
//
// After a failed Write or Sync the contents are unknown, so nothing but Abort
// and Close succeeds. A Part is not safe for concurrent use.
type Part struct {
	fsys   FS
	target Target
	file   File           // nil when in place
	opened fs.FileInfo    // of file
	out    io.WriteCloser // file, or the target itself
	size   int64
	err    error

	existed, prepared, renamed, closed bool
}

// Target tells where the part will be published.
func (p *Part) Target() Target { return p.target }

// Existed reports whether Open found the part of an earlier run.
func (p *Part) Existed() bool { return p.existed }

// Size is the length of the part.
func (p *Part) Size() int64 { return p.size }

// Write appends b, without buffering, and does not keep it.
func (p *Part) Write(b []byte) (int, error) {
	if p.err != nil {
		return 0, p.err
	}
	n, err := p.out.Write(b)
	p.size += int64(n)
	p.prepared = false
	return n, p.note(err)
}

// ReadAt reads the part through its own descriptor: on CIFS no other can read a locked file.
func (p *Part) ReadAt(b []byte, offset int64) (int, error) {
	if p.file == nil {
		return 0, p.target.fail(errors.ErrUnsupported)
	}
	return p.file.ReadAt(b, offset)
}

// Truncate cuts the part to size bytes, from where Write continues. It is an
// error, which changes nothing, if the part is shorter than that.
func (p *Part) Truncate(size int64) error {
	if size > p.size {
		return fmt.Errorf("%s has %d bytes, not the %d that were written to it", p.target.PartPath(), p.size, size)
	}
	if p.err != nil || p.file == nil {
		return p.err
	}
	if err := p.file.Truncate(size); err != nil {
		return p.note(err)
	}
	p.size, p.prepared = size, false
	_, err := p.file.Seek(size, io.SeekStart)
	return p.note(err)
}

// Sync blocks until the bytes written so far are durable. The part's name is
// durable only after SyncDir, so call that once before the first checkpoint.
func (p *Part) Sync() error {
	if p.err != nil || p.file == nil {
		return p.err
	}
	return p.note(p.file.Sync())
}

// Prepare is the last Sync: it first gives the part the owner and mode of the
// file that it will replace.
func (p *Part) Prepare() error {
	if p.err != nil || p.file == nil || p.prepared {
		return p.err
	}
	if old, err := os.Stat(p.target.Path); err == nil {
		copyOwner(p.file, old)
		// Some file systems have no modes and refuse to set one, even the same.
		if now, err := p.file.Stat(); err != nil || now.Mode() != old.Mode() {
			if err := p.file.Chmod(old.Mode()); err != nil {
				return p.note(err)
			}
		}
	}
	p.prepared = true
	return p.Sync()
}

// Rename makes the part visible under its name, after Prepare if that is due.
func (p *Part) Rename() error {
	if err := p.Prepare(); err != nil || p.file == nil || p.renamed {
		return err
	}
	if !p.hasItsName() {
		return p.note(errPartTaken)
	}
	if err := p.fsys.Rename(p.target.PartPath(), p.target.Path); err != nil {
		return p.note(err)
	}
	p.renamed = true
	return nil
}

var errPartTaken = errors.New("its part was removed or replaced during the run")

// hasItsName guards a file system without locks, where another run may have put its own part there.
func (p *Part) hasItsName() bool {
	named, err := os.Lstat(p.target.PartPath())
	return err == nil && os.SameFile(p.opened, named)
}

// SyncDir makes the part's name, or its Rename, durable.
func (p *Part) SyncDir() error {
	if p.err != nil || p.file == nil {
		return p.err
	}
	return p.note(p.fsys.SyncDir(filepath.Dir(p.target.Path)))
}

// Commit takes the steps that remain and closes the part. On an error it aborts.
func (p *Part) Commit() error {
	err := p.Rename()
	if err == nil {
		err = p.SyncDir()
	}
	if err != nil {
		_ = p.Abort()
		return err
	}
	return p.Close()
}

// Abort removes the part, unless it has been renamed, and closes it. After
// Commit, Abort or Close it does nothing.
func (p *Part) Abort() error {
	var err error
	if p.file != nil && !p.closed && !p.renamed && p.hasItsName() {
		err = p.fsys.Remove(p.target.PartPath())
	}
	_ = p.Close() // the bytes no longer matter
	return err
}

// Close gives up the lock and leaves the part where it is, for a later Open.
// After Commit, Abort or Close it does nothing.
func (p *Part) Close() error {
	if p.closed {
		return nil
	}
	p.closed = true
	p.err = p.target.fail(fs.ErrClosed)
	if err := p.out.Close(); err != nil {
		return p.target.fail(err)
	}
	return nil
}

func (p *Part) note(err error) error {
	if err != nil {
		p.err = p.target.fail(err)
	}
	return p.err
}
