package format

import (
	"path"
	"strings"

	"github.com/weir-streams/weir/internal/store"
)

// A Name is a format as --from and --to spell it.
type Name string

// The formats that have names.
const (
	NameJSON    Name = "json"
	NameCSV     Name = "csv"
	NameTSV     Name = "tsv"
	NameParquet Name = "parquet"
)

// IsTable reports whether the format has columns.
func (n Name) IsTable() bool { return n != "" && n != NameJSON }

// ByEnding returns the format that the name of a file or folder promises, or "". It looks past the
// endings of compression and encryption, and past the query of a URL.
func ByEnding(name string) Name {
	if store.KindOf(name) == store.HTTP {
		name, _, _ = strings.Cut(name, "?")
	}
	name = strings.ToLower(strings.TrimRight(name, `/\`))
	for {
		switch ending := path.Ext(name); ending {
		case ".age", ".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz":
			name = strings.TrimSuffix(name, ending)
		case ".csv", ".tsv", ".parquet":
			return Name(ending[1:])
		case ".json", ".ndjson", ".jsonl":
			return NameJSON
		default:
			return ""
		}
	}
}
