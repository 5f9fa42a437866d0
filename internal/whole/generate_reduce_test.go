package whole_test

import (
	"fmt"
	"strings"
)

// amount returns what is added or compared for the element in $r.
func (g *generator) amount(element shape) string {
	if element != (shape{}) || g.oneIn(5) {
		return "($r | " + g.key(element, 0) + ")"
	}
	return g.pick("1", "1", "2", "0.1", "$r.n", "$r.n", "$r.f", "$r.f", "$r.id", "$r.any", "$r.missing", "($r.n * 2)", "[$r.id]", "$r.s", "($r.o.x // 1)")
}

// change returns an update of the place at path, which is "" for the whole state.
func (g *generator) change(path string, element shape) string {
	amount := g.amount(element)
	next := g.pick("OLD + X", "OLD + X", "(OLD // 0) + X", "(OLD // 1) + X", "X + OLD", "X", "[OLD, X] | max", "[X, OLD] | max", "[OLD, X] | min", "[X, OLD] | min",
		"[OLD // 0, X] | max", "[OLD // 50, X] | min", "if X > OLD then X else OLD end", "if OLD >= X then OLD else X end", "if X <= OLD then OLD else X end",
		"if OLD < X then OLD else X end", "if OLD == null or X < OLD then X else OLD end", "{n: (OLD.n + 1), sum: (OLD.sum + X)}", "OLD - X", "OLD // X")
	spell := func(old string) string {
		return strings.NewReplacer("OLD.", strings.TrimSuffix(old, ".")+".", "OLD", old, "X", amount).Replace(next)
	}
	switch choice := g.IntN(4); {
	case path == "":
		return spell(".")
	case choice == 0:
		return fmt.Sprintf("%s = (%s)", path, spell(path))
	case choice == 1:
		return fmt.Sprintf("%s |= (%s)", path, spell("."))
	}
	return path + g.pick(" += ", " += ", " += ", " += ", " //= ", " = ") + amount
}

// reduce returns one over the outputs of source, and perhaps a step that follows it.
func (g *generator) reduce(source string, element shape) string {
	key := "($r | " + g.key(element, 0) + " | tostring)"
	if element == (shape{}) && !g.oneIn(3) {
		key = g.pick("$r.s", "$r.s", "$r.s", "$r.s[:5]", `"k\($r.k)"`, "($r.any | strings // \"other\")", "($r.tags[0] // \"none\")")
	}
	at, start, amount := ".["+key+"]", "{}", g.amount(element)
	var update string
	switch g.IntN(10) {
	case 0, 1, 2, 3:
		update = g.change(at, element)
	case 4:
		update = g.change(at+".a", element) + " | " + g.change(at+g.pick(".b", ".b", ".b.c", ".a", ""), element)
	case 5:
		start, update = g.pick("0", "null", "1.50", "[]", `{"n":0,"sum":0}`), g.change("", element)
	case 6:
		start = g.pick("{}", "null", `{"b":1,"z":0}`, `{"a":0,"b":{"c":0}}`)
		update = g.change(".a", element) + " | " + g.change(g.pick(".b", ".b.c", ".a"), element)
	case 7:
		update = fmt.Sprintf(g.pick("%[1]s as $k | .[$k] += %[2]s", "%[2]s as $x | .[%[1]s] += $x", ". + {(%[1]s): %[2]s}", ". + {(%[1]s): (.[%[1]s] + 1)}"), key, amount)
	default:
		update = fmt.Sprintf(g.pick("if has(%[1]s) then . else .[%[1]s] = %[2]s end", "if has(%[1]s) then del(.[%[1]s]) else .[%[1]s] = %[2]s end",
			"if %[2]s > .[%[1]s] then .[%[1]s] = %[2]s else . end", ".[%[1]s][%[2]s | tostring] += 1", ".[%[1]s] |= (select(. == null) | 1)",
			".[%[1]s] //= {n: 0} | .[%[1]s].n += %[2]s", ".[%[1]s] = length", ".[%[1]s] += 1 | .total += 1",
			"if %[2]s > 3 then .[%[1]s] += 1 elif %[2]s then . else .[%[1]s] = null end"), key, amount)
	}
	if g.oneIn(5) {
		update = fmt.Sprintf(g.pick("if %s then %s else . end", "if %s then . else %s end"), "($r | "+g.test(element, 0)+")", update)
	}
	pattern := "$r"
	if element == (shape{}) && g.oneIn(12) {
		source, pattern = "("+source+" | {r: ., tags})", "{$r, tags: [$unused]}"
	}
	return fmt.Sprintf("(reduce %s as %s (%s; %s)%s)", source, pattern, start, update,
		g.pick("", "", "", " | length", " | to_entries?", " | to_entries[]", " | to_entries | sort_by(.value) | .[-2:]", " | tojson", " | {all: .}"))
}

// atPlace returns a filter that indexes or slices an array at $i, at a cost that does not depend on its length.
func (g *generator) atPlace(element shape) string {
	found := "(length, . == null)"
	if element.depth == 0 && g.oneIn(2) {
		found = g.key(element, 0)
	}
	return strings.ReplaceAll(g.pick(".[$i] | F", "nth($i) | F", "has($i)", "getpath([$i]) | F", "getpath([$i, 0])?", ".[-$i] | F", ".[$i:][:3] | map(F)",
		".[$i:] | length, (first | F)", ".[:$i][-1] | F", ".[$i:$i + 2]", ".[$i:][1:-1] | has(0), (last | F)", ".[$i:] as $rest | $rest[1] | F",
		".[$i:][:2][] | F", `.[[$i, "a", null][$i % 3]]? | F`), "F", found)
}

// loop returns a filter that indexes or slices an array over and over.
func (g *generator) loop(element shape) string {
	body := g.atPlace(element)
	if g.oneIn(4) {
		body = fmt.Sprintf(g.pick(".[$i:] | reverse | .[:1][] | %s", ".[$i:] | map(%s) | unique | length", ".[$i] | %s"), g.key(element, 0))
	}
	return fmt.Sprintf("(%s as $i | %s)", g.pick("range(length | [., 20] | min)", "limit(9; range(0; length; 3))", "(0, 2, 1.5, length)"), body)
}
