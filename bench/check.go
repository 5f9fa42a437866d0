package main

import (
	"bufio"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
)

// valuesCompared is how many leading records are compared as values. Decoding all of them
// would take longer than the benchmark.
const valuesCompared = 2000

// An outcome sums up what a tool printed, at three levels of strictness.
type outcome struct {
	lines  int
	values [sha256.Size]byte // of the first records, whatever their key order and number spelling
	bytes  [sha256.Size]byte
}

func readOutcome(path string, zipped bool) (outcome, error) {
	var o outcome
	f, err := os.Open(path)
	if err != nil {
		return o, err
	}
	defer f.Close() //nolint:errcheck // only read
	var r io.Reader = f
	if zipped {
		r, err = gzip.NewReader(f)
		if err != nil {
			return o, fmt.Errorf("%s: %w", path, err)
		}
	}
	all, values := sha256.New(), sha256.New()
	lines := bufio.NewScanner(io.TeeReader(r, all))
	for ; lines.Scan(); o.lines++ {
		if o.lines < valuesCompared {
			var v any
			if json.Unmarshal(lines.Bytes(), &v) != nil {
				v = lines.Text() // raw output
			}
			fmt.Fprintf(values, "%#v\n", v) // prints maps in key order
		}
	}
	all.Sum(o.bytes[:0])
	values.Sum(o.values[:0])
	return o, lines.Err()
}

// agree holds weir to jq 1.8's very bytes. The other jq tools order keys or spell numbers their
// own way, and DuckDB also rewrites times.
func (p peer) agree(w workload, ours, theirs outcome) error {
	switch {
	case p.name == "duckdb" && w.grouped:
		if theirs.lines == 0 {
			return fmt.Errorf("%s printed nothing", p.name)
		}
	case ours.lines != theirs.lines:
		return fmt.Errorf("weir printed %d lines and %s %d", ours.lines, p.name, theirs.lines)
	case p.name != "duckdb" && ours.values != theirs.values:
		return fmt.Errorf("weir and %s printed different values", p.name)
	case p.reference() && ours.bytes != theirs.bytes:
		return fmt.Errorf("weir and %s printed different bytes", p.name)
	}
	return nil
}

// checkRecords compares the number of records in the last run's stats.json with the input's.
func (l *lab) checkRecords(want int) error {
	text, err := os.ReadFile(l.path("stats.json"))
	if err != nil {
		return err
	}
	var stats struct{ Records int }
	if err := json.Unmarshal(text, &stats); err != nil {
		return err
	}
	if stats.Records != want {
		return fmt.Errorf("weir read %d records of %d", stats.Records, want)
	}
	return nil
}
