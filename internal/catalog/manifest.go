package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/store"
)

const (
	// ManifestName is the name of a dataset's manifest in its folder.
	ManifestName = "_manifest.json"
	// manifestVersion is the format of it that this release writes, and the newest that it reads.
	manifestVersion = 3
)

// A Manifest describes a dataset, whatever version it was stored in. Its fields are a stored format.
//
// It names lists, and the lists name the files, all in byte order of their paths. A commit writes
// anew only the lists that it changes, and a reader holds only a few at a time.
type Manifest struct {
	Version int `json:"version"`
	// Commit counts the commits, those that were given up included. ID stands for the last that was
	// not given up, and is empty if there is none.
	Commit int64  `json:"commit"`
	ID     string `json:"id"`
	// Earlier holds the IDs of the few commits before, oldest first. By them a run learns that another
	// has completed its commit, and has gone on.
	Earlier []string `json:"earlier,omitempty"`
	// Replaced is the last commit that replaced files.
	Replaced int64 `json:"replaced,omitempty"`

	Files   int64 `json:"files"`
	Records int64 `json:"records"`
	Size    int64 `json:"size"`
	// Next is the number of the next file. No number is used again.
	Next int64 `json:"next"`

	Layout
	// Kinds is File.Kinds of a recent file whose keys are not null. It stands in for those of a lost list.
	Kinds string `json:"kinds,omitempty"`
	// Swept is the partition after which the next commit looks for deleted ones.
	Swept string `json:"swept,omitempty"`

	// These are the notes. NoteTaken can be large, so Taken names a file in Bookkeeping that holds it.
	Runs     json.RawMessage `json:"runs,omitempty"`
	Position json.RawMessage `json:"position,omitempty"`
	Taken    string          `json:"taken,omitempty"`

	// Job is set if a manifest of version 1 describes the same files. Rejects lie beside the data of such a job.
	Job     string     `json:"job,omitempty"`
	Rejects []File     `json:"rejects,omitempty"`
	Lists   []FileList `json:"lists"`

	// unlisted holds files, in order, that count among the totals and that the next commit takes into the lists.
	unlisted []File
}

// ReadManifest blocks until it has read the manifest of the dataset in dir. It also returns the
// tag for Store.PutIf. The names in the result are safe to join to dir.
func ReadManifest(ctx context.Context, s *store.Store, dir string) (m *Manifest, tag string, err error) {
	name := store.Join(dir, ManifestName)
	text, tag, err := readFile(ctx, s, name)
	if err != nil {
		return nil, "", err
	}
	m, err = decodeManifest(text)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", store.Display(name), err)
	}
	return m, tag, nil
}

func decodeManifest(text []byte) (*Manifest, error) {
	var m Manifest
	err := json.Unmarshal(text, &m)
	if err != nil && m.Version <= manifestVersion { // a later version's fields may have other types
		return nil, fmt.Errorf("cannot be read as a manifest: %w", err)
	}
	m.upgrade()
	return &m, m.check()
}

// upgrade fills in what version 2 did not store.
func (m *Manifest) upgrade() {
	if m.Version == 2 && len(m.Lists) > 0 {
		named := layoutOf(m.Lists[0].First)
		m.Format, m.Compress, m.Encrypted = named.Format, named.Compress, named.Encrypted
	}
}

// layoutOf returns what the endings of a file's name tell.
func layoutOf(name string) (l Layout) {
	_, endings, _ := strings.Cut(path.Base(name), ".")
	l.Format, _, _ = strings.Cut(endings, ".")
	compression, encrypted := codec.ForName(name)
	if compression.Ending() != "" {
		l.Compress = string(compression)
	}
	l.Encrypted = encrypted
	return l
}

func (m *Manifest) check() error {
	switch {
	case m.Version > manifestVersion:
		return fmt.Errorf("manifest version %d needs a later release of weir", m.Version)
	case m.Version < 2 || m.Commit < 1 || m.Next < 0:
		return errors.New("not the manifest of a dataset: it needs a version and a commit")
	case m.Taken != "" && !validName(m.Taken):
		return fmt.Errorf("%q is not the name of a file in %s", m.Taken, Bookkeeping)
	}
	var files int64
	for i, list := range m.Lists {
		switch {
		case !validName(list.Name) || !strings.HasPrefix(list.Name, listPrefix):
			return fmt.Errorf("%q is not the name of a list", list.Name)
		case list.Files < 1 || list.First > list.Last || i > 0 && list.First <= m.Lists[i-1].Last:
			return fmt.Errorf("%s is empty or out of order", list.Name)
		}
		files += int64(list.Files)
	}
	if files != m.Files {
		return fmt.Errorf("its lists hold %d files, not %d", files, m.Files)
	}
	for _, f := range m.Rejects {
		if err := f.check(validName); err != nil {
			return err
		}
	}
	return nil
}

// bookkeeping returns the names of the files in Bookkeeping that m needs.
func (m *Manifest) bookkeeping() map[string]bool {
	names := map[string]bool{m.Taken: m.Taken != ""}
	for _, list := range m.Lists {
		names[list.Name] = true
	}
	return names
}

// includes reports whether the commit with this ID is the last, or one of the few before.
func (m *Manifest) includes(id string) bool { return m.ID == id || slices.Contains(m.Earlier, id) }

// Encode returns the text of the manifest.
func (m *Manifest) Encode() ([]byte, error) {
	text, err := json.Marshal(m)
	return append(text, '\n'), err
}

// listReaching returns the index of the first list that holds name or a later one.
func (m *Manifest) listReaching(name string) int {
	return sort.Search(len(m.Lists), func(i int) bool { return m.Lists[i].Last >= name })
}

// listsWithin returns the lists that may hold a path which begins with prefix and is not before from.
func (m *Manifest) listsWithin(prefix, from string) []FileList {
	lists := m.Lists[m.listReaching(max(prefix, from)):]
	return lists[:sort.Search(len(lists), func(i int) bool { return lists[i].First > prefix+"\xff" })]
}

// partitionsAfter returns some of the partitions that follow after, at the cost of reading one list,
// and whether there are more.
func (m *Manifest) partitionsAfter(ctx context.Context, s *store.Store, dir, after string) (partitions []string, more bool, err error) {
	if after != "" {
		after += "\xff" // past its files
	}
	i := m.listReaching(after)
	if i == len(m.Lists) {
		return nil, false, nil
	}
	files, err := m.Lists[i].Read(ctx, s, dir)
	for _, f := range files {
		if f.Name > after {
			partitions = append(partitions, PartitionOf(f.Name))
		}
	}
	return slices.Compact(partitions), i+1 < len(m.Lists), err
}
