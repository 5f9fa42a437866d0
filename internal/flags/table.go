package flags

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/job"
)

// Flags returns every flag of a job, set to store its value in o.
func (o *Options) Flags() []Group {
	return []Group{
		{"Program", o.programFlags()},
		{"Input", o.inputFlags()},
		{"Printing", o.printFlags()},
		{"Outputs", o.outputFlags()},
		{"Datasets", o.datasetFlags()},
		{"Tables", o.tableFlags()},
		{"Following", o.followFlags()},
		{"Running", o.runFlags()},
	}
}

func (o *Options) programFlags() []Flag {
	d := &o.Definition
	return []Flag{
		{Name: "from-file", Short: 'f', Help: "PROGRAM names a file that holds the program", Set: Switch(&o.FromFile)},
		{Name: "library-path", Short: 'L', Values: "DIR", Help: "search DIR for modules; repeatable", Set: collect(&d.Search)},
		{Name: "arg", Values: "NAME TEXT", Help: "set $NAME to a string", Set: o.bind(stringArgument)},
		{Name: "argjson", Values: "NAME JSON", Help: "set $NAME to a JSON value", Set: o.bind(jsonArgument)},
		{Name: "slurpfile", Values: "NAME FILE", Help: "set $NAME to an array of the records in FILE, which may be any INPUT", Set: o.bind(o.slurpLater)},
		{Name: "rawfile", Values: "NAME FILE", Help: "set $NAME to the text of FILE", Set: o.bind(rawFile)},
		{Name: "args", Help: "later operands are strings in $ARGS.positional", Rest: o.positional(stringArgument)},
		{Name: "jsonargs", Help: "later operands are JSON in $ARGS.positional", Rest: o.positional(jsonArgument)},
	}
}

func (o *Options) inputFlags() []Flag {
	d := &o.Definition
	return []Flag{
		{Name: "null-input", Short: 'n', Help: "run once, on null; input and inputs read records", Set: Switch(&d.NullInput)},
		{Name: "slurp", Short: 's', Help: "run once, on an array of all records", Set: Switch(&d.Slurp)},
		{Name: "raw-input", Short: 'R', Help: "read each line as a string", Set: Switch(&d.RawInput)},
		{Name: "stream", Help: "read records as [path, leaf] events", Set: Switch(&d.Stream)},
		{Name: "seq", Help: "read and write application/json-seq", Set: Switch(&d.Seq)},
		{Name: "each", Values: "PATH", Help: "the records are the elements of the array at PATH, such as . or .features, however large it is",
			Set: Text(&d.Each)},
		{Name: "encoding", Values: "NAME", Help: "the encoding of input that has no byte-order mark and is not UTF-8, such as latin1",
			Set: Text(&d.Encoding)},
		{Name: "max-record", Values: "SIZE", Help: "refuse a longer record (default 64MiB)", Set: Size(&d.MaxRecord)},
		{Name: "identity", Values: "FILE", Help: "decrypt age input with this key; repeatable", Set: collect(&o.identityFiles)},
		{Name: "header", Values: "LINE", Help: "send 'Name: value' with URL inputs; repeatable",
			Set: func(v []string) error { return parseHeader(&o.header, v[0]) }},
		{Name: "no-sign-request", Help: "reach S3 without credentials, as a public bucket allows", Set: Switch(&o.noSignRequest)},
		{Name: "request-payer", Help: "agree to pay for requests to a requester-pays bucket", Set: Switch(&o.requestPayer)},
	}
}

func (o *Options) printFlags() []Flag {
	d := &o.Definition
	return []Flag{
		{Name: "compact-output", Short: 'c', Help: "print one value a line (the default)",
			Set: func([]string) error { d.Indent = nil; return nil }},
		{Name: "indent", Values: "N", Help: "indent by N spaces, at most 7", Set: o.setIndent},
		{Name: "tab", Help: "indent by tabs", Set: func([]string) error { return o.setIndent([]string{"-1"}) }},
		{Name: "raw-output", Short: 'r', Help: "print strings without quotes", Set: Switch(&d.RawOutput)},
		{Name: "join-output", Short: 'j', Help: "as -r, with no newline after a value", Set: Switch(&d.JoinOutput)},
		{Name: "raw-output0", Help: "as -r, with NUL after a value", Set: Switch(&d.NULOutput)},
		{Name: "ascii-output", Short: 'a', Help: "escape characters outside ASCII", Set: Switch(&d.ASCII)},
		{Name: "sort-keys", Short: 'S', Help: "sort the keys of objects", Set: Switch(&d.SortKeys)},
		{Name: "color-output", Short: 'C', Help: "colour the output, even off a terminal", Set: Switch(&o.Color)},
		{Name: "monochrome-output", Short: 'M', Help: "never colour the output", Set: Switch(&o.Monochrome)},
		{Name: "unbuffered", Help: "has no effect: output never waits for input"},
		{Name: "binary", Short: 'b', Help: "has no effect: line ends are never changed"},
	}
}

