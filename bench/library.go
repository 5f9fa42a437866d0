package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"runtime"
	"slices"
	"time"

	goccy "github.com/goccy/go-json"

	"github.com/weir-streams/weir/ndjson"
	"github.com/weir-streams/weir/stream"
)

// logRecord is all of what logLine writes.
type logRecord struct {
	Time    time.Time `json:"ts"`
	Level   string    `json:"level"`
	Request struct {
		Method string `json:"method"`
		Path   string `json:"path"`
		IP     string `json:"ip"`
		Agent  string `json:"agent"`
	} `json:"req"`
	Status int     `json:"status"`
	Millis float64 `json:"ms"`
	Bytes  int64   `json:"bytes"`
	User   struct {
		ID    int64  `json:"id"`
		Email string `json:"email"`
	} `json:"user"`
	Tags    []string `json:"tags"`
	Message string   `json:"msg"`
	Error   string   `json:"error,omitempty"`
}

// readingRecord is all of what reading writes.
type readingRecord struct {
	Sensor   string  `json:"sensor"`
	Time     string  `json:"ts"`
	Celsius  float64 `json:"temperatureC"`
	Humidity int     `json:"humidity"`
	OK       bool    `json:"ok"`
}

// A contestant does a job of the library section once.
type contestant struct {
	name string
	run  func() error
}

// A contest is one job, done by weir and then by its peers.
type contest struct {
	name        string
	records     int
	contestants []contestant
}

// library times packages ndjson and jq on one core, in memory.
func (l *lab) library(ctx context.Context) error {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	logs, logsErr := recordContests[logRecord](ctx, "logs", min(l.mb, 8))
	readings, readingsErr := recordContests[readingRecord](ctx, "readings", min(l.mb, 8))
	programs, programsErr := applyContests(ctx, min(l.mb, 4))
	if err := errors.Join(logsErr, readingsErr, programsErr); err != nil {
		return err
	}
	rows := []string{"one core, per record, best of 5\tweir\tpeer\t\tweir is"}
	for _, c := range slices.Concat(logs, readings, programs) {
		best, err := c.time(ctx)
		if err != nil {
			return err
		}
		label := fmt.Sprintf("%s\t%.0f ns", c.name, best[0])
		for i := 1; i < len(best); i++ {
			rows = append(rows, fmt.Sprintf("%s\t%s\t%.0f ns\t%.2f×", label, c.contestants[i].name, best[i], best[i]/best[0]))
			label = "\t"
		}
	}
	return l.table(rows...)
}

// time returns each contestant's best nanoseconds a record.
func (c contest) time(ctx context.Context) ([]float64, error) {
	best := make([]float64, len(c.contestants))
	for i := range best {
		best[i] = math.Inf(1)
	}
	for range 5 { // in turns, so that all meet the same noise
		for i, who := range c.contestants {
			runtime.GC()
			start := cpuTime()
			if err := errors.Join(who.run(), ctx.Err()); err != nil {
				return nil, fmt.Errorf("%s, %s: %w", c.name, who.name, err)
			}
			best[i] = min(best[i], float64(cpuTime()-start)/float64(c.records))
		}
	}
	return best, nil
}

// A recordReader shows each record of text to see.
type recordReader[T any] func(text []byte, see func(T) error) error

func readByDecoder[T any, D interface{ Decode(any) error }](newDecoder func(io.Reader) D) recordReader[T] {
	return func(text []byte, see func(T) error) error {
		for decoder := newDecoder(bytes.NewReader(text)); ; {
			var v T
			if err := decoder.Decode(&v); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if err := see(v); err != nil {
				return err
			}
		}
	}
}

// recordContests returns the jobs for one kind of record, after checking that the
// contestants agree on the results.
func recordContests[T any](ctx context.Context, kind string, mb int) ([]contest, error) {
	var data bytes.Buffer
	if err := generate(&data, kind, mb); err != nil {
		return nil, err
	}
	text := data.Bytes()
	byWeir := func(text []byte, see func(T) error) error {
		return ndjson.Decode[T](stream.FromReader(bytes.NewReader(text)), ndjson.Options{})(ctx, see)
	}
	byStd, byGoccy := readByDecoder[T](json.NewDecoder), readByDecoder[T](goccy.NewDecoder)
	byUnmarshal := func(text []byte, see func(T) error) error {
		var v T
		return errors.Join(json.Unmarshal(text, &v), see(v))
	}
	var values []T
	for _, read := range []recordReader[T]{byStd, byWeir, byGoccy} {
		var got []T
		if err := read(text, func(v T) error { got = append(got, v); return nil }); err != nil {
			return nil, err
		}
		if values != nil && !reflect.DeepEqual(got, values) {
			return nil, errors.New("the decoders disagree on " + kind)
		}
		values = got
	}
	encoding, err := encodeContest(ctx, kind, values[:min(len(values), 1000)])
	if err != nil {
		return nil, err
	}

	const bodies = 10_000
	body := text[:bytes.IndexByte(text, '\n')+1]
	repeat := func(n int, read recordReader[T], text []byte) func() error {
		return func() (err error) {
			for i := 0; i < n && err == nil; i++ {
				err = read(text, func(T) error { return nil })
			}
			return err
		}
	}
	return []contest{
		{"Decode " + kind, len(values), []contestant{
			{"weir", repeat(1, byWeir, text)}, {"json.Decoder", repeat(1, byStd, text)}, {"goccy/go-json", repeat(1, byGoccy, text)},
		}},
		{fmt.Sprintf("Decode a body of one record, %d bytes", len(body)), bodies, []contestant{
			{"weir", repeat(bodies, byWeir, body)}, {"json.Unmarshal", repeat(bodies, byUnmarshal, body)},
		}},
		encoding,
	}, nil
}

func encodeContest[T any](ctx context.Context, kind string, values []T) (contest, error) {
	const rounds = 30
	byWeir := func(w io.Writer) error {
		all := stream.FlatMap(countTo(rounds), func(int) stream.Stream[T] { return stream.Of(values...) })
		_, err := stream.Copy(ctx, w, ndjson.Encode(all))
		return err
	}
	byStd := func(w io.Writer) error {
		buffered := bufio.NewWriterSize(w, 64<<10)
		encoder := json.NewEncoder(buffered)
		encoder.SetEscapeHTML(false)
		for i := range rounds * len(values) {
			if err := encoder.Encode(&values[i%len(values)]); err != nil {
				return err
			}
		}
		return buffered.Flush()
	}
	var ours, theirs bytes.Buffer
	err := errors.Join(byWeir(&ours), byStd(&theirs))
	if err == nil && !bytes.Equal(ours.Bytes(), theirs.Bytes()) {
		err = errors.New("the encoders disagree on " + kind)
	}
	return contest{"Encode " + kind, rounds * len(values), []contestant{
		{"weir", func() error { return byWeir(io.Discard) }}, {"json.Encoder", func() error { return byStd(io.Discard) }},
	}}, err
}
