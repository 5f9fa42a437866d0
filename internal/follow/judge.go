package follow

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

// judge decides of each file that holds no log yet whether it may be a copy and must wait, takes over an
// orphan, or is new.
//
// An orphan may go to the wrong file, if all that was read of it is what every file begins with. That
// does no harm: the right one is then read from its start, and the same lines come out.
func (f *Follower) judge() error {
	files, now := f.sorted(), f.system.Now()
	var unknown []*file
	for _, x := range files {
		if !x.own && x.end.Offset > 0 {
			unknown = append(unknown, x)
		}
	}
	slices.SortStableFunc(unknown, originalsFirst)
	if err := f.findRepeats(unknown, files); err != nil {
		return err
	}
	for _, x := range unknown {
		x.waits, x.awaited = x.repeats != nil && (!x.still(now) || x.repeats.unlinked), false
	}
	if err := f.placeOrphans(unknown, files); err != nil {
		return err
	}
	for _, x := range unknown {
		if !x.own && !x.waits && f.wanted(x, files) {
			x.adopt(x.log)
		}
	}
	if err := f.noteCopies(files, slices.DeleteFunc(unknown, func(x *file) bool { return x.own || x.repeats == nil })); err != nil {
		return err
	}
	f.tidyFiles(files, now)
	f.tidyOrphans(files, now)
	return nil
}

// adopt makes l the log of x.
func (x *file) adopt(l *log) {
	if family := l.family(x.Name); family != x.family && filepath.Ext(family) == filepath.Ext(x.family) {
		l.First, l.origin = x.log.First, "" // which tells the format as well, and is surely of x
	}
	x.log, x.own, x.repeats = l, true, nil
	x.family = l.family(x.Name)
	l.note(x)
}

// placeOrphans gives each orphan to the file that is surest to hold it, unless that waits.
func (f *Follower) placeOrphans(unknown, files []*file) error {
	// A short text may be no more than what every file begins with, so long ones choose first.
	slices.SortStableFunc(f.orphans, func(a, b *log) int {
		return cmp.Or(cmp.Compare(b.Read.Offset, a.Read.Offset), cmp.Compare(b.Seen.Offset, a.Seen.Offset))
	})
	for _, l := range slices.Clone(f.orphans) {
		heir, err := f.findHeir(l, l.Seen, unknown)
		if heir == nil && err == nil {
			heir, err = f.findLesserHeir(l, unknown)
			if heir != nil && troubledIn(l.family(l.Name), files) {
				heir.waits = true // a better one may be among those
			}
		}
		if err != nil {
			return err
		}
		l.awaits = heir != nil && heir.waits
		if l.awaits {
			heir.awaited = true
		} else if heir != nil {
			f.bequeath(l, heir)
		}
	}
	return nil
}

// troubledIn reports whether a family has a file that cannot be read yet, and whose text no other has.
func troubledIn(family string, files []*file) bool {
	return slices.ContainsFunc(files, func(x *file) bool { return x.trouble != nil && !x.sourced && !x.hopeless && x.family == family })
}

// findHeir returns the unknown file that leads to m and is the likeliest to hold l, or nil.
func (f *Follower) findHeir(l *log, m mark, unknown []*file) (heir *file, _ error) {
	if m.Offset == 0 {
		return nil, nil
	}
	for _, x := range unknown {
		if x.own || l.Sealed && x.end != m {
			continue
		}
		holds, err := f.holds(x, m)
		if holds && err == nil {
			holds, err = f.holds(x, l.Read)
		}
		if err != nil {
			return nil, err
		}
		if holds && (heir == nil || l.likelierFirst(x, heir) < 0) {
			heir = x
		}
	}
	return heir, nil
}

// findLesserHeir finds a copy that was made before the last of l was written: one that has all that
// was read of l, or else one that has not even that.
func (f *Follower) findLesserHeir(l *log, unknown []*file) (*file, error) {
	heir, err := f.findHeir(l, l.Read, slices.DeleteFunc(slices.Clone(unknown), func(x *file) bool { return x.end.Offset >= l.Seen.Offset }))
	if heir != nil || err != nil {
		return heir, err
	}
	for _, end := range l.Copies {
		for _, x := range unknown {
			if !x.own && x.end == end && end.Offset < l.Read.Offset && (heir == nil || l.likelierFirst(x, heir) < 0) {
				heir = x
			}
		}
		if heir != nil {
			return heir, nil
		}
	}
	return f.findHeir(l, l.Read, unknown) // its writer has taken back the rest, and gone on
}

// likelierFirst orders files that could all hold l.
func (l *log) likelierFirst(a, b *file) int {
	family := l.family(l.Name)
	return cmp.Or(falseFirst(a.waits, b.waits), falseFirst(a.family != family, b.family != family), a.Modified.Compare(b.Modified))
}

// bequeath gives an orphan to a file that has been found to hold it, or the start of it.
func (f *Follower) bequeath(l *log, heir *file) {
	if lost := l.Seen.Offset - max(heir.end.Offset, l.Read.Offset); lost > 0 {
		f.warnf("%s lacks the last %s of %s, which were not read and are gone", heir.Name, size(lost), l.Name)
	}
	if heir.end.Offset < l.Read.Offset {
		l.Read, l.Sealed = heir.end, true
	}
	heir.adopt(l)
	f.orphans = slices.DeleteFunc(f.orphans, func(other *log) bool { return other == l })
}

// tidyFiles lets go of the files from which nothing more can come.
func (f *Follower) tidyFiles(files []*file, now time.Time) {
	for _, x := range files {
		read := x.unlinked && x.log.Read == x.end
		switch {
		case read && len(x.log.Copies) > 0: // one of which takes over
			f.orphan(x)
			f.forget(x)
			f.hurry = true
		case read && x.still(now), x.unlinked && x.trouble != nil:
			f.forget(x)
		}
	}
}

// tidyOrphans gives up the orphans that no file can hold.
func (f *Follower) tidyOrphans(files []*file, now time.Time) {
	if f.hurry {
		return
	}
	f.orphans = slices.DeleteFunc(f.orphans, func(l *log) bool {
		l.searched = true
		if l.awaits || troubledIn(l.family(l.Name), files) {
			return false
		}
		if l.Missing == 0 {
			l.Missing = now.Unix()
			f.reportGone(l)
		}
		// A file may come back, but a later one with the same few lines is more likely to be new.
		return l.Read.Offset < window || now.Sub(time.Unix(l.Missing, 0)) >= patience
	})
}

// reportGone says what is lost with l. That a rotated file is deleted after it has been read is no news.
func (f *Follower) reportGone(l *log) {
	switch unread := l.Seen.Offset - l.Read.Offset; {
	case f.files[l.ID] == nil && f.leftOut(l):
		f.warnf("%s is no longer among the inputs, and is forgotten: a run that names it again reads it from its start", l.Name)
	case unread > 0:
		f.warnf("%s was deleted or truncated, and no copy is found: at least %s of it had not been read", l.Name, size(unread))
	case l.Seen.Offset > 0 && filepath.Clean(l.Name) == l.family(l.Name):
		f.warnf("%s was deleted or truncated, and no copy is found: anything after its line %d is gone", l.Name, l.Lines)
	}
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func (f *Follower) warnf(format string, args ...any) {
	if f.options.Warn != nil {
		f.options.Warn(fmt.Sprintf(format, args...))
	}
}
