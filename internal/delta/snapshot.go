package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strconv"
	"time"
)

// ErrNoCommit means that a folder has no log, or a log with nothing in it.
var ErrNoCommit = errors.New("its Delta log has no commit yet")

// A Snapshot is a table at one version. It never changes, so any number of goroutines may use it.
type Snapshot struct {
	table   *Table
	version int64 // -1 before the first commit

	protocol *protocol
	metadata *metadata
	schema   *schema
	txns     map[string]*txn

	checkpoint checkpoint
	tail       []*commit // those after the checkpoint
}

// Version returns the number of the last commit.
func (s *Snapshot) Version() int64 { return s.version }

// TableID tells the table from any other that its folder has held.
func (s *Snapshot) TableID() string { return s.metadata.ID }

func (t *Table) empty() *Snapshot {
	return &Snapshot{table: t, version: -1, checkpoint: checkpoint{version: -1}}
}

// Latest blocks until it has read the table as its last commit left it.
func (t *Table) Latest(ctx context.Context) (*Snapshot, error) {
	l, err := t.listRecent(ctx)
	if err != nil {
		return nil, err
	}
	return t.load(ctx, l, l.last)
}

// latestOrEmpty is Latest for a writer, which may have to make the first commit.
func (t *Table) latestOrEmpty(ctx context.Context) (*Snapshot, error) {
	l, err := t.probeRecent(ctx)
	if err != nil {
		return nil, err
	} else if l.last < 0 {
		return t.empty(), nil
	}
	return t.load(ctx, l, l.last)
}

// A Moment is a version of a table, or a time at which it had one. The zero Moment is the latest.
type Moment struct {
	version *int64
	time    time.Time
}

// ParseMoment reads a version, a time in RFC 3339, or a date, which stands for its start in UTC.
func ParseMoment(text string) (m Moment, ok bool) {
	if version, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Moment{version: &version}, version >= 0
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return Moment{time: at}, true
		}
	}
	return Moment{}, text == ""
}

// At blocks until it has read the table as it was at a moment.
func (t *Table) At(ctx context.Context, m Moment) (*Snapshot, error) {
	if m == (Moment{}) {
		return t.Latest(ctx)
	}
	l, err := t.list(ctx, 0)
	switch {
	case err != nil:
		return nil, err
	case l.last < 0:
		return nil, ErrNoCommit
	case m.version == nil:
		version, err := t.versionAt(ctx, l, m.time)
		if err == nil && version < 0 {
			err = fmt.Errorf("its Delta log has no commit as early as %s", m.time.Format(time.RFC3339))
		}
		if err != nil {
			return nil, err
		}
		return t.load(ctx, l, version)
	case *m.version > l.last:
		return nil, fmt.Errorf("it has no version %d; the latest is %d", *m.version, l.last)
	}
	return t.load(ctx, l, *m.version)
}

// versionAt returns the last version in the listing that was committed by a time, or -1.
func (t *Table) versionAt(ctx context.Context, l *logListing, at time.Time) (_ int64, failure error) {
	later := sort.Search(len(l.commits), func(i int) bool {
		c, err := t.readCommit(ctx, l.commits[i])
		if err == nil && c.time() == 0 {
			err = fmt.Errorf("version %d of its Delta log does not say when it was made", c.version)
		}
		failure = cmp.Or(failure, err)
		return err != nil || c.time() > at.UnixMilli()
	})
	if later == 0 {
		return -1, failure
	}
	return l.commits[later-1], failure
}

// time returns when the commit says that it was made, in milliseconds, or 0. The time of its file would
// not survive a copy of the table.
func (c *commit) time() (milliseconds int64) {
	if stated := cmp.Or(c.info.InCommitTimestamp, c.info.Timestamp); stated != 0 {
		return stated
	}
	for _, f := range slices.Concat(c.adds, c.removes) {
		milliseconds = max(milliseconds, f.ModificationTime, f.DeletionTimestamp)
	}
	if c.metadata != nil && c.metadata.CreatedTime != nil {
		milliseconds = max(milliseconds, *c.metadata.CreatedTime)
	}
	return milliseconds
}

