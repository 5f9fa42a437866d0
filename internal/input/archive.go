package input

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/view"
)

// maxArchiveDepth bounds the archives within archives, each of which holds decoders.
const maxArchiveDepth = 4

// Archive reports whether t is a tar archive, which has members in place of text.
func (t *Text) Archive() bool { return t.decoded.Archive() }

// Members gives visit the text of each file in an archive, in the archive's order and from the
// position at which the run starts. visit must close it.
func (t *Text) Members(visit func(*Text) error) error {
	f := t.File
	switch {
	case f.Start() > 0:
		return nil // it belongs to the first range
	case f.From.Member == 0 && f.From.Offset > 0:
		return fault.Usagef("cannot resume: the interrupted run did not read %s as an archive", f.Label)
	}
	w := &archiveWalk{outer: t, visit: visit, textKeys: map[string]bool{}}
	if err := w.read(t, 1); err != nil {
		return err
	}
	o := f.opener.options
	if w.left.any() {
		o.Notify(f.Label + ": " + w.left.String())
	}
	if w.links.any() {
		o.Warn(f.Label + ": " + w.links.String() + ": a link in an archive has no data of its own")
	}
	return nil
}

// An archiveWalk numbers the members of an archive, and of those within it, from 1.
type archiveWalk struct {
	outer       *Text
	visit       func(*Text) error
	members     int
	left, links leftOut
	textKeys    map[string]bool // the keys of folders that have had a value which is no integer
}

// read goes through archives in a row, to the very end, where a compressed one has its checksum.
func (w *archiveWalk) read(t *Text, depth int) error {
	if depth > maxArchiveDepth {
		return t.File.Failure(tarError(fmt.Errorf("archives are nested more than %d deep", maxArchiveDepth)))
	}
	source := &archiveSource{r: bufio.NewReaderSize(t, 64<<10)}
	for more := true; more; {
		archive := tar.NewReader(source)
		header, err := archive.Next()
		for ; err == nil; header, err = archive.Next() {
			if err := w.member(t, header, memberReader{archive, source}, depth); err != nil {
				return err
			}
		}
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			more, err = source.passEnd()
		}
		if err != nil {
			return t.File.Failure(source.blame(err))
		}
	}
	return nil
}

func (w *archiveWalk) member(archive *Text, header *tar.Header, r io.Reader, depth int) (err error) {
	outer, base := w.outer.File, path.Base(header.Name)
	switch {
	case header.Typeflag == tar.TypeLink || header.Typeflag == tar.TypeSymlink:
		w.links.add(header.Name)
		return nil
	case !header.FileInfo().Mode().IsRegular() || header.Typeflag == tar.TypeXGlobalHeader:
		return nil
	case isSideFile(base) || strings.HasPrefix(base, "._") || base == ".DS_Store": // macOS adds those
		w.left.add(header.Name)
		return nil
	case slices.ContainsFunc(strings.Split(header.Name, "/"), isBookkeeping):
		w.left.add(header.Name)
		return archive.File.Failure(checkArchivedLog(header.Name, r))
	}
	label := archive.File.Label + ":" + header.Name
	f := &File{
		Request: Request{Name: label, Reader: r, View: w.viewOf(header.Name)}, Label: label, Size: -1,
		Index: outer.Index, Before: outer.Before, Followed: !w.outer.live, opener: outer.opener,
	}
	t := &Text{File: f, detached: true, archive: w.outer, live: w.outer.live}
	t.stored.info.Size = -1
	t.holders.Store(1)
	t.decoded, err = codec.NewReader(r, outer.opener.options.codecFor(header.Size, t.live))
	if err != nil {
		return f.Failure(err)
	}
	t.rest = t.decoded
	if t.Archive() {
		defer t.decoded.Close()
		return w.read(t, depth+1)
	}
	w.members++
	f.Member, f.From = w.members, Position{File: f.Index, Member: w.members}
	if f.Member == outer.From.Member {
		f.From = outer.From
	} else if f.Member < outer.From.Member {
		t.discard()
		return nil
	}
	return w.visit(t)
}

// viewOf gives a member the fields of the archive, and those of its own folders. An archive cannot be
// listed ahead, so a key is a number until one of its values is not.
func (w *archiveWalk) viewOf(name string) view.View {
	var own []view.Field
	for _, key := range view.KeysOf(name) {
		w.textKeys[key.Name] = w.textKeys[key.Name] || !key.Null && !key.IsInteger()
		own = append(own, key.Field(!w.textKeys[key.Name]))
	}
	if outer := w.outer.File.Request.View; !outer.ParquetOnly {
		own = joinFields(outer.Fields, own)
	}
	return view.View{Fields: own}
}

// checkArchivedLog refuses a member that shows the archive to hold a table whose files are not just its rows.
func checkArchivedLog(name string, r io.Reader) error {
	const longestCommit = 64 << 20
	switch folder := path.Base(path.Dir(name)); {
	case folder == ".hoodie":
		return otherTable(path.Dir(path.Dir(name))+"/", "Hudi")
	case folder != "_delta_log":
		return nil
	case strings.HasSuffix(name, ".json"):
		text, err := io.ReadAll(io.LimitReader(r, longestCommit))
		if err != nil || len(text) < longestCommit && !bytes.Contains(text, []byte(`"remove"`)) && !bytes.Contains(text, []byte("physicalName")) {
			return err
		}
	case !strings.Contains(name, ".checkpoint."):
		return nil
	}
	return errors.New("it holds a Delta table that only its log can make sense of; unpack it, and read the folder")
}

func tarError(err error) error { return &codec.Error{Layer: "tar", Err: err} }

// An archiveSource is the bytes of an archive. It remembers how they ended.
type archiveSource struct {
	r   *bufio.Reader
	err error
}

func (s *archiveSource) Read(p []byte) (int, error) {
	n, err := s.r.Read(p)
	if n < len(p) {
		s.err = err
	}
	return n, err
}

// passEnd follows the end of one archive, and reports whether another comes after the padding.
func (s *archiveSource) passEnd() (more bool, _ error) {
	if s.err != nil {
		// The library takes a cut between members for the end, which is two blocks of zeros.
		return false, io.ErrUnexpectedEOF
	}
	for {
		block, err := s.r.Peek(codec.TarBlockSize)
		switch {
		case len(bytes.TrimLeft(block, "\x00")) > 0:
			return true, nil
		case err == io.EOF:
			return false, nil
		case err != nil:
			s.err = err
			return false, err
		}
		_, _ = s.r.Discard(len(block)) // it has been peeked at
	}
}

// blame prefers a failure below the archive.
func (s *archiveSource) blame(err error) error {
	switch {
	case s.err != nil && s.err != io.EOF: //nolint:errorlint // a wrapped EOF is a failure
		return s.err
	case errors.Is(err, tar.ErrHeader):
		return tarError(errors.New("a header is corrupt"))
	}
	return tarError(err)
}

// A memberReader reads one member as it is stored.
type memberReader struct {
	archive *tar.Reader
	source  *archiveSource
}

func (r memberReader) Read(p []byte) (int, error) {
	n, err := r.archive.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		err = r.source.blame(err)
	}
	return n, err
}
