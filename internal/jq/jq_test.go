package jq_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
)

func TestEndlessProgramsEnd(t *testing.T) {
	for program, want := range map[string]string{
		`def f: 1 + f; f`:                                         "recursion is too deep",
		`def f: try f catch f; f`:                                 "recursion is too deep",
		`def f(g): f(g | g), 1; f(.)`:                             "recursion is too deep",
		`[recurse(1, 1) | empty]`:                                 "recursion is too deep",
		`def f: .a |= f; f`:                                       "recursion is too deep",
		`reduce range(200000) as $i (0; [.])`:                     "nested more than",
		`0 | until(. > 1e6; . + 1)`:                               "1000001",
		`def f($n): if $n < 1e6 then f($n + 1) else $n end; f(0)`: "1000000",
	} {
		if got := runOnLoan(t, program, nil); !strings.Contains(got, want) {
			t.Errorf("%s: got %.100s, want %s", program, got, want)
		}
	}
	for _, program := range []string{`repeat(empty)`, `range(infinite) | empty`, `def f: f; f`, `until(false; .)`, strings.Repeat("(1, 2) | ", 60) + "empty"} {
		p, err := jq.Compile(program, jq.Options{})
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := p.NewMachine(ctx, jq.Host{}).Run(value.Value{}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v, want it cancelled", program, err)
		}
	}
}

func TestDependencies(t *testing.T) {
	for program, want := range map[string]string{
		`.`: ``, `$ENV.A, env.C`: `"1" null`, `def f: env | keys; f`: `{"A":"1","B":"2"}`, `1 as $ENV | $ENV`: ``,
	} {
		p, err := jq.Compile(program, jq.Options{Env: []string{"A=1", "B=2"}})
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(p.Dependencies(), " "); got != want {
			t.Errorf("%s: got %s, want %s", program, got, want)
		}
	}
}

func TestCompileErrors(t *testing.T) {
	for program, want := range map[string]jq.CompileError{
		`"nope" | nope`:   {Offset: 9, Message: "nope/0 is not defined", Undefined: "nope/0"},
		"# $x\n.x + $x":   {Offset: 10, Message: "$x is not defined"},
		`1 + ]`:           {Offset: 4, Message: `syntax error: unexpected token "]"`},
		".a # \x00\n| .b": {Offset: 5, Message: "syntax error: unexpected NUL byte"},
		`# nothing`:       {Offset: -1, Message: `Top-level program not given (try ".")`},
		`include "a"; .`:  {Offset: -1, Message: "cannot load a: modules are not available here"},
	} {
		want.Source = program
		_, err := jq.Compile(program, jq.Options{})
		if got, ok := errors.AsType[*jq.CompileError](err); !ok || *got != want {
			t.Errorf("%q: got %#v", program, err)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, program := range aliasingSteps {
		f.Add("{k: \"k\", v: [1]} as $x | " + strings.NewReplacer("P", ".a", "L", ".l").Replace(program))
	}
	f.Add(`def f(g; $n): label $l | g as [$a] ?// {"a\(1)": $a} | path(..), @json "\($a)", break $l; f(.[]?; 1)`)
	f.Fuzz(func(t *testing.T, program string) {
		p, err := jq.Compile(program, jq.Options{})
		if _, ok := errors.AsType[*jq.CompileError](err); err != nil && !ok {
			t.Fatalf("got %T", err)
		} else if err == nil {
			p.NewMachine(t.Context(), jq.Host{})
		}
	})
}
