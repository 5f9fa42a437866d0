package csv

import "github.com/weir-streams/weir/internal/shape"

// ReadOptions say how to read a table. The zero value suits most.
type ReadOptions struct {
	Separator byte     // 0 takes it from the file
	Decimal   byte     // the decimal mark; 0 takes it from the file
	SkipLines *int     // before the header; nil looks for the header
	NoHeader  bool     // rows are arrays
	Strings   bool     // every cell is text, unless its column is given a type
	Missing   []string // cells that are null in every column
	Growing   bool     // the files are followed, so that no row is known to be the last

	ColumnTypes map[string]Type
	// Schema, if not nil, is an object whose members give the types that columns of their names may
	// have. It comes before ColumnTypes.
	Schema *shape.Node
	// Wanted, if not nil, tells the columns that records need to have.
	Wanted func(name string) bool
	// Uses, if not nil, tells what the programs do with a column.
	Uses func(name string) Uses

	declared map[string]shape.Types // what Schema allows each column, if it rules anything out
}

// Uses are the things that a program does with a column, and whose outcome depends on the column's type.
type Uses struct {
	ComparedWith   []Type // those of the constants
	Added, Ordered bool
}

const (
	numbers  = shape.Integer | shape.Fraction
	anyPlain = shape.Null | shape.Bool | numbers | shape.String
)

// indexSchema fills in declared.
func (o *ReadOptions) indexSchema() {
	if o.Schema == nil || o.NoHeader || o.Strings {
		return
	}
	o.declared = map[string]shape.Types{}
	for _, field := range o.Schema.Fields {
		switch types := field.Types; {
		case types == 0 || types&anyPlain == anyPlain:
		case types&shape.String == 0:
			o.declared[field.Key] = types | shape.Null
		default:
			o.declared[field.Key] = types
		}
	}
}

func (o *ReadOptions) wants(name string) bool { return o.NoHeader || o.Wanted == nil || o.Wanted(name) }

// infers reports whether a column takes its type from its cells.
func (o *ReadOptions) infers(name string) bool {
	return o.declared[name] == 0 && o.ColumnTypes[name] == untyped && !o.Strings
}

// keepsText reports whether the options keep the cells of a column from being numbers.
func (o *ReadOptions) keepsText(name string) bool {
	if types := o.declared[name]; types != 0 {
		return types&numbers == 0
	}
	return !o.infers(name) && o.ColumnTypes[name] != Number
}

func (o *ReadOptions) uses(name string) Uses {
	if o.Uses == nil || o.declared[name] != 0 {
		return Uses{}
	}
	return o.Uses(name)
}
