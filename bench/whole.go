package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A wholeJob is a workload over all the logs at once, with the verbs by which Miller does the same.
type wholeJob struct {
	name, program, sql, miller string
}

var wholeJobs = []wholeJob{
	{"mean", "map(.ms) | add / length", "select avg(ms) from records", "stats1 -a mean -f ms"},
	{"count-by", "group_by(.status) | map({status: .[0].status, n: length})[]",
		"select status, count(*) from records group by 1 order by 1", "count -g status then sort -nf status"},
	{"top-10", "sort_by(-.ms) | .[:10][]", "from records order by ms desc limit 10", "top -n 10 -f ms -a"},
	{"many-groups", "group_by(.user.email) | map({email: .[0].user.email, n: length, bytes: (map(.bytes) | add)})[]",
		`select "user".email, count(*), sum(bytes) from records group by 1 order by 1`,
		"flatten then stats1 -a count,sum -f bytes -g user.email then sort -f user.email"},
	{"distinct", "map(.user.id) | unique | length", `select count(distinct "user".id) from records`, "flatten then count-distinct -n -f user.id"},
	{"deduplicate", "unique_by(.user.email)[]", `select distinct on ("user".email) * from records`, "flatten then head -n 1 -g user.email"},
	{"percentiles", "map(.ms) | sort | {p50: .[length / 2 | floor], p99: .[length * 0.99 | floor]}",
		"select quantile_disc(ms, [0.5, 0.99]) from records", "stats1 -a p50,p99 -f ms"},
	{"sort", "sort_by(.ms)[]", "from records order by ms", "sort -nf ms"},
}

func (j wholeJob) workload() workload {
	return workload{name: j.name, data: "logs", flag: "-s", program: j.program, sql: j.sql}
}

func (j wholeJob) peerCommand(tool, data string) []string {
	if tool == "miller" {
		return slices.Concat([]string{"mlr", "--jsonl"}, strings.Fields(j.miller), []string{data})
	}
	return j.workload().peerCommand(tool, data)
}

func (l *lab) whole(ctx context.Context) error {
	peers := slices.DeleteFunc(findPeers(ctx), func(p peer) bool { return p.name != "jq" })
	peers = append(peers, slices.DeleteFunc(findTablePeers(ctx), func(p peer) bool { return p.name == "polars" })...)
	fmt.Fprintf(l.out, "%d MB of logs, best wall time, how many times weir's that is, and peak memory.\n", l.mb)
	rows := []string{"\tweir\twith --memory 8MiB"}
	for _, p := range peers {
		rows[0] += "\t" + p.name + " " + strings.TrimPrefix(p.version, "jq-")
	}
	for _, j := range wholeJobs {
		row, err := l.raceWhole(ctx, j, peers)
		if err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
		rows = append(rows, row)
	}
	return l.table(rows...)
}

// raceWhole returns a job's row of the report. jq must print the same bytes, and the others as many lines.
func (l *lab) raceWhole(ctx context.Context, j wholeJob, peers []peer) (string, error) {
	data, err := l.dataset("logs")
	if err != nil {
		return "", err
	}
	command := j.workload().weirCommand(l.weir, data)
	ours, want, err := l.timeChecked(ctx, command, false)
	if err != nil {
		return "", err
	}
	spooling, got, err := l.timeChecked(ctx, append(command, "--memory", "8MiB"), false)
	if err != nil {
		return "", err
	}
	if got != want {
		return "", fmt.Errorf("weir printed %d lines, and %d others with less memory", want.lines, got.lines)
	}
	row := fmt.Sprintf("%s\t%s %s\t%s %s", j.name, seconds(ours.wall), ours.memory(), seconds(spooling.wall), spooling.memory())
	for _, p := range peers {
		theirs, got, err := l.timeChecked(ctx, j.peerCommand(p.name, data), false)
		if err != nil {
			return "", err
		}
		if got.lines != want.lines || p.reference() && got.bytes != want.bytes {
			return "", fmt.Errorf("weir printed %d lines, and %s %d others", want.lines, p.name, got.lines)
		}
		row += fmt.Sprintf("\t%s %.1fx %s", seconds(theirs.wall), ratio(theirs.wall, ours.wall), theirs.memory())
	}
	return row, nil
}
