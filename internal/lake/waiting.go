package lake

import (
	"math"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/weir-streams/weir/internal/catalog"
)

const (
	// idleSize is how many bytes of other partitions' rows make a partition give up its slot.
	idleSize = 16 << 20
	// finishingMemory bounds the rows on their way to files in parallel. However many a partition
	// has, its file holds at most half of that.
	finishingMemory = 48 << 20
)

// mayWrite reports whether p has a slot, and gives it one that is free or idle.
func (w *Writer) mayWrite(p *partition) (bool, error) {
	s := &w.slots
	if s.most == anyFiles || p.slot != wantsSlot {
		return s.most == anyFiles || p.slot == hasSlot, nil
	}
	if len(s.holders) == s.most {
		i := slices.IndexFunc(s.holders, func(holder *partition) bool { return holder.lastRow+idleSize < s.boundary })
		if i < 0 {
			return false, nil
		}
		idle := s.holders[i]
		idle.slot, s.holders = gaveUpSlot, slices.Delete(s.holders, i, i+1)
		if err := w.drain(idle, w.takePending(idle)); err != nil {
			return false, err
		}
		if err := w.rest(idle); err != nil {
			return false, err
		}
	}
	p.slot, s.holders = hasSlot, append(s.holders, p)
	return true, nil
}

// rest frees the memory of the file of p. Only a draft can do that and still take later rows.
func (w *Writer) rest(p *partition) error {
	if p.file != nil && p.file.draft != nil {
		return p.file.draft.Flush()
	}
	return w.finishFile(p)
}

func (w *Writer) addPending(p *partition, r rows) {
	if !p.listed {
		p.listed, w.pending = true, append(w.pending, p)
	}
	w.memory -= p.pending.memory()
	p.pending.append(r)
	w.memory += p.pending.memory()
}

func (w *Writer) takePending(p *partition) rows {
	r := p.pending
	p.pending = rows{}
	w.memory -= r.memory()
	return r
}

// relieve moves pending rows on: to a file where there are enough of them, and to the backlog where
// they cannot go to a file or, with all, in any case.
func (w *Writer) relieve(all bool) error {
	var writing []*partition
	for _, p := range w.pending {
		if p.backlog.Size+int64(len(p.pending.text)) < pieceSize {
			continue
		}
		may, err := w.mayWrite(p)
		if err != nil {
			return err
		} else if may {
			writing = append(writing, p)
		}
	}
	if err := w.drainAll(writing, false); err != nil {
		return err
	}
	for _, p := range w.pending {
		if all || len(p.pending.text) >= pieceSize {
			if err := w.setAside(p); err != nil {
				return err
			}
		}
	}
	w.pending = slices.DeleteFunc(w.pending, func(p *partition) bool {
		p.listed = p.pending.count > 0
		return !p.listed
	})
	return nil
}

// setAside moves the pending rows of p to its backlog.
func (w *Writer) setAside(p *partition) error {
	if err := w.hold.push(&p.backlog, w.takePending(p)); err != nil {
		return err
	}
	if w.slots.most != noFiles && !p.ripe && p.backlog.Size >= w.fileWorth() {
		p.ripe, w.ripe = true, append(w.ripe, p)
	}
	return nil
}

// fileWorth returns about how many bytes of rows fill a file.
func (w *Writer) fileWorth() int64 {
	ratio := 1.0
	for _, p := range w.slots.holders {
		ratio = max(ratio, p.ratio)
	}
	return int64(min(float64(w.options.FileSize)*ratio, math.MaxInt64/2))
}

// drainAll writes all rows of the partitions to their files, in parallel, and with finish ends those.
func (w *Writer) drainAll(partitions []*partition, finish bool) error {
	for _, p := range partitions {
		w.memory -= p.pending.memory()
	}
	memory := semaphore.NewWeighted(finishingMemory)
	return catalog.Each(w.ctx, partitions, func(p *partition) error {
		last := p.pending
		p.pending = rows{}
		weight := min(p.backlog.Size+int64(len(last.text)), 2*pieceSize)
		if w.slots.most <= fewFiles {
			weight = min(p.backlog.Size+int64(len(last.text)), finishingMemory/2)
		}
		if err := memory.Acquire(w.ctx, weight); err != nil {
			return err
		}
		defer memory.Release(weight)
		if finish {
			if err := w.finishDrafts(p); err != nil {
				return err
			}
		}
		if err := w.drain(p, last); err != nil || !finish {
			return err
		}
		return w.finishFile(p)
	})
}

// betweenRecords does what would part a record's results if it were done among them.
func (w *Writer) betweenRecords() error {
	w.slots.boundary = w.seen
	for _, p := range w.ripe {
		p.ripe = false
		if err := w.writeWholeFiles(p); err != nil {
			return err
		}
	}
	w.ripe = w.ripe[:0]
	return w.compact()
}

// writeWholeFiles turns as much of the backlog of a partition with no slot into files as fills them.
func (w *Writer) writeWholeFiles(p *partition) error {
	if p.slot == hasSlot || w.slots.most == anyFiles {
		return nil
	}
	held, last := p.backlog, w.takePending(p)
	size, count := held.Size+int64(len(last.text)), held.Rows+last.count // from the present piece on
	p.backlog = backlog{}
	enough := w.fileWorth() * 3 / 4
	err := w.hold.replay(held, last, func(r rows) error {
		size, count = size-int64(len(r.text)), count-r.count
		left, err := w.fill(p, r, nil, func(left rows) bool {
			return p.backlog.Rows == 0 && (size+int64(len(left.text)) >= enough || count+left.count >= w.options.FileRecords)
		})
		if err != nil {
			return err
		}
		return w.hold.push(&p.backlog, left)
	})
	if err != nil {
		return err
	}
	return w.finishFile(p)
}

// compact moves the backlogs to a new file of the spool, once most of the old one is of no use.
func (w *Writer) compact() error {
	if w.hold.size < w.compactAt || w.slots.most == noFiles {
		return nil
	}
	var live int64
	for _, p := range w.order {
		live += p.backlog.Size + p.backlog.Rows // and about a byte for each mark
	}
	if w.hold.size > 2*live {
		old, oldFile := w.hold, w.spooled
		defer oldFile.Close()
		w.spooled = w.options.Spool.NewBuffer()
		w.hold = hold{file: w.spooled}
		for _, p := range w.order {
			held := p.backlog
			p.backlog = backlog{}
			if err := old.replay(held, rows{}, func(r rows) error { return w.hold.push(&p.backlog, r) }); err != nil {
				return err
			}
		}
	}
	w.compactAt = w.hold.size + w.options.Spool.Limit()
	return nil
}
