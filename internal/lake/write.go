package lake

import (
	"math"

	"github.com/weir-streams/weir/internal/format/parquet/shred"
)

// Write takes the rows of a packed chunk, and keeps no part of it. Chunks must come in order.
func (w *Writer) Write(c *Chunk) error {
	if !w.inRecord {
		if err := w.betweenRecords(); err != nil {
			return err
		}
	}
	if err := w.takeLead(c.lead); err != nil {
		return err
	}
	for i := range c.groups {
		if err := w.take(&c.groups[i]); err != nil {
			return err
		}
	}
	w.records += c.ended
	w.inRecord = c.unended || w.inRecord && c.ended == 0
	budget := max(w.options.Spool.Limit()/8, pieceSize)
	if w.memory > min(budget, 2*pieceSize*int64(len(w.pending))) {
		if err := w.relieve(w.memory > budget); err != nil {
			return err
		}
	}
	w.options.Spool.Overdraw(w.memory - w.reserved)
	w.reserved = w.memory
	return nil
}

func (w *Writer) take(g *group) error {
	p, err := w.partition(g.partition)
	if err != nil {
		return err
	}
	if p.lastRecord == w.records+g.first {
		g.rows.join()
	}
	w.seen += int64(g.size)
	p.lastRow, p.lastRecord = w.seen, w.records+g.last
	direct := g.size >= directSize || !w.gathers(p)
	if direct {
		direct, err = w.mayWrite(p)
		if err != nil {
			return err
		}
	}
	if !direct {
		w.addPending(p, g.rows)
		return nil
	}
	if err := w.drain(p, w.takePending(p)); err != nil {
		return err
	}
	w.latest = p
	_, err = w.fill(p, g.rows, g.packed, nil)
	return err
}

// gathers reports whether a few rows of p gain by waiting for more: they do unless they go, as they
// are, to the only file.
func (w *Writer) gathers(p *partition) bool {
	return p.id != "" || w.options.Table != nil || w.options.Compression.Format.Ending() != ""
}

// Finish blocks until every row is in a file that is staged. No Write may follow.
func (w *Writer) Finish() (Batch, error) {
	w.finishing = true
	if err := w.drainAll(w.order, true); err != nil {
		return Batch{}, err
	}
	w.whole = true
	batch := Batch{Files: w.finished, Numbers: w.stage.begun.Load()}
	if w.named != nil {
		batch.scratch = []string{w.named.ticket}
		w.named.unsynced = false // no checkpoint counts on the rest of it
		if err := w.named.close(); err != nil {
			return Batch{}, err
		}
	}
	return batch, w.stage.sync(w.ctx)
}

// A columnFile is a Parquet file or a draft of one.
type columnFile interface {
	Add(*shred.Fragment) error
	// Plan returns the one that it would now take fragments of, or nil.
	Plan() *shred.Plan
}

// An invitation asks for results as fragments of a plan.
type invitation struct {
	plan   *shred.Plan
	number int // by which bundles name the layout of the plan
	// direct says that the file of partition takes a fragment as it is. The rows of any other become bundles.
	direct    bool
	partition string
}

// takesFragments reports whether a file may end where a fragment does, since no limit is finer than that.
func (w *Writer) takesFragments() bool {
	o := &w.options
	return w.parquet != nil && o.FileSize >= leastDraftedSize && o.FileRecords == math.MaxInt64
}

// invitation returns the one that holds after the last Write, or nil.
func (w *Writer) invitation() *invitation {
	if !w.takesFragments() || w.slots.most == noFiles || len(w.order) == 0 {
		return nil
	}
	i := &invitation{plan: w.parquet.Plan()}
	if p := w.latest; p != nil && p.file != nil {
		if plan := p.file.table.(columnFile).Plan(); plan != nil {
			i.plan, i.direct, i.partition = plan, true, p.id
		}
	}
	var numbered bool
	i.number, numbered = w.parquet.NumberOf(i.plan.Layout)
	if !numbered {
		return nil
	}
	return i
}

// takeLead writes the lead of a chunk, and takes over its fragment.
func (w *Writer) takeLead(l directLead) error {
	if l.fragment == nil {
		return nil
	}
	p, err := w.partition(l.partition)
	if err == nil {
		err = w.drain(p, w.takePending(p))
	}
	if err == nil && p.file != nil && w.full(p.file) && !w.inRecord {
		err = w.finishFile(p)
	}
	if err == nil && p.file == nil {
		err = w.startFile(p)
	}
	if err != nil {
		return err
	}
	f, weight := p.file, int64(l.fragment.Weight())
	w.seen, w.latest = w.seen+weight, p
	p.lastRow, p.lastRecord = w.seen, w.records
	f.records, f.text = f.records+int64(l.fragment.Rows()), f.text+weight
	if err := f.table.(columnFile).Add(l.fragment); err != nil {
		return err
	}
	return w.measureTable(p)
}
