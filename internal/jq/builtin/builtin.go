// Package builtin holds jq's builtins that are functions of values: they take their input
// and arguments, and give one value or an error. Those that take filters or give many
// outputs are in package jq, which builds them on these.
//
// Among the names that it relies on, with a leading underscore so that builtins omits them:
//
//	_sort_by/1 _group_by/1 _unique_by/1 _min_by/1 _max_by/1
//	    The argument has a key for each element of the input.
//	_match/2 _scan/2 _capture/2 (pattern; flags)
//	    An array of the outputs of match, scan or capture. With one argument, those pass flags null.
//	_match/1 _capture/1 (pattern, or [pattern, flags])
//	split/2
//	    splits iterates over it.
//	_cut/3 (pattern; flags; global)
//	    For sub and gsub: [text, captures, text, ..., text], with the object of named
//	    captures in the place of each match.
//	format/1
//	    @csv is format("csv").
package builtin

import (
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/weir-streams/weir/internal/jq/value"
)

// A Func computes a builtin. It must not keep args. An error that the program may catch
// is a *[value.Error].
type Func func(a *value.Arena, in value.Value, args []value.Value) (value.Value, error)

// Lookup returns the builtin with this name and number of arguments, or nil. Each call site
// of each Machine has a Func of its own, which may therefore hold a cache without a lock.
// What it caches must be copied: in and args last only as long as the record.
func Lookup(name string, arity int) Func {
	if create := builtins()[name+"/"+strconv.Itoa(arity)]; create != nil {
		return create()
	}
	return nil
}

// Names lists the builtins as name/arity, in order.
func Names() []string { return slices.Sorted(maps.Keys(builtins())) }

// A registry maps name/arity to what makes the Func of one call site.
type registry map[string]func() Func

var builtins = sync.OnceValue(func() registry {
	r := make(registry, 160)
	r.addCollections()
	r.addSearches()
	r.addSorts()
	r.addStrings()
	r.addConversions()
	r.addPatterns()
	r.addMath()
	r.addDates()
	r.addLogs()
	r.add("format/1", format)
	return r
})

// add registers a builtin that keeps nothing between calls.
func (r registry) add(signature string, f Func) { r[signature] = func() Func { return f } }

// Test returns the builtin of this name if it is a test of its input alone, or else nil. Such a test
// takes less time than the call through a Func would (BenchmarkPrograms).
func Test(name string) func(value.Value) (value.Value, error) {
	switch name {
	case "not":
		return not
	case "isnan":
		return isNaN
	case "isinfinite":
		return isInfinite
	}
	return nil
}

func not(in value.Value) (value.Value, error)        { return value.Bool(!in.Truthy()), nil }
func isNaN(in value.Value) (value.Value, error)      { return value.Bool(in.IsNaN()), nil }
func isInfinite(in value.Value) (value.Value, error) { return value.Bool(in.IsInf()), nil }

// addTest registers a builtin that Test knows.
func (r registry) addTest(name string) {
	test := Test(name)
	r.add(name+"/0", func(_ *value.Arena, in value.Value, _ []value.Value) (value.Value, error) { return test(in) })
}

// fail is the result of a builtin that raises a message.
func fail(format string, args ...any) (value.Value, error) {
	return value.Value{}, value.Errorf(format, args...)
}

// complaint is the error that describes v and then says what is wrong with it.
func complaint(v value.Value, fault string) error {
	return value.Errorf("%s %s", value.Describe(v), fault)
}

// reject is the result of a builtin that has a complaint.
func reject(v value.Value, fault string) (value.Value, error) {
	return value.Value{}, complaint(v, fault)
}

func rejectBoth(x, y value.Value, fault string) (value.Value, error) {
	return reject(x, "and "+value.Describe(y)+" "+fault)
}

func notIterable(v value.Value) (value.Value, error) {
	return fail("Cannot iterate over %s", value.Describe(v))
}

func isNumber(v value.Value) bool    { return v.Kind() == value.KindNumber }
func isString(v value.Value) bool    { return v.Kind() == value.KindString }
func isArray(v value.Value) bool     { return v.Kind() == value.KindArray }
func isContainer(v value.Value) bool { return v.Kind() >= value.KindArray }

func integer(n int) value.Value { return value.Int(int64(n)) }

// text makes a string of a slice that began as the arena's Buffer.
func text(a *value.Arena, b []byte) value.Value { return value.String(a.Take(b)) }

// deeper counts a level of recursion into a value.
func deeper(depth int) int {
	if depth >= value.MaxDepth {
		panic(value.ErrTooDeep)
	}
	return depth + 1
}

// maxScratch bounds the elements of scratch memory that a call site holds on to.
const maxScratch = 4096
