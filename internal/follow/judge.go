package follow

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

// judge decides of each file that holds no log yet whether it may be a copy and must wait, takes over an
// orphan, or is new. Then it lets go of what is finished with.
func (f *Follower) judge() error {
	now := f.system.Now()
	var unknown []*file
	f.round.troubled = map[string]bool{}
	for _, x := range f.sorted() {
		if x.state != reading && x.end.Offset > 0 {
			unknown = append(unknown, x)
		} else if x.state == unready && x.source == nil {
			f.round.troubled[x.family] = true
		}
	}
	slices.SortFunc(unknown, originalsFirst)
	kin := new(kinship)
	if len(unknown) > 0 {
		kin = newKinship(f.sorted())
	}
	for _, x := range unknown {
		if err := f.findOriginal(x, kin); err != nil {
			return err
		}
		x.become(undecided)
		if x.original != nil && (!x.still(now) || x.original.unlinked) {
			x.become(waiting)
		}
	}
	if err := f.placeOrphans(unknown); err != nil {
		return err
	}
	for _, x := range unknown {
		if x.state != undecided || x.onTrial() && !f.wanted(x) {
			continue
		}
		x.adopt(x.log)
		for _, writer := range kin.makers(x) {
			if writer.log.Truncated && x.log.Header == "" { // x is a copy of what it was between two truncations
				x.log.Header, x.log.Truncated = writer.log.Header, true
			}
		}
	}
	if err := f.noteCopies(unknown, kin); err != nil {
		return err
	}
	f.tidyFiles(now)
	if !f.hurry {
		f.orphans = slices.DeleteFunc(f.orphans, func(l *log) bool { return f.giveUp(l, now) })
	}
	return nil
}

// placeOrphans gives each orphan to the file that is surest to hold it, unless that file waits.
//
// An orphan may go to the wrong file of its stem, if all that was read of it is what every file begins
// with. That does no harm: the right file is then read from its start, and the same lines come out.
func (f *Follower) placeOrphans(unknown []*file) error {
	if len(f.orphans) == 0 {
		return nil
	}
	// A short text may be no more than what every file begins with, so those that match more choose first.
	claimantsOf, matched := indexClaimants(unknown), map[*log]int64{}
	for _, l := range f.orphans {
		matched[l] = l.Read.Offset
		if l.Seen == l.Read {
			continue
		}
		if _, whole, err := f.findHeir(l, claimantsOf(l)); err != nil {
			return err
		} else if whole {
			matched[l] = l.Seen.Offset
		}
	}
	slices.SortStableFunc(f.orphans, func(a, b *log) int { return cmp.Compare(matched[b], matched[a]) })
	placed := map[*log]bool{}
	defer func() { f.orphans = slices.DeleteFunc(f.orphans, func(l *log) bool { return placed[l] }) }()
	for _, l := range f.orphans {
		heir, whole, err := f.findHeir(l, claimantsOf(l))
		if err != nil {
			return err
		}
		l.heir = heir
		if heir != nil && !whole && f.round.troubled[l.family(l.Name)] {
			heir.become(waiting) // a file that cannot be read yet may have more of the log
		}
		if heir != nil && heir.state != waiting {
			f.bequeath(l, heir)
			placed[l] = true
		}
	}
	return nil
}

// indexClaimants returns a function that gives the files which may be the heir of a log: its own file
// under any name, and those of its stem. Where a stem has a great many, only the likely ones count.
func indexClaimants(unknown []*file) func(*log) []*file {
	const many = 256
	byID, byEnd := map[ID]*file{}, map[mark][]*file{}
	byStem, byFamily, byPlainName := map[string][]*file{}, map[string][]*file{}, map[string][]*file{}
	for _, x := range unknown {
		stem, plainName := stemOf(x.Name), withoutCompression(x.Name)
		byID[x.ID], byStem[stem] = x, append(byStem[stem], x)
		byFamily[x.family] = append(byFamily[x.family], x)
		byPlainName[plainName] = append(byPlainName[plainName], x)
		byEnd[x.end] = append(byEnd[x.end], x)
	}
	return func(l *log) []*file {
		stem := stemOf(l.Name)
		claimants, likely := byStem[stem], byFamily[l.family(l.Name)]
		if len(likely) > many && l.First != l.origin { // it is one of many such as part-000123.json
			likely = byPlainName[withoutCompression(l.Name)]
		}
		if len(claimants) > many {
			claimants = slices.DeleteFunc(slices.Concat(byEnd[l.Seen], likely), func(x *file) bool { return stemOf(x.Name) != stem })
		}
		if x := byID[l.ID]; x != nil && sameBirth(x.born, l.Born) {
			return append([]*file{x}, claimants...)
		}
		return claimants
	}
}

