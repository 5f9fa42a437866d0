package follow

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

// judge decides of each file that holds no log yet whether it has taken over an orphan, may be a copy
// and must wait, or is new.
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
	if err := f.replaceUnlinked(files, unknown); err != nil {
		return err
	}
	if err := f.adoptOrphans(unknown); err != nil {
		return err
	}
	for _, x := range unknown {
		if !x.own && !x.onTrial && (x.repeats == nil || x.still(now) && x.repeats.own && !x.repeats.unlinked) {
			x.adopt(x.log)
		}
	}
	if err := f.noteCopies(files, unknown); err != nil {
		return err
	}
	f.tidy(files, now)
	return nil
}

// originalsFirst orders files so that of two with the same text, the copy comes second.
func originalsFirst(a, b *file) int {
	return cmp.Or(falseFirst(a.packed, b.packed), a.Modified.Compare(b.Modified), cmp.Compare(len(a.Name), len(b.Name)), byName(a, b))
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// adopt makes l the log of x.
func (x *file) adopt(l *log) {
	x.log, x.own, x.repeats, x.onTrial = l, true, nil, false
	l.Copy, l.Packing = mark{}, ID{}
	l.note(x)
}

// findRepeats finds for each unknown file another whose start it repeats, if there is one.
func (f *Follower) findRepeats(unknown, files []*file) error {
	for _, x := range unknown {
		if last := x.repeats; last != nil && last.own && f.files[last.ID] == last && last.end == x.comparedAt {
			continue
		}
		if err := f.findOriginal(x, files); err != nil {
			return err
		}
	}
	return nil
}

// findOriginal sets x.repeats. It tries first the file from which x would have been rotated.
func (f *Follower) findOriginal(x *file, files []*file) error {
	family := x.log.family(x.Name)
	var alike []*file
	for _, other := range files {
		if other != x && other.end.Offset > 0 && !other.onTrial && beginAlike(x.head, other.head) {
			alike = append(alike, other)
		}
	}
	slices.SortStableFunc(alike, func(a, b *file) int {
		return cmp.Or(falseFirst(filepath.Clean(a.Name) != family, filepath.Clean(b.Name) != family), falseFirst(a.packed, b.packed))
	})
	x.repeats = nil
	for _, other := range alike {
		if !other.own && other.end == x.end && originalsFirst(x, other) < 0 {
			continue
		}
		repeats, err := f.holds(other, x.end)
		if err != nil {
			return err
		}
		if !repeats && other.end.Offset < x.end.Offset && !other.packed {
			err = f.checkNotGrownInto(other, x)
		}
		if repeats || err != nil {
			x.repeats, x.comparedAt = other, other.end
			return err
		}
	}
	return nil
}

// checkNotGrownInto returns errChanged if x is a copy of what other has become since it was listed.
func (f *Follower) checkNotGrownInto(other, x *file) error {
	if err := f.open.use(other); err != nil {
		return err
	}
	var buf [window]byte
	tail := buf[:min(x.end.Offset, window)]
	n, _ := other.handle.ReadAt(tail, x.end.Offset-int64(len(tail))) // other reads report any error
	if n == len(tail) && newMark(x.end.Offset, x.head, tail) == x.end {
		other.examined = false
		return errChanged
	}
	return f.checkIntact(other)
}

// replaceUnlinked moves the logs of deleted files to files that have all of their text.
func (f *Follower) replaceUnlinked(files, unknown []*file) error {
	for _, x := range files {
		if !x.unlinked || !x.own {
			continue
		}
		heir, err := f.findHeir(x.log, x.end, unknown)
		if err != nil {
			return err
		} else if heir != nil {
			heir.adopt(x.log)
			x.own = false
			f.forget(x)
		}
	}
	return nil
}

// adoptOrphans gives each orphan to the file that is surest to hold it.
func (f *Follower) adoptOrphans(unknown []*file) error {
	if len(unknown) == 0 {
		return nil
	}
	// A short text may be no more than what every file begins with, so long ones choose first.
	slices.SortStableFunc(f.orphans, func(a, b *log) int { return cmp.Compare(b.Seen.Offset, a.Seen.Offset) })
	for _, try := range [...]func(*log, []*file) (*file, error){f.findWhole, f.findShortened, f.findOvertaken} {
		for i := 0; i < len(f.orphans); i++ {
			heir, err := try(f.orphans[i], unknown)
			if err != nil {
				return err
			} else if heir != nil {
				heir.adopt(f.orphans[i])
				f.orphans = slices.Delete(f.orphans, i, i+1)
				i--
			}
		}
	}
	return nil
}

// findWhole finds a file that has all that was seen of l.
func (f *Follower) findWhole(l *log, unknown []*file) (*file, error) {
	return f.findHeir(l, l.Seen, unknown)
}

// findShortened finds a file that has all that was read of l.
func (f *Follower) findShortened(l *log, unknown []*file) (*file, error) {
	heir, err := f.findHeir(l, l.Read, unknown)
	if heir != nil && heir.end.Offset < l.Seen.Offset {
		f.warnf("%s lacks the last %s of %s, which were not read and are gone", heir.Name, size(l.Seen.Offset-heir.end.Offset), l.Name)
	} else if heir != nil {
		f.reportGone(l)
	}
	return heir, err
}

// findOvertaken finds a copy that was made before the last of l was written and read.
func (f *Follower) findOvertaken(l *log, unknown []*file) (*file, error) {
	for _, x := range unknown {
		packing := x.ID == l.Packing && x.packed && (x.end.Offset < window || x.end.Head == l.Read.Head)
		if !x.own && x.end.Offset < l.Read.Offset && (x.end == l.Copy || packing) {
			if l.Read != l.Seen {
				f.reportGone(l)
			}
			l.Read, l.Sealed = x.end, true
			return x, nil
		}
	}
	return nil, nil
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

// likelierFirst orders files that could all hold l. Any may have it that is not a copy in the making:
// what has been read of l, each of them begins with.
func (l *log) likelierFirst(a, b *file) int {
	growing := func(x *file) bool { return x.repeats != nil && !x.repeats.unlinked && x.end != l.Seen }
	return cmp.Or(falseFirst(growing(a), growing(b)), falseFirst(a.repeats != nil, b.repeats != nil), a.Modified.Compare(b.Modified))
}

// noteCopies tells each log of the longest file that repeats it.
func (f *Follower) noteCopies(files, unknown []*file) error {
	copies := map[*log]mark{}
	for _, x := range unknown {
		original := x.repeats
		for original != nil && !original.own {
			original = original.repeats
		}
		if x.repeats != nil && original == nil {
			return errChanged // it repeats a file that has just been let go
		}
		if original != nil && x.end.Offset > copies[original.log].Offset {
			copies[original.log] = x.end
		}
	}
	for _, x := range files {
		if x.own {
			x.log.Copy = copies[x.log]
		}
	}
	return nil
}

// tidy lets go of the files and the orphans from which nothing more can come.
func (f *Follower) tidy(files []*file, now time.Time) {
	troubled := false
	for _, x := range files {
		troubled = troubled || x.trouble != nil
		finished := x.unlinked && x.log.Read == x.end
		switch {
		case f.files[x.ID] != x:
		case x.onTrial && x.trouble == nil, finished && x.still(now), x.unlinked && x.trouble != nil:
			if x.log.Copy.Offset > 0 {
				f.orphan(x)
				f.hurry = true
			}
			f.forget(x)
		case finished && x.log.Copy.Offset > 0:
			f.orphan(x)
			f.forget(x)
			f.hurry = true
		}
	}
	if troubled || f.hurry {
		return // an orphan may yet turn up
	}
	f.orphans = slices.DeleteFunc(f.orphans, func(l *log) bool {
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
