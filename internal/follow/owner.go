package follow

import (
	"context"
	"slices"
)

// IsPositionIn reports whether a Position was reached in the files of a System, under whatever names, and not
// in those of another host. Of the Options it needs System, Codec and Dir.
//
// It is so if some log is here as far as it was read. Hosts that were made from one image may have such a log
// in common, so no later log may have another file in its place.
func IsPositionIn(ctx context.Context, o Options, position []byte) (bool, error) {
	f, err := New(o, position)
	if err != nil {
		return false, nil //nolint:nilerr // it is the position of another kind of source
	}
	defer f.Close()
	stored := map[*log]log{}
	for _, l := range f.logs() {
		stored[l] = *l
	}
	if err := f.Survey(ctx); err != nil {
		return false, err
	}
	found, newest := false, int64(0)
	for _, x := range f.files {
		was, known := stored[x.log]
		if !known || x.log.restored {
			continue
		}
		delete(stored, x.log)
		// A few lines may well be the same on two hosts.
		if read := was.Read.Offset; !x.stray && (read >= window || read > 0 && was.ID.Inode == x.ID.Inode) {
			found, newest = true, max(newest, was.written())
		}
	}
	for _, lost := range stored {
		inItsPlace := func(x *file) bool { return x.Name == lost.Name }
		if lost.Missing == 0 && lost.Read.Offset > 0 && lost.written() > newest && slices.ContainsFunc(f.sorted(), inItsPlace) {
			return false, nil
		}
	}
	return found, nil
}
