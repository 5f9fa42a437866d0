package ndjson

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"sync"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/ndjson/internal/plan"
)

// maxRun is the most values that are handed on at once. A block of tiny records
// could otherwise decode to far more memory than its text takes.
const maxRun = 512

// A workspace is what decoding a block needs, whatever the type. It is kept between
// blocks and between streams, since its scanner learns the layout of the records.
type workspace struct {
	scanner scan.Scanner
	batch   scan.Batch
	decoder plan.Decoder
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// decodeBlock emits the records of b, and releases it.
func (d *decoding[T]) decodeBlock(_ context.Context, b cut.Block, emit func(run[T]) error) error {
	defer b.Slab.Release()
	if b.TooLarge {
		return d.emitBad(nil, b.Slab.Bytes, b.Line, ErrTooLarge, emit)
	}
	w := workspaces.Get().(*workspace)
	if b.Size <= 4*blockSize { // a longer record would leave it holding too much
		defer workspaces.Put(w)
	}
	w.scanner.OneLine = d.options.OnBadRecord != nil
	w.decoder.UseNumber = d.options.UseNumber
	w.decoder.DisallowUnknownFields = d.options.DisallowUnknownFields

	for text, line := b.Slab.Bytes, b.Line; ; {
		start, end := d.tooLarge(text)
		if err := d.decodeText(w, text[:start], line, emit); err != nil || start == len(text) {
			return err
		}
		head := cut.TrimLineEnd(text[start:end])
		head = head[:min(len(head), d.options.MaxRecord, cut.HeadSize)]
		if err := d.emitBad(nil, head, line+countLines(text[:start]), ErrTooLarge, emit); err != nil {
			return err
		}
		text, line = text[end:], line+countLines(text[:end])
	}
}

// tooLarge finds the first part of text that is over the limit. If there is none,
// start is len(text).
func (d *decoding[T]) tooLarge(text []byte) (start, end int) {
	if d.options.OnBadRecord != nil {
		return cut.LongLine(text, d.options.MaxRecord)
	}
	return cut.LongRecord(text, d.options.MaxRecord), len(text)
}

// decodeText emits the records of text, which starts on the given line.
func (d *decoding[T]) decodeText(w *workspace, text []byte, line int64, emit func(run[T]) error) error {
	w.scanner.Reset(text)
	for {
		err := w.scanner.ScanAll(&w.batch)
		if fault, ok := errors.AsType[*scan.Error](err); ok {
			record := text[fault.Start:]
			if n := bytes.IndexByte(text[fault.At:], '\n'); n >= 0 {
				record = cut.TrimLineEnd(text[fault.Start : fault.At+n+1])
			}
			cause := syntaxError(record, fault.At-fault.Start, fault.Error())
			err = d.emitBad(nil, record, line+int64(fault.Line), cause, emit)
		} else if err != nil {
			return nil //nolint:nilerr // io.EOF
		} else {
			err = d.decodeBatch(w, line, emit)
		}
		if err != nil {
			return err
		}
	}
}

func (d *decoding[T]) decodeBatch(w *workspace, line int64, emit func(run[T]) error) error {
	records := w.batch.Records
	var room []T // for the values to come; it is never reused, since they may point into it
	for i := 0; i < len(records); {
		if len(room) == 0 {
			room = make([]T, min(len(records)-i, maxRun))
		}
		var n int
		var cause, panicked error
		catch(&panicked, func() error {
			for ; n < len(room); n++ {
				cause = d.decodeRecord(w, i+n, &room[n])
				if cause != nil {
					break
				}
			}
			return nil
		})
		good := room[:n]
		var err error
		if cause == nil {
			err = emit(run[T]{values: good})
		} else {
			err = d.emitBad(good, w.batch.Source(i+n), line+int64(records[i+n].Line), cause, emit)
			n++
		}
		if err != nil {
			return err
		}
		if panicked != nil {
			return panicked
		}
		room, i = room[n:], i+n
	}
	return nil
}

func (d *decoding[T]) decodeRecord(w *workspace, i int, v *T) error {
	if e := nonFinite(&w.batch, i); e != nil {
		found := string(w.batch.Text[e.Start:e.End])
		return syntaxError(w.batch.Source(i), int(e.Start)-w.batch.Offset(i), "invalid JSON: expected a value, found "+found)
	}
	err := w.decoder.Decode(d.plan, &w.batch, i, reflect.ValueOf(v).Elem())
	if std, ok := err.(*json.SyntaxError); ok && !json.Valid(w.batch.Source(i)) { //nolint:errorlint // straight from encoding/json
		// A NaN under a repeated key, which is not on the tape.
		return syntaxError(w.batch.Source(i), int(std.Offset)-1, "invalid JSON: "+std.Error())
	}
	return err
}

// nonFinite returns the first NaN or Infinity of record i, or nil. The scanner accepts
// them, as jq does, and marks them as Dirty, unlike any other number.
func nonFinite(b *scan.Batch, i int) *scan.Entry {
	tape := b.Tape[b.Records[i].Root:]
	if tape[0].Flags&scan.Dirty == 0 {
		return nil
	}
	for j := range tape[0].Span {
		if e := &tape[j]; e.Kind == scan.Number && e.Flags&scan.Dirty != 0 {
			return e
		}
	}
	return nil
}

func syntaxError(record []byte, offset int, message string) error {
	return &SyntaxError{Offset: offset, message: message, std: json.Unmarshal(record, new(json.RawMessage))}
}

// emitBad emits the good values and then a bad record. Unless there is an OnBadRecord
// to take that, it returns an error, so that nothing more is decoded.
func (d *decoding[T]) emitBad(good []T, text []byte, line int64, cause error, emit func(run[T]) error) error {
	r := run[T]{values: good, bad: &Error{Line: line, Err: cause}}
	if d.options.OnBadRecord != nil {
		r.badText = bytes.Clone(text)
		return emit(r)
	}
	if err := emit(r); err != nil {
		return err
	}
	return r.bad
}
