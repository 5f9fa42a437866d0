package jq_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
)

// In these steps, P stands for a path to an object and L for a path to an array.
var aliasingSteps = []string{
	`P |= {n: $x.n, a}`, `P |= {a: .b, b: .a}`, `P = {n: $x.n, a: P}`, `{a: .b, b: .a, l}`, `{a, b: {n: .a.n, a: .b}, l}`, `L[0] |= {n: $x.n, a}`,
	`P = {n: $x.n} | L += [P]`, `{a: P, b: {n: $x.n}} as $o | P = $o | P = $o`, `({a: .b, b: .a, l}, {a, b, l})`,
	`L = L + [{p: P}]`, `L = [[P]] + []`, `P = {s: [P]} * {}`, `P = ({s: [[P]]} | .t = 1)`, `L = ([[P]] + null)`, `L = (null + [[P]])`,
	`L = ([[[P]], [1]] | add)`, `L = ([[P]] | del(empty))`, `P = ([{key: "k", value: [P]}] | from_entries)`, `. * {a: {b: P}}`,
	`([P] + null) as $p | P.n = $x.n | L = $p`, `L += [L[:2]] | L[0].n = $x.n`, `P = (P | until(.n > 6; .n += 1 | .b = [.a]))`,
	`def f: if .n > $x.n then . else .n += 1 | .l += [.a] | .a.n += 1 | f end; P = (P | f)`, `def f: ., (select(.n < 3) | .n += 1 | f); L = [P | f]`,
	`L = L + [P]`, `.l = .l + [.l]`, `.a = .a + {b: .a}`, `.a.l = (.a.l // []) + [.a]`, `.[$x.k] = (.[$x.k] // {}) * {a: P}`, `L |= (. // []) + [.]`,
	`P = P`, `P = {a: P}`, `P += P`, `P *= {b: P}`, `P[$x.k] = $x`, `P[$x.k] = $x.v`, `P.n += 1`, `P |= {a: ., b: .}`,
	`P |= (.n = $x.n | .b = .a)`, `P |= . + {($x.k): $x.v}`, `L += [$x.v]`, `L += [P]`, `L = L`, `L = L[1:]`, `L[0] = L`,
	`L |= . + .[:1]`, `L[:1] = [$x.k]`, `P.s += $x.k`, `del(P)`, `del(P[$x.k], L[0])`, `P |= empty`, `(P, P) = {}`,
	`(P, P) |= (.n = $x.n)`, `P as $p | P.n = $x.n | P = $p`, `. as $all | P.n += 1 | P.a = $all.b`,
	`[P] as [$p] | P.n += 1 | L += [$p]`, `if P.n then P.n += 1 else L += [1] end`, `. + {a: P}`, `P // {}`,
	`P = (P | .n = 7)`, `(P.n = 1, P.n = 2)`, `try (P.n = 9 | error) catch .`, `(P.n = 9 | select($x.n > 2)) // .`,
	`reduce $x.v[] as $v (.; L += [$v])`, `reduce (P | objects | keys[]) as $k (.; P[$k + "x"] = 1)`,
	`P = (P, {n: $x.n})`, `P.n = ($x.n, 7 | select(. > 2))`, `(P, P) = (P, P | .n = 3)`, `. + ({a: P}, {b: P})`, `(P, L) as $v | P.v = $v`, `L += (L, [P])`,
	`if (P.n, true) then P.n += 1 else L += [1] end`, `select(true, P) | P.n += 1`, `(P.n = 1), (P.n += 2)`, `., (P.n += 1)`, `P, (P.n += 1)`, `empty // (P.n += 1)`,
	`try (P.n = (1, error(.))) catch .`, `first(P.n += (1, 2))`, `label $l | P.n += 1 | ., break $l`, `setpath(["a", ("a", "b")]; P, 1)`, `(P.n += 1)?`,
	`L |= .[1:]`, `L |= .[:-1] + [$x.n]`, `L as $l | L |= .[:1] + [9] | P.l = $l`, `L |= (.[(0, 1):] | . + [$x.k])`, `L += [range(70)] | L = L[1:] | L[0] = $x.n`,
	`setpath(["a", $x.k]; P)`, `P = (P // {} | with_entries(.))`, `P = ([P, P] | add)`, `P = pick(.a.a)`, `L = [foreach (1, 2) as $i (P; .n += $i)]`,
}

// Printing and parsing the state between steps cuts every tie, so it is a model of what editing
// in place, and lending records, must not change.
func TestEditsInPlaceAreNotSeen(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	var inputs []string
	for n := range 5 {
		inputs = append(inputs, fmt.Sprintf(`{"n":%d,"k":"key%d","v":{"w":["text%d"]}}`, n, n%3, n))
	}
	for range 3000 {
		steps := make([]string, 2+r.IntN(2))
		for i := range steps {
			for _, c := range pick(pick(aliasingSteps...), pick(aliasingSteps...), `P.n = $x.n`) {
				switch c {
				case 'P':
					steps[i] += pick(".a", ".b", ".a.a", ".a.b", ".b.a")
				case 'L':
					steps[i] += pick(".l", ".a.l", ".b.l")
				default:
					steps[i] += string(c)
				}
			}
		}
		frame := pick(`reduce %s as $x ({}; (%s))`, `[foreach %s as $x ({}; (%s))]`, `[foreach %s as $x ({}; (%s); .a, [.b.a])]`)
		const cut = `tojson | fromjson`
		program := fmt.Sprintf(frame, "inputs", strings.Join(steps, ") | ("))
		model := fmt.Sprintf(frame, "["+strings.Join(inputs, ",")+"][]", cut+" | "+strings.Join(steps, ") | "+cut+" | (")+") | ("+cut)
		if got, want := runOnLoan(t, program, inputs), runOnLoan(t, model, nil); got != want {
			t.Fatalf("%s\n got %.300s\nwant %.300s", program, got, want)
		}
	}
}

