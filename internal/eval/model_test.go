package eval_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/eval"
	"github.com/weir-streams/weir/internal/fault"
)

// Both programs print something before they fail, which a reject must take back.
const (
	mainProgram = `.id, (select(.fate == "fails") | error("main")), (range(.id % 3) | "more")`
	teeProgram  = `[.id], (select(.fate == "fails the tee") | error("tee"))`
)

// A prediction is what a run must give, worked out one record after another.
type prediction struct {
	main, tee string
	rejected  []int64 // lines
	stopsAt   int64   // a line, or 0
	records   int64
}

func predict(fates []string, o eval.Options) (p prediction) {
	for id, fate := range fates {
		p.records++
		main, tee := fmt.Sprintln(id), fmt.Sprintf("[%d]\n", id)
		switch {
		case fate == "passes" || fate == "fails the tee" && len(o.Tees) == 0:
			p.main, p.tee = p.main+main+strings.Repeat("\"more\"\n", id%3), p.tee+tee
			continue
		case o.Rejects != nil && int64(len(p.rejected)) != o.Rejects.Max:
			p.rejected = append(p.rejected, p.records)
			continue
		case o.Rejects == nil && fate == "fails":
			p.main, p.tee = p.main+main, p.tee+tee
		case o.Rejects == nil && fate == "fails the tee":
			p.tee += tee
		}
		p.stopsAt = p.records
		break
	}
	return p
}

func randomRecords(r *rand.Rand) (fates []string, text string) {
	for id := range r.IntN(300) {
		fate := "passes"
		if r.IntN(60) == 0 {
			fate = []string{"fails", "fails the tee", "is not JSON"}[r.IntN(3)]
		}
		record := fmt.Sprintf(`{"id":%d,"fate":%q}`, id, fate)
		if fate == "is not JSON" {
			record = record[:len(record)-1] + "]"
		}
		fates, text = append(fates, fate), text+record+"\n"
	}
	return fates, text
}

func rejectedLines(t *testing.T, rejects string) (lines []int64) {
	t.Helper()
	for text := range strings.Lines(rejects) {
		var reject struct{ Line int64 }
		if err := json.Unmarshal([]byte(text), &reject); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, reject.Line)
	}
	return lines
}

func TestEveryRecordIsPrintedOrRejectedInOrder(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		fates, text := randomRecords(r)
		tr := trial{blockSize: 64 << r.IntN(8), Options: eval.Options{
			Main: branch(t, mainProgram), Workers: 1 + r.IntN(5), ChunkSize: 1 << r.IntN(12), FlushEveryRecords: r.Int64N(2) * r.Int64N(9),
		}}
		if r.IntN(2) == 0 {
			tr.Main = branch(t, mainProgram+", (empty | halt)") // which must run in sequence
		}
		tr.Main.Encoding = encoding{costly: r.IntN(2) == 0}
		if r.IntN(2) == 0 {
			tr.Tees = []eval.Branch{branch(t, teeProgram)}
		}
		if r.IntN(3) > 0 {
			tr.Rejects = rejectsUpTo(r.Int64N(5) - 1)
		}

		outcome, want := tr.on(t, text), predict(fates, tr.Options)
		got := prediction{main: outcome.main, tee: want.tee, rejected: rejectedLines(t, outcome.rejects), records: outcome.state.Tally.Records}
		if len(tr.Tees) > 0 {
			got.tee = outcome.tees[0]
		}
		if bad, ok := errors.AsType[*fault.RecordError](outcome.err); ok && bad.OverLimit == (tr.Rejects != nil) {
			got.stopsAt = bad.Line
		} else if outcome.err != nil {
			t.Fatalf("seed %d: %v", seed, outcome.err)
		}
		if got.main != want.main || got.tee != want.tee || !slices.Equal(got.rejected, want.rejected) || got.stopsAt != want.stopsAt ||
			got.records != want.records || outcome.state.Tally.Rejects != int64(len(want.rejected)) {
			t.Fatalf("seed %d:\n got %#v\nwant %#v", seed, got, want)
		}
	}
}
