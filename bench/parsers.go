package main

import (
	"context"
	"fmt"
)

// A parserJob is the parsing of log lines by a builtin, and the same job by a regular expression.
type parserJob struct {
	name    string
	line    string // a program that makes a line of a record of the logs
	builtin string
	capture string
}

const (
	secondsOfRecord = `(.ts | fromdate | floor)`
	plainMessage    = `.msg | gsub("[^a-z ]"; "_")` // some have a newline or a quote, which the patterns do not allow for
	commonTime      = `"%d/%b/%Y:%H:%M:%S +0000"`
	dashesToNull    = `map_values(if . == "-" then null end)`
)

var parserJobs = []parserJob{
	{
		name:    "fromlogfmt",
		line:    `"ts=\(.ts) level=\(.level) method=\(.req.method) path=\(.req.path) status=\(.status) ms=\(.ms) msg=\"\(` + plainMessage + `)\""`,
		builtin: `fromlogfmt`,
		capture: `[capture("(?<key>[^ =]+)=(?:\"(?<quoted>[^\"]*)\"|(?<bare>[^ ]*))"; "g") | {key, value: (.quoted // .bare)}] | from_entries`,
	},
	{
		name:    "fromsyslog",
		line:    `"<\(.status % 192)>1 \(.ts) \(.req.ip) shop \(.user.id) - - \(.level) \(.req.path) \(` + plainMessage + `)"`,
		builtin: `fromsyslog`,
		capture: `capture("^<(?<priority>[0-9]+)>1 (?<time>[^ ]+) (?<host>[^ ]+) (?<app>[^ ]+) (?<pid>[^ ]+) (?<msgid>[^ ]+) (?<data>-|\\[.*?\\]) (?<message>.*)")
			| ` + dashesToNull + ` | (.priority | tonumber) as $p
			| {facility: ($p / 8 | floor), severity: ($p % 8), time, host, app, pid, msgid, data, message}`,
	},
	{
		name: "fromclf",
		line: `"\(.req.ip) - - [\(` + secondsOfRecord + ` | strftime(` + commonTime + `))] \"\(.req.method) \(.req.path) HTTP/1.1\" ` +
			`\(.status) \(.bytes) \"-\" \"Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/140.0\""`,
		builtin: `fromclf`,
		capture: `capture("^(?<host>[^ ]+) [^ ]+ (?<user>[^ ]+) \\[(?<time>[^\\]]+)\\] \"(?<method>[A-Z]+) (?<path>[^ ]+) (?<protocol>[^\"]+)\" ` +
			`(?<status>[0-9]+) (?<bytes>[0-9]+|-) \"(?<referer>[^\"]*)\" \"(?<agent>[^\"]*)\"") | ` + dashesToNull + `
			| .time |= (strptime("%d/%b/%Y:%T %z") | mktime | todate) | .status |= tonumber | .bytes |= tonumber`,
	},
	{
		name:    "fromdate",
		line:    secondsOfRecord + ` | strftime("%d/%m/%Y %H:%M:%S +0130")`,
		builtin: `fromdate("%d/%m/%Y %H:%M:%S %z")`,
		capture: `capture("(?<d>[0-9]+)/(?<m>[0-9]+)/(?<y>[0-9]+) (?<H>[0-9]+):(?<M>[0-9]+):(?<S>[0-9]+) (?<zh>[-+][0-9]{2})(?<zm>[0-9]{2})")
			| (if .zh | startswith("-") then -1 else 1 end) as $sign | map_values(tonumber)
			| ([.y, .m - 1, .d, .H, .M, .S] | mktime) - .zh * 3600 - $sign * .zm * 60`,
	},
}

func (l *lab) parsers(ctx context.Context) error {
	fmt.Fprintf(l.out, "Lines made of %d MB of logs; best wall time, and how many times the builtin's that is.\n", l.mb)
	rows := []string{"\tbuiltin\tcapture"}
	for _, j := range parserJobs {
		row, err := l.raceParser(ctx, j)
		if err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
		rows = append(rows, row)
	}
	return l.table(rows...)
}

// raceParser returns a job's row of the report. Both programs must print the same bytes.
func (l *lab) raceParser(ctx context.Context, j parserJob) (string, error) {
	logs, err := l.dataset("logs")
	if err != nil {
		return "", err
	}
	lines := l.path(j.name + ".log")
	if _, err := timeInto(ctx, lines, []string{l.weir, "-r", j.line, logs}); err != nil {
		return "", err
	}
	ours, want, err := l.timeChecked(ctx, []string{l.weir, "-R", j.builtin, lines}, false)
	if err != nil {
		return "", err
	}
	theirs, got, err := l.timeChecked(ctx, []string{l.weir, "-R", j.capture, lines}, false)
	if err != nil {
		return "", err
	}
	if got != want {
		return "", fmt.Errorf("the builtin printed %d lines, and capture %d others", want.lines, got.lines)
	}
	return fmt.Sprintf("%s\t%s\t%s %.1fx", j.name, seconds(ours.wall), seconds(theirs.wall), ratio(theirs.wall, ours.wall)), nil
}
