package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/store"
)

// mostTries is how often a commit may lose the race for a version before it gives up.
const mostTries = 1000

// A proposal is a commit on its way into the log.
type proposal struct {
	*Catalog
	change catalog.Change
	onto   *Snapshot // the latest version that it is known to be able to follow

	footers []*footer              // of change.Add
	removed map[string]*fileAction // the additions that it undoes, by path
	notes   map[string]int64       // the numbers of the files of change.Notes

	// marker and placeholder name the files of mark and beginLog, if there are such.
	marker, placeholder string
}

// Commit implements catalog.Catalog. It gives the files their names, where no reader of the log sees them
// yet, and then tries to create the next version, again after each commit that it loses to and can follow.
func (c *Catalog) Commit(ctx context.Context, on catalog.Snapshot, change catalog.Change) (catalog.Snapshot, error) {
	b := on.(*base)
	if err := b.Permits(removesRows(change)); err != nil {
		return nil, err
	}
	change.ID = cmp.Or(change.ID, newID())
	p := &proposal{Catalog: c, change: change, onto: b.Snapshot, notes: map[string]int64{}}
	ctx = context.WithoutCancel(ctx)
	var made *commit
	err := p.prepare(ctx)
	if err == nil && c.options.Resume { // nothing would tell a later run that the journal's files are in the log
		err = c.table.store.Remove(ctx, c.JournalName())
	}
	if err == nil {
		made, err = p.race(ctx)
	}
	if errors.Is(err, catalog.ErrUnsettled) {
		return nil, err
	} else if err != nil {
		p.withdraw(ctx, errors.As(err, new(*fault.UsageError)))
		return nil, err
	}
	next, err := p.finish(ctx, made)
	if err != nil {
		return nil, catalog.Unsettled(c.failure(err))
	}
	return next, nil
}

// removesRows reports whether some rows of the table are gone after a change, and not merely in other files.
func removesRows(c catalog.Change) bool { return len(c.Remove) > 0 && !c.SameRows && c.Copies == nil }

// prepare stores all that the commit will refer to.
func (p *proposal) prepare(ctx context.Context) error {
	t := p.table
	if err := p.beginLog(ctx); err != nil {
		return err
	}
	if err := p.findRemoved(ctx); err != nil {
		return err
	}
	if err := catalog.Publish(ctx, t.store, t.dir, p.change.Add); err != nil {
		return err
	}
	if err := p.readFooters(ctx); err != nil {
		return err
	}
	for key, note := range p.change.Notes {
		if err := p.storeNote(ctx, key, note); err != nil {
			return err
		}
	}
	// Others may have written much since the base was read, and each of their versions would cost a try.
	return p.catchUp(ctx)
}

