package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/store"
)

const (
	// DatasetName is the name of a dataset's manifest in its folder.
	DatasetName = "_manifest.json"
	// DatasetVersion is the format of it that this release writes, and the newest that it reads.
	DatasetVersion = 2
	// Bookkeeping is the folder of all else that is not data. No name in it has an ending, so that a
	// glob such as **/*.ndjson passes over them.
	Bookkeeping = "_weir"
)

// A Dataset is the manifest of version 2. Its fields are a stored format.
//
// It names lists, and the lists name the files, all in byte order of their paths. A commit writes
// anew only the lists that it changes, and a reader holds only a few at a time.
type Dataset struct {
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

	// PartitionBy holds the keys of the partitions' folders, outermost first, as they are spelled there.
	PartitionBy []string `json:"partition_by,omitempty"`
	// Swept is the partition after which the next commit looks for deleted ones.
	Swept string `json:"swept,omitempty"`

	// Runs holds the fingerprints of the latest runs that must not be repeated, oldest first.
	Runs []string `json:"runs,omitempty"`
	// Position is how far a follower has read, and Columns what a table's files have.
	Position json.RawMessage `json:"position,omitempty"`
	Columns  json.RawMessage `json:"columns,omitempty"`

	// Job is the id of the cluster job whose manifest.json describes the same files, if there is one.
	Job string `json:"job,omitempty"`
	// Rejects are those that cluster jobs keep beside the data.
	Rejects []File     `json:"rejects,omitempty"`
	Lists   []FileList `json:"lists"`
}

// ReadDataset blocks until it has read the manifest of the dataset in dir. It also returns the
// tag for Store.PutIf. The names in the result are safe to join to dir.
func ReadDataset(ctx context.Context, s *store.Store, dir string) (d *Dataset, tag string, err error) {
	name := store.Join(dir, DatasetName)
	text, tag, err := readFile(ctx, s, name)
	if err != nil {
		return nil, "", err
	}
	d, err = decodeDataset(text)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", store.Display(name), err)
	}
	return d, tag, nil
}

func decodeDataset(text []byte) (*Dataset, error) {
	var d Dataset
	err := json.Unmarshal(text, &d)
	if err != nil && d.Version <= DatasetVersion { // a later version's fields may have other types
		return nil, fmt.Errorf("cannot be read as a manifest: %w", err)
	}
	return &d, d.check()
}

func (d *Dataset) check() error {
	switch {
	case d.Version > DatasetVersion:
		return fmt.Errorf("manifest version %d needs a later release of weir", d.Version)
	case d.Version < DatasetVersion || d.Commit < 1 || d.Next < 0:
		return errors.New("not the manifest of a dataset: it needs a version and a commit")
	}
	var files int64
	for i, list := range d.Lists {
		switch {
		case !ValidName(list.Name) || !strings.HasPrefix(list.Name, listPrefix):
			return fmt.Errorf("%q is not the name of a list", list.Name)
		case list.Files < 1 || list.First > list.Last || i > 0 && list.First <= d.Lists[i-1].Last:
			return fmt.Errorf("%s is empty or out of order", list.Name)
		}
		files += int64(list.Files)
	}
	if files != d.Files {
		return fmt.Errorf("its lists hold %d files, not %d", files, d.Files)
	}
	for _, f := range d.Rejects {
		if err := f.check(ValidName); err != nil {
			return err
		}
	}
	return nil
}

// Includes reports whether the commit with this ID is the last, or one of the few before.
func (d *Dataset) Includes(id string) bool { return d.ID == id || slices.Contains(d.Earlier, id) }

// Encode returns the text of the manifest.
func (d *Dataset) Encode() ([]byte, error) {
	text, err := json.Marshal(d)
	return append(text, '\n'), err
}

// PartitionOf returns the folders in the path of a dataset's file, with the last slash. It is empty
// if the dataset is not partitioned.
func PartitionOf(name string) string {
	partition, _ := path.Split(name)
	return partition
}

// IsPart reports whether name is a path that a dataset's file can have: part-…, under any number of
// folders KEY=VALUE.
func IsPart(name string) bool {
	partition, base := path.Split(name)
	for folder := range strings.SplitAfterSeq(partition, "/") {
		if folder != "" && (!strings.Contains(folder, "=") || !ValidName(strings.TrimSuffix(folder, "/"))) {
			return false
		}
	}
	return strings.HasPrefix(base, PartPrefix) && ValidName(base)
}

// PartName returns the name of the file with this number, without its endings. Past six digits a
// letter gives the length, so that the order of names stays that of numbers.
func PartName(number int64) string {
	digits := fmt.Sprintf("%06d", number)
	if extra := len(digits) - 6; extra > 0 {
		return fmt.Sprintf("%s%c%s", PartPrefix, 'a'+extra-1, digits)
	}
	return PartPrefix + digits
}
