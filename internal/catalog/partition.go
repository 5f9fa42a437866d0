package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"strings"
)

const (
	// NullFolder is how Hive spells null in a folder's name.
	NullFolder = "__HIVE_DEFAULT_PARTITION__"
	// maxFolder is the longest name that common file systems take.
	maxFolder = 255
	// maxPartition leaves room for the dataset's name and the file's in the 1,024 bytes of an S3 key.
	maxPartition = 768
)

// AppendFolder appends "KEY=VALUE/" to the path of a partition, with both escaped.
// An empty value is null, since Spark cannot read "KEY=". It fails if the key is empty or a name would be too long.
func (e *Escapes) AppendFolder(path, key, value []byte) ([]byte, error) {
	if len(key) == 0 {
		return path, errors.New("a partition's key is empty")
	}
	start := len(path)
	// Readers pass over a folder that begins like a hidden one.
	path = append(e.appendEscaped(path, key, key[0] == '_' || key[0] == '.'), '=')
	if len(value) == 0 {
		path = append(path, NullFolder...)
	} else {
		// DuckDB takes NULL, in any case, for null too.
		path = e.appendEscaped(path, value, string(value) == NullFolder || len(value) == 4 && bytes.EqualFold(value, []byte("null")))
	}
	if len(path)-start > maxFolder || len(path) >= maxPartition {
		return path[:start], fmt.Errorf("the value of the partition key %.64q is too long for a folder's name", key)
	}
	return append(path, '/'), nil
}

// Escapes marks the bytes that the name of a folder does not have as they are.
type Escapes [256]bool

const hiveSpecial = "\"#%'*/:=?\\\x7f{[]^"

var (
	// HiveEscapes are those of Hive's FileUtils.escapePathName.
	HiveEscapes = newEscapes(hiveSpecial)
	// DeltaEscapes are all that a URI might escape again. Engines differ in which they do, and delta-rs
	// does not know a file that it has removed by another spelling of its path than the one that added it.
	DeltaEscapes = newEscapes(hiveSpecial + " !$&()+,;<>@`|}")
)

func newEscapes(special string) *Escapes {
	if runtime.GOOS == "windows" {
		special += " <>|"
	}
	var set Escapes
	for c := range set {
		set[c] = c < ' ' || strings.IndexByte(special, byte(c)) >= 0
	}
	return &set
}

// Escapes returns those of the folders of a lake with this layout.
func (l Layout) Escapes() *Escapes {
	if l.Delta {
		return DeltaEscapes
	}
	return HiveEscapes
}

// appendEscaped percent-encodes text. With disguise, its first byte is encoded whatever it is.
func (e *Escapes) appendEscaped(path, text []byte, disguise bool) []byte {
	const hex = "0123456789ABCDEF"
	for i, c := range text {
		// A name may not hold the control characters from U+0080 to U+009F either.
		control := c == 0xc2 && i+1 < len(text) && text[i+1] < 0xa0 || c < 0xa0 && i > 0 && text[i-1] == 0xc2
		dropped := c == '.' && i == len(text)-1 && runtime.GOOS == "windows"
		if e[c] || control || dropped || disguise && i == 0 {
			path = append(path, '%', hex[c>>4], hex[c&15])
		} else {
			path = append(path, c)
		}
	}
	return path
}
