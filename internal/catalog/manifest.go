// Package catalog is the stored record of which files in a folder, or under an s3:// prefix, make
// up a result. It reads, edits and verifies that record; package dataset commits it.
//
// Version 2, [Dataset], describes a dataset. Version 1, [Manifest], is the manifest.json of a
// cluster job.
package catalog

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-streams/weir/internal/store"
)

const (
	// Name is the name of a version 1 manifest in its folder.
	Name = "manifest.json"
	// PartPrefix starts the name of every part, and of nothing else in the folder.
	PartPrefix = "part-"
	// Version is the format of that file.
	Version = 1
)

// A Manifest describes the result of a cluster job. Its fields are a stored format.
type Manifest struct {
	Version int    `json:"version"`
	Job     string `json:"job"`
	Program string `json:"program"`
	Lines   bool   `json:"lines"`   // each record of a part is one line
	Records int64  `json:"records"` // in all parts
	Size    int64  `json:"size"`    // of all parts
	Parts   []File `json:"parts"`   // in input order
	Rejects []File `json:"rejects,omitempty"`
}

// A File is a part, or the rejects of one.
type File struct {
	Name    string `json:"name"` // in the manifest's folder, with slashes
	Size    int64  `json:"size"` // as stored
	Records int64  `json:"records"`
	SHA256  string `json:"sha256"` // in hex, of the bytes as stored
	// Unlined says, in a dataset, that the records are not one a line.
	Unlined bool `json:"unlined,omitempty"`
}

func (f File) check(validName func(string) bool) error {
	digest, err := hex.DecodeString(f.SHA256)
	switch {
	case !validName(f.Name):
		return fmt.Errorf("%q is not the name of a file in the manifest's folder", f.Name)
	case f.Size < 0 || f.Records < 0 || err != nil || len(digest) != sha256.Size:
		return fmt.Errorf("%s needs a size, a record count and a SHA-256 in hex", f.Name)
	}
	return nil
}

// Files returns the parts and then the rejects, in a new slice.
func (m *Manifest) Files() []File { return slices.Concat(m.Parts, m.Rejects) }

// ByName orders files as a manifest does.
func ByName(a, b File) int { return strings.Compare(a.Name, b.Name) }

// Total sums the sizes and the records of files.
func Total(files []File) (size, records int64) {
	for _, f := range files {
		size, records = size+f.Size, records+f.Records
	}
	return size, records
}

// Read blocks until it has read the manifest called name. The names in the result are safe to
// join to its folder.
func Read(ctx context.Context, s *store.Store, name string) (*Manifest, error) {
	text, _, err := readFile(ctx, s, name)
	if err != nil {
		return nil, err
	}
	m, err := decode(bytes.NewReader(text))
	if err != nil {
		return nil, formatError{fmt.Errorf("%s: %w", store.Display(name), err)}
	}
	return m, nil
}

// A formatError is about a file that could be read, but is not a manifest.
type formatError struct{ error }

// readFile is Store.Get for text that an editor may have saved with a byte order mark.
func readFile(ctx context.Context, s *store.Store, name string) (text []byte, tag string, err error) {
	text, tag, err = s.Get(ctx, name)
	if err == nil {
		text, _, err = transform.Bytes(xunicode.BOMOverride(transform.Nop), text)
	}
	return text, tag, err
}

func decode(r io.Reader) (*Manifest, error) {
	var m Manifest
	d := json.NewDecoder(r)
	err := d.Decode(&m)
	switch {
	case m.Version > Version: // whose fields may have other types
		return nil, fmt.Errorf("manifest version %d needs a later release of weir", m.Version)
	case err != nil:
		return nil, fmt.Errorf("cannot be read as a manifest: %w", err)
	case m.Version < 1 || len(m.Parts) == 0:
		return nil, errors.New("not a manifest: it needs a version and parts")
	}
	if _, err := d.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("not a manifest: more follows its first value")
	}
	seen := map[string]bool{}
	for _, f := range m.Files() {
		if err := f.check(ValidName); err != nil {
			return nil, err
		}
		if seen[f.Name] {
			return nil, fmt.Errorf("%s is listed twice", f.Name)
		}
		seen[f.Name] = true
	}
	return &m, nil
}

// ValidName reports whether name, joined to a folder on any system, is a file directly in it.
func ValidName(name string) bool {
	return filepath.IsLocal(name) && strings.Trim(name, ". ") != "" &&
		!strings.ContainsAny(name, `/\:`) && !strings.ContainsFunc(name, unicode.IsControl)
}

// Write blocks until m is published in dir, whole or not at all.
func (m *Manifest) Write(ctx context.Context, s *store.Store, dir string) error {
	out, err := s.Create(ctx, store.Join(dir, Name))
	if err != nil {
		return err
	}
	e := json.NewEncoder(out)
	e.SetEscapeHTML(false)
	e.SetIndent("", "  ")
	if err := e.Encode(m); err != nil {
		return errors.Join(err, out.Abort())
	}
	return out.Commit()
}
