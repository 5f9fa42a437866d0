package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

func statFile(name string) (Info, error) {
	fi, err := os.Stat(name)
	if err != nil {
		return Info{}, failure(name, errors.Unwrap(err))
	}
	return describe(name, fi)
}

// describe leaves the inode out of the version: that differs between machines
// that share a folder.
func describe(name string, fi fs.FileInfo) (Info, error) {
	switch {
	case fi.IsDir():
		return Info{}, failure(name, errors.New("it is a folder"))
	case fi.Mode().IsRegular():
		return Info{name, fi.Size(), fmt.Sprintf("%d@%d", fi.Size(), fi.ModTime().UnixNano())}, nil
	default:
		return Info{Name: name, Size: -1}, nil
	}
}

func openFile(in *Input, name string, r Range) error {
	f, err := openInput(name)
	if err != nil {
		return failure(name, errors.Unwrap(err))
	}
	in.cleanup = append(in.cleanup, func() { _ = f.Close() })
	fi, err := f.Stat()
	if err != nil {
		return err
	}
	in.Local = fi
	in.Info, err = describe(name, fi)
	if err != nil {
		return err
	}
	switch {
	case r.Version != "" && r.Version != in.Version:
		return failure(name, ErrChanged)
	case !fi.Mode().IsRegular():
		return in.readPipe(f, r)
	case in.Size > 0: // files in /proc claim to be empty, and are not
		in.At = f
	}
	in.r = f
	if r.Offset > 0 {
		_, err = f.Seek(r.Offset, io.SeekStart)
	}
	return err
}

func (s *Store) stdin() io.Reader {
	if s.Stdin == nil {
		return os.Stdin
	}
	return s.Stdin
}

// StatReader describes r as Stat does standard input.
func StatReader(r io.Reader) Info { return (&Store{Stdin: r}).statStdin() }

// statStdin gives a size if standard input is a file: what is left of it.
func (s *Store) statStdin() Info {
	if f, ok := s.stdin().(*os.File); ok {
		if fi, err := f.Stat(); err == nil && fi.Mode().IsRegular() {
			if at, err := f.Seek(0, io.SeekCurrent); err == nil {
				return Info{Name: "-", Size: max(0, fi.Size()-at)}
			}
		}
	}
	return Info{Name: "-", Size: -1}
}

func (s *Store) openStdin(in *Input, r Range) error {
	in.Info = s.statStdin()
	f, isFile := s.stdin().(*os.File)
	if !isFile || in.Size <= 0 {
		return in.readPipe(s.stdin(), r)
	}
	start, err := f.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	in.r, in.At = f, io.NewSectionReader(f, start, 1<<62)
	// The input counts as consumed, also if it was read through At.
	in.cleanup = append(in.cleanup, func() { _, _ = f.Seek(0, io.SeekEnd) })
	_, err = f.Seek(r.Offset, io.SeekCurrent)
	return err
}
