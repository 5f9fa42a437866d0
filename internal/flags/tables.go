package flags

import (
	"math"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/schema"
)

func (o *Options) tableFlags() []Flag {
	d := &o.Definition
	return []Flag{
		{Name: "from", Values: format.Names, Help: "read every input in this format, whatever its ending", Set: formatName(&d.From)},
		{Name: "to", Values: format.Names, Help: "write the output in this format, whatever its ending", Set: formatName(&d.To)},
		{Name: "separator", Values: "CHAR", Help: `what parts the cells of CSV input, such as ';' or '\t' (default: as in the header)`,
			Set: o.setSeparator},
		{Name: "no-header", Help: "CSV input has no header, and its rows are arrays", Set: Switch(&d.NoHeader)},
		{Name: "skip-lines", Values: "N", Help: "CSV input has N lines above its header",
			Set: func(v []string) error {
				d.SkipLines = new(int)
				return Number(d.SkipLines, 0, math.MaxInt)(v)
			}},
		{Name: "strings", Help: "keep every cell of CSV input as text", Set: Switch(&d.Strings)},
		{Name: "keep-formulas", Help: "write text such as =A1 to CSV without a leading '", Set: Switch(&d.KeepFormulas)},
		{Name: "schema", Values: "FILE", Help: "each record must fit this JSON Schema, which also types CSV input", Set: schemaFile(&d.Schema)},
		{Name: "out-schema", Values: "FILE", Help: "each result must fit this JSON Schema, which also gives a table's columns",
			Set: schemaFile(&d.OutSchema)},
	}
}

func formatName(p *format.Name) func([]string) error {
	return func(v []string) error {
		*p = format.Name(v[0])
		return nil
	}
}

func schemaFile(p **schema.Source) func([]string) error {
	return func(v []string) (err error) {
		*p, err = schema.Read(v[0])
		return err
	}
}

// setSeparator also takes the spellings of a tab, which is hard to type in a shell.
func (o *Options) setSeparator(v []string) error {
	if v[0] == `\t` || v[0] == "tab" {
		v = []string{"\t"}
	}
	return Text(&o.Definition.Separator)(v)
}
