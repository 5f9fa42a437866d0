package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// A race is the tools that did one job, weir first.
type race struct {
	job      string
	entrants []entrant
}

type entrant struct {
	tool string
	cost cost
}

// raceTables prints a row for each job, below a caption that it also returns.
func (l *lab) raceTables(ctx context.Context, jobs []tableJob, peers []peer) (races []race, caption string, _ error) {
	if err := l.makeTables(ctx); err != nil {
		return nil, "", err
	}
	var versions, rows []string
	for _, p := range peers {
		versions = append(versions, p.name+" "+strings.TrimPrefix(p.version, "jq-"))
	}
	caption = fmt.Sprintf("Median wall time and peak memory, %d MB of logs to a file; %s", l.mb, strings.Join(versions, ", "))
	fmt.Fprintln(l.out, caption+". Polars's time includes starting Python.")
	for _, j := range jobs {
		r, err := l.raceTable(ctx, j, peers)
		if err != nil {
			return nil, "", fmt.Errorf("%s: %w", j.name, err)
		}
		races, rows = append(races, r), append(rows, r.row())
	}
	return races, caption, l.table(rows...)
}

// row gives each tool's time, how many times weir's that is, and its memory.
func (r race) row() string {
	row := r.job
	for _, e := range r.entrants {
		row += fmt.Sprintf("\t%s %s %.1fx %s", e.tool, seconds(e.cost.wall), ratio(e.cost.wall, r.entrants[0].cost.wall), e.cost.memory())
	}
	return row
}

// raceTable times each tool that can do a job, and fails if their outputs disagree.
func (l *lab) raceTable(ctx context.Context, j tableJob, peers []peer) (race, error) {
	argv, toStdout := j.weirCommand(l.weir)
	ours, want, err := l.timeTable(ctx, j, argv, toStdout)
	if err != nil {
		return race{}, err
	}
	r := race{j.name, []entrant{{"weir", ours}}}
	for _, p := range peers {
		argv, toStdout := j.command(p.name)
		if argv == nil {
			continue
		}
		theirs, got, err := l.timeTable(ctx, j, argv, toStdout)
		if err != nil {
			return r, err
		}
		if got != want {
			return r, fmt.Errorf("weir and %s wrote different rows", p.name)
		}
		r.entrants = append(r.entrants, entrant{p.name, theirs})
	}
	return r, nil
}

// timeTable returns the median of five runs, or of three slow ones, and the outcome of the job's digest.
func (l *lab) timeTable(ctx context.Context, j tableJob, argv []string, toStdout bool) (cost, outcome, error) {
	var costs []cost
	for len(costs) < min(l.runs, 5) {
		c, err := l.writeTable(ctx, l.path(j.output), argv, toStdout)
		if err != nil {
			return c, outcome{}, err
		}
		costs = append(costs, c)
		if len(costs) == 3 && c.wall > 2*time.Second {
			break
		}
	}
	middle := median(costs)
	if j.digest == "" {
		return middle, outcome{}, nil
	}
	if _, err := timeInto(ctx, l.path("digest"), []string{l.weir, j.digest, l.path(j.output)}); err != nil {
		return middle, outcome{}, err
	}
	o, err := readOutcome(l.path("digest"), false)
	return middle, o, err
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

// median returns the middle time, and the highest peak.
func median(costs []cost) (c cost) {
	var walls []time.Duration
	for _, one := range costs {
		walls = append(walls, one.wall)
		c.peak = max(c.peak, one.peak)
	}
	slices.Sort(walls)
	c.wall = walls[len(walls)/2]
	return c
}