func TestLentRecordsAreKeptByWhatHoldsThem(t *testing.T) {
	inputs := []string{`{"k":"a","v":[1]}`, `{"k":"b","v":[2]}`, `{"k":"a","v":[3]}`}
	for _, program := range []string{
		`[inputs]`, `[inputs | .k + "x"]`, `[inputs.v[]]`, `last(inputs)`, `add(inputs | .v)`, `INDEX(inputs; .k)`, `[limit(2; inputs)]`,
		`fromstream(inputs | tostream)`, `[inputs as $x | {$x}]`, `[label $out | inputs | ., break $out]`, `[range(3) | first(inputs)]`,
		`{a: [inputs]}`, `[skip(1; inputs)]`, `[inputs | error] | .`, `[range(2) | try (inputs | error) catch .]`, `def f: inputs; [f | [., f]]`,
		`reduce inputs as {$k} (""; . + $k)`, `[foreach inputs as $x (null; $x; .v)]`, `[inputs] | min_by(.k)`, `[nth(1; inputs), 0]`,
	} {
		// Nothing is lent to code that may read.
		copying := "def lending: inputs; def inputs: lending | if false then input end; "
		if got, want := runOnLoan(t, program, inputs), runOnLoan(t, copying+program, inputs); got != want {
			t.Errorf("%s\n got %s\nwant %s", program, got, want)
		}
	}
}

// An update that copied the state would allocate in proportion to the square of n.
func TestGrowingStateIsLinear(t *testing.T) {
	for _, update := range []string{
		`[]; . + [$i]`, `[]; .[$i] = $i`, `{}; .["k\($i)"] = $i`, `{}; . + {"k\($i)": $i}`, `{}; .a += [$i] | .n += 1`,
		`{}; .a["k\($i)"] += 1`, `{}; setpath(["a", "k\($i)"]; 1)`, `""; . + "piece"`, `{}; .s += "piece"`,
		`{}; . * {a: {"k\($i)": 1}}`, `{}; .["k\($i)" | capture("(?<n>.+)").n] = 1`, `[1]; . + [.[-2:] | add % 7]`, `{}; .["k\($i % 9)"] += "a piece of text"`,
		`[]; until(length > $i; . + [1])`, `[]; def f: if length <= $i then . + [1] | f end; f`,
		`{}; if .seen["k\($i)"] then . else .seen["k\($i)"] = true end`, `{}; def note($k): .[$k] = 1; note("k\($i)")`,
		`{}; .["k\($i)"] = ("t", "u" | select(. == "u"))`, `{}; .["k\($i)"] = ("t", "u" | select(. == "t"))`, `[]; . + ([[$i]][])`, `{}; [$i][] as $k | .["k\($k)"] = 1`,
		`{}; if [$i][] then .["k\($i)"] = 1 end`, `{}; select([true][]) | .["k\($i)"] = 1`, `{}; setpath(["k\(range($i; $i + 1))"]; 1)`, `{}; empty, .["k\($i)"] = 1`,
		`{}; try (.["k\($i)"] = 1)`, `{}; first(.["k\($i)"] = 1)`, `{}; .none // (.["k\($i)"] = 1)`, `{}; label $l | .["k\($i)"] = 1`,
		`{}; .a = .a + [$i]`, `{}; .["k\($i % 1)"] |= (. // []) + [$i]`, `{}; "k" as $k | .[$k | tostring] = (.[$k | tostring] // []) + [$i]`,
		`[]; . + [1, 2] | .[1:]`, `{q: []}; .q += [1, 2] | .q |= .[1:]`, `[]; .[:-1] + [1, 2]`,
		`{}; reduce ("a", "b") as $p (.; .["\($p)\($i)"] = 1)`, `{}; .["a\($i)"] = 1 | .["b\($i)"] = 1 | del(.["a\($i)"])`,
	} {
		allocated := func(n int) uint64 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			runOnLoan(t, fmt.Sprintf("reduce range(%d) as $i (%s) | length", n, update), nil)
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if small, large := allocated(1000), allocated(8000); large > 24*small {
			t.Errorf("%s: eight times the steps allocate %d times the bytes", update, large/small)
		}
	}
}

func TestLongStringsKeepTheirOwnEnds(t *testing.T) {
	const program = `("x" * 2000 + "a" + "b") as $s | [$s + "1", $s + "2", ($s + "3" | . + "4", . + "5"), $s] | map(.[2000:]) | join(" ")`
	if got, want := runOnLoan(t, program, nil), `"ab1 ab2 ab34 ab35 ab"`; !strings.HasPrefix(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}
