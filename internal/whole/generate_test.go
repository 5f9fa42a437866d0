package whole_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A generator makes programs over the whole input, and records for them. It tracks roughly what each
// value is, so that most programs get to their end.
type generator struct {
	*rand.Rand
	// odd allows what jq itself is loose about: NaN, long numbers, and messages on standard error.
	odd       bool
	arrays    []variable // in scope
	scalars   []string   // variables in scope
	variables int        // made so far
}

// A shape is what an element is: a record, a scalar, or an array of either, depth levels down.
type shape struct {
	scalar bool
	depth  int
}

func (s shape) inner() shape { return shape{s.scalar, s.depth - 1} }
func (s shape) outer() shape { return shape{s.scalar, s.depth + 1} }

var scalar = shape{scalar: true}

type variable struct {
	name    string
	element shape
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) newName() string {
	g.variables++
	return fmt.Sprint("v", g.variables)
}

// anyValue returns JSON of every type, with values that are equal in several spellings.
func (g *generator) anyValue() string {
	if g.odd && g.oneIn(4) {
		return g.pick(`-0`, `1e2`, `100`, `1.10`, `9007199254740993`, `9007199254740992`, `9007199254740992.0`, `1e1000`, `-1e-400`,
			`100000000000000000000001`, `100000000000000000000002`, `{"a":1,"a":2}`, `0.1000000000000000000001`, `0.1`)
	}
	return g.pick(`null`, `true`, `false`, `0`, `1`, `1.0`, `-1`, `2.5`, `""`, `"a"`, `"\u0061"`, `"a\u0000"`, `"ab"`, `"é"`, `"\ud83d\ude00"`,
		`[]`, `[1]`, `[1.0, 2]`, `[[]]`, `[null]`, `{}`, `{"a":1}`, `{"b":0,"a":1}`, `{"a":1, "b":0}`, `{"a":[2]}`)
}

// records returns count lines. In a dirty input some fields have the wrong type, and some lines are no objects.
func (g *generator) records(count int, dirty bool) string {
	keys, pad := 1+g.IntN(1+count), strings.Repeat("p", g.IntN(4)*g.IntN(80))
	var text strings.Builder
	for i := range count {
		fields := []string{
			fmt.Sprintf(`"id":%d`, i),
			fmt.Sprintf(`"k":%d`, g.IntN(3)*g.IntN(3)), // most are 0
			fmt.Sprintf(`"s":"key-%d"`, g.IntN(keys)),
			fmt.Sprintf(`"n":%d`, g.IntN(100)-20),
			fmt.Sprintf(`"f":%v`, float64(g.IntN(1e6))/1000),
			fmt.Sprintf(`"ok":%v`, g.oneIn(2)),
			`"any":` + g.anyValue(),
			`"tags":` + g.pick(`[]`, `["a"]`, `["b","a"]`, `["c",["d"],"a"]`),
			fmt.Sprintf(`"o":{"x":%d,"y%d":"%s"}`, g.IntN(5), g.IntN(3), pad),
		}
		spoiled := dirty && g.IntN(count) < 2
		at := g.IntN(len(fields))
		if spoiled {
			name, _, _ := strings.Cut(fields[at], ":")
			fields[at] = name + ":" + g.anyValue()
		} else if at > 5 && g.oneIn(8) {
			fields = append(fields[:at], fields[at+1:]...)
		}
		line := "{" + strings.Join(fields, g.pick(",", ",", ",", ", ")) + "}"
		if spoiled && g.oneIn(4) {
			line = g.anyValue()
		}
		text.WriteString(line + "\n")
	}
	return text.String()
}

// key returns a filter that gives, as a rule, one scalar for an element.
func (g *generator) key(element shape, fuel int) string {
	switch {
	case len(g.scalars) > 0 && g.oneIn(10):
		return "[" + g.key(element, fuel) + ", " + g.pick(g.scalars...) + "]"
	case element.depth > 0:
		return "(" + g.reduction(element.inner(), fuel-1) + ")"
	case g.odd && g.oneIn(40):
		return g.pick(`(debug | length)`, `(if length > 2 then nan else 1 end)`, `nan`, `[nan]`, `([range(3)] | length)`)
	case element.scalar:
		return g.pick(`.`, `.`, `.`, `tostring`, `type`, `[.]`, `(tojson | length)`, `(numbers | -.)`, `(. + .)?`, `(., 1)`)
	case g.oneIn(8):
		return g.pick(`.tags[]?`, `empty`, `(.k, .n)`, `.o`, `.tags`, `.missing`, `(.n / .k)`, `(.any + 1)`, `(.any | length)`,
			`(if .id == 7 then error else .n end)`, `(try (.any + 1) catch .)`, `(.n as $n | $n * $n)`, `{k, ok}`)
	}
	return g.pick(`.id`, `.k`, `.k`, `.s`, `.s`, `.n`, `.f`, `.f`, `.ok`, `.any`, `.any`, `.o.x`, `-.f`, `[.k, .ok]`, `(.n % 7)`, `.s[:5]`)
}

