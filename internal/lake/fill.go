package lake

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"math"
	"path"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/format/table"
)

// connect makes the way from compression to staged.
func (w *Writer) connect(f *file, staged stagedFile) (err error) {
	f.staged, f.hash = staged, sha256.New()
	f.stored.w = io.MultiWriter(staged, f.hash, meter(w.options.Stored))
	f.packed.w = &f.stored
	if len(w.options.Recipients) > 0 {
		f.encrypter, err = codec.Encrypt(&f.stored, w.options.Recipients)
		f.packed.w = f.encrypter
	}
	return err
}

// startFile gives p its next file.
func (w *Writer) startFile(p *partition) (err error) {
	p.file = new(file)
	if w.drafting() {
		p.file.draft = w.parquet.NewDraft(w.ctx, w.shelf)
		p.file.table = p.file.draft
		return nil
	}
	if err := w.stageFile(p); err != nil || w.options.Table == nil {
		return err
	}
	p.file.table, err = w.options.Table.NewFile(p.file.tablePacker)
	return err
}

// stageFile gives the file of p its name, and a place for its bytes.
func (w *Writer) stageFile(p *partition) error {
	f := p.file
	folders, _ := path.Split(p.id)
	f.name = folders + w.stage.nextName() + w.endings
	staged, err := w.stage.create(w.ctx, f.name)
	if err != nil {
		return err
	}
	if w.options.Table != nil {
		f.tablePacker = w.options.Compression.NewWriter(&f.packed, codec.State{})
	}
	return w.connect(f, staged)
}

// finishFile ends the file of p, if it has one.
func (w *Writer) finishFile(p *partition) error {
	f := p.file
	switch {
	case f == nil:
		return nil
	case f.draft != nil && w.drafting():
		return w.setDraftAside(p)
	case f.draft != nil:
		if err := w.stageFile(p); err != nil {
			return err
		}
	}
	if err := w.seal(f); err != nil {
		return err
	}
	p.file = nil
	ticket, err := f.staged.finish()
	if err != nil {
		return err
	}
	_, kinds := path.Split(p.id)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.finished = append(w.finished, catalog.Staged{Ticket: ticket, File: catalog.File{
		Name: f.name, Size: f.stored.size, Records: f.records, Kinds: kinds,
		SHA256: hex.EncodeToString(f.hash.Sum(nil)), Unlined: w.options.Unlined || f.table != nil,
	}})
	return nil
}

// seal writes the end of each layer of f.
func (w *Writer) seal(f *file) error {
	err := w.packers.with(f, func(text *codec.Writer) (err error) {
		switch {
		case f.table == nil:
			return text.Finish()
		case f.draft != nil:
			_, err = f.draft.Finish(f.tablePacker)
		default:
			err = f.table.(table.File).Finish()
		}
		if err != nil {
			return err
		}
		return f.tablePacker.Finish()
	})
	if err != nil || f.encrypter == nil {
		return err
	}
	return f.encrypter.Finish()
}

// full reports whether f should take no further record.
func (w *Writer) full(f *file) bool {
	return f.records >= w.options.FileRecords || f.size() >= w.nearlyFull()
}

// nearlyFull is the size at which a file ends. Filling the rest would take many short writes, since
// what rows will be stored in is known only once they are.
func (w *Writer) nearlyFull() int64 { return w.options.FileSize - w.options.FileSize/32 }

// fill writes r to the files of p. block is r compressed, or nil. Before each new file it asks
// mayStart, if that is set, and otherwise returns the rows that are left.
func (w *Writer) fill(p *partition, r rows, block *codec.Block, mayStart func(left rows) bool) (left rows, _ error) {
	for r.count > 0 {
		if p.file != nil && w.full(p.file) && !r.joined() {
			if err := w.finishFile(p); err != nil {
				return r, err
			}
		}
		if p.file == nil && mayStart != nil && !mayStart(r) {
			return r, nil
		}
		if p.file == nil {
			if err := w.startFile(p); err != nil {
				return r, err
			}
		}
		head, rest := r.cut(w.room(p), w.options.FileRecords-p.file.records)
		if rest.count > 0 {
			block = nil
		}
		if err := w.add(p, head, block); err != nil {
			return r, err
		}
		r = rest
	}
	if p.file == nil || p.file.draft != nil {
		return r, nil
	}
	return r, p.file.staged.rest()
}

// room returns about how many bytes of rows the file of p still takes.
func (w *Writer) room(p *partition) int64 {
	f := p.file
	if w.full(f) {
		return 0
	}
	room := float64(w.options.FileSize)*p.ratio - float64(f.text)
	return int64(min(max(room, 1), math.MaxInt64/2))
}

// add writes r, all of it, to the file of p.
func (w *Writer) add(p *partition, r rows, block *codec.Block) error {
	f := p.file
	f.records, f.text = f.records+r.count, f.text+int64(len(r.text))
	return w.packers.with(f, func(text *codec.Writer) (err error) {
		switch {
		case f.table != nil:
			if err := f.table.Write(r.text); err != nil {
				return err
			}
			return w.measureTable(p)
		case block != nil:
			err = text.WriteBlock(block)
		default:
			_, err = text.Write(r.text)
		}
		if err == nil {
			f.state, err = text.Pause()
			p.measure()
		}
		return err
	})
}

// measureTable flushes only when the file of p may be full, since each flush ends a group of rows.
func (w *Writer) measureTable(p *partition) error {
	f := p.file
	if float64(f.text)/p.ratio < float64(w.nearlyFull()) {
		return nil
	}
	err := f.table.Flush()
	if err == nil && f.draft == nil {
		err = f.tablePacker.Flush()
	}
	p.measure()
	return err
}

// measure learns from the file of p, all of whose rows have been written, how well they compress.
func (p *partition) measure() {
	if size := p.file.size(); size > 0 {
		p.ratio = float64(p.file.text) / float64(size)
	}
}

// drafting reports whether a file that is begun now is a draft. A Parquet file need not wait for the last
// row of the commit, although its columns do: a draft encodes rows as they come, and gets its name and its
// place in the Stage when the Writer finishes.
func (w *Writer) drafting() bool { return w.shelf != nil && !w.finishing }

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

// drain writes the backlog of p, and then last, to its files.
func (w *Writer) drain(p *partition, last rows) error {
	held := p.backlog
	p.backlog = backlog{}
	return w.hold.replay(held, last, func(r rows) error {
		if w.ctx.Err() != nil {
			return context.Cause(w.ctx)
		}
		_, err := w.fill(p, r, nil, nil)
		return err
	})
}
