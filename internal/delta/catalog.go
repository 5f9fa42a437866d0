package delta

import (
	"context"
	"crypto/rand"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/store"
)

// What weir keeps in a table's folder _weir, which other engines pass over.
const (
	journalName = "journal"
	// resumeLock is held by the one run at a time that may use the journal.
	resumeLock = "lock"
	// A local writer holds a lock on the file writerPrefix+ID for as long as it lives.
	writerPrefix = "writer-"
	// An empty file markerPrefix+WRITER-VERSION-COMMIT-RUN is there while a run that could be repeated commits.
	markerPrefix = "repeat-"
	// A file notePrefix+NUMBER-KEY holds a note. The log has the number of the one that counts.
	notePrefix = "note-"
)

// A Catalog is a table that is open for writing, as a catalog.Catalog. Any number of them may be, in any
// number of processes: nothing is decided but by who creates the file of the next version.
type Catalog struct {
	table   *Table
	name    string // for messages
	options catalog.Options
	writer  string // tells this Catalog from all others

	locks       []disk.File
	created     []string // the local folders that Load made, outermost first
	interrupted map[string]marker
}

// NewCatalog returns the catalog of the table in the folder name, which need not exist. It changes nothing.
func NewCatalog(s *store.Store, name string, o catalog.Options) *Catalog {
	return &Catalog{table: NewTable(s, name), name: store.Display(name), options: o, writer: newID()}
}

func newID() string { return strings.ToLower(rand.Text()) }

func (c *Catalog) local() bool { return store.KindOf(c.table.dir) == store.Local }

func (t *Table) own(base string) string { return t.dir + catalog.Bookkeeping + "/" + base }

// Dir implements catalog.Catalog.
func (c *Catalog) Dir() string { return c.table.dir }

// JournalName implements catalog.Catalog.
func (c *Catalog) JournalName() string { return c.table.own(journalName) }

func (c *Catalog) notify(message string) {
	if c.options.Notify != nil {
		c.options.Notify(c.name + ": " + message)
	}
}

// Load implements catalog.Catalog. It refuses a folder that holds something other than a table.
func (c *Catalog) Load(ctx context.Context) (catalog.Snapshot, error) {
	if kind := store.KindOf(c.table.dir); kind != store.Local && kind != store.S3 {
		return nil, fault.Usagef("a Delta table is a folder or an s3:// prefix, and %s is neither", c.name)
	}
	s, err := c.table.latestOrEmpty(ctx)
	if err != nil {
		return nil, c.failure(err)
	}
	if s.version < 0 {
		err = c.checkVacant(ctx)
	}
	if err == nil && c.local() {
		err = c.lock()
	}
	if err == nil {
		err = c.findInterrupted(ctx, s)
	}
	if err == nil && !c.options.Resume {
		err = c.clearStaged(nil)
	}
	if err != nil {
		return nil, err
	}
	return c.base(ctx, s)
}

// checkVacant refuses a folder with files that a log would hide from its readers. Those of a first
// commit that is under way, or that died, are no obstacle.
func (c *Catalog) checkVacant(ctx context.Context) error {
	dir := c.table.dir
	skip := func(name string) bool {
		_, ours := WrittenAt(name)
		return ours || isHidden(name) && name != dir+catalog.ManifestName
	}
	for info, err := range c.table.store.Scan(ctx, dir, store.ScanOptions{Deep: true, Skip: skip}) {
		switch {
		case err != nil:
			return err
		case info.Name == dir+catalog.ManifestName:
			return fault.Usagef("%s is a dataset with a manifest; write the Delta table to another folder", c.name)
		case !strings.HasSuffix(info.Name, "/"):
			if _, err := c.table.Latest(ctx); err == nil {
				return nil // another engine has just made it a table
			}
			return fault.Usagef("%s holds %s but no Delta log; empty it or name another folder", c.name, info.Name[len(dir):])
		}
	}
	return nil
}

func isHidden(name string) bool {
	base := path.Base(name)
	return base[0] == '.' || base[0] == '_' || base == "lost+found"
}

// ownFiles lists the names in the folder _weir that begin with prefix.
func (c *Catalog) ownFiles(ctx context.Context, prefix string) (bases []string, _ error) {
	collect := func(name string) bool {
		bases = append(bases, path.Base(name))
		return true
	}
	for _, err := range c.table.store.Scan(ctx, c.table.own(prefix), store.ScanOptions{Skip: collect}) {
		if err != nil {
			return nil, err
		}
	}
	return bases, nil
}

// Clear implements catalog.Catalog.
func (c *Catalog) Clear(keep []string) error {
	if keep == nil && c.options.Resume {
		if err := c.table.store.Remove(context.Background(), c.JournalName()); err != nil {
			return err
		}
	}
	return c.clearStaged(keep)
}

// Close implements catalog.Catalog.
func (c *Catalog) Close(ctx context.Context, suspend bool) (err error) {
	holdsJournal := c.options.Resume && (!c.local() || len(c.locks) > 1)
	if holdsJournal && !suspend {
		err = c.table.store.Remove(ctx, c.JournalName())
	}
	if c.created != nil && !suspend {
		// So that the new folders are empty, this does now what the caller is about to do.
		_ = c.clearStaged(nil)
		if holdsJournal {
			_ = c.table.store.Disk().Remove(c.table.own(resumeLock))
		}
	}
	for _, lock := range c.locks {
		_ = lock.Close() // nothing that matters was written to it
	}
	if c.locks != nil {
		_ = c.table.store.Disk().Remove(c.table.own(writerPrefix + c.writer)) // or else the next writer does
	}
	for _, folder := range slices.Backward(c.created) {
		_ = os.Remove(folder) // which fails unless it is empty
	}
	c.locks, c.created = nil, nil
	return err
}
