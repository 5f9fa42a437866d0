// Package schema checks values against a JSON Schema, of draft 2020-12 or 7, and says which columns a
// schema describes.
//
// google/jsonschema-go says whether a schema is well formed, and finds the files that it refers to. It
// judges no value, since it takes numbers for doubles and needs each value as maps and slices. A schema
// is compiled to nodes that a [Checker] tests straight on the tape, and TestTapeAgreesWithLibrary holds
// the two equal where doubles do no harm.
package schema

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/weir-streams/weir/internal/codec"
)

// maxFileSize bounds one file of a schema, so that an input given by mistake is refused quickly.
const maxFileSize = 16 << 20

// A Source is the text of a schema and of all that it refers to, so it can be compiled on any machine.
// Its JSON is a stored format.
type Source struct {
	URI   string            `json:"uri"`   // of the schema itself
	Texts map[string]string `json:"texts"` // by URI
}

// Read reads the schema in a file, and the local files that its references lead to. It fails if
// [Compile] would.
func Read(name string) (*Source, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	uri := &url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(absolute))}
	text, err := readText(name)
	if err != nil {
		return nil, err
	}
	source := &Source{URI: uri.String(), Texts: map[string]string{uri.String(): text}}
	_, err = compile(source, func(wanted, rootID *url.URL) (string, error) {
		file, err := locate(wanted, rootID, filepath.Dir(absolute))
		if err != nil {
			return "", err
		}
		return readText(file)
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return source, nil
}

// locate returns the file for a reference. Schemas are often named by a URL in $id and kept side by
// side, so what is near the first one's URL is looked for near its file.
func locate(wanted, rootID *url.URL, folder string) (string, error) {
	switch {
	case wanted.Scheme == "file" && wanted.Host == "":
		if drive := filepath.FromSlash(strings.TrimPrefix(wanted.Path, "/")); filepath.IsAbs(drive) {
			return drive, nil
		}
		return filepath.FromSlash(wanted.Path), nil
	case wanted.Scheme == rootID.Scheme && wanted.Host == rootID.Host && wanted.Path != "":
		relative, err := filepath.Rel(path.Dir(path.Join("/", rootID.Path)), wanted.Path)
		return filepath.Join(folder, relative), err
	}
	return "", errors.New("$ref reaches local files, never the network")
}

// readText takes a byte order mark and UTF-16 as inputs do.
func readText(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close() //nolint:errcheck // only read
	decoded, err := codec.NewReader(file, codec.Options{})
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	defer decoded.Close()
	text, err := io.ReadAll(io.LimitReader(decoded, maxFileSize+1))
	if err == nil && len(text) > maxFileSize {
		err = fmt.Errorf("a schema cannot be over %d MiB", maxFileSize>>20)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return strings.TrimPrefix(string(text), "\ufeff"), nil
}
