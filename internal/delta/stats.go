package delta

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/format/parquet"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/view"
)

const (
	// indexedColumns is how many columns have statistics, unless the table says otherwise.
	indexedColumns = 32
	// boundLength is how many characters of a string a bound keeps.
	boundLength = 32
)

type footer = format.FileMetaData

func (t *Table) readFooter(ctx context.Context, name string) (f *footer, err error) {
	err = t.store.WithOffsets(ctx, name, 0, func(source io.ReaderAt, size int64) error {
		f, err = parquet.ReadFooter(source, size)
		if err != nil {
			return fmt.Errorf("%s: %w", store.Display(name), err)
		}
		return nil
	})
	return f, err
}

func (p *proposal) readFooters(ctx context.Context) error {
	p.footers = make([]*footer, len(p.change.Add))
	indexes := make([]int, len(p.footers))
	for i := range indexes {
		indexes[i] = i
	}
	return catalog.Each(ctx, indexes, func(i int) (err error) {
		p.footers[i], err = p.table.readFooter(ctx, p.table.dir+p.change.Add[i].Name)
		return err
	})
}

// storedRows returns the number of rows that the statistics of a file give.
func storedRows(stats string) (rows int64, known bool) {
	var arena value.Arena
	parsed, err := arena.Parse(stats)
	if count := lookUp(&arena, parsed, "numRecords"); err == nil && count.Kind() == value.KindNumber {
		return int64(count.Float()), true
	}
	return 0, false
}

// A statsTree is one of the statistics of a file, nested as the columns are.
type statsTree map[string]any

func (t statsTree) set(path []string, v any) {
	for _, name := range path[:len(path)-1] {
		if t[name] == nil {
			t[name] = statsTree{}
		}
		t = t[name].(statsTree)
	}
	t[path[len(path)-1]] = v
}

// statsOf returns the log's statistics for a new file, which sum up those of its row groups.
func (s *Snapshot) statsOf(f *footer) string {
	stats := struct {
		NumRecords int64     `json:"numRecords"`
		MinValues  statsTree `json:"minValues,omitzero"`
		MaxValues  statsTree `json:"maxValues,omitzero"`
		NullCount  statsTree `json:"nullCount"`
	}{f.NumRows, statsTree{}, statsTree{}, statsTree{}}
	room, err := strconv.Atoi(s.metadata.Configuration["delta.dataSkippingNumIndexedCols"])
	if err != nil {
		room = indexedColumns
	}
	allBounded := true
	for i := 0; len(f.RowGroups) > 0 && i < len(f.RowGroups[0].Columns) && room != 0; i++ {
		path := f.RowGroups[0].Columns[i].MetaData.PathInSchema
		c, isLeaf := s.schema.leafAt(path)
		if !isLeaf {
			continue
		}
		room--
		var span span
		for _, group := range f.RowGroups {
			span.add(c, &group.Columns[i].MetaData)
		}
		stats.NullCount.set(path, span.nulls)
		if least, greatest, ok := span.bounds(c); ok {
			stats.MinValues.set(path, least)
			stats.MaxValues.set(path, greatest)
		} else if span.nulls < f.NumRows && c.Type != view.Binary { // for which no writer gives bounds
			allBounded = false
		}
	}
	if !allBounded { // delta-rs passes over a file that has bounds, but none for the column that it filters by
		stats.MinValues, stats.MaxValues = nil, nil
	}
	text, _ := json.Marshal(stats) // bounds gives only what JSON can hold
	return string(text)
}

// leafAt returns the column at a path through structs, if it has no columns within it.
func (s *schema) leafAt(path []string) (view.Column, bool) {
	c := view.Column{Type: view.Struct, Children: s.view.Columns}
	for _, name := range path {
		i := slices.IndexFunc(c.Children, func(child view.Column) bool { return child.Stored == name })
		if c.Type != view.Struct || i < 0 {
			return c, false
		}
		c = c.Children[i]
	}
	return c, c.Children == nil
}

// A span gathers the statistics of one column over row groups.
type span struct {
	nulls           int64
	unbounded       bool
	least, greatest *bound
}

// A bound is a value in the form in which its type is ordered: a whole number, a float or a text.
type bound struct {
	whole *big.Int
	float float64
	text  string
}

func (b *bound) less(other *bound) bool {
	if b.whole != nil {
		return b.whole.Cmp(other.whole) < 0
	}
	return b.float < other.float || b.text < other.text
}