func sameBirth(a, b int64) bool { return a == b || a == 0 || b == 0 }

// findHeir returns the file that is the likeliest to hold l, or nil. whole says that it has all that was
// seen of l. Otherwise it is a copy that was made before the last of l was written.
func (f *Follower) findHeir(l *log, claimants []*file) (heir *file, whole bool, err error) {
	hasRead := func(x *file) (bool, error) {
		if l.Read.Offset == 0 || l.Sealed && x.end != l.Read {
			return false, nil
		}
		return f.holds(x, l.Read)
	}
	hasAll := func(x *file) (bool, error) {
		if l.Seen.Offset == 0 || l.Sealed && x.end != l.Seen {
			return false, nil
		}
		return f.holds(x, l.Seen, l.Read)
	}
	endsAfterRead := func(x *file) (bool, error) {
		if x.end.Offset >= l.Seen.Offset {
			return false, nil
		}
		return hasRead(x)
	}
	tests := []func(*file) (bool, error){hasAll, endsAfterRead}
	for _, end := range l.Copies { // a known copy may lack even some of what was read
		tests = append(tests, func(x *file) (bool, error) { return x.end == end && end.Offset < l.Read.Offset, nil })
	}
	// The last test is for a writer that has taken back the rest, and gone on.
	for i, test := range append(tests, hasRead) {
		for _, x := range claimants {
			if x.state == reading || heir != nil && l.likelierFirst(x, heir) >= 0 {
				continue
			}
			passes, err := test(x)
			if err != nil {
				return nil, false, err
			} else if passes {
				heir = x
			}
		}
		if heir != nil {
			return heir, i == 0, nil
		}
	}
	return nil, false, nil
}

// likelierFirst orders files that could all hold l.
func (l *log) likelierFirst(a, b *file) int {
	family := l.family(l.Name)
	return cmp.Or(falseFirst(a.state == waiting, b.state == waiting), falseFirst(a.family != family, b.family != family), a.Modified.Compare(b.Modified))
}

// bequeath gives an orphan to a file that has been found to hold it, or the start of it.
func (f *Follower) bequeath(l *log, heir *file) {
	if lost := l.Seen.Offset - max(heir.end.Offset, l.Read.Offset); lost > 0 {
		f.warnf("%s lacks the last %s of %s, which were not read and are gone", heir.Name, humanize.IBytes(uint64(lost)), l.Name)
	}
	if heir.end.Offset < l.Read.Offset {
		l.Read, l.Sealed = heir.end, true
	}
	heir.adopt(l)
}

// tidyFiles lets go of the deleted files from which nothing more will come. A writer that is slow to reopen
// its log goes on writing to one, even after it has been compressed.
func (f *Follower) tidyFiles(now time.Time) {
	for _, x := range f.sorted() {
		read := x.unlinked && x.log.Read == x.end && x.still(now)
		saved := !f.options.Retried || x.log.saved == x.end
		switch {
		case read && len(x.log.Copies) > 0: // one of the copies takes over
			f.orphan(x)
			f.forget(x)
			f.hurry = true
		case read && saved, x.unlinked && x.trouble != nil:
			f.forget(x)
		}
	}
}

// giveUp reports whether no file can hold the orphan l any more. The first time that none is in sight, it
// says what is lost.
func (f *Follower) giveUp(l *log, now time.Time) bool {
	l.searched = true
	former := f.files[l.ID]
	mayRecover := former != nil && former.trouble != nil && l.Seen.Offset > 0
	if l.heir != nil || mayRecover || f.round.troubled[l.family(l.Name)] {
		return false
	}
	if l.Missing == 0 {
		l.Missing = now.Unix()
		if l.restored && l.Read.Offset > 0 && former == nil && f.leftOut(l) {
			f.warnf("%s is no longer among the inputs, and is forgotten: a run that names it again reads it from its start", l.label())
		} else if unread := l.Seen.Offset - l.Read.Offset; unread > 0 {
			f.warnf("%s was deleted or truncated, and no copy is found: at least %s of it had not been read", l.Name, humanize.IBytes(uint64(unread)))
		}
	}
	// A file may come back, but a later one with the same few lines is more likely to be new.
	return l.Read.Offset < window || now.Sub(time.Unix(l.Missing, 0)) >= patience
}

func (f *Follower) warnf(format string, args ...any) { f.options.Warn(fmt.Sprintf(format, args...)) }
