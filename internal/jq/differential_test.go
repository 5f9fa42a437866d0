package jq_test

import (
	"context"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/jq/value"
)

const (
	defaultPrograms = 4000
	batchSize       = 50 // programs in one run of jq
	recordsPerBatch = 6
	separator       = "-"
)

func setting(t *testing.T, name string, fallback uint64) uint64 {
	t.Helper()
	text, set := os.LookupEnv(name)
	if !set {
		return fallback
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return n
}

// eachBatch makes WEIR_TEST_PROGRAMS random programs from WEIR_TEST_SEED, and records for them.
// Every fourth batch is of runs of edits. Every ninth has long records.
func eachBatch(t *testing.T, test func(programs, records []string)) {
	t.Helper()
	seed := setting(t, "WEIR_TEST_SEED", 1)
	for batch := range (setting(t, "WEIR_TEST_PROGRAMS", defaultPrograms) + batchSize - 1) / batchSize {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, batch))}
		programs, records := make([]string, batchSize), make([]string, recordsPerBatch)
		next := g.program
		if batch%4 == 3 {
			next = g.edits
		}
		for i := range programs {
			programs[i] = next()
		}
		for i := range records {
			records[i] = g.record()
		}
		if batch%9 == 8 {
			for i := range records {
				records[i] = g.longRecord(i)
			}
			for i, program := range programs {
				// The long parts are cut down first, or the outputs of nested generators would be millions.
				programs[i] = ".a = " + g.hole('X', 0) + " | del((., .a | objects) | .big, .wide, .text) | " + program
			}
		}
		test(programs, records)
	}
}

// referenceResults runs every program on every record in one run of jq. It returns the results by
// program and then by record; nil for a program on which jq itself crashes or runs away.
func referenceResults(t *testing.T, reference string, programs, records []string) [][][]string {
	t.Helper()
	var source strings.Builder
	source.WriteString("[inputs] | empty")
	for _, program := range programs {
		source.WriteString(", (.[] | (" + marked(program) + `), "` + separator + `")`)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, reference, "-nr", source.String())
	cmd.Stdin = strings.NewReader(strings.Join(records, "\n"))
	out, err := cmd.Output()
	switch half := len(programs) / 2; {
	case err != nil && half > 0:
		return append(referenceResults(t, reference, programs[:half], records), referenceResults(t, reference, programs[half:], records)...)
	case cmd.ProcessState.ExitCode() == 3:
		t.Errorf("jq does not compile %s", programs[0])
		fallthrough
	case err != nil:
		t.Logf("jq fails on %s: %v", programs[0], err)
		return make([][][]string, 1)
	}
	var results [][]string
	var lines []string
	for line := range strings.Lines(string(out)) {
		line = strings.TrimRight(line, "\r\n")
		if line == separator {
			results, lines = append(results, lines), nil
		} else {
			lines = append(lines, line)
		}
	}
	return slices.Collect(slices.Chunk(results, len(records)))
}

func TestRandomProgramsAgainstReference(t *testing.T) {
	reference := findReference(t)
	skipped, total := 0, 0
	eachBatch(t, func(programs, texts []string) {
		records := rawRecords(t, texts)
		for i, want := range referenceResults(t, reference, programs, texts) {
			total++
			if want == nil {
				skipped++
				continue
			}
			if !slices.Equal(evaluate(t.Context(), programs[i], records), slices.Concat(want...)) {
				reportDifference(t, programs[i], texts, want)
			}
		}
	})
	checkSkipped(t, skipped, total)
}

// checkSkipped fails a comparison that jq's own failures have left with too little to compare.
func checkSkipped(t *testing.T, skipped, total int) {
	t.Helper()
	t.Logf("compared %d programs, skipped %d", total-skipped, skipped)
	if total == 0 || skipped*100 > total*3 {
		t.Errorf("jq failed on %d programs of %d", skipped, total)
	}
}

// reportDifference names one record that shows the fault, if one is enough.
func reportDifference(t *testing.T, program string, texts []string, want [][]string) {
	t.Helper()
	for i, record := range rawRecords(t, texts) {
		if got := evaluate(t.Context(), program, []value.Value{record}); !slices.Equal(got, want[i]) {
			t.Errorf("%s\n  on: %s\n got: %s\nwant: %s", program, texts[i], got, want[i])
			return
		}
	}
	t.Errorf("%s\ndepends on earlier records in:\n%s", program, strings.Join(texts, "\n"))
}

func TestRawAndDecodedAgree(t *testing.T) {
	eachBatch(t, func(programs, texts []string) {
		raw := rawRecords(t, texts)
		decoded := decodeAll(raw)
		for _, program := range programs {
			// The records serve every program, so one that changed its input would show too.
			fromRaw, fromDecoded := evaluate(t.Context(), program, raw), evaluate(t.Context(), program, decoded)
			if !slices.Equal(fromRaw, fromDecoded) {
				t.Errorf("%s\n     on: %s\n    raw: %s\ndecoded: %s", program, texts, fromRaw, fromDecoded)
			}
		}
	})
}

func decodeAll(records []value.Value) []value.Value {
	decoded := make([]value.Value, len(records))
	for i, record := range records {
		decoded[i] = decode(record)
	}
	return decoded
}

// decode rebuilds a value as if a program had computed every part of it.
func decode(v value.Value) value.Value {
	var a value.Arena
	switch v.Kind() {
	case value.KindString:
		return value.String(strings.Clone(a.Str(v)))
	case value.KindArray:
		return value.ArrayOf(decodeAll(a.Items(v)))
	case value.KindObject:
		var members []value.Member
		for _, m := range a.Members(v) {
			members = append(members, value.Member{Key: m.Key, Value: decode(m.Value)})
		}
		return value.ObjectOf(members...)
	}
	return value.Simplify(v)
}
