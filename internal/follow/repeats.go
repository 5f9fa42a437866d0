package follow

import (
	"cmp"
	"path/filepath"
	"slices"
)

// maxCopies bounds log.Copies. A log has one true copy at a time, and the rest only begin alike.
const maxCopies = 4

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

// findRepeats finds for each unknown file another whose start it repeats, if there is one.
func (f *Follower) findRepeats(unknown, files []*file) error {
	for _, x := range unknown {
		if last := x.repeats; last != nil && last.own && f.files[last.ID] == last && last.end == x.comparedAt {
			continue
		}
		if err := f.findOriginal(x, files); err != nil {
			x.repeats = nil
			return err
		}
	}
	return nil
}

// findOriginal sets x.repeats.
func (f *Follower) findOriginal(x *file, files []*file) error {
	var alike []*file
	for _, other := range files {
		trusted := !x.live() || !other.onTrial() // what is being written does not wait for a stray
		if other != x && trusted && other.trouble == nil && beginAlike(x.head, other.head) && (other.end.Offset > 0 || x.mayComeFrom(other)) {
			alike = append(alike, other)
		}
	}
	slices.SortStableFunc(alike, func(a, b *file) int {
		return cmp.Or(falseFirst(!x.mayComeFrom(a), !x.mayComeFrom(b)), falseFirst(a.packed, b.packed))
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

// mayComeFrom reports whether, going by their names, a rotation would make x of other.
func (x *file) mayComeFrom(other *file) bool {
	if x.family != other.family || x.live() {
		return false
	}
	return other.live() || other.unlinked || filepath.Clean(other.Name) == withoutCompression(filepath.Clean(x.Name))
}

// checkNotGrownInto returns errChanged if x is a copy of what other has become since it was listed.
func (f *Follower) checkNotGrownInto(other, x *file) error {
	if err := f.open.use(other); err != nil {
		return err
	}
	tail := f.scratch[:min(x.end.Offset, window)]
	n, _ := other.handle.ReadAt(tail, x.end.Offset-int64(len(tail))) // other reads report any error
	if n == len(tail) && newMark(x.end.Offset, x.head, tail) == x.end {
		other.examined = false
		return errChanged
	}
	return f.checkIntact(other)
}

// noteCopies tells each log where the files end that may be its copies.
func (f *Follower) noteCopies(files, waiting []*file) error {
	copies := map[*file][]mark{}
	for _, x := range waiting {
		for _, other := range files {
			if !other.own || !x.mayComeFrom(other) && (other != x.repeats || x.live() && x.family == other.family) {
				continue
			}
			repeats := other == x.repeats
			if !repeats {
				var err error
				repeats, err = f.holds(other, x.end)
				if err != nil {
					return err
				}
			}
			if repeats && !slices.Contains(copies[other], x.end) {
				copies[other] = append(copies[other], x.end)
			}
		}
	}
	for _, x := range files {
		if x.own {
			marks := copies[x]
			slices.SortFunc(marks, func(a, b mark) int { return cmp.Compare(b.Offset, a.Offset) })
			x.log.Copies = marks[:min(len(marks), maxCopies)]
		}
	}
	return nil
}
