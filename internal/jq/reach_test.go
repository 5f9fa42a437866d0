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
)

// narrowingTemplates put an expression where only a part of its input or outputs is used.
const narrowingTemplates = `%E ;; %E ;; %E | «.%K¦.o.%K¦.[%I].%K¦.[].%K¦length¦type¦has("%K")¦1» ;; {%K: (%E), %K} | .%K.%K ;; [., .] | %E | .[0].%K
	. as $r | .%K | try path($r | %P) catch . ;; . as $r | {} | (%P) = $r.%K ;; . as $r | 1 | def f: $r | %E, (empty | f); f
	input | %E ;; [inputs] | «map¦sort_by¦group_by¦unique_by¦min_by¦any»(%E) | «.¦.[0].%K¦.[0][0].%K¦length» ;; INDEX(inputs; %E) | .[].%K
	reduce inputs as $r (.; «{a: .b, b: .o, o: $r}¦.o¦.[$r | %E | tojson] += 1¦.a = $r») | .a.%K ;; foreach inputs as $r (.; {a: .o, o: $r}; .a | %E)
	.%K «=¦|=¦+=¦//=» (%E) | .%K.%K ;; «del¦pick»(.%K.%K, .%K) | .%K ;; debug(%E) | .%K ;; .rows | «reverse¦.[1:]¦.[.[0].a]» | .[0].%K
	def h(c): .o as $v | def f: $v.%K, c, (empty | f); f; h(h(%E)) ;; def g($v): $v.%K, %E; g(g(.))`

// outcome runs p on the first record, with the others as its inputs, and returns all that it says.
func outcome(p *jq.Program, records []value.Value, input, inputs *reach.Set) string {
	var said strings.Builder
	var arena value.Arena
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
			return inputs.Prune(&arena, next), nil
		},
		Stderr: func(text []byte) { said.Write(text) },
	})
	err := m.Run(input.Prune(&arena, records[0]))
	return fmt.Sprint(said.String(), err)
}

func TestProgramsSeeOnlyWhatTheyNeed(t *testing.T) {
	count, narrow := setting(t, "WEIR_TEST_PROGRAMS", 4000), uint64(0)
	for i := range count {
		g := &generator{Rand: rand.New(rand.NewPCG(setting(t, "WEIR_TEST_SEED", 1), i))}
		source := g.expand(narrowingTemplates, g.IntN(4))
		p, err := jq.Compile(source, jq.Options{})
		if err != nil {
			continue
		}
		needs := p.Needs()
		if !needs.Input.IsAll() && !needs.Inputs.IsAll() {
			narrow++
		}
		for range 4 {
			texts, records := make([]string, 3), make([]value.Value, 3)
			for j := range records {
				texts[j] = g.record()
				records[j], _ = value.Parse([]byte(texts[j]))
			}
			got, want := outcome(p, records, needs.Input, needs.Inputs), outcome(p, records, reach.All(), reach.All())
			if got != want {
				t.Fatalf("%s\nneeds %s and of inputs %s\non %s\ngives %s\nwant  %s", source, needs.Input, needs.Inputs, texts, got, want)
			}
		}
	}
	if narrow < count/3 {
		t.Errorf("only %d of %d programs need less than everything", narrow, count)
	}
}
