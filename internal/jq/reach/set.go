// Package reach works out which parts of its input a jq program can look at, so that a reader
// may leave out the rest.
//
// The promise: a program gives the same results, errors and messages on a value as on any copy
// of it that still has what the program's [Set] asks for. Where that is hard to tell, the Set
// asks for everything.
package reach

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
)

// A Set says which parts of a value are needed. It never changes.
//
// A nil Set needs nothing: the value may be any other, and a member may be missing. Any other Set
// needs the value's type, the whole of a scalar, and the children for which [Set.Field] or
// [Set.Items] is not nil, in their order.
type Set struct {
	all     bool
	fields  map[string]*Set
	members *Set // needed of every member of an object
	items   *Set // needed of every element of an array
	size    int  // the Sets below this one
}

// maxSize bounds a Set. One that would be larger needs everything instead.
const maxSize = 4096

var (
	everything = &Set{all: true}
	surface    = &Set{}
)

// All returns the Set that needs the whole value.
func All() *Set { return everything }

// Surface returns the Set that needs a scalar, and of an array or object only its type.
func Surface() *Set { return surface }

// Member returns the Set that needs s of one member of an object.
func Member(name string, s *Set) *Set {
	if s == nil {
		return surface
	}
	return newSet(map[string]*Set{name: s}, nil, nil)
}

// Elements returns the Set that needs every element of an array, and s of each.
func Elements(s *Set) *Set { return newSet(nil, nil, Union(s, surface)) }

// members returns the Set that needs every member of an object, and s of each.
func members(s *Set) *Set { return newSet(nil, Union(s, surface), nil) }

// children returns the Set that needs every child of an array or object, and s of each.
func children(s *Set) *Set { return Union(Elements(s), members(s)) }

func newSet(fields map[string]*Set, members, items *Set) *Set {
	size := members.count() + items.count()
	for _, field := range fields {
		size += field.count()
	}
	if size > maxSize || members.IsAll() && items.IsAll() {
		return everything
	}
	return &Set{fields: fields, members: members, items: items, size: size}
}

func (s *Set) count() int {
	if s == nil {
		return 0
	}
	return 1 + s.size
}

// Union returns the Set that needs what any of sets does.
func Union(sets ...*Set) *Set {
	switch len(sets) {
	case 0:
		return nil
	case 1:
		return sets[0]
	}
	half := len(sets) / 2 // a merge copies, so adding them one by one would be quadratic
	return merge(Union(sets[:half]...), Union(sets[half:]...))
}

// merge returns s itself if it already covers t.
func merge(s, t *Set) *Set {
	switch {
	case s.covers(t):
		return s
	case s == nil || t.all:
		return t
	}
	fields := make(map[string]*Set, len(s.fields)+len(t.fields))
	maps.Copy(fields, s.fields)
	for name, field := range t.fields {
		fields[name] = merge(fields[name], field)
	}
	return newSet(fields, merge(s.members, t.members), merge(s.items, t.items))
}

// covers reports whether s plainly needs all that t does.
func (s *Set) covers(t *Set) bool {
	switch {
	case t == nil || s == t || s.IsAll():
		return true
	case s == nil || t.all:
		return false
	}
	for name, field := range t.fields {
		if !s.fields[name].covers(field) {
			return false
		}
	}
	return s.members.covers(t.members) && s.items.covers(t.items)
}

// IsAll reports whether the whole value is needed.
func (s *Set) IsAll() bool { return s != nil && s.all }

// Field returns what is needed of an object's member.
func (s *Set) Field(name string) *Set {
	if s == nil || s.all {
		return s
	}
	return merge(s.members, s.fields[name])
}

// AnyField returns what is needed of a member whose name is not known.
func (s *Set) AnyField() *Set {
	if s == nil || s.all {
		return s
	}
	union := s.members
	for _, field := range s.fields {
		union = merge(union, field)
	}
	return union
}

// Items returns what is needed of each element of an array. If that is nil, so is their number.
func (s *Set) Items() *Set {
	if s == nil || s.all {
		return s
	}
	return s.items
}

// OfMember is Field, for [scan.Selection].
func (s *Set) OfMember(name string) scan.Selection { return s.Field(name).Selection() }

// OfElements is Items, for [scan.Selection].
func (s *Set) OfElements() scan.Selection { return s.Items().Selection() }

// Selection returns s as what a scanner is to index, or nil if s is.
func (s *Set) Selection() scan.Selection {
	if s == nil {
		return nil
	}
	return s
}

// Prune returns v with only what s needs. The result shares its scalars with v, and lasts as
// long as both v and the arena's contents.
func (s *Set) Prune(a *value.Arena, v value.Value) value.Value {
	switch {
	case s == nil:
		return value.Value{}
	case s.all || v.Kind() < value.KindArray:
		return v
	case v.Kind() == value.KindArray:
		var items []value.Value
		for c := v.Children(); s.items != nil && c.Next(); {
			items = a.Append(items, s.items.Prune(a, c.Value()))
		}
		return a.Array(items)
	}
	room := len(s.fields)
	if s.members != nil {
		room = a.Len(v)
	}
	kept := a.Fields(room)
	for c := v.Children(); len(kept) < room && c.Next(); {
		key := c.Key(a)
		if field := s.Field(key); field != nil {
			kept = append(kept, value.Member{Key: key, Value: field.Prune(a, c.Value())})
		}
	}
	return a.Object(kept)
}

// String lists the needed paths, such as ".a, .b[].c". A star is any member, and a question mark
// follows a place of which only the [Surface] is needed.
func (s *Set) String() string {
	if s == nil {
		return "nothing"
	}
	return strings.Join(s.appendPaths(nil, ""), ", ")
}

func (s *Set) appendPaths(paths []string, path string) []string {
	switch {
	case s == nil:
		return paths
	case s.size == 0:
		path = "." + strings.TrimPrefix(path, ".")
		if !s.all {
			path += "?"
		}
		return append(paths, path)
	}
	for _, name := range slices.Sorted(maps.Keys(s.fields)) {
		paths = s.fields[name].appendPaths(paths, path+"."+quoteIfNeeded(name))
	}
	paths = s.members.appendPaths(paths, path+".*")
	return s.items.appendPaths(paths, path+"[]")
}

func quoteIfNeeded(name string) string {
	unusual := func(r rune) bool { return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z') }
	if name == "" || name[0] <= '9' || strings.ContainsFunc(name, unusual) {
		return strconv.Quote(name)
	}
	return name
}
