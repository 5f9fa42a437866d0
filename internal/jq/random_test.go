package jq_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A generator makes random programs and records that suit each other often enough to reach past the
// first type error. It keeps clear of the deliberate differences from jq, and of endless output.
type generator struct {
	*rand.Rand
	vars, funcs []string // in scope
}

// Each template is a piece of a program. A capital letter after a % is a hole:
//
//	%E any expression   %P a path   %T the target of an assignment   %L a literal
//	%K a key   %S a string   %I a small integer   %R a pattern
//
// and «a¦b» is either a or b. Templates are separated by ;; or a newline.
const (
	leafTemplates = `. ;; . ;; .%K ;; .%K ;; .%K ;; .n ;; .s ;; .xs ;; .o ;; .rows ;; .xs[] ;; .rows[] ;; .o.%K ;; .[]? ;; .%K? ;; %L ;; %L ;; %I ;; %S`

	pathTemplates = `.%K ;; .%K ;; .o.%K ;; .xs[%I] ;; .xs[] ;; .rows[].%K ;; .rows[%I] ;; .[]? ;; .[] ;; .[%I] ;; .[%S] ;; .%K? ;; .xs[%I:%I] ;; .[%I:] ;; . ;; .o ;; .n ;; .s
		.o[] ;; empty ;; (.. | «numbers¦strings¦nulls¦booleans¦scalars») ;; getpath(["%K", "%K"]) ;; .xs[%I, %I] ;; (.xs | «first¦last»)`

	// If finding one path and updating another both fail, weir and jq name different errors.
	targetTemplates = `.%K ;; .o.%K ;; .xs[%I] ;; .xs[] ;; .[] ;; .[%S] ;; .xs[%I:%I] ;; .rows[%I].%K ;; (%P)? ;; (%P)? ;; (%P)? ;; (%P)?`

	compoundPathTemplates = `(%P | %P) ;; (%P, %P) ;; (%P | select(%E)) ;; (%P // %P) ;; (if %E then %P else %P end) ;; first(%P) ;; limit(%I; %P) ;; (%P)?`

	languageTemplates = `(%E | %E) ;; (%E | %E) ;; (%E, %E) ;; [%E] ;; [%E, %E] ;; {%K: (%E)} ;; {%K, %K: (%E), "%K": %L} ;; {(%E | tostring): (%E)} ;; {(%E, empty): 1}
		(%E «+¦+¦-¦/¦%%» %E) ;; (.n «+¦-¦*¦/» %E) ;; (%E * «2¦0.5¦-1¦{o: {a: 1}}») ;; (%E «==¦!=¦<¦<=¦>¦>=» %E) ;; (%E «and¦or¦//» %E) ;; (-(%E))
		(if %E then %E else %E end) ;; (if %E then %E elif %E then %E end) ;; (try %E catch %E) ;; (try %E catch .) ;; (%E)? ;; (%E)? ;; error(%E)
		"x\(%E)y\(%E)" ;; «@json¦@base64¦@uri¦@html¦@sh» "<\(%E)>" ;; (%E)[%E] ;; (%E)[%E]? ;; (%E)[%I:%I] ;; (%E)[:%E] ;; (%E)[] ;; (%E)[]? ;; (%E).%K
		(%T «=¦|=¦|=¦+=¦-=¦//=» %E) ;; (%T = %L) ;; (%T |= %E) ;; del(%P) ;; del(%P, %P) ;; path(%P) ;; [paths] ;; [paths(%E)] ;; pick(%P) ;; %P
		getpath(path(%P)) ;; setpath(path(%P); %E) ;; delpaths([path(%P)]) ;; «getpath¦delpaths»(%L) ;; [tostream] ;; fromstream(%E | tostream)
		select(%E) ;; «map¦map_values¦any¦all¦add¦first¦last¦isempty¦IN»(%E) ;; (.xs | «map¦map_values¦any¦all»(%E)) ;; (.rows | map(%E))
		(«.rows¦.xs» | «sort_by¦group_by¦unique_by¦min_by¦max_by»(«%E¦.%K?»)) ;; with_entries(«select(.value | %E)¦.value |= %E¦.key += %S»)
		«limit¦skip¦nth»(%I; %E) ;; «any¦all¦IN»(%E; %E) ;; range(%I) ;; range(%I; %I; «1¦2¦-1¦0.5») ;; walk(if type == "«number¦string»" then %L else . end)
		[limit(4; recurse(%P))] ;; [limit(3; repeat(%L))] ;; [..] ;; INDEX(.rows[]; %E) ;; [%I | while(. < 3; . + 1)] ;; (%I | until(. > 3; . + 2))`

	builtinTemplates = `(%E | «length¦keys¦keys_unsorted¦type¦not¦tostring¦tojson¦tonumber¦toboolean¦add¦any¦all¦flatten¦sort¦unique¦reverse¦min¦max¦to_entries»)
		(%E | «from_entries¦abs¦floor¦sqrt¦round¦ceil¦isnan¦isnormal¦values¦arrays¦objects¦iterables¦scalars¦first¦last¦transpose¦utf8bytelength¦fromjson»)
		(%E | «@text¦@json¦@csv¦@tsv¦@html¦@uri¦@urid¦@sh¦@base64¦@base64d») ;; (%E | «tojson | fromjson¦to_entries | from_entries¦tojson | .[1:] | fromjson¦tojson | .[:-1] | fromjson»)
		(%E | «has¦in¦contains¦inside¦index¦rindex¦indices¦join¦split¦startswith¦endswith¦ltrimstr¦rtrimstr¦trimstr¦bsearch»(%E))
		(.s | «length¦ascii_downcase¦ascii_upcase¦explode¦explode | implode¦trim¦ltrim¦rtrim¦@base64 | @base64d¦@uri | @urid¦tonumber¦[., 1] | @csv¦[., null] | @tsv»)
		(.s | «contains¦inside¦index¦rindex¦indices¦split¦startswith¦endswith¦ltrimstr¦rtrimstr¦trimstr»(%S))
		(.xs | «add¦flatten¦flatten(%I)¦sort¦unique¦reverse¦min¦max¦join(%S)¦@csv¦@tsv¦@sh¦to_entries¦indices(%L)¦contains([%L])¦has(%I)¦implode¦. - [%L]»)
		(.o | «keys¦length¦add¦to_entries¦has("%K")¦tojson¦contains({%K: %L})¦. + {%K: %L}») ;; (.rows | «add¦sort¦unique¦[limit(5; combinations)]»)
		(«.s¦%E» | «test¦match¦capture¦scan¦splits»(%R)) ;; (.s | «test¦match¦capture¦scan¦split¦splits»(%R; «"g"¦"i"¦"gx"¦"n"¦null»))
		(«.s¦%E» | «sub¦gsub»(%R; «%S¦"<\(.x)>"¦%E»))
		(.n * 86400 * 99 + 1500000000 | «todate¦gmtime¦gmtime | mktime¦todate | fromdate¦strftime("%%a %%e %%b %%y, %%j %%I%%p")¦strftime("%%D %%R") | strptime("%%D %%R")»)`

	editTemplates = `.%K = %L ;; .o.%K = %L ;; .%K = .%K? ;; .o.%K |= [.] ;; .%K |= empty ;; .o.%K |= select(.) ;; .n += 1 ;; .n = .n * 9 / 5 + 32 ;; .[%S] = .o
		del(.%K) ;; del(.o.%K) ;; del(.%K, .o.%K, .%K) ;; del(.[%S]) ;; . + {%K: %L} ;; .o += {%K: .%K} ;; . * {o: {%K: %L}} ;; .xs = .xs + [.xs] ;; .a = (.a // []) + (.%K, [1]) ;; .o.a = .o.a + %L
		.new = {%K, o} ;; del(.new)
		.%K = has("%K") ;; .%K = (.o | length) ;; . as $was | .%K = 0 | .was = $was.%K ;; .%K = keys_unsorted ;; (try (.%K = 1 | .%K.%K = 2) catch {c: .}) ;; .rows[]?.%K = 1`

	literalTemplates = `null ;; true ;; false ;; %I ;; %I ;; «1.5¦0.25¦2.50¦100» ;; %S ;; %S ;; [] ;; {} ;; [%I, %S] ;; [[%I]] ;; ["%K"] ;; {"%K": %I}`
	patternTemplates = `"a" ;; "[a-c]+" ;; "(?<x>\\w)(?<y>\\d)?" ;; "\\s+" ;; "^." ;; ".$" ;; ",\\s?" ;; "(a)|(b)" ;; "\\b\\w" ;; "(?<x>[^ ]+) " ;; "(?<=a)." ;; "é|☆"`
	stringTemplates  = `"" ;; "a" ;; "b" ;; "ab" ;; "," ;; " " ;; "a, b,c" ;; "Abc abc1" ;; " 12 " ;; "12" ;; "-0.50" ;; "é" ;; "café ☆ 😀" ;; "a\"b\\c" ;; "x\ty\n" ;; "\u00e9a\/" ;; "<'&'>" ;; "[1,2]" ;; "true"`
)