func (s *span) add(c view.Column, chunk *format.ColumnMetaData) {
	stats := &chunk.Statistics
	s.nulls += stats.NullCount
	if stats.NullCount == chunk.NumValues {
		return
	}
	least, greatest := decodeBound(c.Type, chunk.Type, stats.MinValue), decodeBound(c.Type, chunk.Type, stats.MaxValue)
	if least == nil || greatest == nil {
		s.unbounded = true
		return
	}
	if s.least == nil || least.less(s.least) {
		s.least = least
	}
	if s.greatest == nil || s.greatest.less(greatest) {
		s.greatest = greatest
	}
}

// decodeBound reads a value as Parquet's statistics hold it. It returns nil if there is none of use.
func decodeBound(t view.Type, physical format.Type, raw []byte) *bound {
	switch {
	case raw == nil:
		return nil
	case t == view.String:
		return &bound{text: string(raw)}
	case physical == format.Boolean && len(raw) == 1:
		return &bound{whole: big.NewInt(int64(raw[0]))}
	case physical == format.Int32 && len(raw) == 4:
		return &bound{whole: big.NewInt(int64(int32(binary.LittleEndian.Uint32(raw))))}
	case physical == format.Int64 && len(raw) == 8:
		return &bound{whole: big.NewInt(int64(binary.LittleEndian.Uint64(raw)))}
	case physical == format.Float && len(raw) == 4:
		return &bound{float: float64(math.Float32frombits(binary.LittleEndian.Uint32(raw)))}
	case physical == format.Double && len(raw) == 8:
		return &bound{float: math.Float64frombits(binary.LittleEndian.Uint64(raw))}
	case t == view.Decimal && len(raw) > 0:
		whole := new(big.Int).SetBytes(raw)
		if raw[0] >= 0x80 { // it is in two's complement
			whole.Sub(whole, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
		}
		return &bound{whole: whole}
	}
	return nil
}

// bounds returns the least and the greatest value as the log spells them, rounded outward.
func (s *span) bounds(c view.Column) (least, greatest any, ok bool) {
	if c.Type == view.JSON { // whose text begins with a character of ASCII
		return "", "\x7f", true
	} else if s.unbounded || s.least == nil {
		return nil, nil, false
	}
	low, high := s.least, s.greatest
	switch c.Type {
	case view.Boolean:
		return low.whole.Sign() != 0, high.whole.Sign() != 0, true
	case view.Byte, view.Short, view.Integer, view.Long:
		return low.whole, high.whole, true
	case view.Float, view.Double:
		return low.float, high.float, !math.IsInf(low.float, 0) && !math.IsInf(high.float, 0) && low.float <= high.float
	case view.Decimal:
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(c.Scale)), nil)
		spell := func(b *bound) json.Number {
			return json.Number(new(big.Rat).SetFrac(b.whole, unit).FloatString(c.Scale))
		}
		return spell(low), spell(high), true
	case view.String:
		above, ok := textAbove(high.text)
		return firstCharacters(low.text), above, ok
	case view.Date:
		const secondsADay = 24 * 60 * 60
		return spellTimes(time.Unix(low.whole.Int64()*secondsADay, 0), time.Unix(high.whole.Int64()*secondsADay, 0), time.DateOnly)
	case view.Timestamp, view.TimestampNTZ:
		layout := strings.Replace(timeLayout(c.Type), ".000000", ".000", 1)
		return spellTimes(time.UnixMicro(low.whole.Int64()), time.UnixMicro(high.whole.Int64()).Add(time.Millisecond-time.Microsecond), layout)
	}
	return nil, nil, false
}

func spellTimes(first, last time.Time, layout string) (_, _ any, ok bool) {
	first, last = first.UTC(), last.UTC()
	return first.Format(layout), last.Format(layout), first.Year() >= 1 && last.Year() <= 9999
}

// firstCharacters returns the start of text, as far as it is valid and no longer than a bound.
func firstCharacters(text string) string {
	end := 0
	for range boundLength {
		r, size := utf8.DecodeRuneInString(text[end:])
		if r == utf8.RuneError && size <= 1 {
			break
		}
		end += size
	}
	return text[:end]
}

// textAbove returns a short text that is not less than text, if there is one.
func textAbove(text string) (string, bool) {
	start := []rune(firstCharacters(text))
	if string(start) == text {
		return text, true
	}
	for i := len(start) - 1; i >= 0; i-- {
		if utf8.ValidRune(start[i] + 1) {
			return string(append(start[:i], start[i]+1)), true
		}
	}
	return "", false
}
