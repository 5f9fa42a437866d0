package job

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/format/csv"
	"github.com/weir-streams/weir/internal/format/parquet"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/shape"
)

// tableFormats returns the formats with columns, which come before JSON in claiming a file.
func (j *Job) tableFormats(s Setup) []format.Format {
	d, tables := &j.Definition, s.tables
	if tables == nil {
		tables = j.newTables(s, nil)
	}
	var separated []format.Format
	for _, f := range tables.Formats() {
		separated = append(separated, f)
	}
	switch {
	case d.From == format.NameCSV || d.From == format.NameTSV:
		return separated
	case d.From.IsParquet():
		return []format.Format{j.parquetFormat()}
	case d.From != "":
		return nil
	case d.Each != "" || d.Stream:
		return []format.Format{&parquet.Input{Refusal: option.Errorf("%v and %v look into JSON text", option.Each, option.Stream)}}
	}
	return append([]format.Format{j.parquetFormat()}, separated...)
}

func (j *Job) parquetFormat() *parquet.Input {
	d := &j.Definition
	in := &parquet.Input{Needs: sync.OnceValue(j.needs), Always: d.From.IsParquet(), MaxWindow: d.MaxWindow}
	// The records of a variable may reach an output of the job that has it.
	in.Marks = j.variable != nil || j.writesParquet()
	if d.Follow && j.table == nil {
		in.Refusal = errParquetGrows
	}
	if d.Rejects != "" {
		in.Needs = reach.All // a reject has the whole row
	}
	return in
}

func (j *Job) writesParquet() bool {
	return slices.ContainsFunc(j.targets(), func(t target) bool { return t.format == format.NameParquet })
}

// WritesParquet reports whether the output with this name is Parquet.
func (d *Definition) WritesParquet(name string) bool {
	return slices.ContainsFunc((&Job{Definition: *d}).targets(), func(t target) bool { return t.name == name && t.format == format.NameParquet })
}

// newTable returns the table that a target is written as, or nil if it is not one. If live, someone
// reads the output as it is written.
func (j *Job) newTable(t target, live bool) (table.Table, error) {
	d := &j.Definition
	o := table.Options{SortKeys: t.printer.Format.SortKeys, Compression: t.compression(), Workers: d.workers()}
	if t.role == roleMain && j.outSchema != nil {
		o.Columns = j.outSchema.Columns()
	}
	given, err := d.givenTypes(t)
	if err != nil {
		return nil, err
	}
	switch t.format {
	case format.NameCSV, format.NameTSV:
		text := csv.WriteOptions{Separator: ',', KeepFormulas: d.KeepFormulas, Exact: lake.IsName(t.name), SortKeys: o.SortKeys}
		if t.format == format.NameTSV {
			text.Separator = '\t'
		}
		o.FirstResult = live
		return table.NewText(func(s *shape.Shape) (table.Layout, error) { return csv.NewLayout(s, text), nil }, o)
	case format.NameParquet:
		return table.NewParquet(table.ParquetOptions{Pages: t.pages(), Given: given, Delta: t.delta}, o), nil
	default:
		return nil, nil
	}
}

// checkFormat refuses a name that is not among those that its option takes.
func checkFormat(name format.Name, choices []string) error {
	if name == "" || slices.Contains(choices, string(name)) {
		return nil
	}
	return fault.Usagef("%q is not a format: one of %s", name, strings.Join(choices, ", "))
}

// checkTables refuses the options of tables that cannot work.
func (j *Job) checkTables() error {
	d := &j.Definition
	if err := cmp.Or(checkFormat(d.From, option.FromFormats), checkFormat(d.To, option.ToFormats)); err != nil {
		return err
	}
	switch {
	case d.From != "" && d.RawInput:
		return fault.Usagef("%v cannot be combined with %v, which reads every input as lines", option.From, option.RawInput)
	case d.From.IsTable() && (d.Each != "" || d.Stream):
		return fault.Usagef("%v and %v look into JSON text, so they cannot be combined with %v %s", option.Each, option.Stream, option.From, d.From)
	case d.To.IsTable() && (d.JoinOutput || d.NULOutput):
		return fault.Usagef("%v and %v write text, so they cannot be combined with %v %s", option.JoinOutput, option.NULOutput, option.To, d.To)
	}
	return d.checkCSV()
}
