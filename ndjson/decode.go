package ndjson

import (
	"context"
	"reflect"
	"runtime"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/ndjson/internal/plan"
	"github.com/weir-streams/weir/stream"
)

// smallInput is how many bytes are decoded before workers are started. For a short
// input, starting them would be most of the cost.
const smallInput = 16 << 10

// Decode returns a Stream of the records of s, in order, each decoded into a new T
// with the result of [encoding/json.Unmarshal]. A record is passed on as soon as it
// has arrived. s runs on a goroutine of its own.
//
// After the first 16 KiB, blocks of records are decoded on every core, about two
// blocks of 64 KiB a core ahead of the consumer. So an UnmarshalJSON or UnmarshalText
// method may run on several goroutines at once. It may also be called twice for the
// same value, when a record is decoded again to find out what is wrong with it.
//
// A record that is not JSON in UTF-8 ([*SyntaxError]), does not fit T or is over the
// limit ends the stream with an [*Error], after every record before it, unless
// [Options].OnBadRecord takes it. The limit is at most 1 GiB.
func Decode[T any](s stream.Stream[[]byte], o Options) stream.Stream[T] {
	o.MaxRecord = min(o.maxRecord(), scan.MaxText/2+1)
	d := &decoding[T]{options: o, plan: plan.ForDecoding(reflect.TypeFor[T]())}
	return func(ctx context.Context, emit func(T) error) error {
		in := startInput(ctx, s, o.MaxRecord, o.OnBadRecord != nil)
		defer in.stop()
		deliver := func(r run[T]) error { return d.deliver(ctx, r, emit) }
		for size := 0; ; {
			b, ok, err := in.next()
			if !ok {
				return err
			}
			size += b.Size
			if size > smallInput {
				return d.inParallel(in, b)(ctx, deliver)
			}
			if err := d.decodeBlock(ctx, b, deliver); err != nil {
				return err
			}
		}
	}
}

// A decoding is what one call of Decode was given.
type decoding[T any] struct {
	options Options
	plan    plan.DecodeFunc
}

// A run is some decoded records in a row, and the bad one after them if there is one.
type run[T any] struct {
	values  []T
	bad     *Error
	badText []byte
}

// inParallel decodes first, and then the rest of in, on every core.
func (d *decoding[T]) inParallel(in *input, first cut.Block) stream.Stream[run[T]] {
	blocks := func(ctx context.Context, emit func(cut.Block) error) error {
		defer context.AfterFunc(ctx, func() { in.cancel(context.Cause(ctx)) })()
		for b := first; ; {
			last := b.TooLarge && d.options.OnBadRecord == nil
			if err := emit(b); err != nil || last {
				return err
			}
			next, ok, err := in.next()
			if !ok {
				return err
			}
			b = next
		}
	}
	return stream.Ordered(blocks, runtime.GOMAXPROCS(0), func() func(context.Context, cut.Block, func(run[T]) error) error {
		return d.decodeBlock
	})
}

func (d *decoding[T]) deliver(ctx context.Context, r run[T], emit func(T) error) error {
	for i := range r.values {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := emit(r.values[i]); err != nil {
			return err
		}
	}
	switch {
	case r.bad == nil:
		return nil
	case d.options.OnBadRecord == nil:
		return r.bad
	}
	return (*d.options.OnBadRecord)(r.badText, r.bad)
}
