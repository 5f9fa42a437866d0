package follow

import (
	"context"
	"errors"
	"maps"
	"math"
	"path/filepath"
	"time"
)

const (
	// longestRotation is for how long a folder is waited for in which files are being renamed.
	longestRotation = time.Second
	// tick is more than the step in which a local file system's clock moves.
	tick = 20 * time.Millisecond
)

// A listing is the files that were found, by their IDs.
type listing map[ID]sighting

type sighting struct {
	Info
	stray  bool
	wanted bool // it is a stray that needs no trial
}

func (l listing) has(id ID) bool { return l[id].Name != "" }

// survey brings the files up to date, and makes orphans of the logs that are no longer where they were.
//
// It lists twice, and goes on only if both show the same files under the same names: one listing can miss
// a file that is being renamed. And a file is read only as far as it reached in the first. So any copy
// that was finished before those bytes were written is in the second, and is among the log's Copies
// before the log is read past it.
func (f *Follower) survey(ctx context.Context) error {
	began := f.system.Now()
	first, err := f.list(ctx)
	if err != nil {
		return err
	}
	f.cost = f.system.Now().Sub(began)
	found := first
	if f.differs(first) {
		found, err = f.listAgain(ctx, first)
	}
	if err == nil {
		err = f.findRenamed(found)
	}
	if err != nil {
		return err
	}
	f.update(found)
	f.round.listing = found
	err = f.examineAll(ctx)
	for id, x := range f.files {
		x.limit = min(x.limit, x.end.Offset, first[id].Size)
		if x.packed || x.unlinked {
			x.limit = x.end.Offset
		}
	}
	return err
}

func (f *Follower) list(ctx context.Context) (listing, error) {
	infos, err := f.system.List(ctx)
	if err != nil {
		return nil, err
	}
	found := make(listing, len(infos))
	for _, info := range infos {
		// A file with two names keeps the one that it has had, and its own before that of a link.
		known, other := f.files[info.ID], found[info.ID]
		if !found.has(info.ID) || info.Link == "" && (other.Link != "" || known != nil && known.Name == info.Name) {
			found[info.ID] = sighting{Info: info}
		}
	}
	return found, f.addStrays(found)
}

// listAgain returns errChanged if a second listing has other names than the first, unless that has gone
// on for so long that files must be coming and going all the time.
func (f *Follower) listAgain(ctx context.Context, first listing) (listing, error) {
	second, err := f.list(ctx)
	switch now := f.system.Now(); {
	case err != nil, maps.EqualFunc(first, second, func(a, b sighting) bool { return a.Name == b.Name }):
		f.unsettled = never
		return second, err
	case f.unsettled.IsZero():
		f.unsettled = now
		return nil, errChanged
	case now.Sub(f.unsettled) < longestRotation:
		return nil, errChanged
	}
	both := maps.Clone(first)
	maps.Copy(both, second)
	return both, nil
}

// differs reports whether there is anything in a listing to examine or to judge.
func (f *Follower) differs(found listing) bool {
	for id, x := range f.files {
		if now := found[id]; x.examined.IsZero() || now.Name != x.Name || !sameContent(now.Info, x.Info) {
			return true
		}
	}
	return len(found) != len(f.files) || len(f.orphans) > 0
}

func sameContent(a, b Info) bool { return a.Size == b.Size && a.Modified.Equal(b.Modified) }

// update makes the files those of a listing.
func (f *Follower) update(found listing) {
	now := f.system.Now()
	for _, x := range f.sorted() {
		seen, there := found[x.ID]
		if !there && x.handle != nil && (x.state == reading || x.state == undecided && !x.onTrial() || x.end.Offset == 0) {
			info, err := x.handle.Stat() // if that fails, the handle is stale and the file is gone
			seen, there = sighting{Info: info, stray: x.stray}, err == nil
			seen.Name, seen.View = x.Name, x.View
		}
		if !there {
			f.orphan(x)
			f.forget(x)
			continue
		}
		f.see(seen, !found.has(x.ID), now)
	}
	for id, seen := range found {
		if f.files[id] == nil {
			f.see(seen, false, now)
		}
	}
}

// see returns the file of a sighting, which is new or has been brought up to date.
func (f *Follower) see(seen sighting, unlinked bool, now time.Time) *file {
	x := f.files[seen.ID]
	switch {
	case x == nil:
		x = &file{state: undecided, log: newLog(seen.Name)}
		f.files[seen.ID] = x
	case x.inDoubt(seen.Info):
		x.Name = seen.Name // from which its next log takes its name
		f.orphan(x)
		f.byName = nil
	}
	if x.Name != seen.Name {
		f.byName = nil
	}
	x.observe(seen, unlinked, now)
	return x
}

