package follow

import (
	"context"
	"errors"
	"maps"
	"math"
	"path/filepath"
	"time"
)

// A listing is the files that were found, by their IDs.
type listing map[ID]sighting

type sighting struct {
	Info
	stray bool
}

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
		second, err := f.list(ctx)
		if err != nil {
			return err
		}
		found, err = f.reconcile(first, second)
		if err != nil {
			return err
		}
	}
	if err := f.findRenamed(found); err != nil {
		return err
	}
	if err := f.update(found); err != nil {
		return err
	}
	if err := f.examineAll(ctx); err != nil {
		return err
	}
	for id, x := range f.files {
		x.limit = x.end.Offset
		if !x.packed && !x.unlinked {
			x.limit = min(x.limit, first[id].Size, x.listed)
		}
	}
	return nil
}

// reconcile joins two listings. It returns errChanged if their names differ, unless that has gone on for
// so long that files must be coming and going all the time.
func (f *Follower) reconcile(first, second listing) (listing, error) {
	if maps.EqualFunc(first, second, func(a, b sighting) bool { return a.Name == b.Name }) {
		f.unsettled = time.Time{}
		return second, nil
	}
	now := f.system.Now()
	if f.unsettled.IsZero() {
		f.unsettled = now
	}
	if now.Sub(f.unsettled) < longestRotation {
		return nil, errChanged
	}
	both := maps.Clone(first)
	maps.Copy(both, second)
	return both, nil
}

func (f *Follower) list(ctx context.Context) (listing, error) {
	infos, err := f.system.List(ctx)
	if err != nil {
		return nil, err
	}
	found := make(listing, len(infos))
	for _, info := range infos {
		// A file with two names, as through a link, keeps the one that it has had.
		_, twice := found[info.ID]
		if known := f.files[info.ID]; !twice || known != nil && known.Name == info.Name {
			found[info.ID] = sighting{Info: info}
		}
	}
	return found, f.addStrays(found)
}

// differs reports whether there is anything in a listing to examine or to judge.
func (f *Follower) differs(found listing) bool {
	for id, x := range f.files {
		if now := found[id]; !x.examined || now.Name != x.Name || !sameContent(now.Info, x.Info) {
			return true
		}
	}
	return len(found) != len(f.files) || len(f.orphans) > 0
}

func sameContent(a, b Info) bool { return a.Size == b.Size && a.Modified.Equal(b.Modified) }

// update makes the files those of a listing.
func (f *Follower) update(found listing) error {
	now := f.system.Now()
	for _, x := range f.sorted() {
		seen, listed := found[x.ID]
		switch {
		case listed:
		case x.handle == nil || !x.own && x.end.Offset > 0:
			f.orphan(x)
			f.forget(x)
			continue
		default:
			info, err := x.handle.Stat()
			if err != nil {
				return failure(x, err)
			}
			seen.Info, seen.Name, seen.stray = info, x.Name, x.stray
		}
		if f.inDoubt(x, seen.Info) {
			x.Name = seen.Name // of the log that it gets
			f.orphan(x)
		}
		x.observe(seen, !listed, now)
	}
	for id, seen := range found {
		if f.files[id] == nil {
			x := &file{log: newLog(seen.Name)}
			x.observe(seen, false, now)
			f.files[id] = x
		}
	}
	return nil
}

// inDoubt reports whether x may be a copy of another file that was given x's ID. The marks do not
// tell if all that was seen of x is what every file begins with, so its log must be matched afresh.
func (f *Follower) inDoubt(x *file, now Info) bool {
	inPlace := now.Name == x.Name && filepath.Clean(x.Name) == x.log.family(x.Name)
	return x.handle == nil && !inPlace && !sameContent(now, x.Info)
}

// observe takes in what a listing says of x.
func (x *file) observe(seen sighting, unlinked bool, now time.Time) {
	changed := !sameContent(seen.Info, x.Info)
	rotatedNow := !x.rotated && (seen.Name != x.Name || unlinked && !x.unlinked)
	if changed || rotatedNow || x.stillSince.IsZero() {
		// A file server's clock may be behind ours, so its word counts only for a file that we have not watched.
		since := now
		if x.stillSince.IsZero() && seen.Changed.Before(now) {
			since = seen.Changed
		}
		x.stillSince = since
	}
	x.examined = x.examined && !changed && !x.racy && (x.trouble == nil || x.hopeless)
	x.Info, x.stray, x.unlinked = seen.Info, seen.stray, unlinked
}

// examineAll examines the files that have changed, and sees whether they still hold their logs.
func (f *Follower) examineAll(ctx context.Context) error {
	files, now := f.sorted(), f.system.Now()
	named := make(map[string]*file, len(files))
	for _, x := range files {
		x.packing, x.listed = false, math.MaxInt64
		if !x.unlinked {
			named[filepath.Clean(x.Name)] = x
		}
	}
	var changed error
	for _, x := range files { // by name, so a file comes before its compression
		name := filepath.Clean(x.Name)
		source := named[withoutCompression(name)]
		if source == x {
			source = nil
		}
		if !x.examined && (x.trouble == nil || !now.Before(x.notBefore)) {
			err := f.examine(ctx, x, source)
			if err == nil {
				err = f.verify(x)
			}
			if err == nil && x.trouble == nil {
				err = f.checkAsListed(x)
			}
			if errors.Is(err, errChanged) {
				x.examined, changed = false, err
				continue
			} else if err != nil {
				return err
			}
		}
		x.sourced = source != nil
		if x.sourced && x.trouble != nil {
			source.packing = true
		}
		x.family = x.log.family(name)
		x.rotated = x.unlinked || name != x.family && (filepath.Base(name) != x.log.First || x.packed || named[x.family] != nil)
		if x.trouble == nil && !x.onTrial() {
			x.log.note(x)
		}
	}
	return changed
}

// verify sees whether x, just examined, holds its log. If not it returns errChanged, since the
// log's copy may be newer than the listing.
func (f *Follower) verify(x *file) (err error) {
	l := x.log
	x.repeats = nil
	if l.Seen.Offset == 0 {
		return nil
	}
	if x.trouble != nil {
		x.own = false
		if sameContent(x.Info, Info{Size: l.Size, Modified: time.Unix(0, l.Modified)}) {
			return nil // the log waits for it
		}
		f.orphan(x)
		return errChanged
	}
	x.own = !l.Sealed || x.end == l.Read
	for _, m := range [...]mark{l.Seen, l.Read} {
		if x.own {
			x.own, err = f.holds(x, m)
		}
	}
	if err != nil || x.own {
		return err
	}
	f.orphan(x)
	return errChanged
}

// checkAsListed sets x.listed if x has changed since it was listed: what was examined may be a later
// log, whose forerunner is in a file that the listing does not have.
func (f *Follower) checkAsListed(x *file) error {
	if err := f.open.use(x); err != nil {
		return err
	}
	now, err := x.handle.Stat()
	if err == nil && !sameContent(now, x.Info) {
		x.listed = x.log.Seen.Offset
	}
	return failure(x, err)
}

// orphan parts x from its log.
func (f *Follower) orphan(x *file) {
	if x.log.Name != "" {
		x.log.searched = false
		f.orphans = append(f.orphans, x.log)
	}
	x.log, x.own, x.start, x.examined = newLog(x.Name), false, nil, false
}

func (f *Follower) forget(x *file) {
	f.open.close(x)
	delete(f.files, x.ID)
}
