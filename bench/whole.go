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

// An otherJob has data or flags of its own. In its arguments, DATA is the file.
type otherJob struct {
	name, data string
	weir, jq   []string // jq's are needed only where weir's would take it far too long
	sql        string
}

var otherJobs = []otherJob{
	{name: "sum-by", data: "readings", weir: []string{"-s", "group_by(.sensor)[] | [.[0].sensor, (map(.humidity) | add)]"},
		sql: "select sensor, sum(humidity) from records group by 1 order by 1"},
	{name: "reduce-by", data: "readings", weir: []string{"-n", "reduce inputs as $r ({}; .[$r.sensor] += 1) | to_entries[]"},
		sql: "select sensor, count(*) from records group by 1"},
	{name: "join", data: "logs", weir: []string{"--slurpfile", "side", "DATA", "[.status, INDEX($side[]; .user.email)[.user.email].bytes]"},
		jq:  []string{"-n", "--slurpfile", "side", "DATA", "INDEX($side[]; .user.email) as $i | inputs | [.status, $i[.user.email].bytes]"},
		sql: `select status, s.last from records left join (select "user".email, last(bytes) as last from records group by 1) s on s.email = records."user".email`},
	{name: "array", data: "logs.array", weir: []string{".[] | select(.status >= 500)"}, sql: "from records where status >= 500"},
}

// command returns how weir or a peer does the job, or nil if it cannot.
func (j otherJob) command(tool, data string) []string {
	args := j.weir
	switch {
	case tool == "miller":
		return nil
	case tool == "duckdb":
		command := workload{sql: j.sql}.peerCommand(tool, data)
		command[len(command)-1] = strings.Replace(command[len(command)-1], "read_ndjson", "read_json", 1)
		return command
	case tool == "jq" && j.jq != nil:
		args = j.jq
	}
	command := slices.Concat([]string{tool, "-c"}, args, []string{data})
	if i := slices.Index(command, "DATA"); i >= 0 {
		command[i] = data
	}
	return command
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

func (j wholeJob) command(tool, data string) []string {
	if tool == "miller" {
		return slices.Concat([]string{"mlr", "--jsonl"}, strings.Fields(j.miller), []string{data})
	}
	return j.workload().peerCommand(tool, data)
}

func (l *lab) whole(ctx context.Context) error {
	peers := slices.DeleteFunc(findPeers(ctx), func(p peer) bool { return p.name != "jq" })
	peers = append(peers, slices.DeleteFunc(findTablePeers(ctx), func(p peer) bool { return p.name == "polars" })...)
	fmt.Fprintf(l.out, "%d MB of records, best wall time, how many times weir's that is, and peak memory.\n", l.mb)
	rows := []string{"\tweir\twith --memory 8MiB"}
	for _, p := range peers {
		rows[0] += "\t" + p.name + " " + strings.TrimPrefix(p.version, "jq-")
	}
	race := func(name, data string, command func(tool, data string) []string) error {
		row, err := l.raceWhole(ctx, data, command, peers)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		rows = append(rows, name+row)
		return nil
	}
	for _, j := range wholeJobs {
		if err := race(j.name, "logs", j.command); err != nil {
			return err
		}
	}
	for _, j := range otherJobs {
		if err := race(j.name, j.data, j.command); err != nil {
			return err
		}
	}
	return l.table(rows...)
}

// raceWhole returns the cells of a job's row in the report. jq must print the same bytes, and the others as many lines.
func (l *lab) raceWhole(ctx context.Context, kind string, commandOf func(tool, data string) []string, peers []peer) (string, error) {
	data, err := l.dataset(kind)
	if err != nil {
		return "", err
	}
	command := commandOf(l.weir, data)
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
	row := fmt.Sprintf("\t%s %s\t%s %s", seconds(ours.wall), ours.memory(), seconds(spooling.wall), spooling.memory())
	for _, p := range peers {
		command := commandOf(p.name, data)
		if command == nil {
			row += "\t"
			continue
		}
		theirs, got, err := l.timeChecked(ctx, command, false)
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
