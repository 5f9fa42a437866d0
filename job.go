package weir

import (
	"io"
	"net/http"
	"time"

	"filippo.io/age"
)

// A Job says what [Run] does. It needs a Program, something to read, and somewhere to write; every
// other field may be left zero. Most fields are flags of the command, whose manual has the details. A
// zero field is a flag that is not given, and a SIZE is a number of bytes.
type Job struct {
	// Vars are the variables of the programs, by name without the $, and Args is $ARGS.positional. Each
	// is what [encoding/json.Marshal] makes of it, so JSON text is given as a [encoding/json.RawMessage].
	Vars map[string]any
	Args []any
	// VarInputs are further variables, each an array of the records of the input that it names.
	VarInputs map[string]string
	// Env is the NAME=value pairs that $ENV and env show, such as those of [os.Environ].
	Env []string
	// Modules lets programs read files as modules, ~/.jq among them. They look in Search first.
	Modules bool
	// SchemaFile names a JSON Schema that each record must fit, and OutSchemaFile one for each result of
	// Program. They also type the cells of CSV input, and give the columns of a table.
	SchemaFile, OutSchemaFile string
	// Identities open encrypted inputs.
	Identities []age.Identity

	// Stdin is the input "-".
	Stdin io.Reader
	// Readers are read in place of the Inputs that have their names, whose endings still tell the
	// format. Like Stdin they are not closed, and a Read that is blocked when the run ends is abandoned.
	Readers map[string]io.Reader
	// Stdout is the output "-", which is also the main output if Output is empty.
	Stdout io.Writer
	// Writers take the outputs that have their names. Like Stdout they are not closed, get results as
	// they come, and hold the run back while a Write is in progress.
	Writers map[string]io.Writer

	// Closing Stop ends a run that has Follow or Every as if its input had ended: what has arrived is
	// committed. Cancelling the context commits nothing more.
	Stop <-chan struct{}
	// Stderr takes what debug, stderr and halt_error print, in input order.
	Stderr io.Writer
	// Warn is told, a line at a time and from any goroutine, what a user should not miss though the run
	// goes on. Notify is likewise told what is only good to know.
	Warn, Notify func(text string)
	// Progress is called ten times a second from one goroutine, and once more when the run has ended.
	// The run does not wait for it until then.
	Progress func(Progress)
	// BeforeCommit is called before each commit, when its results are durable. Its error keeps them from
	// being published, and is returned by Run.
	BeforeCommit func(Result) error
	// Committed is called in a run that has Follow or Every, after each commit but the last and before
	// each new try of one that failed. Its error ends the run, and is returned by Run.
	Committed func(Result) error

	// The fields from here on are generated from the declaration of the command's flags.

	// Program is run on each record, in the language of jq 1.8.
	Program string
	// ProgramFile says where Program was read, for errors and for modules that lie beside it.
	ProgramFile string
	// Search is --library-path DIR: search DIR for modules; repeatable.
	Search []string
	// Inputs are read in order. The name "-" is standard input, which is also the input if there is no other.
	// Compression, encryption and archives are recognised by content.
	Inputs []string
	// Shard is --shard I/N: do part I of N, counting from 1.
	Shard Shard
	// NullInput is --null-input: run once, on null; input and inputs read records.
	NullInput bool
	// Slurp is --slurp: run once, on an array of all records. The array need not fit in memory.
	Slurp bool
	// RawInput is --raw-input: read each line as a string. With -s, all the input is one string.
	RawInput bool
	// Stream is --stream: read records as [path, leaf] events.
	Stream bool
	// Seq is --seq: read and write application/json-seq.
	Seq bool
	// Each is --each PATH: the records are the elements of the array at PATH, such as . or .features, however large it
	// is.
	Each string
	// Encoding is --encoding NAME: the encoding of input that has no byte-order mark and is not UTF-8, such as latin1.
	// Any WHATWG label is taken. Bytes that are not valid in it, or in marked UTF-16, end the run, even with --rejects;
	// only utf-8 replaces them, with U+FFFD.
	Encoding string
	// MaxRecord is --max-record SIZE: refuse a longer record (default 64MiB). Nesting is limited to 10,000.
	MaxRecord int64
	// Header is --header LINE: send 'Name: value' to the hosts of URLs; repeatable.
	Header http.Header
	// NoSignRequest is --no-sign-request: reach S3 without credentials, as a public bucket allows.
	NoSignRequest bool
	// RequestPayer is --request-payer: agree to pay for requests to a requester-pays bucket.
	RequestPayer bool
	// From is --from json|csv|tsv|parquet|delta|container: read every input in this format, whatever its ending.
	From string
	// To is --to json|csv|tsv|parquet|delta: write the output in this format, whatever its ending. So is each tee whose
	// name promises no format. delta makes a folder a Delta table, and its tees Parquet.
	To string
	// Separator is --separator CHAR: what parts the cells of CSV input, such as ';' or '\t' (default: as in the
	// header).
	Separator string
	// NoHeader is --no-header: CSV input has no header, and its rows are arrays.
	NoHeader bool
	// SkipLines is --skip-lines N: CSV input has N lines above its header.
	SkipLines *int
	// Strings is --strings: keep every cell of CSV input as text.
	Strings bool
	// KeepFormulas is --keep-formulas: write text such as =A1 to CSV without a leading '.
	KeepFormulas bool
	// RawOutput is --raw-output: print strings without quotes.
	RawOutput bool
	// JoinOutput is --join-output: as -r, with no newline after a value.
	JoinOutput bool
	// NULOutput is --raw-output0: as -r, with NUL after a value.
	NULOutput bool
	// ASCII is --ascii-output: escape characters outside ASCII.
	ASCII bool
	// SortKeys is --sort-keys: sort the keys of objects.
	SortKeys bool
	// Indent is --indent N: indent by N spaces, at most 7. -1 is tabs.
	Indent *int
	// Output is --output OUT: publish to a path or s3:// name, whole or not at all; the endings .gz, .zst and .age
	// choose the encoding, and a last / makes a dataset; an https:// name is posted to.
	Output string
	// Compress is --compress gzip|zstd|none: compress the main output, whatever its name.
	Compress string
	// Level is --level N: the level of compression: 1 to 9 for gzip, 1 to 22 for zstd. For gzip, 3 to 7 are all the
	// default. For zstd, the levels that differ are 1, 2 (a larger window), 3–5 (the default, but 1 in a dataset),
	// 6–9 and 10–22.
	Level int
	// Tees is --tee PROGRAM OUT: run another program over the same records, in the same pass; repeatable. One that
	// calls inputs gives a summary.
	Tees []Tee
	// Recipients is --encrypt-to RECIPIENT: encrypt every output to an age or SSH public key, or a file of them;
	// repeatable.
	Recipients []string
	// Rejects is --rejects OUT: keep bad records there, and go on. No value may then span lines, and OUT may not be an
	// input.
	Rejects string
	// SHA256 is --sha256: write OUT.sha256 beside each output. sha256sum -c reads it. The command prints the digest of
	// standard output, a FIFO or a device on standard error.
	SHA256 bool
	// MaxRejects is --max-rejects N: fail once more than N records are bad; a share, such as 1%, is judged at the end.
	MaxRejects *int64
	// ExitStatus is --exit-status: exit 1 if the last value is false or null, and 4 if there is none. Nothing is then
	// published.
	ExitStatus bool
	// Resume is --resume: keep checkpoints, and continue from one.
	Resume bool
	// Workers is --workers N: work on N cores (default: all usable ones).
	Workers int
	// Rate is --rate RATE: read at most 10MB/s, say, or 500/s records. Bytes are counted after decompression.
	Rate Rate
	// Memory is --memory SIZE: hold at most this much across records, and spool the rest (default 256MiB). In a
	// container, the default is at most a quarter of its limit.
	Memory int64
	// SpoolDir is --spool-dir DIR: where to spool (default: the temporary folder).
	SpoolDir string
	// PartitionBy is --partition-by OBJECT: put each result of the main program in folders KEY=VALUE/, as in '{day:
	// .ts[:10]}'.
	PartitionBy string
	// MaxPartitions is --max-partitions N: fail rather than write more partitions (default 10000).
	MaxPartitions int
	// FileSize is --file-size SIZE: start a new file at about this stored size (default 256MiB), or a new request to a
	// URL (1MiB).
	FileSize int64
	// FileRecords is --file-records N: start a new file or request at this many results.
	FileRecords int64
	// Append is --append: add to a dataset that is there.
	Append bool
	// Replace is --replace: replace the partitions that get results, or all of a dataset that has none; refused if
	// under half of the rows would be left.
	Replace bool
	// MinRecords is --min-records N: fail, and publish nothing, if the program gives fewer than N results.
	MinRecords int64
	// MaxRejectsPercent fails the run at its end if a larger share of the records is bad.
	MaxRejectsPercent *float64
	// Follow is --follow: wait for more at the end of files, through rotations, and take up new files.
	Follow bool
	// SkipExisting is --skip-existing: start a new job at the end of the files that are there.
	SkipExisting bool
	// UntilIdle is --until-idle TIME: stop following once nothing has come for this long.
	UntilIdle time.Duration
	// Position is --position FILE: keep the place in FILE, when following to standard output or a URL.
	Position string
	// Every is --every TIME: commit this often (default 1m for a dataset); a program over the whole input runs once for
	// each period. It works on a pipe too.
	Every time.Duration
	// Multiline is --multiline REGEX: with -R or --from container, a line that matches starts a record, and the others
	// are joined to it.
	Multiline string
	// ReplaceWhere is --replace-where PREDICATE: remove the rows for which this program is true, and add the results,
	// in one commit. If the dataset is an input too, the program sees just those rows. true means every row.
	ReplaceWhere string
	// Upsert is --upsert KEY: replace the rows for which this program gives the same as for a result, and add the other
	// results.
	Upsert string
	// OutTypes is --out-type PATH=TYPE: give a Parquet column a type, as in .at=timestamp; repeatable.
	OutTypes map[string]string
	// ColumnTypes is --type NAME=TYPE: a column of CSV input is a string, a number or a boolean; may be repeated.
	ColumnTypes map[string]string
	// Missing is --missing TEXT: such a cell of CSV input is null, in any column; may be repeated.
	Missing []string
	// Decimal is --decimal CHAR: the decimal mark of CSV input, . or , (default: as its numbers show).
	Decimal string
	// Time is --time EXPR: make periods windows of --every, by the time that this gives for each record: RFC 3339 text,
	// or seconds. The program runs once for each window, which it sees as $window.
	Time string
	// Late is --late TIME: keep a window open until the inputs have passed its end by this much (default 1m).
	Late *time.Duration
	// At is --at WHEN: read Delta tables as they were at this version, or at this time in RFC 3339.
	At string
}

// A Tee runs another program on the same records, in the same pass.
type Tee struct {
	Program string
	Output  string
}

// A Shard is part Index of Count, counting from 1. The parts hold each record once. The zero Shard is the whole.
type Shard struct{ Index, Count int }

// A Rate paces the reading. A field that is zero sets no limit.
type Rate struct {
	Bytes   float64 // a second, after decompression
	Records float64 // a second
}
