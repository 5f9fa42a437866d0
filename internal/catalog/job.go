package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-streams/weir/internal/store"
)

const (
	// Name is the name of a version 1 manifest in its folder.
	Name = "manifest.json"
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

// Files returns the parts and then the rejects, in a new slice.
func (m *Manifest) Files() []File { return slices.Concat(m.Parts, m.Rejects) }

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

// sortedParts returns the parts as a dataset lists them.
func (m *Manifest) sortedParts() []File {
	parts := slices.SortedFunc(slices.Values(m.Parts), ByName)
	for i := range parts {
		parts[i].Unlined = !m.Lines
	}
	return parts
}

// asDataset returns what a dataset that takes over the parts knows of them, apart from their list.
func (m *Manifest) asDataset() Dataset {
	return Dataset{Next: int64(len(m.Parts)), Layout: LayoutOf(m.Parts[0].Name), Job: m.Job, Rejects: m.Rejects}
}
