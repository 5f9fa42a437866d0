package lake

import (
	"github.com/weir-streams/weir/internal/format/parquet/shred"
	"github.com/weir-streams/weir/internal/format/table"
)

// A Parquet file need not wait for the last row of the commit, although its columns do. It begins as a
// draft, which encodes rows as they come, and gets its name and its place in the Stage when the Writer
// finishes. Most of its rows come from the workers as columns; see gather.go.

// leastDraftedSize is the least FileSize for which that is done. A draft knows its size only roughly.
const leastDraftedSize = 32 << 20

// A columnFile is a Parquet file or a draft of one.
type columnFile interface {
	Add(*shred.Fragment) error
	// Plan returns the one that it would now take fragments of, or nil.
	Plan() *shred.Plan
}

// drafting reports whether a file that is begun now is a draft.
func (w *Writer) drafting() bool { return w.shelf != nil && !w.finishing }

func (w *Writer) startDraft(p *partition) {
	d := w.options.Parquet.NewDraft(w.ctx, w.shelf)
	p.file = &file{draft: d}
	p.file.table = draftFile{d, p.file}
}

// A draftFile makes a draft a TableFile.
type draftFile struct {
	*table.Draft
	file *file
}

func (d draftFile) Finish() error {
	finished, err := d.Draft.Finish(d.file.tablePacker)
	d.file.table, d.file.draft = finished, nil
	return err
}

// setDraftAside ends the rows of the draft of p.
func (w *Writer) setDraftAside(p *partition) error {
	f := p.file
	p.file, p.drafts = nil, append(p.drafts, f)
	return f.table.Flush()
}

// finishDrafts turns the drafts that p has set aside into files.
func (w *Writer) finishDrafts(p *partition) (err error) {
	present := p.file
	for len(p.drafts) > 0 && err == nil {
		p.file, p.drafts = p.drafts[0], p.drafts[1:]
		err = w.finishFile(p)
	}
	if err == nil {
		p.file = present
	}
	return err
}

// size returns how many bytes f has, before encryption.
func (f *file) size() int64 {
	if f.draft != nil {
		return f.draft.Size()
	}
	return f.packed.size
}
