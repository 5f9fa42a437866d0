package follow

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// maxCopies bounds log.Copies. A log has one true copy at a time, and the rest only begin alike.
const maxCopies = 4

// originalsFirst orders files so that of two with the same text, the copy comes second.
func originalsFirst(a, b *file) int {
	return cmp.Or(falseFirst(a.packed, b.packed), a.Modified.Compare(b.Modified), cmp.Compare(len(a.Name), len(b.Name)), byName(a, b))
}

// A kinship finds the files that a file could be a copy of, without comparing every pair.
type kinship struct {
	writers map[string][]*file // of each family, the deleted files and then the live one
	byText  []kin
}

type kin struct {
	stem string
	file *file
}

func byText(a, b kin) int {
	x, y := a.file, b.file
	if order := cmp.Or(strings.Compare(a.stem, b.stem), bytes.Compare(x.head, y.head)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(x.end.Offset, y.end.Offset), cmp.Compare(x.end.Tail, y.end.Tail), originalsFirst(x, y))
}

func newKinship(files []*file) *kinship {
	k := &kinship{writers: map[string][]*file{}}
	for _, x := range files {
		if x.unlinked {
			k.writers[x.family] = slices.Insert(k.writers[x.family], 0, x)
		} else if x.live() {
			k.writers[x.family] = append(k.writers[x.family], x)
		}
		if x.end.Offset > 0 {
			k.byText = append(k.byText, kin{stemOf(x.Name), x})
		}
	}
	slices.SortFunc(k.byText, byText)
	return k
}

// makers returns the files of which, going by their names, a rotation would make x.
func (k *kinship) makers(x *file) []*file {
	switch {
	case x.live():
		return nil
	case x.source != nil && !x.source.live():
		return append([]*file{x.source}, k.writers[x.family]...)
	}
	return k.writers[x.family]
}

// suspects returns the files of which x may be a copy, the likeliest first: its makers, and then those of
// its stem whose texts sort next to its own, as a text that begins with it must.
func (k *kinship) suspects(x *file) []*file {
	const reach = 32
	self := kin{stemOf(x.Name), x}
	at, _ := slices.BinarySearchFunc(k.byText, self, byText)
	suspects := slices.Clone(k.makers(x))
	makers := len(suspects)
	for _, near := range k.byText[max(at-reach, 0):min(at+reach, len(k.byText))] {
		if near.stem == self.stem && beginAlike(x.head, near.file.head) && !slices.Contains(suspects[:makers], near.file) {
			suspects = append(suspects, near.file)
		}
	}
	slices.SortStableFunc(suspects[makers:], func(a, b *file) int { return falseFirst(a.packed, b.packed) })
	return suspects
}

// findOriginal sets x.original to a file whose start x repeats, if there is one.
func (f *Follower) findOriginal(x *file, k *kinship) error {
	if last := x.original; last != nil && last.state == reading && f.files[last.ID] == last && last.end == x.comparedAt {
		return nil
	}
	x.original = nil
	for _, other := range k.suspects(x) {
		switch {
		case other == x, other.trouble != nil, !beginAlike(x.head, other.head):
			continue
		case x.live() && other.onTrial(): // what is being written does not wait for a stray
			continue
		case other.state != reading && other.end == x.end && originalsFirst(x, other) < 0:
			continue
		}
		repeats, err := f.holds(other, x.end)
		if err == nil && !repeats && other.end.Offset < x.end.Offset && !other.packed {
			err = f.checkNotGrownInto(other, x)
		}
		if err != nil {
			return err
		} else if repeats {
			x.original, x.comparedAt = other, other.end
			break
		}
	}
	return nil
}

// checkNotGrownInto returns errChanged if x is a copy of what other has become since it was listed.
func (f *Follower) checkNotGrownInto(other, x *file) error {
	if err := f.open.use(other); err != nil {
		return other.changed()
	}
	tail := f.scratch[:min(x.end.Offset, window)]
	n, _ := other.handle.ReadAt(tail, x.end.Offset-int64(len(tail))) // other reads report any error
	if n == len(tail) && newMark(x.end.Offset, x.head, tail) == x.end {
		return other.changed()
	}
	return f.checkIntact(other)
}

// noteCopies tells each log where the files end that may be its copies. Those are among the unknown files.
func (f *Follower) noteCopies(unknown []*file, k *kinship) error {
	copies := map[*file][]mark{}
	for _, x := range unknown {
		if x.original == nil {
			continue
		}
		if !x.live() || x.family != x.original.family {
			copies[x.original] = append(copies[x.original], x.end)
		}
		for _, other := range k.makers(x) {
			if other.state != reading || other == x.original {
				continue
			}
			repeats, err := f.holds(other, x.end)
			if err != nil {
				return err
			} else if repeats {
				copies[other] = append(copies[other], x.end)
			}
		}
	}
	for _, x := range f.sorted() {
		if x.state == reading {
			marks := copies[x]
			slices.SortFunc(marks, func(a, b mark) int { return cmp.Compare(b.Offset, a.Offset) })
			marks = slices.Compact(marks)
			x.log.Copies = marks[:min(len(marks), maxCopies)]
		}
	}
	return nil
}
