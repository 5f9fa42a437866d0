package main

import (
	"context"
	"os"
	"slices"
)

// headlineJobs are the README's: a few everyday jobs, each as every tool says it.
var headlineJobs = []tableJob{
	{name: "filter", output: "out.ndjson", digest: rowDigest, weir: []string{"select(.status >= 500)", "logs.ndjson"}, jq: true,
		duckdb: "from " + duckLogs + " where status >= 500",
		polars: polarsLogs + ".filter(pl.col('status') >= 500).sink_ndjson('out.ndjson')",
		miller: []string{"--jsonl", "filter", "$status >= 500", "logs.ndjson"}},
	{name: "group and count", output: "out.ndjson", digest: "[.status, .count]", jq: true,
		weir:   []string{"-s", "group_by(.status)[] | {status: .[0].status, count: length}", "logs.ndjson"},
		duckdb: "select status, count(*) as count from " + duckLogs + " group by 1 order by 1",
		polars: polarsLogs + ".group_by('status').len('count').sort('status').sink_ndjson('out.ndjson')",
		miller: []string{"--jsonl", "count", "-g", "status", "then", "sort", "-nf", "status", "logs.ndjson"}},
	{name: "sort", output: "out.ndjson", digest: ".bytes", weir: []string{"-s", "sort_by(.bytes)[]", "logs.ndjson"}, jq: true,
		duckdb: "from " + duckLogs + " order by bytes",
		polars: polarsLogs + ".sort('bytes').sink_ndjson('out.ndjson')",
		miller: []string{"--jsonl", "sort", "-nf", "bytes", "logs.ndjson"}},
	tableJobNamed("to-csv", "to CSV"),
	tableJobNamed("to-parquet", "to Parquet"),
	tableJobNamed("from-parquet", "from Parquet"),
}

func tableJobNamed(name, title string) tableJob {
	j := tableJobs[slices.IndexFunc(tableJobs, func(j tableJob) bool { return j.name == name })]
	j.name = title
	return j
}

func (l *lab) headline(ctx context.Context) error {
	peers := slices.DeleteFunc(findPeers(ctx), func(p peer) bool { return p.name != "jq" })
	races, caption, err := l.raceTables(ctx, headlineJobs, append(peers, findTablePeers(ctx)...))
	if err != nil || l.chart == "" {
		return err
	}
	return os.WriteFile(l.chart, drawChart(races, caption, describeMachine()), 0o666)
}
