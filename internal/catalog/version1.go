package catalog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Version1Name is the name of a manifest of version 1, which cluster jobs once wrote.
const Version1Name = "manifest.json"

// version1 is what such a manifest holds.
type version1 struct {
	Version int    `json:"version"`
	Job     string `json:"job"`
	Lines   bool   `json:"lines"`   // each record of a part is one line
	Records int64  `json:"records"` // in all parts
	Size    int64  `json:"size"`    // of all parts
	Parts   []File `json:"parts"`
	Rejects []File `json:"rejects"`
}

// errForeign marks the error for a file that could be read, but is not a manifest.
var errForeign = errors.New("it is not weir's")

// decodeVersion1 returns a Manifest that has had no commit, and whose files are in no list yet.
func decodeVersion1(text []byte) (*Manifest, error) {
	var m version1
	decoder := json.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&m)
	switch {
	case m.Version > 1: // whose fields may have other types
		return nil, fmt.Errorf("manifest version %d needs a later release of weir", m.Version)
	case err != nil:
		return nil, fmt.Errorf("cannot be read as a manifest: %w", err)
	case m.Version < 1 || len(m.Parts) == 0:
		return nil, errors.New("not a manifest: it needs a version and parts")
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("not a manifest: more follows its first value")
	}
	seen := map[string]bool{}
	for _, f := range slices.Concat(m.Parts, m.Rejects) {
		if err := f.check(validName); err != nil {
			return nil, err
		}
		if seen[f.Name] {
			return nil, fmt.Errorf("%s is listed twice", f.Name)
		}
		seen[f.Name] = true
	}
	slices.SortFunc(m.Parts, ByName)
	for i := range m.Parts {
		m.Parts[i].Unlined = !m.Lines
	}
	files := int64(len(m.Parts))
	return &Manifest{
		Files: files, Size: m.Size, Records: m.Records, Next: files, Layout: layoutOf(m.Parts[0].Name),
		Job: cmp.Or(m.Job, "unknown"), Rejects: m.Rejects, unlisted: m.Parts,
	}, nil
}