func (g *generator) test(element shape, fuel int) string {
	return g.key(element, fuel) + g.pick(" > 1", " > 1", " != 0", ` < "key-3"`, " == 1", "")
}

// mapping returns a filter for each element, and what it gives.
func (g *generator) mapping(element shape, fuel int) (string, shape) {
	switch choice := g.IntN(10); {
	case choice < 3:
		return "select(" + g.test(element, fuel) + ")", element
	case choice < 5:
		return g.key(element, fuel), scalar
	case element.depth == 0 && element.scalar:
		return "{k: ., n: 1, s: tostring, f: 0.1}", shape{}
	case element.depth == 0:
		return g.pick(`{k, s, n, f}`, `.n += 1`, `del(.o)`, `(., .)`, `. + {k: .o.x}`, `.`), element
	case choice == 5:
		return g.pick(".[]", ".[0]", "last", ".[length / 2 | floor]"), element.inner()
	case choice == 7:
		steps, _ := g.steps(element.inner(), fuel-1)
		return fmt.Sprintf(`{n: length, s: (%s), k: %s, o: {x: 1, all: .}}`, steps, g.key(element, fuel)), shape{}
	case choice == 6:
		steps, out := g.steps(element.inner(), fuel-1)
		return "(" + steps + ")", out.outer()
	}
	return fmt.Sprintf("{k: %s, n: length, f: %s, s: (%s)}", g.key(element, fuel), g.key(element, fuel), g.use(element.inner(), fuel-2)), shape{}
}

func (g *generator) slice() string {
	return g.pick(".[:3]", ".[:1]", ".[0:0]", ".[-2:]", ".[1:]", ".[2:5]", ".[:-1]", ".[-4:-1]", ".[:1500]", ".[1.5:3.5]",
		".[length / 3 | floor:]", ".[:length * 0.6]", ".[3:1]", ".[null:2]", ".[-1200:]")
}

// step returns a filter from an array to an array, and what its elements are.
func (g *generator) step(element shape, fuel int) (string, shape) {
	switch choice := g.IntN(22); {
	case choice < 6:
		f, out := g.mapping(element, fuel)
		return fmt.Sprintf(g.pick("map(%s)", "map(%s)", "map(%s)", "[.[] | %s]", "[.[]? | %s]", "[.[] as $e | $e | %s]", "map_values(%s)",
			"[limit(4; .[] | %s)]", "(map(%s)?)", "(def m(f): [.[] | f]; m(%s))"), f), out
	case choice < 9:
		return "sort_by(" + g.key(element, fuel) + ")", element
	case choice < 13 && element.depth < 2:
		return "group_by(" + g.key(element, fuel) + ")", element.outer()
	case choice < 14:
		return "unique_by(" + g.key(element, fuel) + ")", element
	case choice < 17:
		return g.pick("sort", "unique", "reverse", "reverse"), element
	case choice < 19:
		return g.slice(), element
	case choice == 19 && element.depth > 0:
		return g.pick("flatten(1)", "(add // [])", "[.[][]]"), element.inner()
	case choice == 19 && element == shape{}:
		return "map(" + g.pick(".tags", "keys?", ".any", "[.n, .k]", ".missing") + ") | add | " + g.pick("unique", "sort", "sort_by(type)"), scalar
	case choice == 20:
		a, out := g.step(element, fuel-1)
		return fmt.Sprintf(g.pick("(if length > 3 then %s else . end)", "(try (%s) catch [])", "(%s // [])", "(., %s)",
			"(label $out | %s, break $out)", "first(%s)", "(%s | select(length > 0))"), a), out
	}
	return g.pick(". + .[:2]", "(.[0] = .[-1])", "del(.[0])", "(to_entries | map(.value))", "flatten", "[.[range(0; length; 2)]]", "arrays",
		"[skip(2; .[])]", "[foreach .[] as $e (0; . + 1; $e)]"), element
}

func (g *generator) steps(element shape, fuel int) (string, shape) {
	steps := []string{"."}
	for range g.IntN(1 + min(3, max(fuel, 0))) {
		var step string
		step, element = g.step(element, fuel-1)
		steps = append(steps, step)
	}
	return strings.Join(steps[min(1, len(steps)-1):], " | "), element
}

