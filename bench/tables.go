package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
)

// A tableJob is one job with a table, as each tool says it. All run in the scratch folder, and
// write the file named by output. "" or nil stands for a tool that cannot do the job.
type tableJob struct {
	name, output string
	weir         []string
	duckdb       string
	polars       string
	miller       []string
	jq           bool // it takes weir's arguments
	// digest is a program whose results must be the same for each tool's output; "" compares nothing.
	digest string
}

const (
	flatProgram = "{ts, level, path: .req.path, status, ms, bytes, msg}"
	rowDigest   = "[.status, .bytes, .msg]"
	// The peers take columns from a sample, and Polars's default is too small to be sure of the rare key.
	duckLogs   = "read_ndjson('logs.ndjson')"
	polarsLogs = "pl.scan_ndjson('logs.ndjson', infer_schema_length=1000)"
)

var tableJobs = []tableJob{
	{name: "to-csv", output: "out.csv", digest: rowDigest, weir: []string{flatProgram, "logs.ndjson"},
		duckdb: "select ts::varchar as ts, level, req.path, status, ms, bytes, msg from " + duckLogs,
		polars: polarsLogs + ".select('ts', 'level', pl.col('req').struct['path'], 'status', 'ms', 'bytes', 'msg').sink_csv('out.csv')",
		miller: []string{"--ijsonl", "--ocsv", "put", "$path = $req.path", "then", "cut", "-o", "-f", "ts,level,path,status,ms,bytes,msg", "logs.ndjson"}},
	{name: "from-csv", output: "out.ndjson", digest: rowDigest, weir: []string{"select(.status >= 500)", "logs.csv"},
		duckdb: "from 'logs.csv' where status >= 500",
		polars: "pl.scan_csv('logs.csv').filter(pl.col('status') >= 500).sink_ndjson('out.ndjson')",
		miller: []string{"--icsv", "--ojsonl", "filter", "$status >= 500", "logs.csv"}},
	{name: "to-parquet", output: "out.parquet", digest: rowDigest, weir: []string{".", "logs.ndjson"},
		duckdb: "from " + duckLogs,
		polars: polarsLogs + ".sink_parquet('out.parquet')"},
	{name: "csv-to-parquet", output: "out.parquet", digest: rowDigest, weir: []string{".", "logs.csv"},
		duckdb: "from 'logs.csv'",
		polars: "pl.scan_csv('logs.csv').sink_parquet('out.parquet')"},
	{name: "filter-parquet", output: "out.parquet", digest: rowDigest, weir: []string{`select(.level == "info")`, "logs.parquet"},
		duckdb: "from 'logs.parquet' where level = 'info'",
		polars: "pl.scan_parquet('logs.parquet').filter(pl.col('level') == 'info').sink_parquet('out.parquet')"},
	{name: "to-partitions", output: "out/", digest: "[(., inputs).bytes] | [length, add]",
		weir:   []string{".", "logs.ndjson", "--to", "parquet", "--partition-by", "{day: .ts[:10]}"},
		duckdb: "select *, ts::date as day from " + duckLogs},
	{name: "from-parquet", output: "out.ndjson", digest: rowDigest, weir: []string{".", "logs.parquet"},
		duckdb: "from 'logs.parquet'",
		polars: "pl.scan_parquet('logs.parquet').sink_ndjson('out.ndjson')"},
	{name: "two-columns", output: "out.ndjson", digest: rowDigest, weir: []string{"{status, bytes}", "logs.parquet"},
		duckdb: "select status, bytes from 'logs.parquet'",
		polars: "pl.scan_parquet('logs.parquet').select('status', 'bytes').sink_ndjson('out.ndjson')"},
	{name: "describe", output: "out.ndjson", weir: []string{"describe", "logs.ndjson"},
		duckdb: "from (summarize from read_ndjson('logs.ndjson', sample_size = -1))",
		miller: []string{"--jsonl", "flatten", "then", "summary", "-a", "field_type,distinct_count,min,max", "logs.ndjson"}},
	{name: "no-schema", output: "out.ndjson", weir: []string{".", "logs.ndjson"}},
	{name: "schema", output: "out.ndjson", weir: []string{".", "logs.ndjson", "--schema", "schema.json"}},
}

// command returns how a tool does the job, or nil. If toStdout, it prints what output is to hold.
func (j tableJob) command(tool string) (argv []string, toStdout bool) {
	switch {
	case tool == "duckdb" && j.duckdb != "":
		const parquet = "parquet, compression zstd"
		how := map[string]string{"out.csv": "csv", "out.ndjson": "json", "out.parquet": parquet, "out/": parquet + ", partition_by (day)"}[j.output]
		return []string{"duckdb", "-c", fmt.Sprintf("copy (%s) to '%s' (format %s)", j.duckdb, j.output, how)}, false
	case tool == "polars" && j.polars != "":
		return []string{"python3", "-c", "import polars as pl; " + j.polars}, false
	case tool == "jq" && j.jq:
		return append([]string{"jq", "-c"}, j.weir...), true
	case tool == "miller" && j.miller != nil:
		return append([]string{"mlr"}, j.miller...), true
	}
	return nil, false
}

func (j tableJob) weirCommand(weir string) (argv []string, toStdout bool) {
	argv, toStdout = append([]string{weir}, j.weir...), j.output == "out.ndjson"
	if !toStdout {
		argv = append(argv, "-o", j.output)
	}
	return argv, toStdout
}

func findTablePeers(ctx context.Context) (peers []peer) {
	for _, ask := range [][]string{
		{"duckdb", "duckdb", "--version"},
		{"polars", "python3", "-c", "import polars; print(polars.__version__)"},
		{"miller", "mlr", "--version"},
	} {
		if out, err := exec.CommandContext(ctx, ask[1], ask[2:]...).Output(); err == nil {
			version, _, _ := strings.Cut(strings.TrimSpace(string(out)), " (")
			peers = append(peers, peer{ask[0], strings.TrimPrefix(version, "mlr ")})
		}
	}
	return peers
}

func (l *lab) tables(ctx context.Context) error {
	_, _, err := l.raceTables(ctx, tableJobs, findTablePeers(ctx))
	return err
}

// makeTables writes the inputs of the jobs.
func (l *lab) makeTables(ctx context.Context) error {
	logs, err := l.dataset("logs")
	if err != nil {
		return err
	}
	for name, args := range map[string][]string{
		"logs.csv":     {flatProgram, "--to", "csv"},
		"logs.parquet": {".", "--to", "parquet"},
		"schema.json":  {"describe", "--as-schema"},
	} {
		if _, err := timeInto(ctx, l.path(name), append(append([]string{l.weir}, args...), logs)); err != nil {
			return err
		}
	}
	return nil
}
