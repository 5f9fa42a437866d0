package job

import (
	"reflect"
	"time"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/schema"
)

// Standard is the name of standard input among the inputs, and of standard output among the outputs.
const Standard = "-"

// A Definition is all the options of a job. Flags fill it in, the journal takes its fingerprint, and a
// cluster ships it as JSON. Only Program is required.
//
// That JSON is a stored format, and part of a cluster job's id: a field keeps its name and its place
// among the others, and a new one is left out while it has its zero value.
//
// The resume tag says what becomes of a field when a run continues another:
//
//	fixed   it must be the same, and is in the fingerprint if it is not zero
//	first   the same, but in the words of the first journals; see fingerprint
//	listed  the same, but the journal checks it by the files that it leads to
//	free    it may change, since it does not decide what is written
type Definition struct {
	Program     string     `json:"program" resume:"first"`
	Named       []Argument `json:"named,omitempty" resume:"first"`
	Positional  []string   `json:"positional,omitempty" resume:"first"`  // JSON texts
	ProgramFile string     `json:"program_file,omitempty" resume:"free"` // where Program was read, for errors and modules
	Search      []string   `json:"search,omitempty" resume:"free"`       // for modules, whose text is in the fingerprint

	// Inputs are read in order. With none, the input is Standard.
	Inputs    []string    `json:"inputs,omitempty" resume:"listed"`
	Shard     input.Shard `json:"shard,omitzero" resume:"first"`
	NullInput bool        `json:"null_input,omitempty" resume:"fixed"` // -n
	Slurp     bool        `json:"slurp,omitempty" resume:"fixed"`      // -s
	RawInput  bool        `json:"raw_input,omitempty" resume:"first"`  // -R
	Stream    bool        `json:"stream,omitempty" resume:"first"`
	Seq       bool        `json:"seq,omitempty" resume:"first"` // for inputs and outputs
	Each      string      `json:"each,omitempty" resume:"first"`
	Encoding  string      `json:"encoding,omitempty" resume:"first"`
	MaxRecord int64       `json:"max_record,omitempty" resume:"first"` // 0: DefaultMaxRecord
	MaxWindow int64       `json:"max_window,omitempty" resume:"free"`  // the largest zstd window accepted; 0: 2 GiB

	// From and To are the formats of the inputs and of the output; "" goes by the ending of each name.
	From         format.Name `json:"from,omitempty" resume:"fixed"`
	To           format.Name `json:"to,omitempty" resume:"fixed"`
	Separator    string      `json:"separator,omitempty" resume:"fixed"`     // of CSV input, one byte; "": as in its header
	NoHeader     bool        `json:"no_header,omitempty" resume:"fixed"`     // CSV input has none, and its rows are arrays
	SkipLines    *int        `json:"skip_lines,omitempty" resume:"fixed"`    // above the header of CSV input; nil: a likely title is refused
	Strings      bool        `json:"strings,omitempty" resume:"fixed"`       // every cell of CSV input is text
	KeepFormulas bool        `json:"keep_formulas,omitempty" resume:"fixed"` // CSV output gets no apostrophe before text such as =A1

	RawOutput  bool           `json:"raw_output,omitempty" resume:"first"`  // -r
	JoinOutput bool           `json:"join_output,omitempty" resume:"first"` // -j
	NULOutput  bool           `json:"nul_output,omitempty" resume:"first"`  // --raw-output0
	ASCII      bool           `json:"ascii,omitempty" resume:"first"`
	SortKeys   bool           `json:"sort_keys,omitempty" resume:"first"`
	Indent     *int           `json:"indent,omitempty" resume:"first"` // spaces, or -1 for tabs; nil: one value a line
	Colors     *value.Palette `json:"colors,omitempty" resume:"first"` // of the main output

	// Output is a path or an s3:// name, published whole or not at all; "" is Standard.
	Output     string   `json:"output,omitempty" resume:"listed"`
	Compress   string   `json:"compress,omitempty" resume:"first"` // of Output: gzip, zstd, none, or "" to go by its name
	Level      int      `json:"level,omitempty" resume:"first"`
	Tees       []Tee    `json:"tees,omitempty" resume:"first"`
	Recipients []string `json:"recipients,omitempty" resume:"fixed"` // public keys; every output is encrypted to them
	Rejects    string   `json:"rejects,omitempty" resume:"first"`    // the output for bad records; "": the first ends the run
	SHA256     bool     `json:"sha256,omitempty" resume:"first"`     // publish NAME.sha256 beside each named output

	MaxRejects *int64 `json:"max_rejects,omitempty" resume:"free"` // nil: no limit
	ExitStatus bool   `json:"exit_status,omitempty" resume:"free"` // -e

	Resume   bool   `json:"resume,omitempty" resume:"free"`  // keep a journal, and continue from one that is there
	Workers  int    `json:"workers,omitempty" resume:"free"` // 0: GOMAXPROCS
	Rate     Rate   `json:"rate,omitzero" resume:"free"`
	Memory   int64  `json:"memory,omitempty" resume:"free"` // for all that is held across records; 0: the spool's default
	SpoolDir string `json:"spool_dir,omitempty" resume:"free"`

	// Schema is what each record must fit, and OutSchema each result of the main program. They also type
	// the cells of CSV input, and give the columns of a table. schema.Read makes one of a file.
	Schema    *schema.Source `json:"schema,omitempty" resume:"fixed"`
	OutSchema *schema.Source `json:"out_schema,omitempty" resume:"fixed"`

	// An output whose name ends in a slash is a dataset. The first two of these concern the main output alone.
	PartitionBy   string `json:"partition_by,omitempty" resume:"fixed"`  // a program that gives an object for each result
	MaxPartitions int    `json:"max_partitions,omitempty" resume:"free"` // 0: dataset.DefaultMaxPartitions
	FileSize      int64  `json:"file_size,omitempty" resume:"fixed"`     // as stored; 0: dataset.DefaultFileSize
	FileRecords   int64  `json:"file_records,omitempty" resume:"fixed"`  // 0: no limit
	Append        bool   `json:"append,omitempty" resume:"fixed"`
	Replace       bool   `json:"replace,omitempty" resume:"fixed"`

	// The gates, by which a run is judged at its end.
	MinRecords        int64    `json:"min_records,omitempty" resume:"free"`         // results of the main program
	MaxRejectsPercent *float64 `json:"max_rejects_percent,omitempty" resume:"free"` // of the records read; nil: no limit

	// Follow waits at the end of the Inputs for more, until Setup.Stop or UntilIdle ends the run.
	Follow       bool          `json:"follow,omitempty" resume:"free"`
	SkipExisting bool          `json:"skip_existing,omitempty" resume:"free"` // unless there is a position
	UntilIdle    time.Duration `json:"until_idle,omitempty" resume:"free"`
	Position     string        `json:"position,omitempty" resume:"free"` // the file that keeps it, if no dataset does
	// Every is the length of a period: the programs start afresh for each, and its results are committed.
	Every time.Duration `json:"every,omitempty" resume:"free"`
}

