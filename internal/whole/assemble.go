package whole

import "github.com/weir-streams/weir/internal/jq/value"

// Assemble returns an Output for a taker of results that must have each in one piece.
func (s *State) Assemble(take func(value.Value) error) Output {
	return &assembler{state: s, take: take}
}

type assembler struct {
	state   *State
	take    func(value.Value) error
	open    [][]value.Value // the elements so far of each array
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

func (a *assembler) Close() error {
	last := len(a.open) - 1
	array := value.ArrayOf(a.open[last])
	a.open[last], a.open = nil, a.open[:last]
	if last > 0 {
		a.add(array)
		return nil
	}
	a.state.hold(-a.size, "")
	a.size = 0
	return a.take(array)
}
