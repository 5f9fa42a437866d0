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

// AppendFolder appends "KEY=VALUE/" to the path of a partition, with both escaped as Hive does it.
// An empty value is null, since Spark cannot read "KEY=". It fails if the key is empty or a name would be too long.
func AppendFolder(path, key, value []byte) ([]byte, error) {
	if len(key) == 0 {
		return path, errors.New("a partition's key is empty")
	}
	start := len(path)
	// Readers pass over a folder that begins like a hidden one.
	path = append(appendEscaped(path, key, key[0] == '_' || key[0] == '.'), '=')
	if len(value) == 0 {
		path = append(path, NullFolder...)
	} else {
		// DuckDB takes NULL, in any case, for null too.
		path = appendEscaped(path, value, string(value) == NullFolder || len(value) == 4 && bytes.EqualFold(value, []byte("null")))
	}
	if len(path)-start > maxFolder || len(path) >= maxPartition {
		return path[:start], fmt.Errorf("the value of the partition key %.64q is too long for a folder's name", key)
	}
	return append(path, '/'), nil
}

// escaped marks the bytes that Hive's FileUtils.escapePathName does not leave as they are.
var escaped = func() (set [256]bool) {
	special := "\"#%'*/:=?\\\x7f{[]^"
	if runtime.GOOS == "windows" {
		special += " <>|"
	}
	for c := range set {
		set[c] = c < ' ' || strings.IndexByte(special, byte(c)) >= 0
	}
	return set
}()

// appendEscaped percent-encodes text. With disguise, its first byte is encoded whatever it is.
func appendEscaped(path, text []byte, disguise bool) []byte {
	const hex = "0123456789ABCDEF"
	for i, c := range text {
		// A name may not hold the control characters from U+0080 to U+009F either.
		control := c == 0xc2 && i+1 < len(text) && text[i+1] < 0xa0 || c < 0xa0 && i > 0 && text[i-1] == 0xc2
		dropped := c == '.' && i == len(text)-1 && runtime.GOOS == "windows"
		if escaped[c] || control || dropped || disguise && i == 0 {
			path = append(path, '%', hex[c>>4], hex[c&15])
		} else {
			path = append(path, c)
		}
	}
	return path
}
