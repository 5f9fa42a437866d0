package delta

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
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
	// An empty file markerPrefix+WRITER-BASE-COMMIT-RUN is there while a run that could be repeated commits.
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

// A marker stands for a commit that a run had begun.
type marker struct {
	file    string
	version int64 // of the commit, once that is known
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
	s, err := c.table.Latest(ctx)
	if errors.Is(err, ErrNoCommit) {
		s, err = c.table.empty(), c.checkVacant(ctx)
	} else if err != nil {
		err = c.failure(err)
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

// lock makes the local folders, and shows other writers that this one lives.
func (c *Catalog) lock() error {
	fsys := c.table.store.Disk()
	for _, folder := range []string{c.table.dir + ".", c.table.own("")} {
		switch err := os.Mkdir(path.Clean(folder), 0o777); {
		case err == nil:
			c.created = append(c.created, path.Clean(folder))
			if err := fsys.SyncDir(path.Clean(folder) + "/.."); err != nil {
				return err
			}
		case !errors.Is(err, fs.ErrExist):
			return err
		}
	}
	own, err := fsys.OpenLocked(c.table.own(writerPrefix+c.writer), true, 0o666)
	if err != nil {
		return err
	}
	c.locks = append(c.locks, own)
	// Others try the lock only of a file that is not empty, so none can come between its making and its locking.
	if _, err := own.Write([]byte("\n")); err != nil || !c.options.Resume {
		return err
	}
	held, err := fsys.OpenLocked(c.table.own(resumeLock), true, 0o666)
	if errors.Is(err, fs.ErrExist) {
		held, err = fsys.OpenLocked(c.table.own(resumeLock), false, 0)
	}
	if errors.Is(err, disk.ErrLocked) {
		return fault.Usagef("%s: another run that can be resumed is writing to it", c.name)
	} else if err == nil {
		c.locks = append(c.locks, held)
	}
	return err
}

// lives reports whether another local writer is still at work, and removes the lock of one that is not.
// On S3 there is no telling, and every writer counts as dead.
func (c *Catalog) lives(writer string) bool {
	if !c.local() {
		return false
	}
	name, fsys := c.table.own(writerPrefix+writer), c.table.store.Disk()
	if info, err := os.Lstat(name); err != nil || info.Size() == 0 {
		return !errors.Is(err, fs.ErrNotExist)
	}
	lock, err := fsys.OpenLocked(name, false, 0)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	_, _ = lock.Close(), fsys.Remove(name) // whoever comes next tries again
	return false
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

// findInterrupted looks in the log for the commits whose markers dead runs have left.
func (c *Catalog) findInterrupted(ctx context.Context, s *Snapshot) error {
	c.interrupted = map[string]marker{}
	markers, err := c.ownFiles(ctx, markerPrefix)
	if err != nil {
		return err
	}
	for _, file := range markers {
		words := strings.SplitN(strings.TrimPrefix(file, markerPrefix), "-", 4)
		if len(words) < 4 || c.lives(words[0]) {
			continue
		}
		first, _ := strconv.ParseInt(words[1], 10, 64)
		version, err := c.table.findCommit(ctx, words[2], first)
		switch {
		case err != nil:
			return c.failure(err)
		case version >= 0 && version <= s.version:
			c.interrupted[words[3]] = marker{file, version}
		case version < 0 && c.local(): // on S3 its run may be about to commit
			_ = c.table.store.Remove(ctx, c.table.own(file)) // it is of no use, and does no harm
		}
	}
	return nil
}

// findCommit returns the version, from first on, whose commit has this ID, or -1.
func (t *Table) findCommit(ctx context.Context, id string, first int64) (int64, error) {
	l, err := t.list(ctx, first)
	if err != nil {
		return -1, err
	}
	// A commit comes soon after its base, or gives up.
	for _, version := range l.commits[:min(len(l.commits), mostRivals+1)] {
		c, err := t.readCommit(ctx, version)
		if err != nil || strings.EqualFold(c.info.TxnID, id) {
			return version, err
		}
	}
	return -1, nil
}

// Decided reports whether the table in dir had the commit id, at this version or later. It is what
// catalog.Options.Decided asks.
func Decided(ctx context.Context, s *store.Store, dir, id string, version int64) (bool, error) {
	found, err := NewTable(s, dir).findCommit(ctx, id, max(version, 0))
	return err == nil && found >= 0, err
}

// Interrupted implements catalog.Catalog.
func (c *Catalog) Interrupted() map[string]int64 {
	versions := map[string]int64{}
	for run, m := range c.interrupted {
		versions[run] = m.version
	}
	return versions
}

// Forget implements catalog.Catalog.
func (c *Catalog) Forget(ctx context.Context, run string) error {
	m, found := c.interrupted[run]
	if !found {
		return nil
	}
	delete(c.interrupted, run)
	return c.table.store.Remove(ctx, c.table.own(m.file))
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

// clearStaged removes the staged local files that are not among keep, if they cannot be those of another
// writer that lives, or of a run that will be resumed. Otherwise they are left to Vacuum.
func (c *Catalog) clearStaged(keep []string) error {
	if !c.local() {
		return nil
	}
	// The files are listed first: whoever staged one of them had its lock by then.
	staged, err := c.ownFiles(context.Background(), catalog.StagedPrefix)
	if err != nil {
		return err
	}
	writers, err := c.ownFiles(context.Background(), writerPrefix)
	writers = slices.DeleteFunc(writers, func(file string) bool {
		writer := strings.TrimPrefix(file, writerPrefix)
		return writer == c.writer || !c.lives(writer)
	})
	if _, absent := os.Lstat(c.JournalName()); err != nil || len(writers) > 0 || absent == nil && !c.options.Resume {
		return err
	}
	for _, file := range staged {
		if !slices.Contains(keep, catalog.Bookkeeping+"/"+file) {
			_ = c.table.store.Disk().Remove(c.table.own(file)) // another writer may be doing the same
		}
	}
	return nil
}

// Close implements catalog.Catalog.
func (c *Catalog) Close(ctx context.Context, suspend bool) (err error) {
	holdsJournal := c.options.Resume && (!c.local() || len(c.locks) > 1)
	if holdsJournal && !suspend {
		err = c.table.store.Remove(ctx, c.JournalName())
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
