package lake

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/option"
)

// partitionID returns what a Writer knows the partition of a file by: its folders, and after their last
// slash the letters of catalog.File.Kinds. So 1 and "1" share a folder, but never a file.
func partitionID(f catalog.File) string {
	if f.View == nil {
		return f.Partition() + f.Kinds
	}
	id := []byte(f.Partition())
	for _, field := range f.View.Fields {
		kind := byte(catalog.KindLiteral)
		if strings.HasPrefix(field.JSON, `"`) {
			kind = catalog.KindString
		}
		id = append(id, kind)
	}
	return string(id)
}

// keysOf returns the keys in the path of a partition.
func keysOf(partition string) (keys []string) {
	for folder := range strings.SplitSeq(partition, "/") {
		if key, _, ok := strings.Cut(folder, "="); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// checkKeys refuses a partition whose keys are not those of the others, which no reader could take
// as one table.
func checkKeys(partition string, others []string) error {
	if keys := keysOf(partition); !slices.Equal(keys, others) {
		return fault.Usagef("some results would be %s and others %s; %v must always give the same keys in the same order",
			describeKeys(others), describeKeys(keys), option.PartitionBy)
	}
	return nil
}

func describeKeys(keys []string) string {
	if len(keys) == 0 {
		return "not partitioned"
	}
	return "partitioned by " + strings.Join(keys, ", ")
}

// A partitioner runs the program of --partition-by, on one goroutine.
type partitioner struct {
	machine  *jq.Machine
	filename func() value.Value
	arena    *value.Arena
	// alwaysKeep asks for the keys of every result. Otherwise they are kept if one is a field of the
	// result, or among the columns.
	alwaysKeep bool
	columns    map[string]bool

	// These are about the present result.
	result    value.Value
	outputs   int
	id, kinds []byte
	keys      []byte // the object that the program gave, packed, or nothing
	text      []byte // scratch

	folders []folder // the last that each key has had, since most results have the same as the one before
}

// A folder is the name of one, with the key and the value that it was made of.
type folder struct {
	key        string
	text, name []byte
}

func newPartitioner(ctx context.Context, program *jq.Program, arena *value.Arena) *partitioner {
	p := &partitioner{filename: func() value.Value { return value.Value{} }, arena: arena}
	p.machine = program.NewMachine(ctx, jq.Host{Emit: p.take, Filename: func() value.Value { return p.filename() }})
	return p
}

// of returns the id of the partition of a result, which is valid until the next call.
func (p *partitioner) of(result value.Value) ([]byte, error) {
	p.result, p.outputs, p.id, p.kinds, p.keys = result, 0, p.id[:0], p.kinds[:0], p.keys[:0]
	err := p.machine.Run(result)
	if err == nil && p.outputs == 0 {
		err = errors.New("it must give an object for each result, and gave nothing")
	}
	if err != nil {
		return nil, option.Errorf("%v: %w", option.PartitionBy, err)
	}
	p.id = append(p.id, p.kinds...)
	return p.id, nil
}

func (p *partitioner) take(keys value.Value) error {
	p.outputs++
	switch {
	case p.outputs > 1:
		return errors.New("it must give one object for each result, and gave several")
	case keys.Kind() != value.KindObject:
		return fmt.Errorf("it must give an object such as {day: .ts[:10]}, not %s", value.Describe(keys))
	}
	keep := p.alwaysKeep
	for c := keys.Children(); c.Next(); {
		name, v := c.Key(p.arena), c.Value()
		if err := p.addFolder(name, v); err != nil {
			return err
		}
		if p.result.Kind() != value.KindObject {
			continue
		}
		field, has := p.arena.Get(p.result, name)
		if has && !p.arena.Equal(field, v) {
			return fmt.Errorf("the key %.64q is %s, but the result has a field of that name with %s, and readers would take one for the other; "+
				"give the key another name, or delete the field", name, value.Brief(v), value.Brief(field))
		}
		keep = keep || has || p.columns[name]
	}
	if keep {
		p.keys = p.arena.Pack(p.keys, keys)
	}
	return nil
}

func (p *partitioner) addFolder(name string, v value.Value) (err error) {
	kind := byte(catalog.KindLiteral)
	p.text = p.text[:0]
	switch v.Kind() {
	case value.KindObject, value.KindArray:
		return fmt.Errorf("%.64q is %s, which cannot name a folder", name, value.Describe(v))
	case value.KindNull:
	case value.KindString:
		p.text, kind = v.AppendText(p.text), catalog.KindString
		if len(p.text) == 0 {
			kind = catalog.KindEmpty
		}
	default:
		p.text = v.AppendText(p.text)
	}
	level := len(p.kinds)
	p.kinds = append(p.kinds, kind)
	if level < len(p.folders) && p.folders[level].key == name && bytes.Equal(p.folders[level].text, p.text) {
		p.id = append(p.id, p.folders[level].name...)
		return nil
	}
	start := len(p.id)
	p.id, err = catalog.AppendFolder(p.id, value.Bytes(name), p.text)
	if err != nil {
		return err
	}
	// The later folders are made anew, since the whole path has a limit too.
	p.folders = slices.Grow(p.folders[:level], 1)[:level+1]
	f := &p.folders[level]
	if f.key != name {
		f.key = strings.Clone(name)
	}
	f.text, f.name = append(f.text[:0], p.text...), append(f.name[:0], p.id[start:]...)
	return nil
}

// fields returns the keys of the present result, if they were kept. They last as long as the arena's contents.
func (p *partitioner) fields() []value.Member {
	if len(p.keys) == 0 || p.result.Kind() != value.KindObject {
		return nil
	}
	keys, _ := p.arena.Unpack(p.keys)
	return p.arena.Members(keys)
}
