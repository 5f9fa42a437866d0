package writer

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/column/cell"
	"github.com/weir-streams/weir/internal/format/parquet/shred"
)

const maxFooter = 256 << 20

// Describe returns the footer of a file that has these row groups. With forDelta, its JSON columns, and
// those that have only nulls, are declared to be strings.
func Describe(layout *shred.Layout, groups []format.RowGroup, forDelta bool) *format.FileMetaData {
	meta := &format.FileMetaData{Version: 1, CreatedBy: "weir", RowGroups: groups}
	row := layout.Row
	if forDelta {
		for i, leaf := range layout.Leaves {
			for g := 0; leaf.Type.Kind == column.Null && g < len(groups); g++ {
				groups[g].Columns[i].MetaData.Type = format.ByteArray // pages of nulls are the same for every type
			}
		}
		row = row.WithLeaves(func(leaf *column.Type) *column.Type {
			if leaf.Kind == column.JSON || leaf.Kind == column.Null {
				return column.Of(column.String)
			}
			return leaf
		})
	}
	meta.Schema = appendSchema(nil, "schema", row, format.Optional)
	meta.Schema[0].RepetitionType = thrift.Null[format.FieldRepetitionType]{}
	for range layout.Leaves {
		meta.ColumnOrders = append(meta.ColumnOrders, format.ColumnOrder{Value: new(format.TypeDefinedOrder)})
	}
	for i := range groups {
		groups[i].Ordinal = int16(min(i, math.MaxInt16))
		meta.NumRows += groups[i].NumRows
	}
	if geo := column.GeoMetadata(row); geo != "" {
		meta.KeyValueMetadata = []format.KeyValue{{Key: "geo", Value: geo}}
	}
	return meta
}

// Footer returns the bytes that end a file.
func Footer(meta *format.FileMetaData) ([]byte, error) {
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), meta)
	if err == nil && len(footer) > maxFooter {
		err = fmt.Errorf("the file's footer would be over %d MiB; write several files", maxFooter>>20)
	}
	return append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), Magic...), err
}

// appendSchema appends a field and all inside it, as a footer lists them.
func appendSchema(schema []format.SchemaElement, name string, t *column.Type, repetition format.FieldRepetitionType) []format.SchemaElement {
	e := annotated(t)
	e.Name, e.RepetitionType = name, thrift.New(repetition)
	repeated := func(name string, children int32) format.SchemaElement {
		return format.SchemaElement{Name: name, RepetitionType: thrift.New(format.Repeated), NumChildren: thrift.New(children)}
	}
	switch t.Kind {
	case column.Struct:
		e.NumChildren = thrift.New(int32(len(t.Fields)))
		schema = append(schema, e)
		for _, f := range t.Fields {
			schema = appendSchema(schema, f.Name, f.Type, format.Optional)
		}
		return schema
	case column.List:
		e.NumChildren = thrift.New[int32](1)
		return appendSchema(append(schema, e, repeated(shred.ListName, 1)), shred.ElementName, t.Elem, format.Optional)
	case column.Map:
		e.NumChildren = thrift.New[int32](1)
		schema = appendSchema(append(schema, e, repeated(shred.PairName, 2)), shred.KeyName, t.Key, format.Required)
		return appendSchema(schema, shred.ValueName, t.Elem, format.Optional)
	default:
	}
	e.Type = thrift.New(physicalType(t))
	if e.Type.V == format.FixedLenByteArray {
		e.TypeLength = thrift.New(int32(cell.Width(t)))
	}
	return append(schema, e)
}

func physicalType(t *column.Type) format.Type {
	switch width := cell.Width(t); {
	case t.Kind == column.Boolean:
		return format.Boolean
	case t.Kind == column.Float:
		return format.Float
	case t.Kind == column.Double:
		return format.Double
	case t.Kind == column.Int96:
		return format.Int96
	case width == 0:
		return format.ByteArray
	case width == 4 && t.Kind != column.Binary:
		return format.Int32
	case width == 8 && t.Kind != column.Binary:
		return format.Int64
	}
	return format.FixedLenByteArray
}

// annotated returns an element with the logical type of t, and the converted type that older readers want.
func annotated(t *column.Type) (e format.SchemaElement) {
	const none = deprecated.ConvertedType(-1)
	var logical format.LogicalTypeValue
	converted := none
	switch t.Kind {
	case column.Null:
		logical = new(format.NullType)
	case column.Int8, column.Int16:
		logical, converted = &format.IntType{BitWidth: int8(t.Kind.Bits()), IsSigned: true}, deprecated.Int8+deprecated.ConvertedType(t.Kind-column.Int8)
	case column.Uint8, column.Uint16, column.Uint32, column.Uint64:
		logical, converted = &format.IntType{BitWidth: int8(t.Kind.Bits())}, deprecated.Uint8+deprecated.ConvertedType(t.Kind-column.Uint8)
	case column.Float16:
		logical = new(format.Float16Type)
	case column.Decimal:
		e.Precision, e.Scale = thrift.New(int32(t.Precision)), thrift.New(int32(t.Scale))
		logical, converted = &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}, deprecated.Decimal
	case column.String:
		logical, converted = new(format.StringType), deprecated.UTF8
	case column.Enum:
		logical, converted = new(format.EnumType), deprecated.Enum
	case column.Date:
		logical, converted = new(format.DateType), deprecated.Date
	case column.Time:
		logical = &format.TimeType{IsAdjustedToUTC: t.UTC, Unit: timeUnit(t.Unit)}
		if t.UTC && t.Unit != column.Nanos {
			converted = deprecated.TimeMillis + deprecated.ConvertedType(t.Unit/column.Micros)
		}
	case column.Timestamp:
		logical = &format.TimestampType{IsAdjustedToUTC: t.UTC, Unit: timeUnit(t.Unit)}
		if t.UTC && t.Unit != column.Nanos {
			converted = deprecated.TimestampMillis + deprecated.ConvertedType(t.Unit/column.Micros)
		}
	case column.UUID:
		logical = new(format.UUIDType)
	case column.BSON:
		logical, converted = new(format.BsonType), deprecated.Bson
	case column.Geometry:
		logical = &format.GeometryType{CRS: t.CRS}
	case column.Geography:
		logical = &format.GeographyType{CRS: t.CRS, Algorithm: format.EdgeInterpolationAlgorithm(t.Edges)}
	case column.Interval:
		converted = deprecated.Interval
	case column.JSON:
		logical, converted = new(format.JsonType), deprecated.Json
	case column.List:
		logical, converted = new(format.ListType), deprecated.List
	case column.Map:
		logical, converted = new(format.MapType), deprecated.Map
	default: // the physical type says all
	}
	e.LogicalType.Value = logical
	if converted != none {
		e.ConvertedType = thrift.New(converted)
	}
	return e
}

func timeUnit(digits int) format.TimeUnit {
	switch digits {
	case column.Millis:
		return format.TimeUnit{Value: new(format.MilliSeconds)}
	case column.Micros:
		return format.TimeUnit{Value: new(format.MicroSeconds)}
	}
	return format.TimeUnit{Value: new(format.NanoSeconds)}
}
