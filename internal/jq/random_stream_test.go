package jq_test

import (
	"fmt"
	"strings"
)

// These templates make programs that read their own input. They have three more holes:
//
//	%G a generator that reads   %X a look into a record   %C a condition on a record
const (
	readerTemplates = `inputs ;; inputs ;; inputs ;; inputs ;; input ;; (inputs | select(%C)) ;; limit(«1¦2¦5»; inputs) ;; first(inputs) ;; skip(«1¦3»; inputs)`

	// Most of these leave a generator early, and some come back to it.
	compoundReaderTemplates = `limit(«1¦1¦2¦7»; %G) ;; first(%G) ;; nth(«0¦2»; %G) ;; last(limit(3; %G)) ;; (%G | select(%C)) ;; (%G, %G) ;; (%G // %G)
		(range(«3¦40») | limit(«1¦2»; %G)) ;; (range(«3¦40») | first(%G)) ;; (range(9) | label $out | %G | ., (select(%C) | break $out))
		(range(9) | try (%G | if %C then error end) catch .) ;; (range(5) | try [%G | if %C then error end][] catch .) ;; (%G)?
		(range(5) | try reduce %G as $r (null; if ($r | %C) then error($r) else $r end) catch .) ;; (%G as $r | %G | $r) ;; [%G as {$id} ?// $id | {$id}][]
		[%G][] ;; (foreach %G as $r (null; $r)) ;; (foreach %G as $r ([]; [.[-1], $r]; .[0] // $r)) ;; fromstream(limit(3; %G) | tostream)
		(def g: %G; g, g) ;; (def g(f): limit(2; f); range(3) | g(%G)) ;; (def g($n): if $n > 0 then first(%G), g($n - 1) else empty end; g(3))
		(%G | .id += 1) ;; (%G | {id, big, text, wide}) ;; (if first(%G | %C) then %G else %G end) ;; limit(6; repeat(input))`

	lookTemplates = `.id ;; .big[-1] ;; .big[«0¦66¦69»] ;; (.big | length) ;; .big[-2:] ;; [.big[-1, -2, 67]] ;; .text[:4] ;; .text[-3:] ;; (.text | length)
		.wide.k69 ;; [.wide["k68", "k69", "none"]] ;; (.wide | length) ;; {id, s} ;; {a: (%X), b: (%X)} ;; [%X, %X] ;; "\(%X)" ;; .o ;; .xs ;; .s ;; .
		(.big |= .[68:] | .wide |= {k1} | .text |= .[:2]) ;; (del(.big, .wide, .text) | .o.a = .id) ;; (del(.big, .wide, .text) | try (%E) catch "failed")`

	conditionTemplates = `.id %% «2¦3¦5» == «0¦1» ;; .id > «1¦6» ;; .big[-1] %% 2 == 0 ;; .wide.k69 %% 3 == 0 ;; (.text | endswith("«1¦2¦4»"))`

	streamTemplates = `%G | %X ;; %G | %X ;; %G | %X ;; [%G | %X] ;; {a: [%G | %X], b: [%G | %X]} ;; [%G] | map(%X) ;; last(%G | %X) ;; add(%G | [%X])
		(range(5) | «any¦all»(%G; %C)), (%G | %X) ;; (range(3) | isempty(%G)), (%G | %X) ;; INDEX(%G; .id %% 4) | map_values(%X) ;; [%G | %X] | .[1:] | length, .[0]
		input as $head | %G | [%X, ($head | %X)] ;; input as $head | [%G | {head: ($head | %X), rest: (%X)}] ;; (%G | %X) as $x | %G | [$x, .id]
		reduce %G as $r ({}; .["k\($r.id %% 3)"] «=¦+=» [$r | %X]) ;; reduce %G as $r ({}; .[$r.s // "none"] = ($r | %X, .id | select(. != 2)))
		reduce %G as $r ([]; (. + [$r | %X])[-3:]) ;; reduce %G as $r ({n: 0}; {n: (.n + 1), last: ($r | %X), before: .last})
		reduce range(4) as $i ([]; . + [limit(2; %G) | %X]) ;; [foreach %G as $r ({}; .last = ($r | %X) | .n += 1; [.n, .last])]
		foreach %G as $r ([]; . + [$r | %X] | .[-2:]) ;; range(3) | {first: {n: .}, read: [limit(2; %G) | {x: (%X)}], after: {n: .}}
		{n: 0} | until(.n > 4; input as $r | .n += 1 | .["k\(.n %% 3)"] = ($r | %X)) ;; def go: if length < 4 then [.[], ((first(%G) | %X) // 0)] | go end; [] | go
		{q: [1]} | .q |= reduce %G as $r (.; . + [$r | %X]) | .q += [0]`
)

// longRecord is a record with an array, an object and a string that are long enough for the engine to
// cache what it learns of them. Their sizes hardly vary, so one record often lies where another did.
func (g *generator) longRecord(id int) string {
	record := g.record()
	for !strings.Contains(record, `"rows":`) {
		record = g.record()
	}
	big := make([]string, []int{70, 70, 70, 90, 4200}[g.IntN(4+g.IntN(8)/7)])
	for i := range big {
		big[i] = fmt.Sprint(100 + (7*id+i)%900)
	}
	wide := make([]string, 70)
	for i := range wide {
		wide[i] = fmt.Sprintf(`"k%d":%d`, i, 100+(id+i)%900)
	}
	text := fmt.Sprintf(`%03d\n%s%03[1]d`, id%1000, strings.Repeat("x", 1100))
	return fmt.Sprintf(`{"text":"%s","big":[%s],"wide":{%s},"id":%d,%s`, text, strings.Join(big, ","), strings.Join(wide, ","), id, record[1:])
}
