package main

import (
	"context"
	"errors"
	"fmt"
	"os"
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
	// digest is a program whose results must be the same for each tool's output; "" compares nothing.
	digest string
}

const (
	flatProgram = "{ts, level, path: .req.path, status, ms, bytes, msg}"
	rowDigest   = "[.status, .bytes, .msg]"
	// The peers take columns from a sample, which has to be large enough for the rare key.
	duckLogs   = "read_ndjson('logs.ndjson', sample_size = 100000)"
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
		how := map[string]string{"out.csv": "csv", "out.ndjson": "json", "out.parquet": "parquet, compression zstd"}[j.output]
		return []string{"duckdb", "-c", fmt.Sprintf("copy (%s) to '%s' (format %s)", j.duckdb, j.output, how)}, false
	case tool == "polars" && j.polars != "":
		return []string{"python3", "-c", "import polars as pl; " + j.polars}, false
	case tool == "miller" && j.miller != nil:
		return append([]string{"mlr"}, j.miller...), true
	}
	return nil, false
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
	if err := l.makeTables(ctx); err != nil {
		return err
	}
	peers := findTablePeers(ctx)
	fmt.Fprintf(l.out, "%d MB of logs, best wall time to a file, and how many times weir's that is. Polars's includes starting Python.\n", l.mb)
	rows := []string{"\tweir\tmemory"}
	for _, p := range peers {
		rows[0] += "\t" + p.name + " " + p.version
	}
	for _, j := range tableJobs {
		row, err := l.raceTable(ctx, j, peers)
		if err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
		rows = append(rows, row)
	}
	return l.table(rows...)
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

// raceTable returns a job's row of the report, and fails if the tools' outputs disagree.
func (l *lab) raceTable(ctx context.Context, j tableJob, peers []peer) (string, error) {
	argv, toStdout := append([]string{l.weir}, j.weir...), j.output == "out.ndjson"
	if !toStdout {
		argv = append(argv, "-o", j.output)
	}
	ours, want, err := l.timeTable(ctx, j, argv, toStdout)
	if err != nil {
		return "", err
	}
	row := fmt.Sprintf("%s\t%s\t%s", j.name, seconds(ours.wall), ours.memory())
	for _, p := range peers {
		argv, toStdout := j.command(p.name)
		if argv == nil {
			row += "\t-"
			continue
		}
		theirs, got, err := l.timeTable(ctx, j, argv, toStdout)
		if err != nil {
			return "", err
		}
		if got != want {
			return "", fmt.Errorf("weir and %s wrote different rows", p.name)
		}
		row += fmt.Sprintf("\t%s %.1fx", seconds(theirs.wall), ratio(theirs.wall, ours.wall))
	}
	return row, nil
}

// timeTable returns the best of a few runs, and the outcome of the job's digest.
func (l *lab) timeTable(ctx context.Context, j tableJob, argv []string, toStdout bool) (best cost, _ outcome, _ error) {
	for range min(l.runs, 3) {
		c, err := l.writeTable(ctx, l.path(j.output), argv, toStdout)
		if err != nil {
			return best, outcome{}, err
		}
		best = best.better(c)
	}
	if j.digest == "" {
		return best, outcome{}, nil
	}
	if _, err := timeInto(ctx, l.path("digest"), []string{l.weir, j.digest, l.path(j.output)}); err != nil {
		return best, outcome{}, err
	}
	o, err := readOutcome(l.path("digest"), false)
	return best, o, err
}

// writeTable runs a command once, in the scratch folder.
func (l *lab) writeTable(ctx context.Context, output string, argv []string, toStdout bool) (cost, error) {
	if err := os.RemoveAll(output); err != nil {
		return cost{}, err
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = l.dir
	if !toStdout {
		return timeCommand(cmd)
	}
	f, err := os.Create(output)
	if err != nil {
		return cost{}, err
	}
	cmd.Stdout = f
	c, err := timeCommand(cmd)
	return c, errors.Join(err, f.Close())
}
