package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/view"
)

// PartPrefix starts the name of every data file that weir writes.
const PartPrefix = "part-"

// Bookkeeping is the folder of all else that is not data. No name in it has an ending, so that a
// glob such as **/*.ndjson passes over them.
const Bookkeeping = "_weir"

// A File is one data file of a lake. Lists store it.
type File struct {
	Name    string `json:"name"` // its path in the lake, with slashes
	Size    int64  `json:"size"` // as stored
	Records int64  `json:"records"`
	SHA256  string `json:"sha256"` // in hex, of the bytes as stored
	// Unlined says that the records are not one a line.
	Unlined bool `json:"unlined,omitempty"`
	// Kinds has a letter for each folder in Name, which says how its text gives the value of its key.
	// It is empty if that is not known.
	Kinds string `json:"kinds,omitempty"`

	// A catalog whose files other engines write sets these. Keys is the partition as weir would spell its
	// folders, wherever the file lies, and View is what a reader must know of the file.
	Keys string     `json:"-"`
	View *view.View `json:"-"`
}

// The letters of File.Kinds.
const (
	KindString  = 's'
	KindEmpty   = 'e' // the empty string, which lies in the folder of null
	KindLiteral = 'l' // a number, a boolean or null
)

// Partition returns the folders of the file's partition, with the last slash, or "" if it has none.
func (f File) Partition() string {
	if f.View != nil {
		return f.Keys
	}
	return PartitionOf(f.Name)
}

// Fields returns the keys of the file's partition with the values that they were written with, or nil
// if those are not known.
func (f File) Fields() []view.Field {
	if f.View != nil {
		return f.View.Fields
	}
	keys := view.KeysOf(f.Name)
	if len(keys) != len(f.Kinds) {
		return nil
	}
	var fields []view.Field
	for i, key := range keys {
		field := key.Field(false)
		switch {
		case f.Kinds[i] == KindEmpty:
			field.JSON = `""`
		case f.Kinds[i] == KindLiteral && isLiteral(key.Value):
			field.JSON = key.Value
		}
		fields = append(fields, field)
	}
	return fields
}

func isLiteral(text string) bool {
	return json.Valid([]byte(text)) && !strings.ContainsAny(text, "\"[{ \t\r\n")
}

func (f File) check(isValid func(string) bool) error {
	digest, err := hex.DecodeString(f.SHA256)
	switch {
	case !isValid(f.Name):
		return fmt.Errorf("%q is not the name of a file in the manifest's folder", f.Name)
	case f.Size < 0 || f.Records < 0 || err != nil || len(digest) != sha256.Size:
		return fmt.Errorf("%s needs a size, a record count and a SHA-256 in hex", f.Name)
	}
	return nil
}

// ByName orders files as a manifest does.
func ByName(a, b File) int { return strings.Compare(a.Name, b.Name) }

// Total sums the sizes and the records of files.
func Total(files []File) (size, records int64) {
	for _, f := range files {
		size, records = size+f.Size, records+f.Records
	}
	return size, records
}

// validName reports whether name, joined to a folder on any system, is a file directly in it.
func validName(name string) bool {
	return filepath.IsLocal(name) && strings.Trim(name, ". ") != "" &&
		!strings.ContainsAny(name, `/\:`) && !strings.ContainsFunc(name, unicode.IsControl)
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
		if folder != "" && (!strings.Contains(folder, "=") || !validName(strings.TrimSuffix(folder, "/"))) {
			return false
		}
	}
	return strings.HasPrefix(base, PartPrefix) && validName(base)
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

// ValidPath reports whether name, joined to a folder on any system, is inside it.
func ValidPath(name string) bool {
	for element := range strings.SplitSeq(name, "/") {
		if !validName(element) {
			return false
		}
	}
	return true
}

// Location returns the name by which the file of the lake in dir is opened. Another engine's table may
// have files that lie elsewhere.
func (f File) Location(dir string) string {
	if store.KindOf(f.Name) != store.Local || filepath.IsAbs(f.Name) {
		return f.Name
	}
	return store.Join(dir, f.Name)
}

// Prefix returns what store.Join puts before a name in dir.
func Prefix(dir string) string { return strings.TrimSuffix(store.Join(dir, "x"), "x") }

// isHidden reports whether the last name in a path is one that readers of a folder pass over.
func isHidden(name string) bool {
	base := path.Base(name)
	return name != "" && (base[0] == '.' || base[0] == '_' || base == "lost+found")
}