// inDoubt reports whether the marks of x cannot show what has happened to it, so that its log must be
// matched afresh. A closed file that has moved may be a copy that was given the ID of another, of which
// only a common beginning was seen. A live file of which nothing was seen may have been filled, copied
// and truncated since; as an orphan, its log vouches for that copy.
func (x *file) inDoubt(now Info) bool {
	if sameContent(now, x.Info) {
		return false
	} else if now.Name == x.Name && filepath.Clean(x.Name) == x.log.family(x.Name) {
		return x.log.Seen.Offset == 0 && x.trouble == nil
	}
	return x.handle == nil
}

// observe takes in what a listing says of x.
func (x *file) observe(seen sighting, unlinked bool, now time.Time) {
	changed := !sameContent(seen.Info, x.Info)
	rotatedNow := !x.rotated && (seen.Name != x.Name || unlinked && !x.unlinked)
	switch {
	case x.stillSince.IsZero() && seen.Changed.Before(now):
		// A file server's clock may be behind ours, so its word counts only for a file that we have not watched.
		x.stillSince = seen.Changed
	case x.stillSince.IsZero(), changed, rotatedNow:
		x.stillSince = now
	}
	// A write just after the examination of a fresh file might have left its time as it was.
	wasFresh := !x.packed && x.examined.Sub(x.Modified).Abs() < tick
	if changed || wasFresh || x.state == unready {
		x.examined = never
	}
	x.Info, x.stray, x.unlinked = seen.Info, seen.stray, unlinked
	if seen.wanted {
		x.log.note(x)
	}
}

// examineAll examines the files that have changed, and sees whether they still hold their logs.
func (f *Follower) examineAll(ctx context.Context) (changed error) {
	files, now := f.sorted(), f.system.Now()
	named := make(map[string]*file, len(files))
	for _, x := range files {
		if !x.unlinked {
			named[filepath.Clean(x.Name)] = x
		}
	}
	for _, x := range files { // by name, so a file comes before its compression
		name := filepath.Clean(x.Name)
		x.limit, x.source, x.age = math.MaxInt64, nil, x.Modified
		if plain := withoutCompression(name); plain != name {
			x.source = named[plain]
		}
		if x.examined.IsZero() && (x.state != unready || !now.Before(x.retryAt)) {
			err := f.examine(ctx, x)
			if err == nil {
				err = f.verify(x)
			}
			if errors.Is(err, errChanged) {
				changed = x.changed()
				continue
			} else if err != nil {
				return err
			}
		}
		x.family = x.log.family(name)
		writer := named[x.family]
		x.hasWriter = x.hasWriter || writer != nil
		x.rotated = x.unlinked || name != x.family && (filepath.Base(name) != x.log.First || x.packed || writer != nil)
		if (x.stray || x.unlinked) && writer != nil {
			x.Link, x.View = writer.Link, writer.View
		}
		if x.trouble == nil && !x.onTrial() {
			x.log.note(x)
		}
	}
	return changed
}

// verify sees whether x, just examined, holds its log. If not it returns errChanged, since the
// log's copy may be newer than the listing.
func (f *Follower) verify(x *file) error {
	l := x.log
	if x.trouble != nil && (l.Seen.Offset == 0 || x.asNoted()) {
		return nil // the log waits for the file
	}
	if l.Seen.Offset > 0 {
		holds, err := f.holds(x, l.Seen, l.Read)
		if err != nil {
			return err
		}
		if !holds || l.Sealed && x.end != l.Read || !sameBirth(x.born, l.Born) {
			f.orphan(x)
			return errChanged
		}
		x.become(reading)
	}
	// If x has changed since it was listed, what was examined may be a later log, whose forerunner is in a
	// file that the listing does not have.
	now, err := x.handle.Stat()
	if err == nil && !sameContent(now, x.Info) {
		x.limit = l.Seen.Offset
	}
	return f.open.explain(x, err)
}

// orphan parts x from its log. If x is a table that has been truncated, its next log inherits the header.
func (f *Follower) orphan(x *file) {
	l := x.log
	if l.Name != "" {
		l.searched = false
		f.orphans = append(f.orphans, l)
	}
	x.become(undecided)
	x.log, x.start, x.examined = newLog(x.Name), nil, never
	if l.Header != "" && l.Name == x.Name && sameBirth(x.born, l.Born) {
		x.log.Header, x.log.Truncated = l.Header, true
		x.log.note(x)
	}
}

func (f *Follower) forget(x *file) {
	f.open.close(x)
	delete(f.files, x.ID)
	f.byName = nil
}
