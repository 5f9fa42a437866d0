package column

import (
	"bytes"
	"cmp"
	"encoding/json"
)

// Geo is one column's part of the "geo" metadata of a GeoParquet file.
type Geo struct {
	Version string          `json:"version,omitempty"`
	Primary bool            `json:"primary,omitempty"`
	Column  json.RawMessage `json:"column"` // an object: the encoding, the reference system, the bounds
}

// geoMetadata is the "geo" metadata of a file.
type geoMetadata struct {
	Version string                     `json:"version,omitempty"`
	Primary string                     `json:"primary_column"`
	Columns map[string]json.RawMessage `json:"columns"`
}

// ParseGeo returns what a file's "geo" metadata says of each column, or nothing if it is not valid.
func ParseGeo(metadata string) map[string]*Geo {
	var file geoMetadata
	if json.Unmarshal([]byte(metadata), &file) != nil {
		return nil
	}
	columns := map[string]*Geo{}
	for name, text := range file.Columns {
		var compact bytes.Buffer
		if json.Compact(&compact, text) == nil && text[0] == '{' {
			columns[name] = &Geo{Version: file.Version, Primary: name == file.Primary, Column: compact.Bytes()}
		}
	}
	return columns
}

// GeoMetadata returns the "geo" metadata for a file of such rows, or "" if it has no geometry.
func GeoMetadata(row *Type) string {
	file := geoMetadata{Columns: map[string]json.RawMessage{}}
	first := ""
	for _, f := range row.Fields {
		if geo := f.Type.Geo; geo != nil {
			file.Version, file.Columns[f.Name], first = max(file.Version, geo.Version), geo.within(row), cmp.Or(first, f.Name)
			if geo.Primary {
				file.Primary = cmp.Or(file.Primary, f.Name)
			}
		}
	}
	if len(file.Columns) == 0 {
		return ""
	}
	file.Primary = cmp.Or(file.Primary, first)
	text, _ := json.Marshal(file) // its parts were read as JSON
	return string(text)
}

// within returns g.Column for a file of such rows. A covering names another column, and goes if that has gone.
func (g *Geo) within(row *Type) json.RawMessage {
	var column struct {
		Covering struct{ Bbox map[string][]string }
	}
	covered := json.Unmarshal(g.Column, &column) == nil
	for _, path := range column.Covering.Bbox {
		covered = covered && len(path) == 2 && row.Field(path[0]) != nil && row.Field(path[0]).Field(path[1]) != nil
	}
	if covered {
		return g.Column
	}
	return g.edited(func(members map[string]json.RawMessage) { delete(members, "covering") }).Column
}

// General returns g, which may be nil, without what holds only for the rows that it was written for.
func (g *Geo) General() *Geo {
	if g == nil {
		return nil
	}
	return g.edited(func(members map[string]json.RawMessage) {
		delete(members, "bbox")
		delete(members, "orientation")
		members["geometry_types"] = json.RawMessage("[]") // which stands for any
	})
}

func (g *Geo) edited(edit func(members map[string]json.RawMessage)) *Geo {
	members := map[string]json.RawMessage{}
	if json.Unmarshal(g.Column, &members) != nil || members == nil {
		return g
	}
	edit(members)
	text, _ := json.Marshal(members) // its parts were read as JSON
	return &Geo{Version: g.Version, Primary: g.Primary, Column: text}
}

func (g *Geo) equal(other *Geo) bool {
	if g == nil || other == nil {
		return g == other
	}
	return g.Version == other.Version && g.Primary == other.Primary && bytes.Equal(g.Column, other.Column)
}

// joinGeo returns what holds for the rows of both, which is nothing if their reference systems differ.
func joinGeo(a, b *Geo) *Geo {
	if a.equal(b) {
		return a
	}
	if a == nil || b == nil || !bytes.Equal(a.General().Column, b.General().Column) {
		return nil
	}
	return a.General()
}
