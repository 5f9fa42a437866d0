package job_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomInput returns records in many layouts, some of them bad if faults is set.
func randomInput(r *rand.Rand, faults, multiline bool) string {
	var all strings.Builder
	for i := range r.IntN(40) {
		record := fmt.Sprintf(pick(r, `{"n":%d}`, `{"n": %d, "s": "水}\"\n"}`, `{"a":[[],{}],"n":%d}`, `{"n":%d}{"n":0}`), i)
		if multiline && r.IntN(5) == 0 {
			record = fmt.Sprintf("{\n  \"a\": [\n{},\n2\n],\n  \"n\":\n%d\n}", i)
		}
		if faults && i > 0 && r.IntN(15) == 0 {
			record = pick(r, `{"n":1`, `{"n":"x"}`, `{"n":"a`, `nope`, "\"\xff\"", `"`+strings.Repeat("水", 50)+`"`)
		}
		all.WriteString(record + pick(r, "\n", "\n", "\n", "\r\n", "\n\n \n"))
	}
	return strings.TrimSuffix(all.String(), pick(r, "", "\n"))
}

func TestResultsDoNotDependOnWorkersOrBlocks(t *testing.T) {
	dir := t.TempDir()
	for seed := range uint64(250) {
		r := rand.New(rand.NewPCG(seed, 1))
		divert := r.IntN(2) == 0
		content := randomInput(r, r.IntN(3) > 0, !divert)
		mode := pick(r,
			[2]string{"", ".n + 1"}, [2]string{"", "., range(.n + 0)"}, [2]string{"-n", "inputs | .n"},
			[2]string{"-s", "."}, [2]string{"", "[., first(inputs, 0)]"}, [2]string{"-R", "length"},
			[2]string{"--stream", "."}, [2]string{"", "input_line_number"})
		d := withFlags(mode[0], mode[1])
		d.MaxRecord, d.Workers = 100, 1
		if r.IntN(3) == 0 {
			d.Tees = []job.Tee{{Program: `select(. != {n: 7}) // error("seven")`, Output: "audit"}}
		}
		if divert && !d.Stream {
			d.Rejects, d.MaxRejects = "bad", pick(r, nil, nil, new(int64(1)))
		}
		name := writeFile(t, filepath.Join(dir, "in"), content)

		outcome := func(s job.Setup) string {
			var rejects, audit strings.Builder
			s.Writers = map[string]io.Writer{"bad": &rejects, "audit": &audit}
			out, result, err := capture(t, d, s)
			if err == nil {
				return fmt.Sprint(out, rejects.String(), audit.String(), result.Records, result.Rejects, result.Output, result.Last)
			}
			bad, ok := errors.AsType[*fault.RecordError](err)
			if !ok {
				t.Fatalf("seed %d: %v", seed, err)
			}
			return fmt.Sprint(out, rejects.String(), audit.String(), err, bad.Cause, bad.Offset)
		}
		want := outcome(from(input.Request{Name: name}))
		for range 4 {
			s := from(pick(r, input.Request{Name: name}, text(name, content), text(name, gzipped(content)),
				input.Request{Name: name, Reader: iotest.OneByteReader(strings.NewReader(content))}))
			d.Workers, s.BlockSize = 1+r.IntN(5), 1+r.IntN(pick(r, 8, 300))
			if got := outcome(s); got != want {
				t.Fatalf("seed %d, %q, %d workers, block size %d, input %q:\n got %s\nwant %s", seed, mode, d.Workers, s.BlockSize, content, got, want)
			}
		}
	}
}

type reject struct {
	File, Error, Tee string
	Line, Offset     int
	Record           string
	Base64           []byte `json:"record_base64"`
	Truncated        bool
}

func parseRejects(lines string) (rejects []reject) {
	for line := range strings.Lines(lines) {
		var r reject
		must(0, json.Unmarshal([]byte(line), &r))
		r.Record += string(r.Base64)
		rejects = append(rejects, r)
	}
	return rejects
}

func TestEachRecordLandsInOneShard(t *testing.T) {
	dir := t.TempDir()
	for seed := range uint64(80) {
		r := rand.New(rand.NewPCG(seed, 2))
		d := job.Definition{Program: ".", MaxRecord: 100, Rejects: "bad"}
		contents := map[string]string{}
		for i := range 1 + r.IntN(3) {
			name, content := filepath.Join(dir, fmt.Sprint(i)), randomInput(r, true, false)
			contents[name] = content
			d.Inputs = append(d.Inputs, writeFile(t, name, pick(r, content, content, gzipped(content))))
		}
		var wantRejects, gotRejects, got strings.Builder
		want, whole, err := capture(t, d, writing(job.Setup{}, "bad", &wantRejects))
		if err != nil {
			t.Fatal(err)
		}

		d.Shard.Count = 1 + r.IntN(pick(r, 4, 4, 200))
		var records, bytes int64
		for i := range d.Shard.Count {
			d.Shard.Index = i + 1
			out, result, err := capture(t, d, writing(job.Setup{BlockSize: pick(r, 7, 64, 1000)}, "bad", &gotRejects))
			if err != nil {
				t.Fatalf("seed %d, %v: %v", seed, d.Shard, err)
			}
			got.WriteString(out)
			records, bytes = records+result.Records, bytes+result.Bytes
		}
		sharded, unsharded := parseRejects(gotRejects.String()), parseRejects(wantRejects.String())
		if got.String() != want || records != whole.Records || bytes != whole.Bytes || len(sharded) != len(unsharded) {
			t.Fatalf("seed %d, %d shards: %d records in %d bytes, want %d in %d:\n%s\nwant\n%s", seed, d.Shard.Count, records, bytes, whole.Records, whole.Bytes, got.String(), want)
		}
		for i, bad := range sharded {
			if bad.Line == 0 {
				bad.Line = 1 + strings.Count(contents[bad.File][:bad.Offset], "\n")
			}
			if bad.Line != unsharded[i].Line || bad.Record != unsharded[i].Record {
				t.Fatalf("seed %d: reject %+v, want %+v", seed, bad, unsharded[i])
			}
		}
	}
}

func TestShardRefusesLaterValueThatSpansLines(t *testing.T) {
	inputs := []string{file(t, strings.Repeat("1\n", 10)+"{\n}\n")}
	_, _, err := capture(t, job.Definition{Program: ".", Inputs: inputs, Shard: input.Shard{Index: 2, Count: 2}}, job.Setup{})
	_ = wantError[*fault.RecordError](t, err, "in: byte 20: ")
	_ = wantError[*fault.RecordError](t, err, "span lines")
}
