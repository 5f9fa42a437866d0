package reach_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
)

// That the analysis asks for enough is tested on random programs, in package jq. These tests show
// that it does not ask for too much.

func needs(t *testing.T, program string) reach.Needs {
	t.Helper()
	p, err := jq.Compile(program, jq.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return p.Needs()
}

func TestNeedsOfInput(t *testing.T) {
	for program, want := range map[string]string{
		`.`:                                    `.`,
		`1, empty, now`:                        `nothing`,
		`{status, ms}`:                         `.ms, .status`,
		`select(.a.b > 1) | ."c d"`:            `.a.b?, ."c d"`,
		`{a, b} | .a.x`:                        `.a.x`,
		`. as {a: $x} | $x.b`:                  `.a.b`,
		`def f(g): g | .x; f(.a), f(.b)`:       `.a.x, .b.x`,
		`def f($v): $v.x; f(.a)`:               `.a.x`,
		`.a as $v | def f: $v, f; .b | f`:      `.a, .b`,
		`.t = .a + .b | {id, t}`:               `.a, .b, .id, .t`,
		`del(.a) | .b`:                         `.a?, .b`,
		`pick(.a.b)`:                           `.a.b`,
		`has("a")`:                             `.a?`,
		`.a | keys`:                            `.a.*?, .a[]?`,
		`.a[0].b // .c`:                        `.a[].b, .c`,
		`try error(.a) catch .b`:               `.a`,
		`.a + 1`:                               `.a`,
		`reduce .a[0] as $x (.s; {v: $x.v})`:   `.a[].v, .s`,
		`reduce 1 as $x (.; .next) | .payload`: `.`,
	} {
		if got := needs(t, program).Input.String(); got != want {
			t.Errorf("%s needs %s, want %s", program, got, want)
		}
	}
}

func TestNeedsOfSlurpedRecords(t *testing.T) {
	for program, want := range map[string]string{
		`length`:         `.?`,
		`map(.ms) | add`: `.ms`,
		`group_by(.status) | map({status: .[0].status, n: length})`: `.status`,
		`sort_by(.ms) | reverse | .[:3] | map(.id)`:                 `.id, .ms`,
		`max_by(.ms).id`: `.id, .ms`,
	} {
		if got := needs(t, program).Input.Items().String(); got != want {
			t.Errorf("%s needs %s, want %s", program, got, want)
		}
	}
}

func TestNeedsOfInputs(t *testing.T) {
	for program, want := range map[string]string{
		`.a`:                   `nothing`,
		`[inputs.a] | length`:  `.a?`,
		`input.a, input.b`:     `.a, .b`,
		`INDEX(inputs; .id).k`: `.`,
		`reduce inputs as $r ({}; .[$r.level] += $r.n)`: `.level, .n`,
	} {
		if got := needs(t, program).Inputs.String(); got != want {
			t.Errorf("%s needs %s, want %s", program, got, want)
		}
	}
}

func TestHugeProgramsNeedEverything(t *testing.T) {
	doubling := "def f0: .a;"
	for i := range 60 {
		doubling += fmt.Sprintf("def f%d: f%d, f%[2]d;", i+1, i)
	}
	if got := needs(t, doubling+"f60"); !got.Input.IsAll() || !got.Inputs.IsAll() {
		t.Errorf("2^60 calls need %s", got.Input)
	}
	if got := needs(t, strings.Repeat("(.a, .b) | ", 60)+".").Input; len(got.String()) > 1<<20 {
		t.Errorf("2^60 paths take %d bytes", len(got.String()))
	}
}
