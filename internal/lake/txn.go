package lake

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
)

// A txn takes the results of one commit to their files.
type txn struct {
	ctx      context.Context //nolint:containedctx // that of sink.Destination.Recover governs all later calls
	options  *SinkOptions
	encoders *encoders
	removal  *removal // nil with SinkOptions.Stage
	// committed is given the files of the commit, once it is made.
	committed func([]catalog.Staged)

	writer *Writer
	upsert *upsert // nil unless the commit is one
	batch  Batch   // that the writer has finished
	plan   *plan   // once the commit is prepared
}

// begin readies the txn for chunks. earlier are the columns of rows that a survey has found, or that a
// checkpoint counts on.
func (t *txn) begin(stage *Stage, earlier json.RawMessage) (err error) {
	o := t.options
	if o.Table != nil {
		if err := t.startColumns(stage, earlier); err != nil {
			return err
		}
	}
	if o.Mode == Upsert {
		form, err := keyFormOf(o.Rule, o.Layout.Format, stage.columns)
		if err != nil {
			return err
		}
		t.upsert, t.encoders.keys = newUpsert(o.Files.Spool, form), &form
	}
	t.encoders.invitation.Store(nil)
	t.writer, err = NewWriter(t.ctx, stage, o.Files)
	return err
}

// startColumns gives the table the columns of the files that stay, and those of the earlier rows.
func (t *txn) startColumns(stage *Stage, earlier json.RawMessage) error {
	rows := t.options.Table
	stored, storedErr := readColumns(stage.columns)
	seen, seenErr := readColumns(earlier)
	if err := cmp.Or(storedErr, seenErr); err != nil {
		return err
	}
	rules := stage.rules
	rules.Name = store.Display(t.options.Name)
	if t.removal != nil {
		base := t.removal.dataset.base
		rules.AddsFreely, rules.Rewrite = base.State().Shared, sync.OnceValue(func() bool { return t.removal.mayRewrite(t.ctx, base) })
	}
	if err := cmp.Or(rows.Keep(stored, rules), rows.Add(seen)); err != nil {
		return catalog.Refusef("%s: %v", rules.Name, err)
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
	if o.Table != nil {
		if err := o.Table.Add(p.columns); err != nil {
			return catalog.Refusef("%s: %v", store.Display(o.Name), err)
		}
	}
	if t.writer.stage.survey {
		return nil
	}
	o.Monitor.Writing.Enter()
	defer o.Monitor.Writing.Leave()
	err := t.writer.Write(&p.chunk)
	p.lead = lead{}
	t.encoders.invitation.Store(t.writer.invitation())
	return err
}

// finish stages all rows, also those that stay of the files that go, and returns the change that they make.
func (t *txn) finish() (c Change, err error) {
	if t.upsert != nil {
		if err := t.writeHeld(); err != nil {
			return c, err
		}
	}
	if t.removal != nil {
		c.Dataset = t.removal.dataset
		columns, err := storedColumns(t.options.Table)
		if err != nil {
			return c, err
		}
		// This comes first, so that the old rows get the lower file numbers.
		c.rewrite, err = t.removal.rewrite(t.ctx, t.writer, t.upsert, columns)
		if err != nil {
			return c, err
		}
	}
	t.batch, err = t.writer.Finish()
	if err != nil {
		return c, err
	}
	c.Batch = t.batch
	c.Columns, err = storedColumns(t.options.Table)
	return c, err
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

// report tells the user what the commit has done, unless it has only added rows. before is the dataset as it
// was. After a compaction it first deletes the files that no reader needs any more.
func (t *txn) report(before catalog.State) error {
	d, change := t.plan.dataset, &t.plan.change
	added := recordsOf(t.batch.Files)
	_, removed := catalog.Total(change.Remove)
	removed -= recordsOf(change.Add) - added
	message := fmt.Sprintf("%s: added %s and removed %s", d.name, countRows(added), humanize.Comma(removed))
	switch {
	case t.options.Tidying != nil && !t.options.Tidying.Vacuum:
		return nil
	case t.options.Mode == Compact:
		deleted, err := d.catalog.Vacuum(t.ctx, d.base)
		if err != nil {
			return err
		}
		message = fmt.Sprintf("%s: joined %s into %d", d.name, english.Plural(len(change.Remove), "file", ""), len(change.Add))
		if before.Shared {
			message += fmt.Sprintf(", and deleted %d that no version needs any more", deleted)
		}
	case removed == 0 && t.options.Mode != ReplaceWhere:
		return nil
	case removed > 0 && before.Shared:
		message += fmt.Sprintf("; version %d has them still", before.Version)
	}
	t.options.Notify(message)
	return nil
}

func recordsOf(files []catalog.Staged) (records int64) {
	for _, f := range files {
		records += f.Records
	}
	return records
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