// reduction returns a filter from an array to something small.
func (g *generator) reduction(element shape, fuel int) string {
	if fuel < -2 {
		return "length"
	}
	steps, element := g.steps(element, fuel)
	key := g.key(element, fuel)
	switch choice := g.IntN(10); {
	case choice < 1:
		return steps + " | length"
	case choice < 2:
		return steps + g.pick(" | length", " | "+g.reduce(".[]", element))
	case choice < 5:
		return steps + fmt.Sprintf(g.pick(" | map(%s) | add", " | add(.[] | %s)", " | map(%s) | max", " | map(%s) | min", " | any(%s)", " | all(%s)",
			" | map(%s) | unique | length", " | map(%s | numbers) | add / length", " | map(%s | tostring) | join(\",\") | length",
			" | reduce (.[] | %s | numbers) as $e (0; . + $e)", " | map({(%s | tostring): 1}) | add", " | isempty(.[] | select(%s))"), key)
	case choice < 7:
		return steps + g.pick(" | min_by(", " | max_by(") + key + ") | " + g.key(element, fuel-1)
	}
	return steps + " | " + g.pick(".[0]", "first", "last", ".[-1]", ".[2]", ".[-3]", ".[length / 2 | floor]", ".[length * 0.9]", "nth(1)",
		"first(.[])", "last(.[])", ".[length]", "min", "max", ".[1200]", ".[-length]") + " | " + key
}

// use returns any filter on an array.
func (g *generator) use(element shape, fuel int) string {
	if len(g.arrays) > 0 && g.oneIn(3) {
		v := g.arrays[g.IntN(len(g.arrays))]
		return v.name + " | " + g.reduction(v.element, fuel-1)
	}
	if fuel <= 0 {
		return g.reduction(element, fuel)
	}
	steps, element := g.steps(element, fuel)
	part := func() string { return "(" + g.use(element, fuel-2) + ")" }
	switch g.IntN(16) {
	case 14:
		return steps + " | " + g.reduce(g.pick(".[]", ".[]", "(.[] | select("+g.test(element, 0)+"))", "map(.)[]"), element)
	case 15:
		return steps + " | " + g.loop(element)
	case 0, 1:
		return steps
	case 2, 3:
		return steps + " | .[]"
	case 4:
		f, _ := g.mapping(element, fuel-1)
		return steps + " | .[] | " + f
	case 5:
		return steps + " | " + fmt.Sprintf(g.pick("{a: %s, b: %s}", "[%s, %s]", "%s, %s", "%s // %s", `"\(%s) \(%s)"`, "%s == %s"), part(), part())
	case 6:
		return fmt.Sprintf("%s | if %s then %s else %s end", steps, g.test(element.outer(), fuel-1), part(), part())
	case 7:
		return steps + " | try " + part() + g.pick("", " catch .")
	case 8:
		name, source := "$"+g.newName(), g.reduction(element, fuel-2)
		g.scalars = append(g.scalars, name)
		defer func() { g.scalars = g.scalars[:len(g.scalars)-1] }()
		return fmt.Sprintf("%s | (%s) as %s | %s", steps, source, name, part())
	case 9:
		source, held := g.steps(element, fuel-1)
		name := "$" + g.newName()
		g.arrays = append(g.arrays, variable{name, held})
		defer func() { g.arrays = g.arrays[:len(g.arrays)-1] }()
		return fmt.Sprintf(g.pick("%s | (%s) as %s | %s", "%[1]s | def f(%[3]s): %[4]s; f(%[2]s)"), steps, source, name, part())
	case 10:
		name := g.newName()
		return fmt.Sprintf("def %s: %s; %s | %[1]s, (reverse | %[1]s)", name, part(), steps)
	case 11:
		return steps + " | " + g.pick(". as [$a, $b] | [$b, $a]", "tojson | length", "INDEX(tojson | length) | keys", "has(2)", ".a", ".[0, -1]", "keys | add",
			"{all: .}", "{n: length, all: ., few: (.[:2], reverse)} | select(.all | length > 1)", "{b: ., a: 1} | {c: .b, d: .a} | .c, .d, keys",
			"{a: ., a: 1}", "{all: .} as $o | $o, $o.all[0], ($o | .n = 1)", "[{a: .}, {a: .}] | add", "first({z: ., y: {x: map([.])}})",
			"[limit(3; .[])]", ".[[.[0]]]", "paths | select(length == 1) | .[0] | select(. < 3)", "length, error(\"stop\")", "type", ".[:2][]",
			"def r: if length > 40 then .[length / 2 | floor:] | r else length end; r", ".[\"a\"]?", "getpath([0])", "[.[:2], .[-2:]]", "not")
	}
	return steps + " | " + g.reduction(element, fuel-1)
}

// program returns one whose input is the array of records.
func (g *generator) program() string { return g.use(shape{}, 2+g.IntN(3)) }

// collecting returns a program that reads the records itself.
func (g *generator) collecting() string {
	if g.oneIn(2) {
		return g.reduce(g.pick("inputs", "inputs", "inputs", "(inputs | select("+g.test(shape{}, 0)+"))", "(inputs | ., .)"), shape{})
	}
	f, element := g.mapping(shape{}, 1)
	return fmt.Sprintf(g.pick("[inputs | %s] | %s", "[inputs | %s] as $all | $all | %s", "[inputs as $r | $r | %s] | %s"), f, g.use(element, 2+g.IntN(2)))
}
