package jq

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// This file finds the lookups in an INDEX of a File, and makes each a node of kind Lookup. Once all uses
// of that object are gone, nothing reads the File's array for it, and neither is made.

// A joinFinder rewrites one program, in place.
type joinFinder struct {
	recompiled bool // as in Options
	traits     traitFinder
	stores     map[*syntax.Symbol][]node // that set each variable
}

func findJoins(root node, recompiled bool) {
	f := &joinFinder{recompiled: recompiled, traits: newTraitFinder(), stores: map[*syntax.Symbol][]node{}}
	root.Inspect(func(n node) bool {
		if callsBuiltin(n, "JOIN") {
			*n = *join(n.Args)
		}
		if n.Op == syntax.Store {
			f.stores[n.Symbol] = append(f.stores[n.Symbol], n)
		}
		if n.Op == syntax.FirstPattern { // its variables may also be null
			for _, v := range n.Vars {
				f.stores[v] = append(f.stores[v], n)
			}
		}
		return true
	})
	root.Inspect(func(n node) bool {
		if lookup := f.asLookup(n); lookup != nil {
			*n = *lookup
		}
		return true
	})
	for f.dropUnusedObjects(root) {
	}
}

// resolve returns the expression that a variable or a function without parameters stands for, or else n.
func (f *joinFinder) resolve(n node) node {
	switch {
	case n.Op == syntax.Var && len(f.stores[n.Symbol]) == 1:
		return f.resolve(f.stores[n.Symbol][0].Args[0])
	case n.Op == syntax.Call && n.Symbol != nil && n.Symbol.Body != nil && !n.Symbol.Recursive && len(n.Args) == 0:
		return f.resolve(n.Symbol.Body)
	}
	return n
}

// fileOf returns the File whose array n gives, or nil.
func (f *joinFinder) fileOf(n node) *File {
	file, _ := f.resolve(n).Operation.(*File)
	return file
}

// indexOf returns the Index whose object n gives, which it adds to the File if need be, or nil.
func (f *joinFinder) indexOf(n node) *Index {
	var file *File
	n = f.resolve(n)
	if n.Op == syntax.Pipe {
		file, n = f.fileOf(n.Args[0]), n.Args[1]
		if file == nil {
			return nil
		}
	}
	if !callsBuiltin(n, "INDEX") {
		return nil
	}
	source, key := withSource(n.Args)
	elements, rows := cutIteration(source)
	switch {
	case elements == nil || !f.standsAlone(rows) || !f.standsAlone(key):
		return nil
	case elements.Op != syntax.Identity:
		file = f.fileOf(elements)
	}
	if file == nil {
		return nil
	}
	spelling := spell(syntax.Chain(rows, key))
	for _, known := range file.Indexes {
		if known.spelling == spelling {
			return known
		}
	}
	file.Indexes = append(file.Indexes, &Index{File: file, Rows: rows, Key: key, spelling: spelling})
	return file.Indexes[len(file.Indexes)-1]
}

// spell returns all that there is to know of n, with a number for each symbol.
func spell(n node) string {
	var text []byte
	var symbols []*syntax.Symbol
	n.Inspect(func(part node) bool {
		text = fmt.Appendf(text, "%d %t %q %d %q", part.Op, part.Optional, part.Name, len(part.Args), new(value.Arena).Pack(nil, part.Value))
		for _, s := range append([]*syntax.Symbol{part.Symbol}, part.Vars...) {
			if !slices.Contains(symbols, s) {
				symbols = append(symbols, s)
			}
			text = fmt.Appendf(text, " %d", slices.Index(symbols, s))
		}
		text = append(text, '\n')
		return true
	})
	return string(text)
}

