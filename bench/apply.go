package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/itchyny/gojq"

	"github.com/weir-streams/weir/jq"
)

// An applier runs a program on the text of one record, and gives the text of each result to emit.
type applier func(ctx context.Context, record []byte, emit func([]byte) error) error

// applyContests returns a job for each workload that takes one plain record at a time.
func applyContests(ctx context.Context, mb int) ([]contest, error) {
	var contests []contest
	for _, w := range workloads {
		if w.flag == "-n" || w.gzipOut || w.data == "logs.gz" {
			continue
		}
		c, err := applyContest(ctx, w, mb)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", w.name, err)
		}
		contests = append(contests, c)
	}
	return contests, nil
}

func applyContest(ctx context.Context, w workload, mb int) (contest, error) {
	var data bytes.Buffer
	generateErr := generate(&data, w.data, mb)
	records := slices.Collect(bytes.Lines(data.Bytes()))
	program, compileErr := jq.Compile(w.program, jq.Options{})
	byGojq, gojqErr := gojqApplier(w.program)
	if err := errors.Join(generateErr, compileErr, gojqErr); err != nil {
		return contest{}, err
	}
	sample := records[:min(len(records), 500)]
	ours, ourErr := decodedResults(ctx, program.Apply, sample)
	theirs, theirErr := decodedResults(ctx, byGojq, sample)
	if err := errors.Join(ourErr, theirErr); err != nil {
		return contest{}, err
	}
	if !reflect.DeepEqual(ours, theirs) {
		return contest{}, errors.New("weir and gojq disagree")
	}
	onAll := func(apply applier) func() error {
		return func() error { return applyAll(ctx, apply, records, func([]byte) error { return nil }) }
	}
	return contest{"Apply " + w.name, len(records), []contestant{{"weir", onAll(program.Apply)}, {"gojq", onAll(byGojq)}}}, nil
}

func applyAll(ctx context.Context, apply applier, records [][]byte, emit func([]byte) error) error {
	for _, record := range records {
		if err := apply(ctx, record, emit); err != nil {
			return err
		}
	}
	return nil
}

// decodedResults is for comparing, since gojq sorts the keys of objects.
func decodedResults(ctx context.Context, apply applier, records [][]byte) (results []any, err error) {
	err = applyAll(ctx, apply, records, func(result []byte) error {
		results = append(results, nil)
		return json.Unmarshal(result, &results[len(results)-1])
	})
	return results, err
}

// gojqApplier uses gojq's library as its documentation shows: decode, run the compiled code, encode.
func gojqApplier(source string) (applier, error) {
	query, err := gojq.Parse(source)
	if err != nil {
		return nil, err
	}
	code, err := gojq.Compile(query)
	return func(ctx context.Context, record []byte, emit func([]byte) error) error {
		var in any
		if err := json.Unmarshal(record, &in); err != nil {
			return err
		}
		for results := code.RunWithContext(ctx, in); ; {
			v, more := results.Next()
			if !more {
				return nil
			}
			if err, failed := v.(error); failed {
				return err
			}
			text, err := gojq.Marshal(v)
			if err == nil {
				err = emit(text)
			}
			if err != nil {
				return err
			}
		}
	}, err
}
