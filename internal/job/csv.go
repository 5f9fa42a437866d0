package job

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/format/csv"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/comparison"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/option"
)

// csvFormats returns the formats of CSV and TSV input, in the order in which they claim files.
func (j *Job) csvFormats() []*csv.Format {
	switch d := &j.Definition; {
	case d.From == format.NameCSV || d.From == format.NameTSV:
		return []*csv.Format{j.csvFormat(d.From, "")}
	case d.From != "" || d.RawInput || d.Each != "" || d.Stream:
		return nil
	}
	return []*csv.Format{j.csvFormat(format.NameCSV, format.NameCSV), j.csvFormat(format.NameTSV, format.NameTSV)}
}

// csvFormat returns CSV or TSV, for the files with this ending, or for all if it is "".
func (j *Job) csvFormat(name, ending format.Name) *csv.Format {
	d := &j.Definition
	o := csv.ReadOptions{
		SkipLines: d.SkipLines, NoHeader: d.NoHeader, Strings: d.Strings, Missing: d.Missing, Growing: d.Follow,
		ColumnTypes: map[string]csv.Type{},
	}
	if d.Separator != "" {
		o.Separator = d.Separator[0]
	} else if name == format.NameTSV {
		o.Separator = '\t'
	}
	if d.Decimal != "" {
		o.Decimal = d.Decimal[0]
	}
	for column, columnType := range d.ColumnTypes {
		o.ColumnTypes[column] = csv.Type(columnType)
	}
	if j.schema != nil {
		if columns := j.schema.Columns(); columns != nil {
			o.Schema = &columns.Root
		}
	}
	// A run that meets no table does not work these out.
	needs, uses := sync.OnceValue(j.needs), sync.OnceValue(j.columnUses)
	o.Wanted = func(column string) bool { return needs().Field(column) != nil }
	o.Uses = func(column string) csv.Uses { return uses()[column] }
	return &csv.Format{ReadOptions: o, Ending: ending}
}

// MayReadAsCSV reports whether an input of this name, or a member of it, may be read as CSV or TSV.
func (j Job) MayReadAsCSV(name string) bool {
	isArchive := slices.ContainsFunc(strings.Split(strings.ToLower(path.Base(name)), "."), func(part string) bool { return part == "tar" || part == "tgz" })
	return slices.ContainsFunc(j.csvFormats(), func(f *csv.Format) bool { return f.Ending == "" || f.Ending == format.ByEnding(name) || isArchive })
}

// comparisons returns where the programs compare a field of the records with a constant.
func (j *Job) comparisons() []comparison.Comparison {
	if j.variable != nil {
		return j.variable.comparisons()
	}
	d, given := &j.Definition, comparison.Record
	switch {
	case d.Slurp && d.NullInput:
		given = comparison.NullAndArray
	case d.Slurp:
		given = comparison.Records
	case d.NullInput:
		given = comparison.Null
	}
	all := j.main.Comparisons(given)
	for i, tee := range j.tees {
		given = comparison.Record
		if j.plans.tees[i] != nil {
			given = comparison.Null
		}
		all = append(all, tee.Comparisons(given)...)
	}
	return all
}

// columnUses returns what the programs do with each column, as far as that depends on its type.
func (j *Job) columnUses() map[string]csv.Uses {
	columns := map[string]csv.Uses{}
	for _, c := range j.comparisons() {
		if (c.Field.Index >= 0) != j.Definition.NoHeader {
			continue
		}
		name, constant := c.Field.Key, csv.Text
		if c.Field.Index >= 0 {
			name = csv.UnnamedColumn(c.Field.Index)
		}
		if c.Constant == value.KindNumber {
			constant = csv.Number
		}
		uses := columns[name]
		switch {
		case c.Use == comparison.Added:
			uses.Added = true
		case c.Use == comparison.Ordered:
			uses.Ordered = true
		case !slices.Contains(uses.ComparedWith, constant):
			uses.ComparedWith = append(uses.ComparedWith, constant)
		}
		columns[name] = uses
	}
	return columns
}

// checkCSV refuses the options of CSV input that cannot work.
func (d *Definition) checkCSV() error {
	switch {
	case d.Separator != "" && (len(d.Separator) > 1 || !csv.ValidSeparator(d.Separator[0])):
		return fault.Usagef("%v takes one ASCII character other than a quote or a line end, not %q", option.Separator, d.Separator)
	case d.Decimal != "" && d.Decimal != "." && d.Decimal != ",":
		return fault.Usagef("%v takes a point or a comma, not %q", option.Decimal, d.Decimal)
	}
	for _, column := range slices.Sorted(maps.Keys(d.ColumnTypes)) {
		if given := d.ColumnTypes[column]; !csv.Type(given).Known() {
			return fault.Usagef("%v: a column is a string, a number or a boolean, not %q", option.ColumnTypes.With(column), given)
		}
	}
	return nil
}

// comparisons returns where the job's program compares a field of those records with a constant.
func (v *arrayVariable) comparisons() []comparison.Comparison {
	var o jq.Options
	for _, arg := range v.of.Named {
		var known value.Value
		if !strings.HasPrefix(arg.JSON, "[") { // an array may be large
			known, _ = value.Parse(value.Bytes(arg.JSON)) // compiling the job reports any error
		}
		o.Named = append(o.Named, value.Member{Key: arg.Name, Value: known})
	}
	program, err := jq.Compile(". as $"+v.name+" | null | ("+v.of.Program+"\n)", o)
	if err != nil {
		return nil // it imports modules, or compiling the job will report the error
	}
	return program.Comparisons(comparison.OnlyRecords)
}