func (g *generator) pick(options ...string) string { return options[g.IntN(len(options))] }

// expand fills one of the templates, with expressions no deeper than depth.
func (g *generator) expand(templates string, depth int) string {
	rest := strings.TrimSpace(g.pick(strings.Split(strings.ReplaceAll(templates, "\n", ";;"), ";;")...))
	var b strings.Builder
	for {
		i := strings.IndexAny(rest, "%«")
		if i < 0 {
			return b.String() + rest
		}
		b.WriteString(rest[:i])
		if choice, ok := strings.CutPrefix(rest[i:], "«"); ok {
			options, after, _ := strings.Cut(choice, "»")
			rest = g.pick(strings.Split(options, "¦")...) + after
			continue
		}
		b.WriteString(g.hole(rest[i+1], depth))
		rest = rest[i+2:]
	}
}

func (g *generator) hole(letter byte, depth int) string {
	switch letter {
	case 'E':
		return g.expression(depth)
	case 'P':
		if depth > 0 && g.IntN(3) == 0 {
			return g.expand(compoundPathTemplates, depth-1)
		}
		return g.expand(pathTemplates, 0)
	case 'G':
		if depth > 0 && g.IntN(4) > 0 {
			return g.expand(compoundReaderTemplates, depth-1)
		}
		return g.expand(readerTemplates, 0)
	case 'X':
		return "(" + g.expand(lookTemplates, 1+g.IntN(2)) + ")"
	case 'C':
		return "(" + g.expand(conditionTemplates, 0) + ")"
	case 'T':
		return g.expand(targetTemplates, depth)
	case 'L':
		return g.expand(literalTemplates, 0)
	case 'K':
		return g.pick("a", "a", "b", "b", "c", "n", "s", "o", "xs")
	case 'S':
		return g.expand(stringTemplates, 0)
	case 'I':
		return g.pick("0", "0", "1", "1", "2", "3", "-1", "-2")
	case 'R':
		return g.expand(patternTemplates, 0)
	}
	return string(letter)
}

