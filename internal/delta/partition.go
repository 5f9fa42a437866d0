package delta

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/view"
)

// How weir's Parquet reader spells times of microseconds.
const (
	localTime = "2006-01-02T15:04:05.000000"
	utcTime   = localTime + "Z"
)

// A partition is the values that all rows of some files have in the table's partition columns.
type partition struct {
	fields []view.Field
	// folders is the path that weir would give it, whatever paths its files have.
	folders string
}

// partitions makes one partition of each spelling of partitionValues. It serves one goroutine.
type partitions struct {
	keys  []view.Column
	known map[string]*partition
}

func (s *schema) newPartitions() *partitions {
	return &partitions{keys: s.keys, known: map[string]*partition{}}
}

// of returns the partition of a file, which is shared and must not be changed.
func (ps *partitions) of(f *fileAction) (*partition, error) {
	if p := ps.known[string(f.PartitionValues)]; p != nil {
		return p, nil
	}
	var texts map[string]string // null comes out as the empty string, which stands for null too
	if len(ps.keys) > 0 && json.Unmarshal(f.PartitionValues, &texts) != nil {
		return nil, fmt.Errorf("its Delta log gives no partition for %s", f.Path)
	}
	p := new(partition)
	for _, key := range ps.keys {
		text, found := texts[key.Stored]
		for name, other := range texts {
			if !found && strings.EqualFold(name, key.Stored) {
				text = other
			}
		}
		field, ok := partitionField(key, text)
		if !ok {
			return nil, fmt.Errorf("its Delta log gives %s the partition value %q, which is no %s", f.Path, text, key.Type)
		}
		p.fields, p.folders = append(p.fields, field), p.folders+folderOf(field)
	}
	ps.known[string(f.PartitionValues)] = p
	return p, nil
}

// partitionField reads the log's text for a value, and spells it as if a file had stored it.
func partitionField(key view.Column, text string) (_ view.Field, ok bool) {
	literal := func(json string, ok bool) (view.Field, bool) { return view.Field{Name: key.Name, JSON: json}, ok }
	if text == "" {
		return literal("null", true)
	}
	switch key.Type {
	case view.String, view.Void: // another engine may have given a value to a column that had only nulls
		return view.StringField(key.Name, text), true
	case view.Binary:
		return view.StringField(key.Name, base64.StdEncoding.EncodeToString([]byte(text))), true
	case view.Boolean:
		text = strings.ToLower(text)
		return literal(text, text == "true" || text == "false")
	case view.Byte, view.Short, view.Integer, view.Long:
		n, err := strconv.ParseInt(text, 10, 64)
		return literal(strconv.FormatInt(n, 10), err == nil)
	case view.Float, view.Double:
		f, err := strconv.ParseFloat(text, 64)
		return literal(spellFloat(f), err == nil)
	case view.Decimal:
		const longest = 100 // an exponent can ask for any amount of memory
		f, err := strconv.ParseFloat(text, 64)
		if err != nil || len(text) > longest || math.Abs(f) >= 1e38 {
			return literal("", false)
		} else if f == 0 {
			text = "0"
		}
		exact, ok := new(big.Rat).SetString(text)
		if !ok {
			return literal("", false)
		}
		return literal(exact.FloatString(key.Scale), true)
	case view.Date, view.Timestamp, view.TimestampNTZ:
		at, ok := parseTime(text)
		return view.StringField(key.Name, at.Format(timeLayout(key.Type))), ok
	}
	return literal("", false)
}

// spellFloat spells what is not finite as package scan reads it.
func spellFloat(f float64) string {
	switch {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	}
	return string(value.AppendJSON(nil, value.Float(f)))
}

func timeLayout(t view.Type) string {
	switch t {
	case view.Date:
		return time.DateOnly
	case view.TimestampNTZ:
		return localTime
	}
	return utcTime
}

// parseTime reads a date or a time in any of the log's spellings. A time with no zone was in that of
// its writer, which the log does not record, so it is taken as UTC.
func parseTime(text string) (_ time.Time, ok bool) {
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at.UTC(), true
		}
	}
	return time.Time{}, false
}

// folderOf returns the folder, with its slash, that weir gives the files with a field.
func folderOf(f view.Field) string {
	var text []byte // nil is null
	if f.JSON[0] == '"' {
		text = []byte(unquote(f.JSON))
	} else if f.JSON != "null" {
		text = []byte(f.JSON)
	}
	folder, err := catalog.DeltaEscapes.AppendFolder(nil, []byte(f.Name), text)
	if err != nil { // another engine has written a value that is too long for a folder
		return url.PathEscape(f.Name) + "=" + url.PathEscape(string(text)) + "/"
	}
	return string(folder)
}

func unquote(text string) (plain string) {
	_ = json.Unmarshal([]byte(text), &plain) // a Field holds valid JSON
	return plain
}

// partitionValues returns the log's spelling of the partition of a new file.
func (s *schema) partitionValues(fields []view.Field) (json.RawMessage, error) {
	texts := map[string]*string{}
	for i, key := range s.keys {
		text, _, err := partitionValue(key, fields[i].JSON)
		if err != nil {
			return nil, fault.Usagef("%v; have the program give all its values one type, as tostring does", err)
		}
		texts[key.Stored] = nil
		if text != "" {
			texts[key.Stored] = &text
		}
	}
	return json.Marshal(texts)
}

// partitionValue returns the log's text for a value, and the field that readers make of it. It refuses a value
// that would not read back as it was written.
func partitionValue(key view.Column, written string) (text string, read view.Field, _ error) {
	text, ok := partitionText(key.Type, written)
	read, readable := partitionField(key, text)
	switch {
	case !ok || !readable || !keeps(key.Type, written, read.JSON):
		return "", read, fmt.Errorf("the partition column %q is of the type %s, and cannot hold %s", key.Name, key.Type, written)
	case text == "" && key.Required:
		return "", read, fmt.Errorf("the partition column %q cannot be null", key.Name)
	}
	return text, read, nil
}

// partitionText returns the log's text for the JSON of a value, which is empty for null.
func partitionText(t view.Type, written string) (text string, ok bool) {
	if written == "null" || written == `""` {
		return "", true
	}
	if written[0] != '"' {
		return written, t != view.String && t != view.Binary
	}
	text = unquote(written)
	at, isTime := parseTime(text)
	switch t {
	case view.Binary:
		raw, err := base64.StdEncoding.DecodeString(text)
		return string(raw), err == nil && utf8.Valid(raw)
	case view.Date:
		return text, len(text) == len(time.DateOnly)
	case view.Timestamp:
		return at.Format(utcTime), isTime && at.Nanosecond()%1000 == 0
	case view.TimestampNTZ:
		return at.Format(time.DateTime + ".000000"), isTime && at.Nanosecond()%1000 == 0
	}
	return text, t == view.String
}

// keeps reports whether a number that was written is within the range of its column, and reads back equal.
func keeps(t view.Type, written, read string) bool {
	var err error
	switch t {
	case view.Byte:
		_, err = strconv.ParseInt(written, 10, 8)
	case view.Short:
		_, err = strconv.ParseInt(written, 10, 16)
	case view.Integer:
		_, err = strconv.ParseInt(written, 10, 32)
	case view.Float, view.Double:
		if n, notInteger := strconv.ParseInt(written, 10, 64); notInteger == nil {
			_, accuracy := new(big.Float).SetInt64(n).Float64()
			return accuracy == big.Exact
		}
	case view.Decimal:
		a, _ := strconv.ParseFloat(written, 64)
		b, _ := strconv.ParseFloat(read, 64)
		return a == b
	}
	return err == nil || read == "null"
}
