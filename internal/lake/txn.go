package lake

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
)

// A txn takes the results of one commit to their files.
type txn struct {
	ctx      context.Context //nolint:containedctx // that of sink.Destination.Recover governs all later calls
	options  *SinkOptions
	encoders *encoders
	removal  *removal // nil with SinkOptions.Stage

	writer   *Writer
	upsert   *upsert // nil unless the commit is one
	batch    Batch   // that the writer has finished
	finished bool
}

// begin readies the txn for chunks. earlier are the columns of rows that a survey has found, or that a
// checkpoint counts on.
func (t *txn) begin(stage *Stage, earlier json.RawMessage) (err error) {
	o := t.options
	if o.Files.Table != nil {
		if err := t.startColumns(stage, earlier); err != nil {
			return err
		}
	}
	if o.Mode == Upsert {
		form, err := keyFormOf(o.Rule, o.Layout.Format, stage.share.Base.Columns)
		if err != nil {
			return err
		}
		form.times = form.times || len(t.encoders.times) > 0
		t.upsert, t.encoders.keys = newUpsert(o.Files.Spool, form), &form
	}
	if t.removal != nil && o.Layout.Delta && !o.Mode.whole() {
		t.encoders.storedKey = t.removal.dataset.base.StoredKey
	}
	t.encoders.invitation.Store(nil)
	t.writer, err = NewWriter(t.ctx, stage, o.Files)
	return err
}

// startColumns gives the table the columns of the files that stay, and those of the earlier rows.
func (t *txn) startColumns(stage *Stage, earlier json.RawMessage) error {
	rows := t.options.Files.Table
	stored, storedErr := readColumns(stage.share.Base.Columns)
	seen, seenErr := readColumns(earlier)
	if err := cmp.Or(storedErr, seenErr); err != nil {
		return err
	}
	base := stage.share.Base
	rules := table.Rules{Name: store.Display(t.options.Name), AddsFreely: base.Stem != "", Rewrite: func() bool { return base.Rewritable }}
	if t.removal != nil {
		snapshot := t.removal.dataset.base
		rules.Rewrite = sync.OnceValue(func() bool { return t.removal.mayRewrite(t.ctx, snapshot) })
	}
	if err := cmp.Or(rows.Keep(stored, rules), rows.Add(seen)); err != nil {
		return fault.Usagef("%s: %v", rules.Name, err)
	}
	if parquet, ok := rows.(*table.Parquet); ok && t.options.Rule != nil {
		t.encoders.times = timeColumns(parquet.Schema(), t.options.Rule.Given.Needs().Input, nil)
	}
	t.encoders.columns = map[string]bool{}
	for _, column := range rows.Columns().Root.Fields {
		t.encoders.columns[column.Key] = true
	}
	return nil
}

// take takes a chunk from a worker.
func (t *txn) take(c *sink.Chunk) error {
	if t.upsert != nil {
		return t.upsert.hold(c.Text)
	}
	return t.write(c.Detail.(*packed))
}

func (t *txn) write(p *packed) error {
	o := t.options
	if o.Files.Table != nil {
		if err := o.Files.Table.Add(p.columns); errors.As(err, new(*fault.GateError)) {
			return err
		} else if err != nil {
			return fault.Usagef("%s: %v", store.Display(o.Name), err)
		}
	}
	if t.writer.stage.share.Survey {
		return nil
	}
	o.Monitor.Writing.Enter()
	defer o.Monitor.Writing.Leave()
	err := t.writer.Write(&p.chunk)
	t.encoders.invitation.Store(t.writer.invitation())
	return err
}

// finish stages all rows, also those that stay of the files that go, and has the dataset plan its commit.
func (t *txn) finish() error {
	if t.upsert != nil {
		if err := t.writeHeld(); err != nil {
			return err
		}
	}
	var old rewrite
	columns, err := storedColumns(t.options.Files.Table)
	if err == nil && t.removal != nil { // first, so that the old rows get the lower file numbers
		old, err = t.removal.rewrite(t.ctx, t.writer, t.upsert, columns)
	}
	if err == nil {
		t.batch, err = t.writer.Finish()
	}
	t.batch.Columns, t.finished = columns, true
	if err != nil || t.removal == nil {
		return err
	}
	return t.removal.dataset.plan(t.ctx, t.batch, old)
}

// writeHeld writes the results of an upsert that count.
func (t *txn) writeHeld() error {
	pack, chunk := t.encoders.newRowPacker(sink.Compressors{}), new(sink.Chunk)
	return t.upsert.release(t.ctx, func(frames []byte) error {
		chunk.Text = frames
		if err := pack(chunk); err != nil {
			return err
		}
		return t.write(chunk.Detail.(*packed))
	})
}

// close frees what the txn holds. What it has staged stays. It may be called again.
func (t *txn) close() error {
	writer, held := t.writer, t.upsert
	t.writer, t.upsert = nil, nil
	if held != nil {
		held.close()
	}
	if writer == nil {
		return nil
	}
	return writer.Close()
}
