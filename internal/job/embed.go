package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/stream"
)

// EmbedVariables replaces each variable of d that names an input with the text of its records, each
// spelled as it was, so that d can be run where that input is not. The error is a *[VariableError].
func EmbedVariables(ctx context.Context, d *Definition, s Setup) error {
	d.Named = slices.Clone(d.Named)
	for i, arg := range d.Named {
		if arg.Input == "" {
			continue
		}
		err := readRecords(ctx, arg, d, s, reach.All(), func(ctx context.Context, blocks stream.Stream[*format.Block]) error {
			array := arrayText{loader: format.Loader{Done: ctx.Done()}}
			array.text.WriteByte('[')
			err := blocks(ctx, array.add)
			array.text.WriteByte(']')
			d.Named[i] = Argument{Name: arg.Name, JSON: array.text.String()}
			return err
		})
		if err != nil {
			return &VariableError{arg.Name, err}
		}
	}
	return nil
}

// readRecords gives use the blocks of a variable, and gives them again if that turns out to be necessary.
// The input may be anything that d.Inputs can hold. Of d, only what describes CSV and the machine counts:
// its format, encoding and limits are about the job's own inputs.
func readRecords(ctx context.Context, arg Argument, d *Definition, s Setup, needs *reach.Set, use func(context.Context, stream.Stream[*format.Block]) error) error {
	inner := d.inner(".")
	inner.Output = os.DevNull
	s = Setup{Store: s.Store, Identities: s.Identities, Stdin: s.Stdin, Warn: s.Warn, Notify: s.Notify, Memory: s.Memory, MaxSpool: s.MaxSpool}
	if arg.Input == "" {
		inner.Each, s.Stdin = ".", strings.NewReader(arg.JSON)
	} else {
		inner.Inputs, inner.Separator, inner.NoHeader, inner.SkipLines = []string{arg.Input}, d.Separator, d.NoHeader, d.SkipLines
		inner.Strings, inner.ColumnTypes, inner.Missing, inner.Decimal = d.Strings, d.ColumnTypes, d.Missing, d.Decimal
	}
	j, err := Compile(inner, Access{})
	if err != nil {
		return err
	}
	j.needed, j.variable = needs, &arrayVariable{name: arg.Name, of: d}
	_, err = j.withTables(ctx, s.withDefaults(), func(ctx context.Context, s Setup) (Result, error) {
		held := j.NewSpool(s)
		defer held.Close()
		source, err := j.newList(ctx, s, held)
		if err != nil {
			return Result{}, err
		}
		reader := j.newReader(s, sizes{block: plainBlock}, held)
		defer reader.Close()
		err = use(ctx, reader.Blocks(source.Files(input.Position{})))
		return Result{}, cmp.Or(source.Close(), err)
	})
	return err
}

// An arrayText gathers the records of blocks.
type arrayText struct {
	loader format.Loader
	text   strings.Builder
	record []byte
	lines  int64 // of the present file, before the present block
}

func (a *arrayText) add(b *format.Block) error {
	lines, err := a.loader.Visit(b, a)
	b.Delivered()
	a.lines += int64(lines)
	if b.EndFile {
		a.lines = 0
	}
	return err
}

// Records implements format.Visitor.
func (a *arrayText) Records(b *format.Batch) error {
	for i := range b.Len() {
		a.record = b.AppendJSON(a.record[:0], i)
		if a.text.Len()+len(a.record)+len(",]") > scan.MaxText {
			return b.Block.File.Failure(errors.New("the records come to more than 2 GiB"))
		}
		if a.text.Len() > len("[") {
			a.text.WriteByte(',')
		}
		a.text.Write(a.record)
	}
	return nil
}

// Bad implements format.Visitor.
func (a *arrayText) Bad(bad *format.BadRecord) error { return bad.Resolve(a.lines) }

// A VariableError is a failure to read the records of a variable.
type VariableError struct {
	Name string
	Err  error
}

func (e *VariableError) Error() string { return fmt.Sprintf("$%s: %v", e.Name, e.Err) }

func (e *VariableError) Unwrap() error { return e.Err }
