package parquet

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// ReadRows opens a file, and gives visit what is needed of each row, as [File.ReadRows] does.
func ReadRows(ctx context.Context, source io.ReaderAt, size int64, needs *reach.Set, visit func(value.Value) error) error {
	f, err := Open(source, size, 0)
	if err != nil {
		return err
	}
	return f.ReadRows(ctx, Options{Needs: needs, EndRow: f.rows, Remote: true}, visit)
}

// ReadRows gives visit one row after another, on the calling goroutine. A row is valid during its call.
// The first error ends the reading, as does a bad row.
func (f *File) ReadRows(ctx context.Context, o Options, visit func(value.Value) error) error {
	var builder *vector.Builder
	err := f.ReadBatches(ctx, o, func(batch *vector.Batch) error {
		if builder == nil {
			builder = vector.NewBuilder(batch.Table.Root)
		}
		return builder.Each(batch, batch.Rows, func(_ int, row value.Value) error { return visit(row) })
	})
	if bad, ok := errors.AsType[*vector.BadRow](err); ok {
		return &Error{bad.Error(), bad}
	}
	return asError(err)
}

// ReadBatches is ReadRows, for rows as columns.
func (f *File) ReadBatches(ctx context.Context, o Options, visit func(*vector.Batch) error) error {
	o.BlockSize = cmp.Or(o.BlockSize, 4<<20)
	s, err := f.newScan(o)
	if err != nil {
		return err
	}
	defer s.close()
	r := batchReader{done: ctx.Done()}
	for ctx.Err() == nil {
		b, err := s.next(r.done)
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			return nil
		} else if err != nil {
			return err
		}
		r.reset(b)
		for batch := r.next(); batch != nil; batch = r.next() {
			if err := visit(batch); err != nil {
				return err
			}
		}
		b.finish()
	}
	return context.Cause(ctx)
}

// asError gives damage that was found while rows were put together the type of any other.
func asError(err error) error {
	if damage, ok := errors.AsType[*vector.Damage](err); ok {
		return damaged("%v", damage)
	}
	return err
}

// ReadFooter returns all that the footer of a file says.
func ReadFooter(source io.ReaderAt, size int64) (*format.FileMetaData, error) {
	encoded, err := (&File{source: source}).readFooter(size, input.TailSize, maxFooter)
	if err != nil {
		return nil, err
	}
	meta := new(format.FileMetaData)
	if _, err := decodeThrift(encoded, meta); err != nil {
		return nil, damaged("its footer cannot be decoded: %v", err)
	}
	return meta, nil
}
