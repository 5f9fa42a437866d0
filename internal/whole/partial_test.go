package whole_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/whole"
	"github.com/weir-streams/weir/stream"
)

// A saved is a partial state in memory.
type saved struct {
	Index *whole.Index `json:"index"`
	File  []byte       `json:"file"`
}

func (s saved) partial() whole.Partial {
	return whole.Partial{Index: s.Index, Read: func(_ context.Context, offset, length int64, use func(io.Reader) error) error {
		return use(io.NewSectionReader(bytes.NewReader(s.File), offset, length))
	}}
}

// A split runs a job as a cluster does, and gathers the outcome.
type split struct {
	job                job.Job
	blockSize          int
	spacing, rangeSize int64

	pieces   []saved
	division whole.Division
	outcome  outcome
}

func (s *split) save(ctx context.Context, state *whole.State) (saved, error) {
	var file bytes.Buffer
	index, err := state.Save(ctx, &file, s.spacing)
	return saved{index, file.Bytes()}, err
}

func (s *split) runPiece(ctx context.Context, number int, records string, exchange func(*whole.State) (bool, error)) error {
	piece := &job.Piece{Number: number, Exchange: func(_ context.Context, _ *whole.Plan, state *whole.State) (bool, error) { return exchange(state) }}
	o, _, err := run(ctx, s.job, job.Setup{BlockSize: s.blockSize, Piece: piece}, records)
	s.outcome = outcome{s.outcome.stdout + o.stdout, s.outcome.stderr + o.stderr, o.failure}
	return err
}