func (g *generator) program() string { return g.expression(1 + g.IntN(4)) }

// edits makes a run of edits, which may be longer than an object takes as patches.
func (g *generator) edits() string {
	steps := make([]string, 1+g.IntN(1+g.IntN(16)))
	for i := range steps {
		steps[i] = g.expand(editTemplates, 0)
	}
	return strings.Join(steps, " | ")
}

func (g *generator) expression(depth int) string {
	switch n := g.IntN(20); {
	case depth > 0 && n < 10:
		return g.expand(languageTemplates, depth-1)
	case depth > 0 && n < 14:
		return g.expand(builtinTemplates, depth-1)
	case depth > 0 && n < 17:
		return g.binding(depth - 1)
	case len(g.vars) > 0 && g.IntN(2) == 0:
		return g.pick(g.vars...)
	case len(g.funcs) > 0 && g.IntN(2) == 0:
		return g.pick(g.funcs...)
	}
	return "(" + g.expand(leafTemplates, 0) + ")"
}

// binding makes an expression that brings names into scope.
func (g *generator) binding(depth int) string {
	inner := *g
	x, y := fmt.Sprintf("$x%d", len(g.vars)), fmt.Sprintf("$y%d", len(g.vars))
	f := fmt.Sprintf("f%d", len(g.funcs))
	outer := func() string { return g.expression(depth) }
	within := func() string { return inner.expression(depth) }
	source := func() string { return g.pick(outer(), ".xs[]", ".rows[]") }
	// After the first output of a start, jq runs the source on null; and ?// can give a second.
	start := func() string { return g.pick("["+outer()+"][0]", "null") }
	switch g.IntN(8) {
	case 0:
		inner.vars = append(inner.vars, x)
		return fmt.Sprintf("(%s as %s | %s)", outer(), x, within())
	case 1:
		inner.vars = append(inner.vars, x, y)
		pattern := g.pick("[%[1]s, %[2]s]", "{a: %[1]s, b: %[2]s}", "{xs: [%[1]s], o: {a: %[2]s}}", "[%[1]s] ?// {a: %[2]s} ?// %[1]s")
		// Collecting the outputs keeps ?// from seeing the errors of what follows, which derails jq's |=.
		return fmt.Sprintf("[%s as %s | %s][]", outer(), fmt.Sprintf(pattern, x, y), within())
	case 2:
		inner.vars = append(inner.vars, x)
		update := g.pick(within(), ". + ["+x+"]", ".["+x+" | tojson] += 1", ".a += ["+x+"]")
		return fmt.Sprintf("(reduce %s as %s (%s; %s))", source(), x, start(), update)
	case 3:
		inner.vars = append(inner.vars, x)
		update := g.pick(within(), ". + ["+x+"]", ".["+x+" | tojson] += 1")
		return fmt.Sprintf("(foreach %s as %s (%s; %s; %s))", source(), x, start(), update, g.pick(within(), "."))
	case 4:
		// The break is never inside a try, which in jq catches a serial number.
		return fmt.Sprintf("(label $out | (%s | ., (select(%s) | break $out)), %s)", source(), outer(), outer())
	case 5:
		inner.funcs = append(inner.funcs, f)
		return fmt.Sprintf("(def %s: %s; %s)", f, outer(), within())
	case 6:
		inner.funcs = append(inner.funcs, f)
		return fmt.Sprintf("(def g(%s): %s; g(%s))", f, within(), outer())
	}
	inner.vars = append(inner.vars, x, y)
	return fmt.Sprintf("(def g(%s; %s): %s; g(%s; %s))", x, y, within(), outer(), outer())
}

