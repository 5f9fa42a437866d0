package jq

import (
	"github.com/weir-streams/weir/internal/jq/builtin"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A File is a variable that is an array of records, which are read only once the programs have been
// compiled. Each [Compile] adds what its program needs of them. The caller then fills in Array and the
// Table of each index, before it makes a Machine. From then on, only the same programs may be compiled.
type File struct {
	Name    string     // without its $
	Needs   *reach.Set // of the array itself
	Indexes []*Index

	Array value.Value // with at least what is needed, kept and shared; null until it has been read
}

func (f *File) isRead() bool { return f.Array.Kind() == value.KindArray }

func (f *File) String() string { return "$" + f.Name }

// An Index is INDEX($file[] | Rows; Key), where a program does nothing with that object but look up keys.
// The two filters have no effects, and use nothing from the rest of the program.
type Index struct {
	File      *File
	Rows, Key *syntax.Node
	Needs     *reach.Set // of each row that is found
	spelling  string     // of the filters; the same for two that differ only in the symbols of their variables

	Table   Table
	Failure *Error // the first of the filters, frozen, which the program raises in place of making the object
}

func (x *Index) String() string { return "INDEX(" + x.File.String() + "[]; …)" }

// A Table has the last row for each key of an Index. It is safe for concurrent use.
type Table interface {
	// Find returns the row as a packed value, or nil if there is none. If it must be read, it is put in a.
	Find(a *value.Arena, key string) ([]byte, error)
	// IsLarge reports whether the rows are in memory, and too many to stay in a cache.
	IsLarge() bool
	// Expect is a hint that Find is about to be asked for these keys.
	Expect(keys []string)
}

// The names of the nodes of kind [syntax.Lookup].
const (
	lookupArray = "array" // gives the array of a File
	lookupCheck = "check" // gives null, unless an Index has failed
	lookupRow   = "row"   // gives what a key finds in an Index
	lookupHas   = "has"   // gives whether an Index has a key
)

// errUnread stops an evaluation that is tried ahead of the run.
const errUnread = limitError("a variable has not been read")

func (m *Machine) lookup(n *syntax.Node, s setting) code {
	if f, ok := n.Operation.(*File); ok {
		return code{fresh: true, one: func(value.Value) (value.Value, error) {
			if !f.isRead() {
				return f.Array, errUnread
			}
			return f.Array, nil
		}}
	}
	x, a := n.Operation.(*Index), &m.arena
	var lookAhead func(key string)
	find := func(key value.Value) (value.Value, error) {
		switch {
		case x.Failure != nil:
			return key, x.Failure
		case x.Table == nil:
			return key, errUnread
		case n.Name == lookupCheck:
			return value.Value{}, nil
		case key.Kind() != value.KindString:
			return wrongKey(a, n, key)
		}
		text := a.Str(key)
		lookAhead(text)
		packed, err := x.Table.Find(a, text)
		if n.Name == lookupHas {
			return value.Bool(packed != nil), err
		} else if packed == nil {
			return value.Value{}, err
		}
		row, _ := a.Unpack(packed)
		return row, nil
	}
	if n.Name == lookupCheck {
		return code{one: find}
	}
	lookAhead = m.lookingAhead(x, n.Args[0])
	return m.operand(n.Args[0], s).then(code{one: find})
}

// wrongKey gives what any object would for a key that is no string.
func wrongKey(a *value.Arena, n *syntax.Node, key value.Value) (value.Value, error) {
	switch {
	case n.Name == lookupHas:
		return builtin.Lookup("has", 1)(a, a.Object(nil), []value.Value{key})
	case n.Optional:
		return key, errEmpty
	}
	return a.Index(a.Object(nil), key)
}

// noteFileNeeds adds what the program needs of each File and Index.
func (p *Program) noteFileNeeds() {
	needs := p.Needs()
	for _, f := range p.options.Files {
		if f.isRead() {
			continue
		}
		f.Needs = reach.Union(f.Needs, needs.Looked(f))
		for _, x := range f.Indexes {
			x.Needs = reach.Union(x.Needs, needs.Looked(x))
		}
	}
}
