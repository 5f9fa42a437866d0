package job

import (
	"context"
	"fmt"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/schema"
	"github.com/weir-streams/weir/internal/shape"
	"github.com/weir-streams/weir/internal/sink"
)

// newCheck returns the check of --schema for one goroutine.
func (j *Job) newCheck() format.Check {
	checker := j.schema.NewChecker(nil)
	return func(b *format.Batch, i int) (err error) {
		if b.Strings || b.Rows != nil {
			err = checker.Value(b.Value(i))
		} else {
			err = checker.Record(&b.Scanned, i)
		}
		if err != nil {
			return fmt.Errorf("the record does not fit the schema at %w", err)
		}
		return nil
	}
}

// mainEncoding returns the main output's encoding, behind the check of --out-schema.
func (j *Job) mainEncoding(main sink.Encoding) sink.Encoding {
	if j.outSchema == nil {
		return main
	}
	checked := &checkedEncoding{Encoding: main, schema: j.outSchema}
	if j.targets()[0].format == format.NameParquet {
		checked.typed = j.outSchema.Columns()
	}
	return checked
}

// A checkedEncoding is a sink.Encoding whose encoders refuse what does not fit a schema.
type checkedEncoding struct {
	sink.Encoding
	schema *schema.Schema
	typed  *shape.Shape // the output's columns, if they have types
}

func (c *checkedEncoding) NewEncoder(ctx context.Context) format.Encoder {
	e := &checkedEncoder{inner: c.Encoding.NewEncoder(ctx), checker: c.schema.NewChecker(c.typed)}
	if gatherer, ok := e.inner.(format.Gatherer); ok {
		return struct {
			*checkedEncoder
			format.Gatherer
		}{e, gatherer}
	}
	return e
}

type checkedEncoder struct {
	inner   format.Encoder
	checker *schema.Checker
}

func (e *checkedEncoder) Append(dst []byte, v value.Value) ([]byte, error) {
	if err := e.checker.Value(v); err != nil {
		return dst, fmt.Errorf("a result does not fit the output schema at %w", err)
	}
	return e.inner.Append(dst, v)
}

// EndRecord implements format.RecordEnder.
func (e *checkedEncoder) EndRecord(dst []byte) []byte {
	if ender, ok := e.inner.(format.RecordEnder); ok {
		return ender.EndRecord(dst)
	}
	return dst
}

// SetFilename implements format.FilenameUser.
func (e *checkedEncoder) SetFilename(filename func() value.Value) {
	if user, ok := e.inner.(format.FilenameUser); ok {
		user.SetFilename(filename)
	}
}

// SetWait implements format.TurnTaker.
func (e *checkedEncoder) SetWait(wait func() error) {
	if taker, ok := e.inner.(format.TurnTaker); ok {
		taker.SetWait(wait)
	}
}
