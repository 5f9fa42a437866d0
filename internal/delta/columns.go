package delta

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/shape"
	"github.com/weir-streams/weir/internal/view"
)

// This file works out the columns that a table has after a commit.

// A merger joins the type of new files to that of a table.
type merger struct {
	// whole says that no file of the table stays, so that columns which the new files lack can go.
	whole bool
	// keys are the partition columns. No file stores one, so it can be given a type while it has only nulls.
	keys []string
	// retyped names a column whose older files do not fit its new type.
	retyped string
}

// merge returns old with what is new. What other engines have noted of a field stays.
func (m *merger) merge(path string, old, added *dataType) *dataType {
	if old.Name != added.Name {
		m.retyped = path
		return added
	}
	merged := *old
	switch view.Type(old.Name) {
	case view.Array:
		merged.ElementType = m.merge(path+"[]", old.ElementType, added.ElementType)
	case view.Map:
		merged.KeyType, merged.ValueType = m.merge(path, old.KeyType, added.KeyType), m.merge(path+"[]", old.ValueType, added.ValueType)
	case view.Struct:
		merged.Fields = m.mergeFields(path, old.Fields, added.Fields)
	}
	return &merged
}

func (m *merger) mergeFields(path string, old, added []field) []field {
	merged := []field{}
	for _, f := range old {
		i := slices.IndexFunc(added, func(g field) bool { return g.Name == f.Name })
		if i >= 0 {
			merged = append(merged, m.mergeField(path+"."+f.Name, f, added[i]))
		} else if !m.whole {
			merged = append(merged, f)
		}
	}
	for _, f := range added {
		if !slices.ContainsFunc(old, func(g field) bool { return g.Name == f.Name }) {
			f.Nullable = true // the older files lack it
			merged = append(merged, f)
		}
	}
	return merged
}

func (m *merger) mergeField(path string, old, added field) field {
	if old.Metadata[untypedMark] != nil && slices.Contains(m.keys, path[1:]) {
		old.Type = added.Type
	}
	merged := old
	merged.Type = m.merge(path, old.Type, added.Type)
	if m.whole && added.Nullable {
		merged.Nullable = true
	}
	if added.Metadata[untypedMark] != nil && merged.Type.equal(old.Type) {
		return merged // nulls fit any column
	}
	wasUntyped := old.Metadata[untypedMark] != nil
	if !wasUntyped && (old.Metadata[jsonMark] == nil) != (added.Metadata[jsonMark] == nil) {
		m.retyped = path
	}
	if wasUntyped || m.retyped == path {
		merged.Metadata = maps.Clone(added.Metadata)
		for key, text := range old.Metadata {
			if key != jsonMark && key != untypedMark {
				merged.Metadata[key] = text
			}
		}
	}
	return merged
}

// rowTypeOf returns the type of the rows in new files.
func rowTypeOf(layout catalog.Layout) (*column.Type, error) {
	var columns shape.Shape
	if layout.Columns != nil {
		if err := json.Unmarshal(layout.Columns, &columns); err != nil {
			return nil, err
		}
	}
	row, _ := columns.RowType()
	return row.WithLeaves(column.ForDelta), nil
}

// columns returns the schema and the partition columns that the table has after the proposal.
func (p *proposal) columns(ctx context.Context) (root *dataType, keys []string, err error) {
	row, err := rowTypeOf(p.change.Layout)
	if err != nil {
		return nil, nil, err
	}
	root, _, err = dataTypeOf(row)
	if err != nil {
		return nil, nil, err
	}
	old := p.onto.schema
	keyFields := p.keyFields()
	keys = []string{}
	for _, f := range keyFields {
		keys = append(keys, f.Name)
	}
	root.Fields = append(slices.DeleteFunc(root.Fields, func(f field) bool { return slices.Contains(keys, f.Name) }), keyFields...)
	if old == nil {
		return root, keys, root.checkNames(nil)
	}
	m := merger{whole: p.change.Whole, keys: old.keyNames()}
	root = m.merge("", old.root, root)
	if m.retyped != "" || !slices.Equal(keys, old.keyNames()) {
		if err := p.checkNoneStay(ctx, m.retyped); err != nil {
			return nil, nil, err
		}
	}
	return root, keys, root.checkNames(old.root)
}

// checkNoneStay refuses a change of a column's type, or of the partition columns, that older files would not fit.
func (p *proposal) checkNoneStay(ctx context.Context, retyped string) error {
	return p.onto.eachLive(ctx, checkpointQuery{}, func(f *fileAction) error {
		switch {
		case p.removed[f.key().path] != nil:
			return nil
		case retyped == "":
			return conflict(p.onto.version, "has other partition columns than the new files")
		}
		return conflict(p.onto.version, "has another type for "+retyped+" than the new files")
	})
}

// checkNames refuses the names of new columns that other engines cannot read. A row with such a name is a bad
// record long before, so these come from a schema, a partition's key, or another writer's columns.
func (t *dataType) checkNames(old *dataType) error {
	known := map[string]bool{}
	for f := range old.allFields() {
		known[f.Name] = true
	}
	check := func(fields []field) error {
		seen := map[string]string{}
		for _, f := range fields {
			if other, found := seen[strings.ToLower(f.Name)]; found {
				return fault.Usagef("a Delta table cannot have both the columns %q and %q, which differ only in case; rename one", other, f.Name)
			}
			seen[strings.ToLower(f.Name)] = f.Name
			if !known[f.Name] && !column.IsDeltaName(f.Name) {
				return fault.Usagef("Spark cannot read a Delta table with the column %q; have the program rename it", f.Name)
			}
		}
		return nil
	}
	err := check(t.Fields)
	for f := range t.allFields() {
		inner := f.Type
		for inner.ElementType != nil || inner.ValueType != nil {
			inner = cmp.Or(inner.ElementType, inner.ValueType)
		}
		err = cmp.Or(err, check(inner.Fields))
	}
	return err
}

// keyFields returns the partition columns of the new files. A key keeps the type that it has in the table, unless
// all files are replaced by some that do not fit it.
func (p *proposal) keyFields() (fields []field) {
	if len(p.change.Add) == 0 {
		return nil
	}
	for i, key := range p.change.Add[0].Fields() {
		var values []string
		for _, f := range p.change.Add {
			values = append(values, f.Fields()[i].JSON)
		}
		made, _ := fieldOf(column.Field{Name: key.Name, Type: column.Of(kindOfKey(values))}) // each of those kinds has a name
		if stored, typed := p.onto.schema.typedKey(key.Name); typed && (!p.change.Whole || holdsAll(stored, values)) {
			old := p.onto.schema.root.Fields
			made = old[slices.IndexFunc(old, func(f field) bool { return f.Name == key.Name })]
		}
		fields = append(fields, made)
	}
	return fields
}

// kindOfKey returns the type of a new partition column, given the JSON of its values.
func kindOfKey(values []string) (kind column.Kind) {
	for _, text := range values {
		_, notInteger := strconv.ParseInt(text, 10, 64)
		switch {
		case text[0] == '"':
			return column.String
		case text == "true" || text == "false":
			kind = max(kind, column.Boolean)
		case notInteger == nil:
			kind = max(kind, column.Int64)
		case text != "null":
			kind = column.Double
		}
	}
	return kind
}
