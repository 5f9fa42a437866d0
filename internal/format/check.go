package format

import "github.com/weir-streams/weir/internal/fault"

// A Check returns why record i of a batch is a bad one after all, or nil. It serves one goroutine.
type Check func(b *Batch, i int) error

// A checkingDecoder gives a record that fails its check as a bad one. A batch that has such a record
// is set aside, and handed on in runs of good records.
type checkingDecoder struct {
	inner Decoder
	check Check
	whole bool

	aside  Batch
	next   int   // its first record that has not been handed on
	good   int   // the end of those that are known to pass
	failed error // of the record at good, if it has been checked
}

func (d *checkingDecoder) Reset(b *Block, text []byte, whole bool) {
	d.inner.Reset(b, text, whole)
	if b == nil || whole || d.whole {
		d.aside = Batch{}
	}
	d.whole, d.next, d.good, d.failed = whole, d.aside.Len(), d.aside.Len(), nil
}

func (d *checkingDecoder) Lines() int { return d.inner.Lines() }

func (d *checkingDecoder) Next(b *Batch) (*BadRecord, error) {
	if d.next == d.aside.Len() {
		if bad, err := d.inner.Next(b); bad != nil || err != nil {
			return bad, err
		}
		d.good, d.failed = d.firstFailure(b, 0)
		if d.failed == nil {
			d.good = d.next
			return nil, nil
		}
		d.setAside(b)
	} else if d.failed == nil {
		d.good, d.failed = d.firstFailure(&d.aside, d.next)
	}
	if d.next < d.good {
		b.copyRun(&d.aside, d.next, d.good)
		d.next = d.good
		return nil, nil
	}
	bad := d.aside.Bad(d.next, fault.CauseSchema, d.failed)
	d.next, d.failed = d.next+1, nil
	return bad, nil
}

func (d *checkingDecoder) firstFailure(b *Batch, from int) (int, error) {
	for i := from; i < b.Len(); i++ {
		if err := d.check(b, i); err != nil {
			return i, err
		}
	}
	return b.Len(), nil
}

// setAside takes b's records and memory, and gives it those that were aside before, unless batches that
// another goroutine keeps may still have that text.
func (d *checkingDecoder) setAside(b *Batch) {
	spare := d.aside
	if d.whole {
		spare = Batch{}
	}
	d.aside, d.next = *b, 0
	*b = Batch{Block: b.Block, Scanned: spare.Scanned, Origins: spare.Origins[:0], Written: spare.Written, Builder: spare.Builder}
}

// copyRun makes b a run of the records of another batch, whose text it shares.
func (b *Batch) copyRun(from *Batch, first, end int) {
	b.Block, b.Strings, b.Start, b.LinesBefore = from.Block, from.Strings, from.Start, from.LinesBefore
	if from.Rows != nil {
		b.Table, b.Rows, b.RowLines = from.Table, from.Rows[first:end], append(b.RowLines[:0], from.RowLines[first:end]...)
		return
	}
	if len(from.Origins) > 0 {
		b.Origins = append(b.Origins[:0], from.Origins[first:end]...)
	}
	records, tape := from.Scanned.Records, from.Scanned.Tape
	if end < len(records) {
		tape = tape[:records[end].Root]
	}
	s := &b.Scanned
	s.Text, s.Tape, s.Records = from.Scanned.Text, append(s.Tape[:0], tape[records[first].Root:]...), s.Records[:0]
	for _, r := range records[first:end] {
		r.Root -= records[first].Root
		s.Records = append(s.Records, r)
	}
}
