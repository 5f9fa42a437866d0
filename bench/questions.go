package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
)

// A question is a program that gives arrays, and the same in SQL over the table t.
type question struct {
	name, input, flag, program, sql string
}

// The inputs are in a folder of their own, since the section on tables has some of the same names.
const (
	askedLogs     = "asked/logs.parquet"
	askedReadings = "asked/readings.parquet"
	askedLake     = "asked/lake"
)

var questions = []question{
	{"count", askedLogs, "-s", "[length]", "select count(*) from t"},
	{"sum", askedLogs, "-s", "[map(.bytes) | add]", "select sum(bytes) from t"},
	{"formula", askedReadings, "-s", "[map(.temperatureC * 1.8 + 32) | add / length]", "select avg(temperatureC * 1.8 + 32) from t"},
	{"few-groups", askedLogs, "-s", "group_by(.status)[] | [.[0].status, length, (map(.ms) | add / length)]",
		"select status, count(*), avg(ms) from t group by 1 order by 1"},
	{"many-maxima", askedReadings, "-s", "group_by(.sensor)[] | [.[0].sensor, (map(.temperatureC) | max)]",
		"select sensor, max(temperatureC) from t group by 1 order by 1"},
	{"many-sums", askedReadings, "-s", "group_by(.sensor)[] | [.[0].sensor, (map(.humidity) | add)]",
		"select sensor, sum(humidity) from t group by 1 order by 1"},
	{"by-hour", askedLogs, "-s", "group_by(.ts[:13])[] | [length, (map(select(.status >= 500)) | length)]",
		"select count(*), count(*) filter (status >= 500) from t group by date_trunc('hour', ts) order by min(ts)"},
	{"tags", askedLogs, "-s", "map(.tags[]) | group_by(.)[] | [.[0], length]",
		"select tag, count(*) from (select unnest(tags) as tag from t) group by 1 order by 1"},
	{"rare-rows", askedLogs, "", "select(.ms > 300) | [.user.id, .req.path, .msg]", "select user.id, req.path, msg from t where ms > 300"},
	{"time-range", askedLogs, "", `select(.ts >= "2026-01-01T00:05" and .ts < "2026-01-01T00:35") | [.status, .bytes]`,
		"select status, bytes from t where ts >= '2026-01-01 00:05' and ts < '2026-01-01 00:35'"},
	{"pattern", askedLogs, "-s", `[map(select(.req.agent | test("Firefox"))) | length]`,
		"select count(*) from t where regexp_matches(req.agent, 'Firefox')"},
	{"top-10", askedLogs, "-s", "sort_by(-.ms)[:10][] | [.ms, .req.path]", "select ms, req.path from t order by ms desc limit 10"},
	{"distinct", askedLogs, "-s", "[map(.user.email) | unique | length]", "select count(distinct user.email) from t"},
	{"partition", askedLake, "-s", `map(select(.hour == "2026-01-01T00") | .bytes) | [length, add]`,
		"select count(*), sum(bytes) from t where hour = '2026-01-01T00'"},
}

func (q question) job() tableJob {
	from := q.input
	if from == askedLake {
		from += "/*/*.parquet"
	}
	return tableJob{
		name: q.name, output: "out.ndjson", weir: append(strings.Fields(q.flag), q.program, q.input),
		duckdb: fmt.Sprintf("with t as (from '%s') %s", from, q.sql),
		digest: `[.[] | (numbers | . * 1000 | round) // .]`, // the order of adding shows in the last digits
	}
}

func (l *lab) questions(ctx context.Context) error {
	peers := slices.DeleteFunc(findTablePeers(ctx), func(p peer) bool { return p.name != "duckdb" })
	if len(peers) == 0 {
		fmt.Fprintln(l.out, "DuckDB is not installed, and it writes the files of this section.")
		return nil
	}
	if err := l.makeAsked(ctx); err != nil {
		return err
	}
	fmt.Fprintf(l.out, "Median wall time and peak memory, on the Parquet that DuckDB %s makes of %d MB of JSON.\n", peers[0].version, l.mb)
	var rows []string
	logSum, least := 0.0, math.Inf(1)
	for _, q := range questions {
		r, err := l.raceTable(ctx, q.job(), peers)
		if err != nil {
			return fmt.Errorf("%s: %w", q.name, err)
		}
		speed := ratio(r.entrants[1].cost.wall, r.entrants[0].cost.wall)
		rows, logSum, least = append(rows, r.row()), logSum+math.Log(speed), min(least, speed)
	}
	if err := l.table(rows...); err != nil {
		return err
	}
	fmt.Fprintf(l.out, "weir has %.2f times DuckDB's speed in the geometric mean, and %.2f at least.\n", math.Exp(logSum/float64(len(rows))), least)
	return nil
}

// makeAsked has DuckDB write the inputs of the questions, so that their layout is not weir's choice.
func (l *lab) makeAsked(ctx context.Context) error {
	for _, kind := range []string{"logs", "readings"} {
		if _, err := l.dataset(kind); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(l.path("asked"), 0o777); err != nil {
		return err
	}
	_, err := l.writeTable(ctx, l.path(askedLake), []string{"duckdb", "-c", fmt.Sprintf(`
		copy (from 'logs.ndjson') to '%s' (compression zstd);
		copy (from 'readings.ndjson') to '%s' (compression snappy);
		copy (select *, strftime(ts, '%%Y-%%m-%%dT%%H') as hour from '%[1]s') to '%[3]s' (format parquet, compression zstd, partition_by (hour))`,
		askedLogs, askedReadings, askedLake)}, false)
	return err
}
