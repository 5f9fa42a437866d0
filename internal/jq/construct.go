package jq

import (
	"slices"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

func (m *Machine) array(body *syntax.Node, s setting) code {
	const long = 512 // past this the array takes the scratch slice over
	var items []value.Value
	source, keeps := m.held(body, s)
	if source.parts != nil && allOne(source.parts) {
		return m.row(source.parts)
	}
	run := source.into(func(v value.Value) error {
		if keeps {
			v = value.Keep(v)
		}
		items = append(items, v)
		return nil
	})
	a := &m.arena
	return code{one: func(in value.Value) (value.Value, error) {
		items = items[:0]
		if err := run(in); err != nil {
			return in, err
		}
		all := items
		if len(all) > long {
			items = nil
			return a.Array(all), nil
		}
		return a.Array(append(a.Values(len(all)), all...)), nil
	}}
}

// row is an array whose elements are listed one by one.
//
//go:noinline
func (m *Machine) row(parts []code) code {
	a := &m.arena
	return code{one: func(in value.Value) (value.Value, error) {
		items := a.Values(len(parts))
		for i := range parts {
			if v, err := parts[i].one(in); err == nil {
				items = append(items, v)
			} else if !isEmpty(err) {
				return v, err
			}
		}
		return a.Array(items), nil
	}}
}

// fixedKeys returns an object's keys if they are constant and differ.
func fixedKeys(n *syntax.Node) []string {
	var keys []string
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Args, 2) {
		if pair[0].Op != syntax.Const || pair[0].Value.Kind() != value.KindString {
			return nil
		}
		key := string(pair[0].Value.AppendText(nil))
		if seen[key] {
			return nil
		}
		keys, seen[key] = append(keys, key), true
	}
	return keys
}

func (m *Machine) object(n *syntax.Node, s setting) code {
	a, parts := &m.arena, m.operands(n.Args, s)
	if keys := fixedKeys(n); keys != nil && allOne(parts) {
		values := make([]func(value.Value) (value.Value, error), len(keys))
		for i := range values {
			values[i] = parts[2*i+1].one
		}
		return code{one: a.Builder(keys, values)}
	}
	return apply(parts, firstSlowest, func(_ value.Value, parts []value.Value) (value.Value, error) {
		o := a.NewObject(len(parts) / 2)
		for pair := range slices.Chunk(parts, 2) {
			if pair[0].Kind() != value.KindString {
				return o, value.Errorf("Cannot use %s as object key", value.Describe(pair[0]))
			}
			o = a.Set(o, a.Str(pair[0]), pair[1])
		}
		return o, nil
	})
}

func (m *Machine) interpolate(n *syntax.Node, s setting) code {
	a := &m.arena
	return apply(m.operands(n.Args, s), lastSlowest, func(_ value.Value, parts []value.Value) (value.Value, error) {
		text := a.Buffer()
		for _, part := range parts {
			text = part.AppendText(text)
		}
		return value.String(a.Take(text)), nil
	})
}
