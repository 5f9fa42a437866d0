package lake

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/option"
)

// A partitioner runs the program of --partition-by, on one goroutine.
type partitioner struct {
	machine   *jq.Machine
	filename  func() value.Value
	arena     *value.Arena
	escapes   *catalog.Escapes
	keepsKeys bool // for fields
	admitted  admission

	// Most programs are an object with fixed keys, which need not be made. The machine is the plain twin of
	// that, and words every error. These are nil for any other program.
	keys      []fixedKey
	reads     *reach.Set // of a result, to find its partition
	evaluator *jq.Evaluator
	runKeys   func(value.Value) error

	// These are about the present result.
	result  value.Value
	changed []value.Member // its keys that will be read back with another value, once of has run
	outputs int
	packed  []byte // the object that the machine gave, if it has run
	kinds   []byte
	text    []byte // scratch

	path    []byte   // the folders of the last result, since most results have the same as the one before
	folders []folder // in path
}

// A fixedKey is one that every result gets.
type fixedKey struct {
	name    string
	compute func(result value.Value) (value.Value, error)
	value   value.Value // for the present result
	isField bool        // compute only looks up the member of that name
}

// A folder is the key and the value that the name of one was made of, and where that ends in the path.
type folder struct {
	key  string
	text []byte
	end  int
}

func newPartitioner(ctx context.Context, program *jq.Program, escapes *catalog.Escapes, arena *value.Arena) *partitioner {
	p := &partitioner{filename: func() value.Value { return value.Value{} }, arena: arena, escapes: escapes}
	p.machine = program.NewMachine(ctx, jq.Host{Emit: p.take, Filename: func() value.Value { return p.filename() }})
	n := program.Tree()
	if n.Op == syntax.Scope && len(n.Vars) == 0 {
		n = n.Args[0]
	}
	if n.Op == syntax.Object && jq.PurityOf(n).Pure {
		p.evaluator, p.runKeys = program.NewEvaluator(ctx, jq.Host{}), p.takeFixedKeys
		p.keys, p.reads = p.compileKeys(n.Args), reach.Of(n, reach.All()).Input
	}
	for _, key := range p.keys {
		p.reads = reach.Union(p.reads, reach.Member(key.name, reach.All()))
	}
	return p
}

// compileKeys returns nil unless the keys of an object are different constants, each with one value.
func (p *partitioner) compileKeys(keysAndValues []*syntax.Node) (keys []fixedKey) {
	for pair := range slices.Chunk(keysAndValues, 2) {
		if pair[0].Op != syntax.Const || pair[0].Value.Kind() != value.KindString {
			return nil
		}
		key := fixedKey{name: string(pair[0].Value.AppendText(nil)), compute: p.evaluator.CompileSingle(pair[1])}
		if key.compute == nil || slices.ContainsFunc(keys, func(other fixedKey) bool { return other.name == key.name }) {
			return nil
		}
		path, isPath := filter.PathOf(pair[1])
		key.isField = isPath && slices.Equal(path, []string{key.name})
		keys = append(keys, key)
	}
	return keys
}

// of returns the id of the partition of a result that is shared. It is valid until the next call.
func (p *partitioner) of(result value.Value) (_ []byte, err error) {
	if !p.runFixedKeys(result) || !p.hidesNoField() {
		if err := p.runMachine(); err != nil {
			return nil, option.Errorf("%v: %w", option.PartitionBy, err)
		}
	}
	id := p.id()
	p.changed, err = p.admitted.admit(id)
	return id, err
}

// id returns that of the folders which the present result has been given.
func (p *partitioner) id() []byte {
	p.folders = p.folders[:len(p.kinds)]
	p.path = p.path[:p.pathEnd()]
	for _, kind := range p.kinds { //nolint:staticcheck // They are too few for a copy to pay.
		p.path = append(p.path, kind)
	}
	return p.path
}

// admits reports whether the catalog can have the partition with this id. p may be nil.
func (p *partitioner) admits(id []byte) bool {
	if p == nil {
		return true
	}
	_, err := p.admitted.admit(id)
	return err == nil
}

// runFixedKeys makes a result the present one, and reports whether the fixed keys have given it its folders.
func (p *partitioner) runFixedKeys(result value.Value) bool {
	p.result = result
	return p.keys != nil && result.Kind() == value.KindObject && p.evaluator.Run(p.runKeys, result) == nil
}