func (o *Options) outputFlags() []Flag {
	d := &o.Definition
	return []Flag{
		{Name: "output", Short: 'o', Values: "OUT", Set: once(&d.Output),
			Help: "publish to a path or s3:// name, whole or not at all; the endings .gz, .zst and .age choose the encoding, and a last / makes a dataset"},
		{Name: "compress", Values: "gzip|zstd|none", Help: "compress the main output, whatever its name", Set: Text(&d.Compress)},
		{Name: "level", Values: "N", Help: "its level: 1 to 9 for gzip, 1 to 22 for zstd", Set: Number(&d.Level, 1, 22)},
		{Name: "tee", Values: "PROGRAM OUT", Help: "run another program over the same records, in the same pass; repeatable",
			Set: func(v []string) error {
				d.Tees = append(d.Tees, job.Tee{Program: v[0]})
				return Text(&d.Tees[len(d.Tees)-1].Output)(v[1:])
			}},
		{Name: "rejects", Values: "OUT", Help: "keep bad records there, and go on", Set: once(&d.Rejects)},
		{Name: "max-rejects", Values: "N", Help: "fail once more than N records are bad; a share, such as 1%, is judged at the end", Set: o.setMaxRejects},
		{Name: "min-records", Values: "N", Help: "fail, and publish nothing, if the program gives fewer than N results",
			Set: Number(&d.MinRecords, 0, math.MaxInt64)},
		{Name: "encrypt-to", Values: "RECIPIENT", Help: "encrypt every output to an age or SSH public key, or a file of them; repeatable",
			Set: collect(&o.recipients)},
		{Name: "sha256", Help: "write OUT.sha256 beside each output", Set: Switch(&d.SHA256)},
	}
}

func (o *Options) datasetFlags() []Flag {
	d := &o.Definition
	return []Flag{
		{Name: "partition-by", Values: "OBJECT", Help: "put each result in folders KEY=VALUE/, as in '{day: .ts[:10]}'", Set: once(&d.PartitionBy)},
		{Name: "max-partitions", Values: "N", Help: "fail rather than write more partitions (default 10000)", Set: Number(&d.MaxPartitions, 1, math.MaxInt32)},
		{Name: "file-size", Values: "SIZE", Help: "start a new file at about this stored size (default 256MiB)", Set: Size(&d.FileSize)},
		{Name: "file-records", Values: "N", Help: "start a new file at this many results", Set: Number(&d.FileRecords, 1, math.MaxInt64)},
		{Name: "append", Help: "add to a dataset that is there", Set: Switch(&d.Append)},
		{Name: "replace", Help: "replace the partitions that get results, or all of a dataset without --partition-by", Set: Switch(&d.Replace)},
	}
}

func (o *Options) runFlags() []Flag {
	d := &o.Definition
	return []Flag{
		{Name: "resume", Help: "keep checkpoints, and continue from one", Set: Switch(&d.Resume)},
		{Name: "workers", Values: "N", Help: "work on N cores (default: all usable ones)", Set: Number(&d.Workers, 1, job.MaxWorkers)},
		{Name: "memory", Values: "SIZE", Help: "hold at most this much across records, and spool the rest (default 256MiB)", Set: Size(&d.Memory)},
		{Name: "spool-dir", Values: "DIR", Help: "where to spool (default: the temporary folder)", Set: Text(&d.SpoolDir)},
		{Name: "explain", Help: "read nothing, and print the steps of the run with what each holds", Set: Switch(&o.Explain)},
		{Name: "rate", Values: "RATE", Help: "read at most 10MB/s, say, or 500/s records",
			Set: func(v []string) error { return parseRate(&d.Rate, v[0]) }},
		{Name: "shard", Values: "I/N", Help: "do part I of N, counting from 1",
			Set: func(v []string) error { return parseShard(&d.Shard, v[0]) }},
		{Name: "exit-status", Short: 'e', Help: "exit 1 if the last value is false or null, and 4 if there is none", Set: Switch(&d.ExitStatus)},
		{Name: "progress", Help: "show progress, even off a terminal", Set: Switch(&o.Progress)},
		{Name: "quiet", Help: "show no progress", Set: Switch(&o.Quiet)},
		{Name: "stats", Values: "FILE", Help: "write a summary of the run as JSON", Set: once(&o.Stats)},
	}
}

// setIndent takes -1 for tabs, as jq does.
func (o *Options) setIndent(v []string) error {
	o.Definition.Indent = new(int)
	return Number(o.Definition.Indent, -1, 7)(v)
}

// setMaxRejects takes a count or a share. One of each may be given.
func (o *Options) setMaxRejects(v []string) error {
	d := &o.Definition
	number, isShare := strings.CutSuffix(v[0], "%")
	if !isShare {
		d.MaxRejects = new(int64)
		return Number(d.MaxRejects, 0, math.MaxInt64)(v)
	}
	percent, err := strconv.ParseFloat(number, 64)
	if err != nil || !(percent >= 0 && percent <= 100) {
		return fmt.Errorf("%q is not a share from 0%% to 100%%", v[0])
	}
	d.MaxRejectsPercent = &percent
	return nil
}

// once is Text for a value such as the name of an output, where a second use would silently drop the first.
func once(p *string) func([]string) error {
	return func(v []string) error {
		if *p != "" {
			return fmt.Errorf("given twice, as %s and %s", *p, v[0])
		}
		return Text(p)(v)
	}
}

// collect is Text for a flag that may be repeated.
func collect(list *[]string) func([]string) error {
	return func(v []string) error {
		*list = append(*list, "")
		return Text(&(*list)[len(*list)-1])(v)
	}
}
