package writer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/shape"
)

// groupSize is the JSON that goes into a row group. Readers work on whole groups in parallel, and
// do best with about 100,000 rows in each.
const groupSize = 32 << 20

// A storage is the way in which the values of a place are stored.
type storage uint8

const (
	asNull storage = iota
	asBool
	asInt64
	asDouble
	asString
	asJSON
	asDate
	asTimestamp
	asList
	asStruct
)

// A target is a place of the shape, with what it becomes in the file. Every one but the root is optional.
type target struct {
	shape    *shape.Node
	storage  storage
	label    string   // its path as jq spells it, for messages
	path     []string // in the schema
	children []*target

	defined  uint8 // the definition level of a value that is not null
	repeated uint8 // the number of lists around it
}

type layout struct {
	pages    codec.Compression
	root     *target
	leaves   int
	schema   []format.SchemaElement
	notes    []string
	cutTimes atomic.Int64 // timestamps that had more digits than are stored
}

// Output says how to write Parquet.
type Output struct {
	Pages codec.Compression // zstd at its quickest, unless it says otherwise
}

// Layout is the [table.Format] of Parquet.
func (o Output) Layout(s *shape.Shape) (table.Layout, error) {
	switch {
	case s.Root.Types&^shape.Object != 0:
		return nil, errors.New("each row of a Parquet file must be an object, such as {value: .}")
	case s.Root.Wide:
		return nil, fmt.Errorf("the rows have over %d different keys; put them in one column, such as {row: .}", shape.MaxRootKeys)
	}
	l := &layout{pages: o.Pages, root: &target{shape: &s.Root, storage: asStruct}}
	l.schema = []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(s.Root.Fields)))}}
	l.addFields(l.root)
	if a, b, ok := s.Root.KeysAlikeButForCase(); ok {
		l.notes = append(l.notes, fmt.Sprintf("the columns %q and %q differ only in case, which DuckDB and Spark ignore", a, b))
	}
	if l.leaves == 0 {
		l.notes = append(l.notes, "the Parquet file has no columns, which some readers refuse; --out-schema can give it some")
	}
	return l, nil
}

func (l *layout) addFields(parent *target) {
	for _, f := range parent.shape.Fields {
		l.add(parent, &target{
			shape: f, label: parent.label + "." + f.Key, path: append(slices.Clip(parent.path), f.Key),
			defined: parent.defined + 1, repeated: parent.repeated,
		})
	}
}

// add puts t, and all below it, in the schema.
func (l *layout) add(parent, t *target) {
	parent.children = append(parent.children, t)
	var reason string
	t.storage, reason = storageOf(t.shape)
	if reason != "" {
		l.notes = append(l.notes, fmt.Sprintf("%q is a JSON column, because %s", t.label, reason))
	}
	e := schemaElement(t.storage)
	e.Name, e.RepetitionType = t.path[len(t.path)-1], thrift.New(format.Optional)
	switch t.storage {
	case asStruct:
		e.NumChildren = thrift.New(int32(len(t.shape.Fields)))
		l.schema = append(l.schema, e)
		l.addFields(t)
	case asList:
		e.NumChildren = thrift.New[int32](1)
		l.schema = append(l.schema, e, format.SchemaElement{Name: "list", RepetitionType: thrift.New(format.Repeated), NumChildren: e.NumChildren})
		element := t.shape.Elem
		if element == nil {
			element = new(shape.Node)
		}
		l.add(t, &target{
			shape: element, label: t.label + "[]", path: append(slices.Clip(t.path), "list", "element"),
			defined: t.defined + 2, repeated: t.repeated + 1,
		})
	default:
		l.schema = append(l.schema, e)
		l.leaves++
	}
}

// storageOf also returns why a place is stored as JSON.
func storageOf(n *shape.Node) (storage, string) {
	column, reason := n.Column()
	switch {
	case column == shape.StringColumn && n.Format == "date":
		return asDate, ""
	case column == shape.StringColumn && n.Format == "date-time":
		return asTimestamp, ""
	}
	return [...]storage{
		shape.NullColumn: asNull, shape.BoolColumn: asBool, shape.Int64Column: asInt64, shape.DoubleColumn: asDouble,
		shape.StringColumn: asString, shape.JSONColumn: asJSON, shape.ListColumn: asList, shape.StructColumn: asStruct,
	}[column], reason
}

// schemaElement returns the types of a storage, with the converted type that older readers want.
func schemaElement(s storage) (e format.SchemaElement) {
	annotate := func(logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
		e.LogicalType.Value, e.ConvertedType = logical, thrift.New(converted)
	}
	switch s {
	case asNull:
		e.Type, e.LogicalType.Value = thrift.New(format.Int32), new(format.NullType)
	case asBool:
		e.Type = thrift.New(format.Boolean)
	case asInt64:
		e.Type = thrift.New(format.Int64)
	case asDouble:
		e.Type = thrift.New(format.Double)
	case asString:
		e.Type = thrift.New(format.ByteArray)
		annotate(new(format.StringType), deprecated.UTF8)
	case asJSON:
		e.Type = thrift.New(format.ByteArray)
		annotate(new(format.JsonType), deprecated.Json)
	case asDate:
		e.Type = thrift.New(format.Int32)
		annotate(new(format.DateType), deprecated.Date)
	case asTimestamp:
		e.Type = thrift.New(format.Int64)
		micros := format.TimeUnit{Value: new(format.MicroSeconds)}
		annotate(&format.TimestampType{IsAdjustedToUTC: true, Unit: micros}, deprecated.TimestampMicros)
	case asList:
		annotate(new(format.ListType), deprecated.List)
	case asStruct:
	}
	return e
}

func (l *layout) Header() []byte { return []byte(magic) }
func (l *layout) GroupSize() int { return groupSize }

func (l *layout) Notes() []string {
	const most = 10
	notes := slices.Clone(l.notes)
	if len(notes) > most {
		notes = append(notes[:most], fmt.Sprintf("and there are %d more such notes on columns", len(notes)-most))
	}
	if n := l.cutTimes.Load(); n > 0 {
		notes = append(notes, fmt.Sprintf("times are stored to the microsecond, and %d had more digits", n))
	}
	return notes
}

// Footer takes each group's Meta for a RowGroup whose offsets count from the group's start.
func (l *layout) Footer(groups []table.Group) ([]byte, error) {
	meta := format.FileMetaData{Version: 1, Schema: l.schema, CreatedBy: "weir", RowGroups: make([]format.RowGroup, len(groups))}
	for range l.leaves {
		meta.ColumnOrders = append(meta.ColumnOrders, format.ColumnOrder{Value: new(format.TypeDefinedOrder)})
	}
	for i, written := range groups {
		g := &meta.RowGroups[i]
		if _, err := decodeThrift(written.Meta, g); err != nil || len(g.Columns) != l.leaves {
			return nil, errors.New("the record of a row group is damaged")
		}
		g.FileOffset, g.Ordinal = written.Offset, int16(min(i, math.MaxInt16))
		for j := range g.Columns {
			c := &g.Columns[j]
			if slices.Contains(c.MetaData.Encoding, format.RLEDictionary) {
				c.MetaData.DictionaryPageOffset += written.Offset
			}
			c.MetaData.DataPageOffset += written.Offset
		}
		meta.NumRows += g.NumRows
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &meta)
	if err == nil && len(footer) > maxFooter {
		err = fmt.Errorf("the file's footer would be over %d MiB; write several files", maxFooter>>20)
	}
	return append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...), err
}
