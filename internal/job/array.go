package job

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/scan"
)

// ReadArray returns the records of one input as the text of a JSON array, each spelled as it was.
// The name may be anything that d.Inputs can hold. Of d, only what describes CSV and the machine counts:
// its format, encoding and limits are about the job's own inputs.
func ReadArray(ctx context.Context, name string, d *Definition, s Setup) (string, error) {
	j, err := Compile(Definition{
		Program: ".", Output: os.DevNull, Inputs: []string{name}, MaxRecord: MostRecord,
		Separator: d.Separator, NoHeader: d.NoHeader, SkipLines: d.SkipLines, Strings: d.Strings,
		ColumnTypes: d.ColumnTypes, Missing: d.Missing, Decimal: d.Decimal,
		MaxWindow: d.MaxWindow, Workers: d.Workers, Memory: d.Memory, SpoolDir: d.SpoolDir,
	}, Access{})
	if err != nil {
		return "", err
	}
	var text string
	_, err = j.withTables(ctx, s.withDefaults(), func(ctx context.Context, s Setup) (_ Result, err error) {
		text, err = j.readArray(ctx, s)
		return Result{}, err
	})
	return text, err
}

func (j *Job) readArray(ctx context.Context, s Setup) (string, error) {
	held := j.newSpool(s)
	defer held.Close()
	source, err := j.newList(ctx, s, held)
	if err != nil {
		return "", err
	}
	reader := j.newReader(s, sizes{block: plainBlock}, held)
	defer reader.Close()

	array := arrayText{loader: format.Loader{Done: ctx.Done()}}
	array.text.WriteByte('[')
	err = reader.Blocks(source.Files(input.Position{}))(ctx, array.add)
	array.text.WriteByte(']')
	return array.text.String(), cmp.Or(source.Close(), err)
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
