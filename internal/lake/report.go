package lake

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/store"
)

// report tells the user what the commit has done, unless it has only added rows. before is the dataset as it
// was. After a compaction it first deletes the files that no reader needs any more.
func (s *Sink) report(before catalog.State) error {
	d, change := s.dataset, &s.dataset.change
	added := recordsOf(s.txn.batch.Files)
	_, removed := catalog.Total(change.Remove)
	removed -= recordsOf(change.Add) - added
	message := fmt.Sprintf("%s: added %s and removed %s", d.name, countRows(added), humanize.Comma(removed))
	switch {
	case s.options.Tidying != nil && !s.options.Tidying.Vacuum:
		return nil
	case s.options.Mode == Compact:
		deleted, err := d.catalog.Vacuum(s.ctx, d.base)
		if err != nil {
			return err
		}
		message = fmt.Sprintf("%s: joined %s into %d", d.name, english.Plural(len(change.Remove), "file", ""), len(change.Add))
		if before.Shared {
			message += fmt.Sprintf(", and deleted %d that no version needs any more", deleted)
		}
	case removed == 0 && s.options.Mode != ReplaceWhere:
		return nil
	case removed > 0 && before.Shared:
		message += fmt.Sprintf("; version %d has them still", before.Version)
	}
	s.options.Notify(message)
	return nil
}

func recordsOf(files []catalog.Staged) (records int64) {
	for _, f := range files {
		records += f.Records
	}
	return records
}

// warnOfTable tells the user what they should know of the files of the Sink's table, if it has one.
func (s *Sink) warnOfTable() {
	o := &s.options
	if o.Files.Table == nil {
		return
	}
	notes := o.Files.Table.Notes()
	if note := noteOnRows(o.Files.Table); note != "" && !s.notedRows {
		notes, s.notedRows = append(notes, note), true
	}
	for _, note := range notes {
		o.Warn(store.Display(o.Name) + ": " + note)
	}
}
