package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// deltaScript does each job with delta-rs, and makes the tables that would take long to commit one by one.
//
//go:embed delta.py
var deltaScript string

// A deltaJob is done to a fresh copy, called t, of one of the tables that makeDeltaTables writes.
type deltaJob struct {
	name, table string
	weir        []string
	reads       bool // it leaves the table as it is
}

var deltaJobs = []deltaJob{
	{name: "append", table: "small", weir: []string{".", "rows.ndjson", "-o", "t/", "--append"}},
	{name: "upsert", table: "full", weir: []string{".", "changes.ndjson", "-o", "t/", "--upsert", ".id"}},
	{name: "compact", table: "crumbs", weir: []string{"compact", "t"}},
	{name: "open", table: "wide", weir: []string{"-s", "map(select(.day == 7)) | length", "t"}, reads: true},
}

// deltaDigest must be the same after weir and after delta-rs.
const deltaDigest = "[length, (map(.id) | add), (map(.bytes) | add)]"

func (l *lab) delta(ctx context.Context) error {
	version, err := l.deltaRS(ctx, "version")
	if err != nil {
		fmt.Fprintln(l.out, "This needs a python3 with deltalake and pyarrow.")
		return nil //nolint:nilerr // a peer that is missing is no failure
	}
	files, commits := 2000*l.mb, 200*l.mb
	if err := l.makeDeltaTables(ctx, files, commits); err != nil {
		return err
	}
	fmt.Fprintf(l.out, "Median wall time, %d MB of logs; open has %d files. The times of delta-rs %s leave out starting Python.\n", l.mb, files, version)
	var rows []string
	for _, j := range deltaJobs {
		r, err := l.raceDelta(ctx, j)
		if err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
		rows = append(rows, r.row())
	}
	young, err := l.timeCommits(ctx, "young")
	if err != nil {
		return err
	}
	old, err := l.timeCommits(ctx, "old")
	if err != nil {
		return err
	}
	return l.table(append(rows, fmt.Sprintf("commit\tafter 100 %s\tafter %d %s %.1fx", seconds(young), commits, seconds(old), ratio(old, young)))...)
}

// inScratch runs a command in the scratch folder, and returns what it prints.
func (l *lab) inScratch(ctx context.Context, argv ...string) (string, cost, error) {
	var out strings.Builder
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdout = l.dir, &out
	c, err := timeCommand(cmd)
	return strings.TrimSpace(out.String()), c, err
}

func (l *lab) deltaRS(ctx context.Context, args ...string) (string, error) {
	out, _, err := l.inScratch(ctx, append([]string{"python3", "-c", deltaScript}, args...)...)
	return out, err
}

func (l *lab) makeDeltaTables(ctx context.Context, files, commits int) error {
	logs, err := l.dataset("logs")
	if err != nil {
		return err
	}
	for _, args := range [][]string{
		{"{id: input_line_number} + " + flatProgram, logs, "-o", "rows.ndjson"},
		{"select(.id % 100 == 0) | .bytes += 1", "rows.ndjson", "-o", "changes.ndjson"},
		{".", "changes.ndjson", "--to", "delta", "-o", "small/"},
		{".", "rows.ndjson", "--to", "delta", "-o", "full/"},
		{".", "rows.ndjson", "--to", "delta", "-o", "crumbs/", "--file-records", "1000"},
	} {
		if _, _, err := l.inScratch(ctx, append([]string{l.weir}, args...)...); err != nil {
			return err
		}
	}
	_, err = l.deltaRS(ctx, "make", strconv.Itoa(files), strconv.Itoa(commits))
	return err
}

func (l *lab) raceDelta(ctx context.Context, j deltaJob) (race, error) {
	var ours, theirs []cost
	for range min(l.runs, 3) {
		want, c, err := l.onCopy(ctx, j, append([]string{l.weir}, j.weir...))
		if err != nil {
			return race{}, err
		}
		ours = append(ours, c)
		got, c, err := l.onCopy(ctx, j, []string{"python3", "-c", deltaScript, j.name})
		if err != nil {
			return race{}, err
		} else if got != want {
			return race{}, fmt.Errorf("weir gave %s, and delta-rs %s", want, got)
		}
		elapsed, err := os.ReadFile(l.path("elapsed"))
		if err == nil {
			c.wall, err = time.ParseDuration(string(elapsed))
		}
		if err != nil {
			return race{}, err
		}
		theirs = append(theirs, c)
	}
	return race{j.name, []entrant{{"weir", median(ours)}, {"delta-rs", median(theirs)}}}, nil
}

// onCopy times a command, and returns its answer, or else the digest of the table that it leaves.
func (l *lab) onCopy(ctx context.Context, j deltaJob, argv []string) (outcome string, c cost, err error) {
	if err := errors.Join(os.RemoveAll(l.path("t")), os.CopyFS(l.path("t"), os.DirFS(l.path(j.table)))); err != nil {
		return "", c, err
	}
	outcome, c, err = l.inScratch(ctx, argv...)
	if err == nil && !j.reads {
		outcome, _, err = l.inScratch(ctx, l.weir, "-s", deltaDigest, "t")
	}
	return outcome, c, err
}

// timeCommits returns the mean time of an append of one row, over enough of them to include a checkpoint.
func (l *lab) timeCommits(ctx context.Context, table string) (time.Duration, error) {
	var total time.Duration
	commits := min(100, 2*l.mb)
	for range commits {
		_, c, err := l.inScratch(ctx, l.weir, "-n", "{id: 1, day: 7}", "-o", table+"/", "--append")
		if err != nil {
			return 0, err
		}
		total += c.wall
	}
	return total / time.Duration(commits), nil
}