// record makes the text of a record, compact or spaced.
func (g *generator) record() string {
	if g.IntN(6) == 0 {
		return g.json(2)
	}
	list := func(item func() string) string { return "[" + g.several(item) + "]" }
	members := []string{
		`"n":` + g.pick("0", "1", "7", "-3", "2.5", "10.0"),
		`"s":` + g.hole('S', 0),
		`"xs":` + list(func() string { return g.json(g.IntN(2)) }),
		`"o":` + g.object(1),
		`"rows":` + list(func() string { return g.object(0) }),
		`"a":` + g.json(2),
		`"b": ` + g.json(0),
	}
	g.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return "{" + strings.Join(members[g.IntN(2):], g.pick(",", ",", ", ")) + "}"
}

func (g *generator) json(depth int) string {
	switch n := g.IntN(4); {
	case depth > 0 && n == 0:
		return g.object(depth - 1)
	case depth > 0 && n == 1:
		return "[" + g.several(func() string { return g.json(depth - 1) }) + "]"
	}
	return g.hole('L', 0)
}

// object may repeat a key, or spell one with an escape.
func (g *generator) object(depth int) string {
	return "{" + g.several(func() string {
		return g.pick(`"a"`, `"a"`, `"b"`, `"c"`, `"n"`, `"\u0062"`, `"k\n"`) + ":" + g.json(depth)
	}) + "}"
}

func (g *generator) several(item func() string) string {
	items := make([]string, g.IntN(5))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, ",")
}
