package spool

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"os"
)

// A File is a file with no name. It is written at its end, by one goroutine at a time, and what
// has been written may be read by any number. Writes are not buffered. Every error but io.EOF is an *[Error].
type File struct {
	spool  *Spool
	file   *os.File
	size   int64
	cipher cipher.Block // or nil
	sealed []byte       // scratch for Write
}

// Create returns an empty File.
func (s *Spool) Create() (*File, error) {
	file, err := createNameless(s.dir())
	if err != nil {
		return nil, s.failure(err)
	}
	f := &File{spool: s, file: file}
	if s.options.Encrypt {
		var key [32]byte
		_, _ = rand.Read(key[:])            // never fails
		f.cipher, _ = aes.NewCipher(key[:]) // fails only for a key of another size
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[f] = struct{}{}
	return f, nil
}

// Size returns how many bytes have been written.
func (f *File) Size() int64 { return f.size }

// Write appends p.
func (f *File) Write(p []byte) (int, error) {
	if f.cipher == nil {
		return f.append(p)
	}
	if f.sealed == nil {
		f.sealed = make([]byte, 64<<10)
	}
	keys, done := f.keyStream(f.size), 0
	for done < len(p) {
		part := p[done:min(len(p), done+len(f.sealed))]
		keys.XORKeyStream(f.sealed, part)
		n, err := f.append(f.sealed[:len(part)])
		done += n
		if err != nil {
			return done, err
		}
	}
	return done, nil
}

func (f *File) append(p []byte) (int, error) {
	s := f.spool
	if s.options.MaxDisk > 0 && s.onDisk.Load()+int64(len(p)) > s.options.MaxDisk {
		return 0, s.failure(ErrOverLimit)
	}
	n, err := f.file.Write(p)
	f.size += int64(n)
	s.written.Add(int64(n))
	s.onDisk.Add(int64(n))
	if err != nil {
		return n, s.failure(err)
	}
	return n, nil
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(p, offset)
	if f.cipher != nil && n > 0 {
		f.keyStream(offset).XORKeyStream(p[:n], p[:n])
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return n, f.spool.failure(err)
	}
	return n, err
}

// keyStream returns AES in counter mode, wound on to offset. Each file has its own key and no
// place in it is written twice, so no part of the stream is used twice.
func (f *File) keyStream(offset int64) cipher.Stream {
	var counter, skipped [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[8:], uint64(offset/aes.BlockSize))
	keys := cipher.NewCTR(f.cipher, counter[:])
	keys.XORKeyStream(skipped[:], skipped[:offset%aes.BlockSize])
	return keys
}

// Close frees the file's room on disk. It may be called again.
func (f *File) Close() {
	s := f.spool
	s.mu.Lock()
	delete(s.files, f)
	s.mu.Unlock()
	if f.file.Close() == nil {
		s.onDisk.Add(-f.size)
	}
}
