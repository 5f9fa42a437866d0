package job

import (
	"context"
	"slices"
	"sync"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/format/parquet"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/spool"
)

// newReader returns the stage that makes records of files.
func (j *Job) newReader(setup Setup, s sizes, held *spool.Spool) *format.Reader {
	o := format.Options{Formats: j.formats(setup), BlockSize: s.block, MaxRecord: j.Definition.maxRecord(), Tapes: setup.Tapes, Spool: held, Warn: setup.Warn}
	for _, f := range o.Formats {
		if in, ok := f.(*parquet.Input); ok {
			in.Test, in.Reduces, in.Monitor = j.rowFilter(), j.reduces(), setup.Monitor
		}
	}
	o.Needs = sync.OnceValue(j.needs)
	if j.schema != nil {
		o.NewCheck = j.newCheck
	}
	return format.NewReader(o)
}

// formats returns the ways to read a file, of which it gets the first that claims it. A new format
// is registered here.
func (j *Job) formats(s Setup) []format.Format {
	d := &j.Definition
	if joined := j.joinedFormat(); joined != nil {
		return []format.Format{joined}
	}
	if d.RawInput {
		return []format.Format{&format.Lines{KeepNewline: d.Slurp, CountLines: j.countsLines()}}
	}
	return append(j.tableFormats(s), &format.JSON{
		Seq: d.Seq, Stream: d.Stream, Each: j.each, Diverting: d.Rejects != "", CountLines: j.countsLines(),
		Needs: sync.OnceValue(j.needs), Arrays: j.longArrays(s),
	})
}

// newList finds the files of a run.
func (j *Job) newList(ctx context.Context, s Setup, held *spool.Spool) (*input.List, error) {
	d := &j.Definition
	selection := input.Selection{
		Requests: j.requests(s), Shard: d.Shard, Resume: d.Resume, Pieces: s.listsPieces,
		// Someone who watches the output gets what comes before a missing input. A run that could
		// publish nothing in the end should not start.
		MissingInTurn:  s.Writers[d.mainName()] != nil,
		Written:        writtenFiles(s.Writers),
		Filter:         j.filter(),
		ParquetColumns: j.parquetColumns(s.Store),
		ReadTable:      j.tableReader(s.Store),
	}
	if !d.NoHeader && !d.RawInput {
		selection.CheckDataset = lake.CheckHeaders
	}
	if s.Piece == nil && slices.ContainsFunc(selection.Requests, func(r input.Request) bool { return r.Range != nil }) {
		if err := j.CheckSplit(); err != nil {
			return nil, err
		}
	}
	o := input.Options{
		Store: s.Store, Monitor: s.Monitor, Spool: held, Workers: d.workers(), Warn: s.Warn, Notify: s.Notify,
		Codec: j.codecOptions(s),
	}
	if (d.From == "" || d.From.IsParquet()) && !d.RawInput && j.joinedFormat() == nil {
		o.SkipsColumns = sync.OnceValue(func() bool { return j.rowFilter() != nil || !j.parquetFormat().Needs().IsAll() })
	}
	if d.Periodic() {
		o.Stop = s.Stop
	}
	return input.NewList(ctx, selection, o)
}

func (j *Job) codecOptions(s Setup) codec.Options {
	return codec.Options{Identities: s.Identities, Encoding: j.Definition.Encoding, MaxWindow: j.Definition.MaxWindow}
}

func (j *Job) requests(s Setup) []input.Request {
	names := j.Definition.Inputs
	switch {
	case !j.readsInput():
		return nil
	case s.Inputs != nil:
		return s.Inputs
	case len(names) == 0:
		names = []string{Standard}
	}
	requests := make([]input.Request, len(names))
	for i, name := range names {
		requests[i].Name = name
		if name == Standard {
			requests[i].Reader = s.Stdin
		}
	}
	return requests
}
