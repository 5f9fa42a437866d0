// Bench builds weir, makes its own data, and times weir beside the tools that are installed,
// after checking what each of them printed.
//
//	go run ./bench                     the short run
//	go run ./bench -mb 200 all         every section
//	go run ./bench -only filter jobs   one workload
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
)

// A section is one part of the report.
type section struct {
	name, about string
	short       bool // part of the run with no arguments
	run         func(*lab, context.Context) error
}

var sections = []section{
	{"jobs", "the workloads, beside jq, gojq, jaq and DuckDB", true, (*lab).jobs},
	{"streams", "the stream library, beside channels, rill and Node", true, (*lab).streams},
	{"library", "packages ndjson and jq, beside encoding/json, goccy/go-json and gojq", true, (*lab).library},
	{"startup", "an empty run, beside jq", true, (*lab).startup},
	{"headline", "the README's chart: six jobs beside jq, DuckDB, Polars and Miller", false, (*lab).headline},
	{"whole", "grouping and sorting, beside jq, DuckDB and Miller", true, (*lab).whole},
	{"tables", "CSV, Parquet and describe, beside DuckDB, Polars and Miller", false, (*lab).tables},
	{"delta", "appends, upserts, compaction and large logs of Delta tables, beside delta-rs", false, (*lab).delta},
	{"questions", "filters, sums and groupings on Parquet, beside DuckDB", false, (*lab).questions},
	{"parsers", "fromlogfmt, fromsyslog, fromclf and fromdate, beside the same by capture", false, (*lab).parsers},
	{"resume", "the cost of --resume --sha256 on convert-gzip", false, (*lab).resume},
	{"memory", "everything at once, with a stalled tee", false, (*lab).memory},
	{"scale", "time and memory as input through a pipe grows", false, (*lab).scale},
	{"serve", "one client of weir serve beside the command, then 200 at once", false, (*lab).serve},
	{"containers", "JSON lines in the logs of containers, beside plain NDJSON", false, (*lab).containers},
	{"append", "small requests that weir serve commits to a dataset, from 64 clients", false, (*lab).appends},
	{"cluster", "one worker beside the plain command, from S3 to S3", false, (*lab).cluster},
}

func main() {
	l := &lab{out: os.Stdout}
	flag.IntVar(&l.mb, "mb", 50, "size of each data set, in MB")
	flag.IntVar(&l.runs, "runs", 8, "jobs: take the best of at most this many runs")
	flag.StringVar(&l.weir, "weir", "", "measure this `binary` instead of building one")
	flag.StringVar(&l.only, "only", "", "jobs: run just these comma-separated `workloads`")
	flag.StringVar(&l.chart, "chart", "", "headline: draw the results in this SVG `file`, such as docs/speed.svg")
	flag.BoolVar(&l.huge, "huge", false, "scale: go on to 10 GB")
	flag.Usage = usage
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := l.report(ctx, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprint(os.Stderr, "Usage: go run ./bench [flags] [all | SECTION...]\n\nSections (* runs by default):\n")
	for _, s := range sections {
		mark := ' '
		if s.short {
			mark = '*'
		}
		fmt.Fprintf(os.Stderr, "%c %-9s %s\n", mark, s.name, s.about)
	}
	fmt.Fprint(os.Stderr, "\nFlags:\n")
	flag.PrintDefaults()
}

func chooseSections(names []string) ([]section, error) {
	if len(names) == 0 {
		return slices.DeleteFunc(slices.Clone(sections), func(s section) bool { return !s.short }), nil
	}
	if slices.Contains(names, "all") {
		return sections, nil
	}
	var chosen []section
	for _, name := range names {
		i := slices.IndexFunc(sections, func(s section) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no section %q; flags go first, and -h lists both", name)
		}
		chosen = append(chosen, sections[i])
	}
	return chosen, nil
}

func (l *lab) report(ctx context.Context, names []string) (err error) {
	chosen, err := chooseSections(names)
	if err != nil {
		return err
	}
	l.dir, err = os.MkdirTemp("", "weir-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(l.dir)) }()
	if l.weir == "" {
		l.weir, err = l.build(ctx, "weir")
		if err != nil {
			return err
		}
	}
	fmt.Fprintln(l.out, describeMachine())
	for _, s := range chosen {
		fmt.Fprintf(l.out, "\n== %s: %s\n", s.name, s.about)
		if err := s.run(l, ctx); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

func (l *lab) streams(ctx context.Context) error { return benchStreams(ctx, l.out) }
