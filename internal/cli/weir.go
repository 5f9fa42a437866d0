package cli

// Weir returns the weir binary. Adding a subcommand to the table adds it to help, completion and
// the manual page too.
func Weir() Command {
	return Command{
		Name:     "weir",
		Operands: "PROGRAM [INPUT...]",
		Summary:  "run a jq program over streams of JSON records",
		About: `Runs PROGRAM on each record of each INPUT, on every core, and prints the results
			in input order, one a line. An INPUT is a path, - for standard input (the default), an
			http(s):// URL or an s3:// name. Gzip, zstd, age and UTF-16 are recognised by content.
			The endings .csv, .tsv and .parquet make an input or an output a table.

			A bad record stops the run, unless --rejects diverts it. Named outputs appear only if the
			whole run succeeds. Flags may come anywhere; -- ends them.`,
		New:         func() Runner { return new(mainJob) },
		Subcommands: []Command{describeCommand(), serveCommand(), demoCommand(), verifyCommand()},
		Examples: []Example{
			{"Keep the failed requests", "weir 'select(.status >= 500)' access.ndjson.gz"},
			{"Make a spreadsheet of them, with a column for every field", "weir 'select(.status >= 500)' access.ndjson.gz -o failed.csv"},
			{"Follow a log", `tail -f app.log | weir -r '"\(.ts) \(.msg)"'`},
			{"Turn one huge array into lines", "weir --each .features .properties map.geojson"},
			{"Convert, compress, and publish only if all went well", "weir -f fahrenheit.jq readings.ndjson -o readings.ndjson.gz"},
			{"The same for a long job: set bad records aside, and survive a crash",
				"weir -f fahrenheit.jq readings.ndjson -o readings.ndjson.gz \\\n  --rejects bad.ndjson --sha256 --resume"},
		},
	}
}