func (s *split) gather(ctx context.Context, pieces []string) error {
	for number, records := range pieces {
		err := s.runPiece(ctx, number, records, func(state *whole.State) (bool, error) {
			piece, err := s.save(ctx, state)
			s.pieces = append(s.pieces, piece)
			return false, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *split) load(ctx context.Context, state *whole.State, r whole.Range) error {
	for _, piece := range s.pieces {
		if err := state.Load(ctx, piece.partial(), r); err != nil {
			return err
		}
	}
	return nil
}

func (s *split) merge(ctx context.Context) (merged []saved, err error) {
	plan, spool := s.job.Plans()[0], s.job.NewSpool(job.Setup{})
	defer spool.Close()
	indexes := stream.Map(stream.Of(s.pieces...), func(piece saved) (*whole.Index, error) { return piece.Index, nil })
	s.division, err = plan.Divide(ctx, spool, indexes, s.rangeSize, 6)
	if err != nil {
		return nil, err
	}
	merged = make([]saved, len(s.division.Merged))
	for i, r := range s.division.Merged {
		state := plan.NewState(whole.Options{Spool: spool})
		err = s.load(ctx, state, r)
		if err == nil {
			merged[i], err = s.save(ctx, state)
		}
		state.Close()
		if err != nil {
			return nil, err
		}
	}
	return merged, nil
}

func (s *split) finish(ctx context.Context) error {
	merged, err := s.merge(ctx)
	for i := 0; err == nil && i < max(1, len(s.division.Printed)); i++ {
		err = s.runPiece(ctx, 0, "", func(state *whole.State) (bool, error) {
			for n, r := range s.division.Merged {
				if err := state.LoadMerged(ctx, merged[n].partial(), r); err != nil {
					return false, err
				}
			}
			if len(s.division.Printed) == 0 {
				return true, nil
			}
			return true, s.load(ctx, state, s.division.Printed[i])
		})
	}
	return err
}

func (s *split) run(ctx context.Context, pieces ...string) error {
	if err := s.gather(ctx, pieces); err != nil {
		return err
	}
	return s.finish(ctx)
}

func slurping(t *testing.T, program string) job.Job {
	return compile(t, job.Definition{Program: program, Slurp: true, SpoolDir: t.TempDir()})
}

// cutLines cuts records into pieces, some of which may be empty.
func cutLines(r *rand.Rand, records string, count int) (pieces []string) {
	lines := strings.SplitAfter(records, "\n")
	for ; count > 1; count-- {
		n := r.IntN(1 + min(len(lines), 2*len(lines)/count))
		pieces, lines = append(pieces, strings.Join(lines[:n], "")), lines[n:]
	}
	return append(pieces, strings.Join(lines, ""))
}

var (
	fraction = regexp.MustCompile(`"f":\d+\.\d+`)
	inexact  = regexp.MustCompile(`:(1\.10|0\.1\d*|-?1e-?\d{3,}|\d{16,}(\.0)?)\b`)
)

// exactly changes a trial that adds so that its sums are the same in any order.
func exactly(t trial) trial {
	if !strings.Contains(t.definition.Program, "add") {
		return t
	}
	t.definition.Program = strings.ReplaceAll(t.definition.Program, "f: 0.1", "f: 0.125")
	t.records = fraction.ReplaceAllStringFunc(t.records, func(field string) string {
		units, thousandths, _ := strings.Cut(field, ".")
		return units + []string{".0", ".25", ".50", ".75"}[thousandths[0]%4]
	})
	t.records = inexact.ReplaceAllString(t.records, ":1.50")
	return t
}

// looping returns a program of the kind whose ranges may be finished each by itself.
func (g *generator) looping() string {
	start := g.pick("", "", "", "length as $n | ", "(map(.n) | add / length) as $n | ", ". as $all | ", "min_by(.n) as $n | ")
	if strings.Contains(start, "$n") {
		g.scalars = []string{"$n"}
	} else if start != "" {
		g.arrays = []variable{{"$all", shape{}}}
	}
	steps, element := g.step(shape{}, 2)
	for range g.IntN(3) {
		var f string
		f, element = g.mapping(element, 3)
		steps += " | map(" + f + ")"
	}
	last, _ := g.mapping(element, 3)
	return start + steps + " | .[] | " + g.pick(".", last)
}

// comparable leaves out what depends on where the pieces and ranges end.
func (o outcome) comparable(byRange bool) outcome {
	o.failure = regexp.MustCompile(`in:\d+: `).ReplaceAllString(o.failure, "")
	if byRange && o.failure != "" { // of several errors any may be met first, and nothing is published
		return outcome{failure: "it failed"}
	}
	if byRange {
		o.stderr = strings.Join(slices.Sorted(strings.Lines(o.stderr)), "")
	}
	return o
}

// TestMergedPiecesAgreeWithOneRun takes the settings of TestPlansAgreeWithThePlainPath.
func TestMergedPiecesAgreeWithOneRun(t *testing.T) {
	seed, first, count := setting(t, "WEIR_TEST_SEED", 2), setting(t, "WEIR_TEST_FIRST", 0), setting(t, "WEIR_TEST_PROGRAMS", 400)
	var compared, merged, printed, wrong uint64
	dir := t.TempDir()
	for number := first; number < first+count && wrong < 10; number++ {
		g := &generator{Rand: rand.New(rand.NewPCG(^seed, number)), odd: true}
		trial := newTrial(seed, number, true)
		if g.oneIn(3) {
			trial.definition.Program, trial.definition.Slurp, trial.definition.NullInput = g.looping(), true, false
		}
		trial = exactly(trial)
		trial.definition.SpoolDir = dir
		s := split{job: compile(t, trial.definition), blockSize: trial.blockSize, spacing: 1 << g.IntN(10), rangeSize: 1 << g.IntN(11)}
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		want, _, err := run(ctx, s.job, job.Setup{}, trial.records)
		cancel()
		if s.job.Plans()[0] == nil || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errTooMuch) {
			continue
		}
		if err := s.run(t.Context(), cutLines(g.Rand, trial.records, 1+g.IntN(5))...); err != nil && s.outcome.failure == "" {
			t.Fatalf("trial %d: %v", number, err)
		}
		byRange := len(s.division.Printed) > 1
		if got, want := s.outcome.comparable(byRange), want.comparable(byRange); got != want {
			wrong++
			t.Errorf("trial %d, %d pieces: %s%s", number, len(s.pieces), trial.definition.Program, difference(got, want))
		}
		compared++
		if byRange {
			printed++
		}
		if slices.ContainsFunc(s.division.Merged, func(r whole.Range) bool { return len(r.To) > 0 }) {
			merged++
		}
	}
	t.Logf("of %d programs %d were compared: %d merged a table in several ranges, and %d printed several", count, compared, merged, printed)
	if count >= 400 && wrong == 0 && (compared < count*9/10 || merged < count/10 || printed < count/20) {
		t.Error("the trials no longer show much")
	}
}

// Adding is the one reducer whose failures depend on what came before, so every short sum is cut everywhere.
func TestSumsFailAlikeWhereverTheyAreCut(t *testing.T) {
	values := []string{"1.0\n", "null\n", "true\n", "\"a\"\n", "{\"a\":1}\n", "\"raise\"\n"}
	j := slurping(t, `try add(.[] | if . == "raise" then error end) catch .`)
	r := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		usual := values[r.IntN(len(values))]
		var records string
		for range r.IntN(7) {
			records += []string{usual, usual, usual, values[r.IntN(len(values))]}[r.IntN(4)]
		}
		want, _, _ := run(t.Context(), j, job.Setup{}, records)
		pieces, s := cutLines(r, records, 2+r.IntN(2)), split{job: j}
		if err := s.run(t.Context(), pieces...); err != nil || s.outcome != want {
			t.Fatalf("%q: %v%s", pieces, err, difference(s.outcome, want))
		}
	}
}

func TestFractionsDependOnThePiecesAlone(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var records strings.Builder
	for range 6000 {
		fmt.Fprintf(&records, "[%d,%v]\n", r.IntN(300), r.Float64())
	}
	pieces := cutLines(r, records.String(), 4)
	var want outcome
	for i, memory := range []int64{1 << 20, 1 << 10, 8 << 10, 32 << 10} {
		d := job.Definition{Program: "(map(.[1]) | add), (group_by(.[0])[] | map(.[1]) | add)", Slurp: true, Memory: memory, Workers: 1 + i, SpoolDir: t.TempDir()}
		s := split{job: compile(t, d), blockSize: 1 << (9 + i), spacing: 100, rangeSize: 1000 << i}
		if err := s.run(t.Context(), pieces...); err != nil {
			t.Fatal(err)
		}
		if i == 0 {
			want = s.outcome
		} else if s.outcome != want {
			t.Errorf("with %d bytes of memory%s", memory, difference(s.outcome, want))
		}
	}
}

func TestStatesAndIndexesStaySmall(t *testing.T) {
	var records strings.Builder
	for i := range 20_000 {
		records.WriteString(strconv.Itoa(i*7919%20_000) + ".5\n")
	}
	pieces := []string{records.String(), records.String()}
	s := split{job: slurping(t, "add / length"), spacing: 1}
	if err := s.gather(t.Context(), pieces); err != nil || s.pieces[1].Index.Sections[0].Marks[0].Weight > 64 {
		t.Errorf("a mean leaves %+v: %v", s.pieces[1].Index, err)
	}
	// Equal keys are parted too.
	for program, ranges := range map[string]int{"sort[]": 6, "sort_by(0)[]": 2} {
		s = split{job: slurping(t, program), spacing: 1, rangeSize: 1}
		want, _, _ := run(t.Context(), s.job, job.Setup{}, pieces[0]+pieces[1])
		if err := s.run(t.Context(), pieces...); err != nil || s.outcome != want {
			t.Fatalf("%s: %v%s", program, err, difference(s.outcome, want))
		}
		if marks := len(s.pieces[0].Index.Sections[1].Marks); marks > 2048 || len(s.division.Printed) != ranges {
			t.Errorf("%s has %d marks and %d ranges", program, marks, len(s.division.Printed))
		}
	}
}

func TestHowProgramsAreDivided(t *testing.T) {
	const byRange, atOnce = "by range", "at once"
	for program, want := range map[string]string{
		`sort_by(.a)[]`: byRange,
		`reverse[]`:     byRange,
		`group_by(.a) | map({n: length, all: map(.b)}) | .[]`:  byRange,
		`def f: unique_by(.a); f | map(.b) | .[] | select(.)`:  byRange,
		`(map(.a) | add / length) as $mean | .[] | .a - $mean`: byRange,
		`[inputs.a] | sort[]`:                                byRange,
		`map(.a)`:                                            atOnce,
		`sort | .[length / 2 | floor]`:                       atOnce,
		`limit(5000; sort[])`:                                atOnce,
		`sort | . as $all | .[] | $all[5000]`:                atOnce,
		`group_by(.a) | map({key: .[0].a}) | from_entries`:   atOnce,
		`group_by(.a) | map(length) | sort[]`:                atOnce,
		`map(.a) | unique | join(",")`:                       atOnce,
		`map(.a) | transpose`:                                "as a real array for transpose",
		`sort | map(.a) | tojson`:                            "as a real array for tojson",
		`group_by(.a) | to_entries`:                          "as a real array for to_entries",
		`reduce inputs as $r ({}; .[$r.a] += $r.b)`:          atOnce,
		`reduce inputs as $r ({}; .[$r.a][$r.b] += 1)`:       "one after another by reduce",
		`reduce .[] as $r (0; . + $r)`:                       atOnce,
		`reduce .[] as $r (1; . * $r)`:                       "one after another by reduce",
		`[range(1; length) as $i | .[$i] - .[$i - 1]] | max`: "one after another by .[…]",
		`foreach inputs as $r (0; . + 1)`:                    "one after another by foreach",
		`length | halt_error`:                                "halt_error ends one process",
		`[length, input_filename]`:                           "input_filename is used once the input has ended",
	} {
		null := strings.Contains(program, "inputs")
		s := split{job: compile(t, job.Definition{Program: program, NullInput: null, Slurp: !null})}
		got := atOnce
		if err := s.job.CheckPieces(); err != nil {
			got = err.Error()
		} else if _, err := s.merge(t.Context()); err != nil {
			t.Fatal(err)
		} else if len(s.division.Printed) > 0 {
			got = byRange
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", program, got, want)
		}
	}
}

// The program of the fixtures has every kind of reducer and table, and their records every kind of value.
const fixtureProgram = `length, (map(.n) | add), max_by(.v), .[:2], (try map(.v + 1) catch .), sort_by(.v), reverse, unique_by(.v),
	(group_by(.n > 1) | map([length, (map(.n / 2) | add), (map({v}) | sort), (group_by(.v | type) | map(length))]))`

var fixturePieces = []string{
	`{"n":1,"v":null} {"n":2.50,"v":[1, {"b":true}]} {"n":1,"v":"é\n"} {"n":3,"v":100000000000000000001}`,
	`{"n":4,"v":-1e2} {"n":0,"v":{"a":false}} {"n":5,"v":null} {"n":6,"v":0.5}`,
}

var updateFixture = flag.Bool("update-partial", false, "write the fixture of the present version of partial states")

// If this fails after a change to keys, states or packed values, raise PartialVersion and write a new
// fixture: a job then makes its older states again. After a change to the planner, only write the fixture.
func TestStoredPartialStatesAreRead(t *testing.T) {
	s := split{job: slurping(t, fixtureProgram), spacing: 1, rangeSize: 1}
	name := filepath.Join("testdata", fmt.Sprintf("partial-v%d.json", whole.PartialVersion))
	if *updateFixture {
		err := s.gather(t.Context(), fixturePieces)
		text, _ := json.Marshal(s.pieces)
		if err := errors.Join(err, os.WriteFile(name, append(text, '\n'), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(name)
	if err := errors.Join(err, json.Unmarshal(text, &s.pieces)); err != nil {
		t.Fatal(err)
	}
	want, _, _ := run(t.Context(), s.job, job.Setup{}, strings.Join(fixturePieces, "\n"))
	if err := s.finish(t.Context()); err != nil || s.outcome != want {
		t.Errorf("%v%s", err, difference(s.outcome, want))
	}

	index := *s.pieces[0].Index
	if err := slurping(t, "length").Plans()[0].CheckIndex(&index); !errors.Is(err, whole.ErrOtherLayout) {
		t.Errorf("another plan: %v", err)
	}
	index.Version++
	if err := s.job.Plans()[0].CheckIndex(&index); !errors.Is(err, whole.ErrLaterVersion) {
		t.Errorf("a later version: %v", err)
	}
}

func FuzzDamagedPartialState(f *testing.F) {
	j := compile(f, job.Definition{Program: fixtureProgram, Slurp: true})
	intact := split{job: j, spacing: 200}
	if err := intact.gather(f.Context(), fixturePieces[:1]); err != nil {
		f.Fatal(err)
	}
	file := intact.pieces[0].File
	for at := range 12 {
		f.Add(uint(at), byte(1<<(at%8)))
	}
	f.Add(uint(len(file)-1), byte(0))
	f.Fuzz(func(t *testing.T, at uint, flipped byte) {
		at %= uint(len(file))
		damaged := slices.Clone(file)
		damaged[at] ^= flipped
		if flipped == 0 {
			damaged = damaged[:at]
		}
		s := split{job: j, pieces: []saved{{intact.pieces[0].Index, damaged}}}
		if err := s.finish(t.Context()); !errors.Is(err, whole.ErrDamaged) {
			t.Errorf("got %v", err)
		}
	})
}
