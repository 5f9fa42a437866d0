package cli

// Weir returns the weir binary. Adding a subcommand to the table adds it to help, completion and
// the manual page too.
func Weir() Command {
	return Command{
		Name:     "weir",
		Operands: "PROGRAM [INPUT...]",
		Summary:  "run a jq program over streams of JSON, CSV or Parquet",
		About: `Runs PROGRAM on each record, on every core, and prints the results in order.
			Named outputs appear only if the whole run succeeds.`,
		New:         func() Runner { return new(mainJob) },
		Subcommands: []Command{describeCommand(), serveCommand(), demoCommand(), verifyCommand(), compactCommand()},
		Topics:      weirTopics(),
		Examples: []Example{
			{"Keep the failed requests", "weir 'select(.status >= 500)' access.ndjson.gz"},
			{"Count the requests of each status", "weir -s 'group_by(.status)[] | [.[0].status, length]' access.ndjson.gz"},
			{"Make one table of a folder", "weir . logs/ -o logs.parquet"},
			{"Make a partitioned lake of it", "weir . logs/ -o lake/ --partition-by '{day: .ts[:10]}'"},
			{"Follow rotating logs into a lake", "weir . 'app.log*' --follow -o lake/"},
		},
	}
}

func weirTopics() []Topic {
	return []Topic{
		{
			Title: "Program",
			About: `The language is that of jq 1.8. Flags may come anywhere; -- ends them.`,
			Examples: []Example{
				{"Look each order's user up in a table",
					"weir --slurpfile users users.csv \\\n  '.user = INDEX($users[]; .id)[.user | tostring]' orders.ndjson"},
			},
		},
		{
			Title: "Input",
			About: `An INPUT is a path, a folder, a quoted glob in which ** spans levels, - for standard input
				(the default), an http(s):// URL, or an s3:// name, prefix or glob. Gzip, zstd, bzip2, xz,
				tar, age and UTF-16 are recognised by content.

				Under -s, and for [inputs] under -n, the array of records is not built: groups, sorts and
				sums run on every core within --memory. --explain says what a program holds.`,
			Examples: []Example{
				{"Turn one huge array into lines", "weir --each .features .properties map.geojson"},
				{"Find the ten slowest requests in a tree of files", "weir -s 'sort_by(-.ms)[:10][]' 'logs/**/*.gz'"},
			},
		},
		{
			Title: "Outputs",
			About: `A bad record stops the run, unless --rejects diverts it. An OUT is a path, an s3:// name,
				or - for standard output.`,
			Examples: []Example{
				{"Convert, compress, and publish only if all went well", "weir -f fahrenheit.jq readings.ndjson -o readings.ndjson.gz"},
				{"The same for a long job: set bad records aside, and survive a crash",
					"weir -f fahrenheit.jq readings.ndjson -o readings.ndjson.gz \\\n  --rejects bad.ndjson --sha256 --resume"},
			},
		},
		{
			Title: "Datasets",
			About: `An OUT that ends in / is a dataset: many files that are committed together, and listed in
				_manifest.json. weir verify checks one.`,
			Examples: []Example{
				{"Make a lake of a million small objects, and survive a kill",
					"weir '.Records[]' 's3://trail/AWSLogs/**/*.json.gz' -o lake/ \\\n  --partition-by '{day: .eventTime[:10]}' --compress zstd --resume"},
			},
		},
		{
			Title: "Tables",
			About: `The endings .csv, .tsv and .parquet make an input or an output a table. A file gets a
				column for every field of every result.`,
			Examples: []Example{
				{"Make a spreadsheet of the failed requests", "weir 'select(.status >= 500)' access.ndjson.gz -o failed.csv"},
			},
		},
		{
			Title: "Following",
			About: `A followed file is known by its content, so no line is lost or read twice when it is
				rotated. A dataset gets each record exactly once, and the same command continues it.
				SIGTERM or Ctrl-C commits what has arrived.`,
			Examples: []Example{
				{"Watch for errors", `weir 'select(.level == "error")' app.log --follow --skip-existing`},
				{"Take in what is new, from cron", "weir . 'app.log*' --follow --until-idle 5s -o lake/"},
			},
		},
		{Title: "Running", About: "Exit status: " + exitStatuses},
	}
}
