package whole

import (
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/jq/value"
)

// Assemble returns an Output for a taker of results that must have each in one piece.
func (s *State) Assemble(take func(value.Value) error) Output {
	return &assembler{state: s, take: take}
}

type assembler struct {
	state   *State
	take    func(value.Value) error
	open    [][]value.Value // the elements so far of each array, or the names and values of an object
	size    int64           // that they hold
	arena   value.Arena
	scratch []byte
}

func (a *assembler) Value(v value.Value) error {
	if len(a.open) == 0 {
		return a.take(v)
	}
	a.scratch = a.arena.Pack(a.scratch[:0], v)
	size := memoryOf(int64(len(a.scratch)), 1)
	a.state.hold(size, "an array that is one result, in this format,")
	a.size += size
	a.add(value.Keep(v))
	return nil
}

func (a *assembler) add(element value.Value) {
	innermost := &a.open[len(a.open)-1]
	*innermost = append(*innermost, element)
}

func (a *assembler) Container(json []byte) error {
	a.arena.Reset()
	v, err := a.arena.Parse(a.arena.Str(value.View(json)))
	if err != nil {
		return err
	}
	return a.Value(v)
}

func (a *assembler) WantsJSON() bool { return false }

func (a *assembler) Open() error {
	a.open = append(a.open, nil)
	return nil
}

func (a *assembler) SortsKeys() bool { return false }

func (a *assembler) Member(name string) { a.add(value.String(strings.Clone(name))) }

func (a *assembler) Close() error { return a.finish(value.ArrayOf(a.open[len(a.open)-1])) }

func (a *assembler) CloseObject() error {
	var members []value.Member
	for pair := range slices.Chunk(a.open[len(a.open)-1], 2) {
		members = append(members, value.Member{Key: a.arena.Str(pair[0]), Value: pair[1]})
	}
	return a.finish(value.ObjectOf(members...))
}

// finish puts a container in the place of the innermost that is open.
func (a *assembler) finish(container value.Value) error {
	last := len(a.open) - 1
	a.open[last], a.open = nil, a.open[:last]
	if last > 0 {
		a.add(container)
		return nil
	}
	a.state.hold(-a.size, "")
	a.size = 0
	return a.take(container)
}