// An Argument is one of the programs' variables.
type Argument struct {
	Name string `json:"name"`
	JSON string `json:"json"`
}

// A Tee runs another program on the same records.
type Tee struct {
	Program string `json:"program"`
	Output  string `json:"output"`
}

// A Rate paces the input. Zero fields set no limit.
type Rate struct {
	Bytes   float64 // a second, after decompression
	Records float64 // a second
}

// Fixed returns d without the fields that are free to change.
func (d Definition) Fixed() Definition {
	for field, v := range reflect.ValueOf(&d).Elem().Fields() {
		if field.Tag.Get("resume") == "free" {
			v.SetZero()
		}
	}
	return d
}

// OutputNames returns the name of every output: the main one, the tees, the rejects.
func (d *Definition) OutputNames() []string {
	names := []string{d.mainName()}
	for _, tee := range d.Tees {
		names = append(names, tee.Output)
	}
	if d.Rejects != "" {
		names = append(names, d.Rejects)
	}
	return names
}

func (d *Definition) mainName() string {
	if d.Output == "" {
		return Standard
	}
	return d.Output
}

// Printer says how the main program's values are printed.
func (d *Definition) Printer() format.Printer {
	p := format.Printer{
		Format: value.Format{SortKeys: d.SortKeys, ASCII: d.ASCII, Colors: d.Colors},
		Raw:    d.RawOutput, Join: d.JoinOutput, NUL: d.NULOutput, Seq: d.Seq,
	}
	if d.Indent != nil {
		p.Format.Indent, p.Format.Tab, p.Format.Lines = max(*d.Indent, 0), *d.Indent < 0, *d.Indent == 0
	}
	return p
}

// streams reports whether the records are events. As in jq, -R overrides --stream.
func (d *Definition) streams() bool { return d.Stream && !d.RawInput }

func (d *Definition) maxRecord() int {
	if d.MaxRecord == 0 {
		return DefaultMaxRecord
	}
	return int(d.MaxRecord)
}
