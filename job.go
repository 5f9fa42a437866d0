package weir

import (
	"io"
	"net/http"
	"time"

	"filippo.io/age"
)

// A Job says what [Run] does. It needs a Program, something to read, and somewhere to write; every
// other field may be left zero. The manual of the command has the details of each, under the flag
// of the same name.
type Job struct {
	// Program is run on each record, in the language of jq 1.8.
	Program string
	// ProgramFile says where Program was read, for errors and for modules that lie beside it.
	ProgramFile string
	// Vars are the variables of the programs, by name without the $, and Args is $ARGS.positional. Each
	// is what [encoding/json.Marshal] makes of it, so JSON text is given as a [encoding/json.RawMessage].
	Vars map[string]any
	Args []any
	// VarInputs are further variables, each an array of the records of the input that it names.
	VarInputs map[string]string
	// Env is the NAME=value pairs that $ENV and env show, such as those of [os.Environ].
	Env []string
	// Modules lets programs read files as modules, ~/.jq among them. Search is where they look first.
	Modules bool
	Search  []string

	// Inputs are read in order. The name "-" is Stdin, which is also the input if there is no other.
	// Compression, encryption and archives are recognised by content.
	Inputs []string
	Stdin  io.Reader
	// Readers are read in place of the Inputs that have their names, whose endings still tell the
	// format. Like Stdin they are not closed, and a Read that is blocked when the run ends is abandoned.
	Readers map[string]io.Reader

	NullInput bool   // run once, on null; input and inputs read the records
	Slurp     bool   // run once, on an array of all records
	RawInput  bool   // each line is a record, as a string
	Stream    bool   // the records are [path, leaf] events
	Seq       bool   // read and write application/json-seq
	Each      string // the records are the elements of the array at this path, such as ".features"
	Encoding  string // of input that has no byte-order mark and is not UTF-8, such as "latin1"
	MaxRecord int64  // the longest record, in bytes; 0 is 64 MiB
	Shard     Shard  // the part of the inputs to read

	Identities    []age.Identity // open encrypted inputs
	Header        http.Header    // is sent with URL inputs
	NoSignRequest bool           // reach S3 without credentials, as a public bucket allows
	RequestPayer  bool           // agree to pay for requests to a requester-pays bucket

	// From and To are the formats of the inputs and of Output: "json", "csv", "tsv" or "parquet".
	// Where they are empty, the ending of each name decides.
	From, To     string
	Separator    string // of CSV input; "" takes it from the header
	NoHeader     bool   // CSV input has none, and its rows are arrays
	SkipLines    *int   // lines above the header of CSV input; with nil, a likely title is an error
	Strings      bool   // every cell of CSV input is text
	KeepFormulas bool   // CSV output gets no apostrophe before text such as =A1
	// SchemaFile names a JSON Schema that each record must fit, and OutSchemaFile one for each result of
	// Program. They also type the cells of CSV input, and give the columns of a table.
	SchemaFile, OutSchemaFile string

	// Output is published whole or not at all. The endings .gz, .zst and .age choose its encoding.
	// One that ends in a slash is a dataset. One that is "-" or empty is Stdout.
	Output string
	Stdout io.Writer
	// Writers take the outputs that have their names. Like Stdout they are not closed, get results as
	// they come, and hold the run back while a Write is in progress.
	Writers map[string]io.Writer

	RawOutput  bool // print strings without quotes
	JoinOutput bool // the same, with no newline after a value
	NULOutput  bool // the same, with NUL after a value
	ASCII      bool // escape the characters outside ASCII
	SortKeys   bool
	Indent     *int // spaces, at most 7, or -1 for tabs; nil prints one value a line

	Compress string // of Output, whatever its name: "gzip", "zstd" or "none"
	Level    int    // 1 to 9 for gzip, 1 to 22 for zstd
	Tees     []Tee
	// Recipients are age or SSH public keys, or files of them. Every output is encrypted to them.
	Recipients []string
	// SHA256 publishes NAME.sha256 beside each named output, and puts every digest in the [Result].
	SHA256 bool

	// Rejects is the output for bad records. Without one, the first ends the run.
	Rejects           string
	MaxRejects        *int64   // fail once more records than this are bad
	MaxRejectsPercent *float64 // fail at the end if a larger share of them is
	MinRecords        int64    // fail if Program has fewer results
	ExitStatus        bool     // fail if the last result is false or null, or if there is none

	PartitionBy   string // a program on each result, such as "{day: .ts[:10]}", that chooses its folder in Output
	MaxPartitions int    // 0 is 10,000
	FileSize      int64  // start a new file of a dataset at about this stored size; 0 is 256 MiB
	FileRecords   int64  // or at this many results
	Append        bool   // add to a dataset that is there
	Replace       bool   // replace the partitions that the run writes

	Follow       bool          // wait at the end of local Inputs for more, until Stop or UntilIdle ends the run
	SkipExisting bool          // start at their end, unless there is a position to go on from
	UntilIdle    time.Duration // end once nothing has come for this long
	Position     string        // the file that keeps the position, if no dataset does
	Every        time.Duration // commit this often, and start the programs afresh; 0 is a minute when following into a dataset
	// Closing Stop ends a run that has Follow or Every as if its input had ended: what has arrived is
	// committed. Cancelling the context commits nothing more.
	Stop <-chan struct{}

	Resume   bool // keep checkpoints, and continue from one that is there
	Workers  int  // 0 is GOMAXPROCS
	Rate     Rate
	Memory   int64  // the bytes that may be held across records; 0 is 256 MiB, or a quarter of the container's
	SpoolDir string // takes the rest; "" is the temporary folder

	// Stderr takes what debug, stderr and halt_error print, in input order.
	Stderr io.Writer
	// Warn is told, a line at a time and from any goroutine, what a user should not miss though the run
	// goes on. Notify is likewise told what is only good to know.
	Warn, Notify func(text string)
	// Progress is called ten times a second from one goroutine, and once more when the run has ended.
	// The run does not wait for it until then.
	Progress func(Progress)
	// BeforeCommit is called when all outputs are whole and durable. Its error keeps them from being
	// published, and is returned by Run.
	BeforeCommit func(Result) error
	// Committed is called in a run that has Follow or Every, after each commit but the last and before
	// each new try of one that failed. Its error ends the run, and is returned by Run.
	Committed func(Result) error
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