// load reads a version that is within a listing.
func (t *Table) load(ctx context.Context, l *logListing, version int64) (*Snapshot, error) {
	if version < 0 {
		return nil, ErrNoCommit
	}
	s := t.empty()
	if at := l.checkpointFor(version); at >= 0 {
		if err := s.startFrom(ctx, at, l.checkpoints[at]); err != nil {
			return nil, damaged(at, err)
		}
	}
	return s.advanceTo(ctx, version)
}

// advanceTo returns the table at a version that is no earlier than s, and is known to exist.
func (s *Snapshot) advanceTo(ctx context.Context, version int64) (*Snapshot, error) {
	commits, err := s.table.readCommits(ctx, s.version+1, version)
	if err != nil {
		return nil, err
	}
	return s.after(commits...)
}

// after returns the table after its next commits, if weir can read that.
func (s *Snapshot) after(commits ...*commit) (*Snapshot, error) {
	next := *s
	next.tail, next.txns = slices.Concat(s.tail, commits), maps.Clone(s.txns)
	for _, c := range commits {
		next.takeSettings(c)
	}
	if next.protocol == nil || next.metadata == nil {
		return nil, damaged(next.version, errors.New("it has no protocol, or no metadata"))
	}
	if err := next.protocol.checkReadable(); err != nil {
		return nil, err
	}
	if next.schema != nil && next.metadata == s.metadata && next.protocol == s.protocol {
		return &next, nil
	}
	var err error
	next.schema, err = newSchema(next.metadata, next.protocol)
	if err != nil {
		return nil, err
	}
	return &next, nil
}

// takeSettings applies all of a commit but its files, to a Snapshot that is still being made.
func (s *Snapshot) takeSettings(c *commit) {
	s.version, s.protocol, s.metadata = c.version, cmp.Or(c.protocol, s.protocol), cmp.Or(c.metadata, s.metadata)
	for _, x := range c.txns {
		if s.txns == nil {
			s.txns = map[string]*txn{}
		}
		s.txns[x.AppID] = x
	}
}

// tailFiles is what the commits after a checkpoint have done to the table's files.
type tailFiles struct {
	added   map[string]*fileAction // by path, those that are still there
	touched map[string]bool        // the paths that were added, whatever came later
	removed map[fileKey]*fileAction
}

func (s *Snapshot) replayTail() tailFiles {
	t := tailFiles{added: map[string]*fileAction{}, touched: map[string]bool{}, removed: map[fileKey]*fileAction{}}
	for _, c := range s.tail {
		for _, f := range c.removes {
			key := f.key()
			t.removed[key] = f
			if live := t.added[key.path]; live != nil && live.key() == key {
				delete(t.added, key.path)
			}
		}
		for _, f := range c.adds {
			key := f.key()
			t.added[key.path], t.touched[key.path] = f, true
			delete(t.removed, key)
		}
	}
	return t
}

// supersedes reports whether a file action of the checkpoint no longer counts.
func (t tailFiles) supersedes(f *fileAction) bool {
	key := f.key()
	return t.touched[key.path] || t.removed[key] != nil
}

// eachLive gives visit the action that added each file of the table, in no order.
func (s *Snapshot) eachLive(ctx context.Context, want checkpointQuery, visit func(*fileAction) error) error {
	tail := s.replayTail()
	err := s.readCheckpoint(ctx, want, func(a action) error {
		if a.Add == nil || tail.supersedes(a.Add) {
			return nil
		}
		return visit(a.Add)
	})
	if err != nil {
		return err
	}
	for _, f := range tail.added {
		if err := visit(f); err != nil {
			return err
		}
	}
	return nil
}

// eachRemoved gives visit the action that removed each file which the log remembers, in no order.
func (s *Snapshot) eachRemoved(ctx context.Context, visit func(*fileAction) error) error {
	tail := s.replayTail()
	err := s.readCheckpoint(ctx, checkpointQuery{removals: true}, func(a action) error {
		if a.Remove == nil || tail.supersedes(a.Remove) {
			return nil
		}
		return visit(a.Remove)
	})
	if err != nil {
		return err
	}
	for _, f := range tail.removed {
		if err := visit(f); err != nil {
			return err
		}
	}
	return nil
}
