package command

import (
	"cmp"
	"slices"

	"github.com/weir-streams/weir/internal/flags"
)

// sameFlags are the flags of a job that run takes as weir does.
var sameFlags = []string{
	"from-file", "arg", "argjson", "slurpfile", "rawfile", "args", "jsonargs",
	"raw-input", "each", "encoding", "max-record",
	"compact-output", "raw-output", "ascii-output", "sort-keys", "monochrome-output", "unbuffered", "binary",
	"level", "max-rejects", "encrypt-to", "progress", "quiet", "min-records",
	"partition-by", "max-partitions", "file-size", "file-records", "append", "replace", "replace-where", "at", "multiline",
	"from", "separator", "no-header", "skip-lines", "strings", "type", "missing", "decimal", "keep-formulas", "schema", "out-schema", "out-type",
}

// rewordedFlags has the values and the help of those that mean something else here.
var rewordedFlags = map[string]struct{ values, help string }{
	"null-input":      {help: "run a program that begins by collecting the records, as [inputs | f] does"},
	"slurp":           {help: "run the program on the array of all records, which the workers share"},
	"no-sign-request": {help: "reach S3 without credentials, here and on the workers"},
	"request-payer":   {help: "agree to pay for requests to a requester-pays bucket, here and on the workers"},
	"output":          {"DIR", "the shared folder or s3:// prefix for the parts and their manifest"},
	"to":              {help: "write the parts in this format"},
	"tee":             {"PROGRAM DIR", "run another program over the same records, into a dataset that is committed with the main one; repeatable"},
	"compress":        {help: "compress each part"},
	"rejects":         {"DIR", "keep bad records in that dataset, and go on"},
	"sha256":          {help: "has no effect: the manifest always has the digests"},
	"resume":          {help: "has no effect: the same command always continues a job"},
	"rate":            {help: "each piece reads at most 10MB/s, say, or 500/s records"},
}

const (
	workersOwn    = "it is a flag of weir-cluster worker, since it concerns that machine"
	recordPerLine = "the inputs and the parts of a cluster job have one record a line"
	noEnd         = "a cluster job divides inputs that are whole when it starts; weir itself can follow them"
	noWindows     = "the records of one window may lie in many pieces; group them by their time in a program over the whole input"
)

// refusals says why run does not take the others.
var refusals = map[string]string{
	"identity": workersOwn, "workers": workersOwn, "memory": workersOwn, "spool-dir": workersOwn,
	"stream": recordPerLine, "seq": recordPerLine, "indent": recordPerLine, "tab": recordPerLine,
	"join-output": recordPerLine, "raw-output0": recordPerLine,
	"follow": noEnd, "skip-existing": noEnd, "until-idle": noEnd, "every": noEnd, "position": noEnd,
	"time": noWindows, "late": noWindows,

	"library-path": "a worker does not let programs read its files, so they cannot import modules",
	"header":       "it may hold a secret, and would be stored in the plan; copy the input to S3 or a shared folder",
	"color-output": "the parts of a cluster job are not for a terminal",
	"shard":        "a cluster job divides its inputs by itself; --part-size says how",
	"exit-status":  "pieces end in any order, so there is no last result",
	"upsert":       "the last result with a key wins, which no piece can know; weir itself can upsert",
	"stats":        "the manifest has the counts of a cluster job",
}

// jobFlags returns every flag of a job. One that nobody has made to work in pieces is refused.
func jobFlags(o *flags.Options) []flags.Group {
	groups := o.Flags()
	for _, group := range groups {
		for i := range group.Flags {
			f := &group.Flags[i]
			if reworded, ok := rewordedFlags[f.Name]; ok {
				f.Values, f.Help, f.Detail = cmp.Or(reworded.values, f.Values), reworded.help, ""
			} else if !slices.Contains(sameFlags, f.Name) {
				f.Refusal = cmp.Or(refusals[f.Name], "it does not apply to a job that runs in pieces")
			}
		}
	}
	return groups
}
