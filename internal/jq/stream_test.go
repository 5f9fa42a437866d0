package jq_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
)

// A blockReader gives records as a job does: a few at a time, all through one buffer and one tape.
type blockReader struct {
	blocks  [][]string
	buffer  []byte
	scanner scan.Scanner
	batch   scan.Batch
	next    int
}

func (r *blockReader) read() (value.Value, error) {
	if r.next == len(r.batch.Records) {
		copy(r.buffer, bytes.Repeat([]byte("#"), len(r.buffer)))
		if len(r.blocks) == 0 {
			return value.Value{}, io.EOF
		}
		r.buffer = append(r.buffer[:0], strings.Join(r.blocks[0], "\n")...)
		r.blocks, r.next = r.blocks[1:], 0
		r.scanner.Reset(r.buffer)
		if err := r.scanner.ScanAll(&r.batch); err != nil {
			return value.Value{}, err
		}
	}
	r.next++
	return value.Record(&r.batch, r.next-1), nil
}

// runOnBlocks runs a program on null, and returns what it prints.
func runOnBlocks(t *testing.T, program string, inputs []string, perBlock int) (string, error) {
	t.Helper()
	p, err := jq.Compile(program, jq.Options{})
	if err != nil {
		t.Fatalf("%s: %v", program, err)
	}
	var out []byte
	reader := blockReader{blocks: slices.Collect(slices.Chunk(inputs, perBlock))}
	err = p.NewMachine(t.Context(), jq.Host{Input: reader.read, Emit: func(v value.Value) error {
		out = append(value.AppendJSON(out, v), '\n')
		return nil
	}}).Run(value.Value{})
	return string(out), err
}

// runOnLoan is runOnBlocks with a block for each record. Any error follows the output.
func runOnLoan(t *testing.T, program string, inputs []string) string {
	t.Helper()
	out, err := runOnBlocks(t, program, inputs, 1)
	return fmt.Sprint(out, err)
}

// runCommand runs jq, or a command like it, under -n.
func runCommand(ctx context.Context, command, program string, inputs []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, command, "-nc", program)
	cmd.Stdin = strings.NewReader(strings.Join(inputs, "\n") + "\n")
	out, err := cmd.Output()
	return strings.ReplaceAll(string(out), "\r\n", "\n"), err
}

// Each program reads long records by itself. WEIR_TEST_BINARY names a build of the command to run
// them too, on enough records to fill several of its blocks.
func TestRandomReadersAgainstReference(t *testing.T) {
	reference, binary := findReference(t), os.Getenv("WEIR_TEST_BINARY")
	seed, count := setting(t, "WEIR_TEST_SEED", 1), setting(t, "WEIR_TEST_PROGRAMS", defaultPrograms)/10
	skipped := 0
	for i := range count {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, i))}
		program := "try (" + g.expand(streamTemplates, 1+g.IntN(2)) + `) catch ["failed", .]`
		inputs, throughBinary := make([]string, 14), binary != "" && i%8 == 0
		if throughBinary {
			inputs = make([]string, 300)
		}
		for id := range inputs {
			inputs[id] = g.longRecord(id)
		}
		want, err := runCommand(t.Context(), reference, program, inputs)
		if err != nil {
			t.Logf("jq fails on %s: %v", program, err)
			skipped++
			continue
		}
		got, err := runOnBlocks(t, program, inputs, 1+g.IntN(3))
		if throughBinary && err == nil && got == want {
			got, err = runCommand(t.Context(), binary, program, inputs)
		}
		if err != nil || got != want {
			got, want = fromFirstDifference(got, want)
			t.Errorf("program %d: %s\n got: %.200s %v\nwant: %.200s", i, program, got, err, want)
		}
	}
	checkSkipped(t, skipped, int(count))
}

func fromFirstDifference(a, b string) (string, string) {
	const context = 40
	i := 0
	for i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	i = max(0, i-context)
	return a[i:], b[i:]
}

func TestEarlyExitEndsTheLoan(t *testing.T) {
	g := &generator{Rand: rand.New(rand.NewPCG(1, 1))}
	inputs := []string{g.longRecord(1), g.longRecord(2), g.longRecord(3)}
	const look = `[.text[:3], .big[68], .wide.k69]`
	const want = `["001",175,170]` + "\n" + `["002",182,171]` + "\n" + `["003",189,172]` + "\n<nil>"
	for _, one := range []string{
		`limit(1; inputs)`, `first(inputs)`, `label $out | inputs | ., break $out`, `try (inputs | error) catch .`,
		`try [inputs | error] catch .`, `try reduce inputs as $r (0; error($r)) catch .`, `[limit(1; inputs)][]`,
	} {
		if got := runOnLoan(t, "range(3) | "+one+" | "+look, inputs); got != want {
			t.Errorf("%s gave\n%s", one, got)
		}
	}
}

// The other tests rely on poisoning to show a value that is used too late.
func TestPoisonShowsALateUse(t *testing.T) {
	for _, program := range []string{`.`, `.a`, `[.a, 1]`, `{b: .a}`, `.a + "x"`, `.b = 1`} {
		p, err := jq.Compile(program, jq.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var held value.Value
		var inTime string
		m := p.NewMachine(t.Context(), jq.Host{Emit: func(v value.Value) error {
			held, inTime = v, string(value.AppendJSON(nil, v))
			return nil
		}})
		for range 2 { // the first run finds the arena without room
			if err := m.Run(rawRecords(t, []string{`{"a":"text"}`})[0]); err != nil {
				t.Fatal(err)
			}
		}
		if late := string(value.AppendJSON(nil, held)); late == inTime {
			t.Errorf("%s: %s outlived its run", program, late)
		}
	}
}
