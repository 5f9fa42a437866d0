package job

import (
	"net/http"
	"time"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/run"
	"github.com/weir-streams/weir/internal/schema"
)

// Standard is the name of standard input among the inputs, and of standard output among the outputs.
const Standard = "-"

//go:generate go run ../option/gen ../..
//go:generate go run ../option/reference ../../docs/command.md

// A Definition is all the options of a job, and the one place where they are declared. The flags, the
// fields of weir.Job, the names that errors use and the reference in docs/command.md are generated from
// it: package option/gen says how the comments and tags are read. Only Program is required.
//
// The journal takes a Definition's fingerprint, and a cluster ships it as JSON. That JSON is a stored
// format: a field keeps its name and its place among the others, and is left out while it is zero.
//
// The resume tag says what becomes of a field when a run continues another:
//
//	fixed   it must be the same, and is in the fingerprint if it is not zero
//	first   it must be the same, and the fingerprint has words of its own for it
//	listed  it must be the same, and the journal checks it by the files that it leads to
//	free    it may change, since it does not decide what is written
type Definition struct {
	// Program is run on each record, in the language of jq 1.8.
	Program string `json:"program" resume:"first"`
	// Named are the programs' variables, in the order and the spelling in which they were given.
	Named []Argument `json:"named,omitempty" resume:"first" public:"-"`
	// Positional is $ARGS.positional, as JSON texts.
	Positional []string `json:"positional,omitempty" resume:"first" public:"-"`
	// ProgramFile says where Program was read, for errors and for modules that lie beside it.
	ProgramFile string `json:"program_file,omitempty" resume:"free"`
	// -L, --library-path DIR: search DIR for modules; repeatable
	Search []string `json:"search,omitempty" resume:"free" topic:"Program"`

	// Inputs are read in order. The name "-" is standard input, which is also the input if there is no other.
	// Compression, encryption and archives are recognised by content.
	Inputs []string `json:"inputs,omitempty" resume:"listed"`
	// --shard I/N: do part I of N, counting from 1
	Shard input.Shard `json:"shard,omitzero" resume:"first" topic:"Running" set:"shard"`
	// -n, --null-input: run once, on `null`; `input` and `inputs` read records
	NullInput bool `json:"null_input,omitempty" resume:"fixed" topic:"Input"`
	// -s, --slurp: run once, on an array of all records
	//
	// The array [need not fit in memory](whole.md).
	Slurp bool `json:"slurp,omitempty" resume:"fixed" topic:"Input"`
	// -R, --raw-input: read each line as a string
	//
	// With `-s`, all the input is one string.
	RawInput bool `json:"raw_input,omitempty" resume:"first" topic:"Input"`
	// --stream: read records as `[path, leaf]` events
	Stream bool `json:"stream,omitempty" resume:"first" topic:"Input"`
	// --seq: read and write `application/json-seq`
	Seq bool `json:"seq,omitempty" resume:"first" topic:"Input"`
	// --each PATH: the records are the elements of the array at PATH, such as `.` or `.features`, however large it is
	Each string `json:"each,omitempty" resume:"first" topic:"Input"`
	// --encoding NAME: the encoding of input that has no byte-order mark and is not UTF-8, such as `latin1`
	//
	// Any WHATWG label is taken. Bytes that are not valid in it, or in marked UTF-16, end the run, even
	// with `--rejects`; only `utf-8` replaces them, with U+FFFD.
	Encoding string `json:"encoding,omitempty" resume:"first" topic:"Input"`
	// --max-record SIZE: refuse a longer record (default 64MiB)
	//
	// Nesting is limited to 10,000.
	MaxRecord int64 `json:"max_record,omitempty" resume:"first" topic:"Input"`
	// MaxWindow is the largest zstd window that is accepted; 0 is 2 GiB.
	MaxWindow int64 `json:"max_window,omitempty" resume:"free" public:"-"`
	// --header LINE: send `'Name: value'` to the hosts of URLs; repeatable
	Header http.Header `json:"-" resume:"free" topic:"Input" set:"header"`
	// --no-sign-request: reach S3 without credentials, as a public bucket allows
	NoSignRequest bool `json:"-" resume:"free" topic:"Input"`
	// --request-payer: agree to pay for requests to a requester-pays bucket
	RequestPayer bool `json:"-" resume:"free" topic:"Input"`

	// --from json|csv|tsv|parquet|delta|container: read every input in this format, whatever its ending
	From format.Name `json:"from,omitempty" resume:"fixed" topic:"Tables"`
	// --to json|csv|tsv|parquet|delta: write the output in this format, whatever its ending
	//
	// So is each tee whose name promises no format. `delta` makes a folder a [Delta table](delta.md), and its tees Parquet.
	To format.Name `json:"to,omitempty" resume:"fixed" topic:"Tables"`
	// --separator CHAR: what parts the cells of CSV input, such as `';'` or `'\t'` (default: as in the header)
	Separator string `json:"separator,omitempty" resume:"fixed" topic:"Tables" set:"separator"`
	// --no-header: CSV input has no header, and its rows are arrays
	NoHeader bool `json:"no_header,omitempty" resume:"fixed" topic:"Tables"`
	// --skip-lines N: CSV input has N lines above its header
	SkipLines *int `json:"skip_lines,omitempty" resume:"fixed" topic:"Tables" set:"optional(0, math.MaxInt)"`
	// --strings: keep every cell of CSV input as text
	Strings bool `json:"strings,omitempty" resume:"fixed" topic:"Tables"`
	// --keep-formulas: write text such as `=A1` to CSV without a leading `'`
	KeepFormulas bool `json:"keep_formulas,omitempty" resume:"fixed" topic:"Tables"`

	// -r, --raw-output: print strings without quotes
	RawOutput bool `json:"raw_output,omitempty" resume:"first" topic:"Printing"`
	// -j, --join-output: as `-r`, with no newline after a value
	JoinOutput bool `json:"join_output,omitempty" resume:"first" topic:"Printing"`
	// --raw-output0: as `-r`, with NUL after a value
	NULOutput bool `json:"nul_output,omitempty" resume:"first" topic:"Printing"`
	// -a, --ascii-output: escape characters outside ASCII
	ASCII bool `json:"ascii,omitempty" resume:"first" topic:"Printing"`
	// -S, --sort-keys: sort the keys of objects
	SortKeys bool `json:"sort_keys,omitempty" resume:"first" topic:"Printing"`
	// --indent N: indent by N spaces, at most 7
	//
	// -1 is tabs.
	Indent *int `json:"indent,omitempty" resume:"first" topic:"Printing" set:"optional(-1, 7)"`
	// Colors are those of the main output, or nil.
	Colors *value.Palette `json:"colors,omitempty" resume:"first" public:"-"`

	// -o, --output OUT: publish to a path or `s3://` name, whole or not at all; the endings `.gz`, `.zst` and `.age` choose the
	// encoding, and a last `/` makes a dataset; an `https://` name is posted to
	Output string `json:"output,omitempty" resume:"listed" topic:"Outputs" set:"once"`
	// --compress gzip|zstd|none: compress the main output, whatever its name
	Compress string `json:"compress,omitempty" resume:"first" topic:"Outputs"`
	// --level N: the level of compression: 1 to 9 for gzip, 1 to 22 for zstd
	//
	// For gzip, 3 to 7 are all the default. For zstd, the levels that differ are 1, 2 (a larger window),
	// 3–5 (the default, but 1 in a dataset), 6–9 and 10–22.
	Level int `json:"level,omitempty" resume:"first" topic:"Outputs" set:"Number(1, 22)"`
	// --tee PROGRAM OUT: run another program over the same records, in the same pass; repeatable
	//
	// One that calls `inputs` gives [a summary](whole.md).
	Tees []Tee `json:"tees,omitempty" resume:"first" topic:"Outputs" set:"tee"`
	// --encrypt-to RECIPIENT: encrypt every output to an age or SSH public key, or a file of them; repeatable
	Recipients []string `json:"recipients,omitempty" resume:"fixed" topic:"Outputs"`
	// --rejects OUT: keep bad records there, and go on
	//
	// No value may then span lines, and OUT may not be an input.
	Rejects string `json:"rejects,omitempty" resume:"first" topic:"Outputs" set:"once"`
	// --sha256: write `OUT.sha256` beside each output
	//
	// `sha256sum -c` reads it. The command prints the digest of standard output, a FIFO or a device on standard error.
	SHA256 bool `json:"sha256,omitempty" resume:"first" topic:"Outputs"`
	// --max-rejects N: fail once more than N records are bad; a share, such as `1%`, is judged at the end
	MaxRejects *int64 `json:"max_rejects,omitempty" resume:"free" topic:"Outputs" set:"countOrShare(&d.MaxRejectsPercent)"`
	// -e, --exit-status: exit 1 if the last value is `false` or `null`, and 4 if there is none
	//
	// Nothing is then published.
	ExitStatus bool `json:"exit_status,omitempty" resume:"free" topic:"Running"`

	// --resume: keep checkpoints, and continue from one
	Resume bool `json:"resume,omitempty" resume:"free" topic:"Running"`
	// --workers N: work on N cores (default: all usable ones)
	Workers int `json:"workers,omitempty" resume:"free" topic:"Running" set:"Number(1, job.MaxWorkers)"`
	// --rate RATE: read at most `10MB/s`, say, or `500/s` records
	//
	// Bytes are counted after decompression.
	Rate Rate `json:"rate,omitzero" resume:"free" topic:"Running" set:"rate"`
	// --memory SIZE: hold at most this much across records, and spool the rest (default 256MiB)
	//
	// In a container, the default is at most a quarter of its limit.
	Memory int64 `json:"memory,omitempty" resume:"free" topic:"Running"`
	// --spool-dir DIR: where to spool (default: the temporary folder)
	SpoolDir string `json:"spool_dir,omitempty" resume:"free" topic:"Running"`

	// --schema FILE: each record must fit this [JSON Schema](schemas.md), which also types CSV input
	Schema *schema.Source `json:"schema,omitempty" resume:"fixed" topic:"Tables" set:"schemaFile" public:"SchemaFile"`
	// --out-schema FILE: each result of the main program must fit this JSON Schema, which also gives a table's columns
	OutSchema *schema.Source `json:"out_schema,omitempty" resume:"fixed" topic:"Tables" set:"schemaFile" public:"OutSchemaFile"`

	// --partition-by OBJECT: put each result of the main program in folders `KEY=VALUE/`, as in `'{day: .ts[:10]}'`
	PartitionBy string `json:"partition_by,omitempty" resume:"fixed" topic:"Datasets" set:"once"`
	// --max-partitions N: fail rather than write more partitions (default 10000)
	MaxPartitions int `json:"max_partitions,omitempty" resume:"free" topic:"Datasets" set:"Number(1, math.MaxInt32)"`
	// --file-size SIZE: start a new file at about this stored size (default 256MiB), or a new request to a URL (1MiB)
	FileSize int64 `json:"file_size,omitempty" resume:"fixed" topic:"Datasets"`
	// --file-records N: start a new file or request at this many results
	FileRecords int64 `json:"file_records,omitempty" resume:"fixed" topic:"Datasets" set:"Number(1, math.MaxInt64)"`
	// --append: add to a dataset that is there
	Append bool `json:"append,omitempty" resume:"fixed" topic:"Datasets"`
	// --replace: replace the partitions that get results, or all of a dataset that has none; refused if under half of the rows would be left
	Replace bool `json:"replace,omitempty" resume:"fixed" topic:"Datasets"`

	// --min-records N: fail, and publish nothing, if the program gives fewer than N results
	MinRecords int64 `json:"min_records,omitempty" resume:"free" topic:"Outputs" set:"Number(0, math.MaxInt64)"`
	// MaxRejectsPercent fails the run at its end if a larger share of the records is bad.
	MaxRejectsPercent *float64 `json:"max_rejects_percent,omitempty" resume:"free"`

	// --follow: wait for more at the end of files, through rotations, and take up new files
	Follow bool `json:"follow,omitempty" resume:"free" topic:"Following"`
	// --skip-existing: start a new job at the end of the files that are there
	SkipExisting bool `json:"skip_existing,omitempty" resume:"free" topic:"Following"`
	// --until-idle TIME: stop following once nothing has come for this long
	UntilIdle time.Duration `json:"until_idle,omitempty" resume:"free" topic:"Following"`
	// --position FILE: keep the place in FILE, when following to standard output or a URL
	Position string `json:"position,omitempty" resume:"free" topic:"Following" set:"once"`
	// --every TIME: commit this often (default 1m for a dataset); a program over the whole input runs once for each period
	//
	// It works on a pipe too.
	Every time.Duration `json:"every,omitempty" resume:"free" topic:"Following"`

	// --multiline REGEX: with `-R` or `--from container`, a line that matches starts a record, and the others are joined to it
	Multiline string `json:"multiline,omitempty" resume:"fixed" topic:"Input" set:"once"`

	// --replace-where PREDICATE: remove the rows for which this program is true, and add the results, in one commit
	//
	// If the dataset is an input too, the program sees just those rows. `true` means every row.
	ReplaceWhere string `json:"replace_where,omitempty" resume:"fixed" topic:"Datasets" set:"once"`
	// --upsert KEY: replace the rows for which this program gives the same as for a result, and add the other results
	Upsert string `json:"upsert,omitempty" resume:"fixed" topic:"Datasets" set:"once"`

	// --out-type PATH=TYPE: give a Parquet column a [type](tables.md#types), as in `.at=timestamp`; repeatable
	OutTypes map[string]string `json:"out_types,omitempty" resume:"fixed" topic:"Tables"`

	// --type NAME=TYPE: a column of CSV input is a `string`, a `number` or a `boolean`; may be repeated
	ColumnTypes map[string]string `json:"column_types,omitempty" resume:"fixed" topic:"Tables"`
	// --missing TEXT: such a cell of CSV input is `null`, in any column; may be repeated
	Missing []string `json:"missing,omitempty" resume:"fixed" topic:"Tables"`
	// --decimal CHAR: the decimal mark of CSV input, `.` or `,` (default: as its numbers show)
	Decimal string `json:"decimal,omitempty" resume:"fixed" topic:"Tables"`

	// --time EXPR: make periods windows of `--every`, by the time that this gives for each record: RFC 3339 text, or seconds
	//
	// The program runs once for each window, which it sees as `$window`.
	Time string `json:"time,omitempty" resume:"fixed" topic:"Following" set:"once"`
	// --late TIME: keep a window open until the inputs have passed its end by this much (default 1m)
	Late *time.Duration `json:"late,omitempty" resume:"free" topic:"Following" set:"optionalDuration"`

	// --at WHEN: read [Delta tables](delta.md) as they were at this version, or at this time in RFC 3339
	At string `json:"at,omitempty" resume:"fixed" topic:"Datasets" set:"once"`
}

// An Argument is one of the programs' variables.
type Argument struct {
	Name string `json:"name"`
	JSON string `json:"json"`
	// Input, if it is not "", takes the place of JSON: the variable is an array of the records there.
	Input string `json:"input,omitempty"`
}

// A Tee runs another program on the same records.
type Tee struct {
	Program string `json:"program"`
	Output  string `json:"output"`
}

// A Rate paces the input.
type Rate = run.Rate
