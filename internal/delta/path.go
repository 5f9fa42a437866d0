package delta

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/view"
)

// unescapePath undoes the escapes of a URI, once. One that is malformed is left as it is.
func unescapePath(uri string) string {
	if plain, err := url.PathUnescape(uri); err == nil {
		return plain
	}
	return uri
}

// escapePath returns the URI for the path of a file within the table.
func escapePath(name string) string {
	// A colon could be taken for the end of a scheme, and some readers take a plus for a space.
	return strings.NewReplacer(":", "%3A", "+", "%2B").Replace((&url.URL{Path: name}).EscapedPath())
}

// isWithin reports whether a path that is joined to a folder stays in it.
func isWithin(name string) bool { return fs.ValidPath(name) && filepath.IsLocal(name) }

// locate returns the name by which the store knows a file of the log, and whether that lies in the table's
// folder. The protocol allows an absolute URI, as in a shallow clone, and weir follows one that is of the
// table's own kind: a table in a bucket cannot have a local file read.
func (t *Table) locate(uri string) (name string, within bool, _ error) {
	scheme, rest, found := strings.Cut(uri, ":/")
	if !found || strings.ContainsAny(scheme, "/=%") {
		scheme, rest = "", uri
	}
	rest = unescapePath(rest)
	local := store.KindOf(t.dir) == store.Local
	switch {
	case scheme == "" && isWithin(path.Clean(rest)):
		return t.dir + path.Clean(rest), true, nil
	case local && scheme == "" && path.IsAbs(rest):
		return rest, false, nil
	case local && scheme == "file":
		name = strings.TrimLeft(rest, "/")
		if filepath.VolumeName(name) == "" {
			name = "/" + name
		}
		return name, false, nil
	case !local && (scheme == "s3" || scheme == "s3a" || scheme == "s3n"):
		return "s3:/" + rest, false, nil
	}
	return "", false, fmt.Errorf("its Delta log names the file %q, which is neither within the table nor an absolute path on the same store", store.Display(uri))
}

// vectorURI returns the file that holds a deletion vector, or "" if the log does.
func (v *deletionVector) vectorURI() (string, error) {
	const encodedUUID = 20
	switch text := v.PathOrInlineDv; {
	case v.StorageType == "i":
		return "", nil
	case v.StorageType == "p" && text != "":
		return text, nil
	case v.StorageType == "u" && len(text) >= encodedUUID:
		folder, encoded := text[:len(text)-encodedUUID], text[len(text)-encodedUUID:]
		id, err := decodeZ85(encoded)
		if err != nil {
			return "", err
		}
		return escapePath(path.Join(folder, "deletion_vector_"+formatUUID(id)+".bin")), nil
	}
	return "", fmt.Errorf("a deletion vector of the kind %q cannot be found", v.StorageType)
}

func formatUUID(id []byte) string {
	digits := hex.EncodeToString(id)
	return strings.Join([]string{digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]}, "-")
}

// deletions returns where the reader of a file finds its deletion vector, which may be nil.
func (t *Table) deletions(v *deletionVector) (*view.Deletions, error) {
	if v == nil {
		return nil, nil
	}
	d := &view.Deletions{Size: v.SizeInBytes, Count: v.Cardinality}
	uri, err := v.vectorURI()
	switch {
	case err != nil:
	case uri == "":
		d.Inline, err = decodeZ85(v.PathOrInlineDv)
		d.Inline = d.Inline[:max(min(int64(len(d.Inline)), d.Size), 0)] // the rest is padding
	default:
		d.Offset = 1 // after the byte that gives the version of the file
		if v.Offset != nil {
			d.Offset = *v.Offset
		}
		d.File, _, err = t.locate(uri)
	}
	return d, err
}

// decodeZ85 reads ZeroMQ's Base85, in which five characters stand for four bytes.
func decodeZ85(text string) (decoded []byte, _ error) {
	const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	malformed := errors.New("a deletion vector is not in Base85")
	if len(text)%5 != 0 {
		return nil, malformed
	}
	for ; text != ""; text = text[5:] {
		var word uint64
		for i := range 5 {
			digit := strings.IndexByte(digits, text[i])
			word = word*85 + uint64(digit)
			if digit < 0 || word > math.MaxUint32 {
				return nil, malformed
			}
		}
		decoded = binary.BigEndian.AppendUint32(decoded, uint32(word))
	}
	return decoded, nil
}