func (p *partitioner) takeFixedKeys(result value.Value) (err error) {
	p.kinds, p.packed = p.kinds[:0], p.packed[:0]
	arena := p.evaluator.Arena()
	arena.Reset()
	result = arena.Borrow(result)
	for i := 0; i < len(p.keys) && err == nil; i++ {
		key := &p.keys[i]
		key.value, err = key.compute(result)
		if err == nil {
			err = p.addFolder(key.name, key.value)
		}
	}
	return err
}

// hidesNoField is checkField for all the fixed keys.
func (p *partitioner) hidesNoField() bool {
	for i := range p.keys {
		if key := &p.keys[i]; !key.isField && p.checkField(key.name, key.value) != nil {
			return false
		}
	}
	return true
}

func (p *partitioner) runMachine() error {
	p.outputs, p.kinds, p.packed = 0, p.kinds[:0], p.packed[:0]
	err := p.machine.Run(p.result)
	if err == nil && p.outputs == 0 {
		return errors.New("it must give an object for each result, and gave nothing")
	}
	return err
}

func (p *partitioner) take(keys value.Value) error {
	p.outputs++
	switch {
	case p.outputs > 1:
		return errors.New("it must give one object for each result, and gave several")
	case keys.Kind() != value.KindObject:
		return fmt.Errorf("it must give an object such as {day: .ts[:10]}, not %s", value.Describe(keys))
	}
	for c := keys.Children(); c.Next(); {
		name, v := c.Key(p.arena), c.Value()
		if err := p.addFolder(name, v); err != nil {
			return err
		}
		if err := p.checkField(name, v); err != nil {
			return err
		}
	}
	if p.keepsKeys {
		p.packed = p.arena.Pack(p.packed, keys)
	}
	return nil
}

// checkField refuses a key that would hide a field of the result.
func (p *partitioner) checkField(name string, v value.Value) error {
	if p.result.Kind() != value.KindObject {
		return nil
	}
	if field, has := p.arena.Get(p.result, name); has && !p.arena.Equal(field, v) {
		return fmt.Errorf("the key %.64q is %s, but the result has a field of that name with %s, and readers would take one for the other; "+
			"give the key another name, or delete the field", name, value.Brief(v), value.Brief(field))
	}
	return nil
}

func (p *partitioner) addFolder(name string, v value.Value) (err error) {
	kind, text := byte(catalog.KindLiteral), []byte(nil)
	switch v.Kind() {
	case value.KindObject, value.KindArray:
		return fmt.Errorf("%.64q is %s, which cannot name a folder", name, value.Describe(v))
	case value.KindNull:
	case value.KindString:
		text, kind = value.Bytes(p.arena.Str(v)), catalog.KindString
		if len(text) == 0 {
			kind = catalog.KindEmpty
		}
	default:
		p.text = v.AppendText(p.text[:0])
		text = p.text
	}
	level := len(p.kinds)
	p.kinds = append(p.kinds, kind)
	if level < len(p.folders) && p.folders[level].key == name && string(p.folders[level].text) == string(text) {
		return nil
	}
	if v.Kind() == value.KindNumber && (v.IsNaN() || math.IsInf(v.Float(), 0)) {
		return fmt.Errorf("%.64q is NaN or infinite, which a folder's name would not give back", name)
	}
	// The later folders are made anew, since the whole path has a limit too.
	p.folders = p.folders[:level]
	p.path, err = p.escapes.AppendFolder(p.path[:p.pathEnd()], value.Bytes(name), text)
	if err != nil {
		return err
	}
	p.folders = slices.Grow(p.folders, 1)[:level+1]
	f := &p.folders[level]
	if f.key != name {
		f.key = strings.Clone(name)
	}
	f.text, f.end = append(f.text[:0], text...), len(p.path)
	return nil
}

func (p *partitioner) pathEnd() int {
	if len(p.folders) == 0 {
		return 0
	}
	return p.folders[len(p.folders)-1].end
}

// fields returns the keys of the present result, if it is an object. They last until the next result, and
// no longer than the arena's contents.
func (p *partitioner) fields() []value.Member {
	if p.result.Kind() != value.KindObject {
		return nil
	}
	if len(p.packed) > 0 {
		keys, _ := p.arena.Unpack(p.packed)
		return p.arena.Members(keys)
	}
	fields := p.arena.Fields(len(p.keys))
	for _, key := range p.keys {
		fields = append(fields, value.Member{Key: key.name, Value: key.value})
	}
	return fields
}
