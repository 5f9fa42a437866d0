package main

import (
	"context"
	"fmt"
)

// containerLogs are programs that write a record of the logs as a runtime would. Every hundredth is in two parts.
var containerLogs = []struct{ runtime, program string }{
	{"CRI", `tojson as $log | "2026-01-01T00:00:00.123456789Z stdout " +
		if .bytes % 100 == 0 then "P " + $log[:100], "F " + $log[100:] else "F " + $log end`},
	{"Docker", `(tojson + "\n") as $log | if .bytes % 100 == 0 then $log[:100], $log[100:] else $log end
		| {log: ., stream: "stdout", time: "2026-01-01T00:00:00.123456789Z"}`},
}

// containers filters JSON lines in the logs of containers, and the same lines as plain NDJSON.
func (l *lab) containers(ctx context.Context) error {
	const filter = `select(.status >= 500) | {ts, path: .req.path}`
	logs, err := l.dataset("logs")
	if err != nil {
		return err
	}
	plain, want, err := l.timeChecked(ctx, []string{l.weir, filter, logs}, false)
	if err != nil {
		return err
	}
	fmt.Fprintf(l.out, "%d MB of logs; best wall time, records a second as a share of plain NDJSON's (target 0.5), and peak memory.\n", l.mb)
	rows := []string{fmt.Sprintf("NDJSON\t%s\t\t%s", seconds(plain.wall), plain.memory())}
	for _, c := range containerLogs {
		lines := l.path(c.runtime + ".log")
		if _, err := timeInto(ctx, lines, []string{l.weir, "-r", c.program, logs}); err != nil {
			return err
		}
		joined, got, err := l.timeChecked(ctx, []string{l.weir, "--from", "container", ".log | fromjson | " + filter, lines}, false)
		if err != nil {
			return err
		} else if got != want {
			return fmt.Errorf("%s gave %d lines, and plain NDJSON %d others", c.runtime, got.lines, want.lines)
		}
		rows = append(rows, fmt.Sprintf("%s\t%s\t%.2f\t%s", c.runtime, seconds(joined.wall), ratio(plain.wall, joined.wall), joined.memory()))
	}
	return l.table(rows...)
}