// beginLog makes the log's folder before a first commit publishes its files, so that one which dies leaves
// no plain folder of Parquet for weir to read. S3 has a folder only while something is in it.
func (p *proposal) beginLog(ctx context.Context) error {
	t := p.table
	switch {
	case p.onto.version >= 0:
		return nil
	case !p.local():
		p.placeholder = t.logName("_" + writerPrefix + p.writer)
		return t.store.Put(ctx, p.placeholder, nil)
	}
	if err := os.Mkdir(t.dir+LogFolder, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return t.store.Disk().SyncDir(t.dir + ".")
}

func (p *proposal) findRemoved(ctx context.Context) error {
	p.removed = map[string]*fileAction{}
	if len(p.change.Remove) == 0 {
		return nil
	}
	wanted := map[string]bool{}
	for _, f := range p.change.Remove {
		wanted[p.table.dir+f.Name] = true
	}
	err := p.onto.eachLive(ctx, checkpointQuery{}, func(f *fileAction) error {
		if name, _, _ := p.table.locate(f.Path); wanted[name] {
			p.removed[f.key().path] = f
		}
		return nil
	})
	if err == nil && len(p.removed) < len(wanted) {
		err = catalog.ErrConflict
	}
	if err != nil {
		return p.failure(err)
	}
	return nil
}

// storeNote gives the note a file whose number is higher than that of the note which it replaces.
func (p *proposal) storeNote(ctx context.Context, key string, note []byte) error {
	if note == nil {
		p.notes[key] = 0
		return nil
	}
	for number := max(time.Now().UnixMicro(), p.onto.noteNumber(key)+1); ; number++ {
		err := p.putNew(ctx, p.table.own(noteFile(key, number)), note)
		if !errors.Is(err, store.ErrConflict) {
			p.notes[key] = number
			return err
		}
	}
}

func (c *Catalog) putNew(ctx context.Context, name string, data []byte) error {
	return c.table.store.PutNew(ctx, name, c.table.own(catalog.StagedPrefix+newID()), data)
}

// race returns the commit once it is in the log.
func (p *proposal) race(ctx context.Context) (*commit, error) {
	for range mostTries {
		made, err := p.draft(ctx)
		if err != nil {
			return nil, p.failure(err)
		}
		text, err := made.encode()
		if err == nil {
			err = p.mark(ctx, made.version)
		}
		if err != nil {
			return nil, err
		}
		putErr := p.putNew(ctx, p.table.commitName(made.version), text)
		if putErr == nil {
			return made, nil
		}
		lost := errors.Is(putErr, store.ErrConflict)
		switch rival, err := p.table.readCommit(ctx, made.version); {
		case err == nil && rival.info.TxnID == p.change.ID && (lost || !p.local()): // only the answer was lost
			return made, nil
		case err == nil && rival.info.TxnID != p.change.ID:
			if err := p.pass(rival); err != nil {
				return nil, p.failure(err)
			}
		case errors.Is(err, fs.ErrNotExist) && lost: // S3 has turned down two requests that met
		case errors.Is(err, fs.ErrNotExist) && p.local():
			return nil, putErr
		default: // a request that has timed out may still take effect
			return nil, catalog.Unsettled(fmt.Errorf("%w; the log of %s tells whether version %d was committed", putErr, p.name, made.version))
		}
	}
	return nil, p.failure(catalog.ErrConflict)
}

// withdraw removes what prepare has stored, for a commit that has not come about. A journal may count on
// the files, so they stay unless another try would be refused too. Vacuum takes what is left.
func (p *proposal) withdraw(ctx context.Context, refused bool) {
	names := []string{p.marker}
	for key, number := range p.notes {
		names = append(names, p.table.own(noteFile(key, number)))
	}
	if refused || !p.change.Binding {
		for _, f := range p.change.Add {
			names = append(names, p.table.dir+f.Name)
		}
	}
	if p.table.removeAll(ctx, names) != nil || !refused || p.onto.version >= 0 {
		return
	}
	_ = p.table.removeAll(ctx, []string{p.placeholder}) // an empty log does no harm
	if p.local() {
		p.created = append(p.created, p.table.dir+LogFolder)
	}
}

// removeAll removes those of the files that are there.
func (t *Table) removeAll(ctx context.Context, names []string) error {
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	return catalog.Each(ctx, names, func(name string) error {
		if store.KindOf(name) != store.Local {
			return t.store.Remove(ctx, name)
		}
		if err := t.store.Disk().Remove(name); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

// finish does what follows a commit, and returns the table as it then is.
func (p *proposal) finish(ctx context.Context, made *commit) (catalog.Snapshot, error) {
	s, err := p.onto.after(made)
	if err != nil {
		return nil, err
	}
	spent := []string{p.placeholder}
	for key := range p.notes {
		if number := p.onto.noteNumber(key); number != 0 {
			spent = append(spent, p.table.own(noteFile(key, number)))
		}
	}
	for _, ticket := range p.change.Scratch {
		spent = append(spent, p.table.dir+ticket)
	}
	_ = p.table.removeAll(ctx, spent) // Vacuum takes what is left
	if s.wantsCheckpoint() {
		if shorter, err := p.writeCheckpoint(ctx, s); err == nil {
			s = shorter
		} else {
			p.notify("its checkpoint is left to a later commit: " + err.Error())
		}
	}
	next, err := p.base(ctx, s)
	if p.change.Unacknowledged && p.marker != "" {
		p.interrupted[p.change.Run] = marker{path.Base(p.marker), made.version}
	} else if err == nil {
		_ = p.table.removeAll(ctx, []string{p.marker}) // to fail now would bring on a repeat, perhaps with no marker to stop it
	}
	return next, err
}