// cutIteration returns a and f if n is a[] | f, or else nil.
func cutIteration(n node) (array, rest node) {
	switch {
	case n.Op == syntax.Pipe:
		array, rest = cutIteration(n.Args[0])
		if array != nil && rest.Op == syntax.Identity {
			return array, n.Args[1]
		}
		return array, syntax.Chain(rest, n.Args[1])
	case n.Op == syntax.Iterate && (n.Args[0].Op == syntax.Iterate || n.Args[0].Op == syntax.Index),
		n.Op == syntax.Index && n.Args[1].Op == syntax.Const: // as in a[].b[]
		array, rest = cutIteration(n.Args[0])
		step := *n
		step.Args = append([]node{rest}, n.Args[1:]...)
		return array, &step
	case n.Op == syntax.Iterate:
		return n.Args[0], self()
	}
	return nil, nil
}

// standsAlone reports whether n can run before the program does, and apart from it.
func (f *joinFinder) standsAlone(n node) bool {
	alone := true
	n.Inspect(func(part node) bool {
		mayChange := f.recompiled && part.Value.Kind() >= value.KindArray
		alone = alone && !mayChange && part.Op != syntax.Lookup && part.Op != syntax.Define
		return alone
	})
	return alone && PurityOf(n).Pure
}

func lookupIn(x *Index, name string, key ...node) node {
	// The value tells the nodes of different indexes apart.
	identity := value.Constant(x.File.Name + "/" + strconv.Itoa(slices.Index(x.File.Indexes, x)))
	return &syntax.Node{Op: syntax.Lookup, Name: name, Operation: x, Value: identity, Args: key}
}

// asLookup returns what takes the place of n if that looks into an Index, and else nil.
func (f *joinFinder) asLookup(n node) node {
	switch {
	case n.Op == syntax.Index:
		if x := f.indexOf(n.Args[0]); x != nil {
			found := lookupIn(x, lookupRow, n.Args[1])
			found.Optional = n.Optional
			return found
		}
	case callsBuiltin(n, "in"):
		if x := f.indexOf(n.Args[0]); x != nil {
			return lookupIn(x, lookupHas, self())
		}
	case n.Op == syntax.Pipe && f.onIndex(n.Args[1], nil) != nil:
		if x := f.indexOf(n.Args[0]); x != nil {
			return syntax.Chain(lookupIn(x, lookupCheck), f.onIndex(n.Args[1], x))
		}
	}
	return nil
}

// onIndex returns n, whose input was to be the object of x, with a lookup for its first step. It
// returns nil if n needs more of the object. With no x it only tells which.
func (f *joinFinder) onIndex(n node, x *Index) node {
	ignoresInput := func(n node) bool {
		t := f.traits.of(n)
		return !t.usesInput && !t.passesInput && len(t.givesInputTo) == 0
	}
	name, key := lookupRow, len(n.Args)-1
	switch {
	case n.Op == syntax.Pipe, n.Op == syntax.Index && n.Args[0].Op != syntax.Identity && ignoresInput(n.Args[1]):
		first := f.onIndex(n.Args[0], x)
		if first == nil {
			return nil
		}
		changed := *n
		changed.Args = []node{first, n.Args[1]}
		return &changed
	case callsBuiltin(n, "has"):
		name = lookupHas
	case n.Op != syntax.Index || n.Args[0].Op != syntax.Identity:
		return nil
	}
	switch {
	case !ignoresInput(n.Args[key]):
		return nil
	case x == nil:
		return n
	}
	found := lookupIn(x, name, n.Args[key])
	found.Optional = n.Optional
	return found
}

// dropUnusedObjects sets no variable to the object of an Index that nothing reads any more. It reports whether it found one.
func (f *joinFinder) dropUnusedObjects(root node) (found bool) {
	read := map[*syntax.Symbol]bool{}
	var stores []node
	root.Inspect(func(n node) bool {
		switch n.Op {
		case syntax.Var:
			read[n.Symbol] = true
		case syntax.Store:
			stores = append(stores, n)
		default:
		}
		return true
	})
	for _, store := range stores {
		if read[store.Symbol] {
			continue
		}
		if x := f.indexOf(store.Args[0]); x != nil {
			store.Args[0], found = lookupIn(x, lookupCheck), true
		}
	}
	return found
}
