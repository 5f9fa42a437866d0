// Package cell turns a program's values into the bytes that a typed column stores. It is the reverse
// of reading such a column, so a value that was read from one fits a column of the same type exactly.
package cell

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A Fit says how well a column can hold a value. A greater one is worse.
type Fit uint8

// The degrees of Fit.
const (
	Exact Fit = iota
	// Near is what someone who asks for the type expects: a fraction is rounded to a float, or a
	// time with no zone is taken as UTC.
	Near
	// Cut is a time that loses digits of its second.
	Cut
	// Misfit is a value that cannot be stored.
	Misfit
)

func exactIf(holds bool) Fit {
	if holds {
		return Exact
	}
	return Misfit
}

// Width returns the bytes of each cell of a leaf, or 0 if they vary.
func Width(t *column.Type) int {
	switch t.Kind {
	case column.Boolean:
		return 1
	case column.Float16:
		return 2
	case column.Null, column.Int8, column.Int16, column.Int32, column.Uint8, column.Uint16, column.Uint32, column.Float, column.Date:
		return 4
	case column.Int64, column.Uint64, column.Double, column.Timestamp:
		return 8
	case column.Time:
		if t.Unit == column.Millis {
			return 4
		}
		return 8
	case column.Int96, column.Interval:
		return 12
	case column.UUID:
		return 16
	case column.Decimal:
		return decimalWidth(t.Precision)
	default:
		return t.Length
	}
}

// Append appends v, which is not null, as a cell of the leaf t. That is Parquet's PLAIN encoding,
// but with a whole byte for a boolean. After a Misfit, what it has appended means nothing.
func Append(dst []byte, a *value.Arena, t *column.Type, v value.Value) ([]byte, Fit) {
	switch kind := v.Kind(); {
	case t.Kind == column.JSON:
		return withLength(value.AppendJSON(append(dst, 0, 0, 0, 0), v), len(dst)), Exact
	case kind == value.KindString && t.Kind.IsText():
		return appendText(dst, t, a.Str(v))
	case kind == value.KindNumber && t.Kind.IsNumber():
		return appendNumber(dst, t, v)
	case kind == value.KindBool && t.Kind == column.Boolean:
		if v.Truthy() {
			return append(dst, 1), Exact
		}
		return append(dst, 0), Exact
	case kind == value.KindObject && t.Kind == column.Interval:
		return appendInterval(dst, a, v)
	}
	return dst, Misfit
}

// AppendKey is Append for the key of a map, which is the JSON of any key that is not text.
func AppendKey(dst []byte, a *value.Arena, t *column.Type, key string) ([]byte, Fit) {
	if t.Kind.IsText() {
		return appendText(dst, t, key)
	}
	v, err := a.Parse(key)
	if err != nil || v.Kind() == value.KindNull || string(value.AppendJSON(a.Buffer(), v)) != key {
		return dst, Misfit
	}
	return Append(dst, a, t, v)
}

// withLength fills in the four bytes at start with the length of what follows them.
func withLength(dst []byte, start int) []byte {
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

func appendText(dst []byte, t *column.Type, text string) ([]byte, Fit) {
	switch t.Kind {
	case column.String, column.Enum:
		return append(binary.LittleEndian.AppendUint32(dst, uint32(len(text))), text...), Exact
	case column.Date:
		days, rest, ok := cutDate(text)
		return binary.LittleEndian.AppendUint32(dst, uint32(days)), exactIf(ok && rest == "" && days == int64(int32(days)))
	case column.Time:
		return appendTime(dst, t, text)
	case column.Timestamp, column.Int96:
		return appendTimestamp(dst, t, text)
	case column.UUID:
		return appendUUID(dst, text)
	default:
		return appendBinary(dst, t.Length, text)
	}
}

func appendBinary(dst []byte, length int, text string) ([]byte, Fit) {
	start := len(dst)
	if length > 0 {
		dst, err := base64.StdEncoding.AppendDecode(dst, value.Bytes(text))
		return dst, exactIf(err == nil && len(dst)-start == length)
	}
	dst, err := base64.StdEncoding.AppendDecode(append(dst, 0, 0, 0, 0), value.Bytes(text))
	return withLength(dst, start), exactIf(err == nil)
}

func appendUUID(dst []byte, text string) ([]byte, Fit) {
	if len(text) != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return dst, Misfit
	}
	for _, part := range [...]string{text[:8], text[9:13], text[14:18], text[19:23], text[24:]} {
		longer, err := hex.AppendDecode(dst, value.Bytes(part))
		if err != nil {
			return dst, Misfit
		}
		dst = longer
	}
	return dst, Exact
}

func appendInterval(dst []byte, a *value.Arena, v value.Value) ([]byte, Fit) {
	for _, key := range [...]string{"months", "days", "milliseconds"} {
		part, _ := a.Get(v, key)
		if part.Kind() != value.KindNumber {
			return dst, Misfit
		}
		n, negative, ok := wholeNumber(part)
		if !ok || negative || n > math.MaxUint32 {
			return dst, Misfit
		}
		dst = binary.LittleEndian.AppendUint32(dst, uint32(n))
	}
	return dst, exactIf(a.Len(v) == 3)
}
