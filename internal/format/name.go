package format

import (
	"bytes"
	"errors"
	"path"
	"strings"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/store"
)

// A Name is a format as --from and --to spell it.
type Name string

// The formats that have names. The declaration of each option, in job.Definition, lists those that it takes.
const (
	NameJSON    Name = "json"
	NameCSV     Name = "csv"
	NameTSV     Name = "tsv"
	NameParquet Name = "parquet"

	NameContainer Name = "container" // is only read, and no ending promises it
	NameDelta     Name = "delta"     // is Parquet files with a Delta log
)

// IsTable reports whether the format has columns.
func (n Name) IsTable() bool { return n != "" && n != NameJSON && n != NameContainer }

// IsParquet reports whether the files of the format are Parquet.
func (n Name) IsParquet() bool { return n == NameParquet || n == NameDelta }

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
		case ".json", ".ndjson", ".jsonl":
			return NameJSON
		case ".csv", ".tsv", ".parquet":
			return Name(ending[1:])
		default:
			return ""
		}
	}
}

// OpensWithJSON reports whether the first line is an object or an array, or the bracket that opens an indented one.
func OpensWithJSON(text *input.Text) bool {
	head := text.Peek(func(head []byte) bool { return bytes.ContainsAny(head, "\r\n") })
	line, _, ended := bytes.Cut(head, []byte("\n"))
	line = bytes.Trim(line, "\ufeff\x1e \t\r")
	if len(line) == 0 || line[0] != '{' && line[0] != '[' {
		return false
	}
	if !ended && len(head) >= input.HeadSize {
		// Of a line this long only the start is known, which may end in the middle of any token.
		const longestToken = len(`\ud83d\ude00`)
		bad := firstError(line)
		return bad == nil || bad.At >= len(line)-longestToken || bad.Cause == scan.Unfinished
	}
	return len(line) == 1 || firstError(line) == nil
}

func firstError(text []byte) *scan.Error {
	var scanner scan.Scanner
	var batch scan.Batch
	scanner.Reset(text)
	for {
		if err := scanner.Scan(&batch); err != nil {
			bad, _ := errors.AsType[*scan.Error](err)
			return bad
		}
	}
}
