package jq_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
)

// narrowingTemplates put an expression where only a part of its input or outputs is used.
const narrowingTemplates = `%E ;; %E ;; %E | «.%K¦.o.%K¦.[%I].%K¦.[].%K¦length¦type¦has("%K")¦1» ;; {%K: (%E), %K} | .%K.%K ;; [., .] | %E | .[0].%K
	. as $r | .%K | try path($r | %P) catch . ;; . as $r | {} | (%P) = $r.%K ;; . as $r | 1 | def f: $r | %E, (empty | f); f
	input | %E ;; [inputs] | «map¦sort_by¦group_by¦unique_by¦min_by¦any»(%E) | «.¦.[0].%K¦.[0][0].%K¦length» ;; INDEX(inputs; %E) | .[].%K
	reduce inputs as $r (.; «{a: .b, b: .o, o: $r}¦.o¦.[$r | %E | tojson] += 1¦.a = $r») | .a.%K ;; foreach inputs as $r (.; {a: .o, o: $r}; .a | %E)
	.%K «=¦|=¦+=¦//=» (%E) | .%K.%K ;; «del¦pick»(.%K.%K, .%K) | .%K ;; debug(%E) | .%K ;; .rows | «reverse¦.[1:]¦.[.[0].a]» | .[0].%K
	def h(c): .o as $v | def f: $v.%K, c, (empty | f); f; h(h(%E)) ;; def g($v): $v.%K, %E; g(g(.))`

// outcome runs p on the first record, with the others as its inputs, and returns all that it says.
func outcome(p *jq.Program, records []value.Value) string {
	var said strings.Builder
	rest := records[1:]
	m := p.NewMachine(context.Background(), jq.Host{
		Emit: func(v value.Value) error {
			said.Write(append(value.AppendJSON(nil, v), '\n'))
			return nil
		},
		Input: func() (value.Value, error) {
			if len(rest) == 0 {
				return value.Value{}, io.EOF
			}
			next := rest[0]
			rest = rest[1:]
			return next, nil
		},
		Stderr: func(text []byte) { said.Write(text) },
	})
	err := m.Run(records[0])
	return fmt.Sprint(said.String(), err)
}

// pruned returns a record with only what needs asks for.
func pruned(text string, needs *reach.Set) value.Value {
	record, _ := value.Parse([]byte(text))
	return needs.Prune(new(value.Arena), record)
}

// partlyIndexed returns a record that has all its text, but entries only for what needs asks for.
func partlyIndexed(text string, needs *reach.Set) value.Value {
	s, b := scan.Scanner{Wanted: reach.Union(needs, reach.Surface())}, new(scan.Batch)
	for range 4 { // the scanner must learn the layout first
		s.ScanSingle(b, []byte(text))
	}
	return value.Record(b, 0)
}

// checkNeeds fails unless a program says the same on records that have only what it needs. It reports
// whether that is less than everything.
func checkNeeds(t *testing.T, source string, g *generator) (narrow bool) {
	t.Helper()
	p, err := jq.Compile(source, jq.Options{})
	if err != nil {
		return false
	}
	needs := p.Needs()
	if needs.Input.IsAll() && (needs.Inputs.IsAll() || !p.Stateful()) {
		return false
	}
	for range 4 {
		texts := []string{g.record(), g.record(), g.record()}
		on := func(read func(string, *reach.Set) value.Value, input, inputs *reach.Set) string {
			return outcome(p, []value.Value{read(texts[0], input), read(texts[1], inputs), read(texts[2], inputs)})
		}
		want := on(pruned, reach.All(), reach.All())
		for _, got := range []string{on(pruned, needs.Input, needs.Inputs), on(partlyIndexed, needs.Input, needs.Inputs)} {
			if got != want {
				t.Fatalf("%s\nneeds %s and of inputs %s\non %s\ngives %s\nwant  %s", source, needs.Input, needs.Inputs, texts, got, want)
			}
		}
	}
	return !needs.Input.IsAll() && !needs.Inputs.IsAll()
}

func TestProgramsSeeOnlyWhatTheyNeed(t *testing.T) {
	count, narrow := setting(t, "WEIR_TEST_PROGRAMS", 4000), uint64(0)
	for i := range count {
		g := &generator{Rand: rand.New(rand.NewPCG(setting(t, "WEIR_TEST_SEED", 1), i))}
		if checkNeeds(t, g.expand(narrowingTemplates, g.IntN(4)), g) {
			narrow++
		}
	}
	if narrow < count/3 {
		t.Errorf("only %d of %d programs need less than everything", narrow, count)
	}
}

// The random programs use only some builtins, and each may have a rule of its own.
func TestEveryBuiltinSeesOnlyWhatItNeeds(t *testing.T) {
	const (
		arguments = `.a ;; .o ;; .n ;; .s ;; .[]? ;; .xs[]? ;; .o.a ;; 1 ;; "a" ;; . ;; .rows ;; {a} ;; input`
		subjects  = `. ;; . ;; .o ;; .rows ;; .rows ;; .xs ;; .a ;; [., .]`
		uses      = `1 ;; type ;; length ;; .a ;; .[0].a ;; .[].a ;; .[0][0].a ;; .o.b ;; .`
	)
	g := &generator{Rand: rand.New(rand.NewPCG(setting(t, "WEIR_TEST_SEED", 1), 0))}
	for _, line := range evaluate(t.Context(), `builtins[]`, []value.Value{{}}) {
		name, arity, _ := strings.Cut(strings.Trim(line, outputMark+`"`), "/")
		if name == "now" || name == "until" || name == "repeat" { // the last two may never end
			continue
		}
		for range setting(t, "WEIR_TEST_PROGRAMS", 4000) / 500 {
			call, args := name, make([]string, arity[0]-'0')
			for i := range args {
				args[i] = g.expand(arguments, 0)
			}
			if len(args) > 0 {
				call += "(" + strings.Join(args, "; ") + ")"
			}
			checkNeeds(t, fmt.Sprintf("%s | limit(9; %s) | %s", g.expand(subjects, 0), call, g.expand(uses, 0)), g)
		}
	}
}
