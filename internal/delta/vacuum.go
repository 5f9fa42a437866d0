package delta

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/store"
)

const day = 24 * time.Hour

// retention returns the time that a setting such as "interval 7 days" gives. A setting that it cannot
// read keeps things for ever.
func (s *Snapshot) retention(setting string, usual time.Duration) time.Duration {
	const forEver = 200 * 365 * day
	text, found := s.metadata.Configuration[setting]
	if !found {
		return usual
	}
	units := map[string]time.Duration{
		"microsecond": time.Microsecond, "millisecond": time.Millisecond, "second": time.Second, "minute": time.Minute,
		"hour": time.Hour, "day": day, "week": 7 * day,
	}
	words := strings.Fields(strings.TrimPrefix(strings.ToLower(text), "interval"))
	if len(words) == 0 || len(words)%2 != 0 {
		return forEver
	}
	var total time.Duration
	for ; len(words) > 0; words = words[2:] {
		count, err := strconv.ParseUint(words[0], 10, 32)
		unit := units[strings.TrimSuffix(words[1], "s")]
		if err != nil || unit == 0 || time.Duration(count) > (forEver-total)/unit {
			return forEver
		}
		total += time.Duration(count) * unit
	}
	return total
}

// filesExpire returns the time before which a file must have been removed to be of no more use.
func (s *Snapshot) filesExpire() time.Time {
	return time.Now().Add(-s.retention("delta.deletedFileRetentionDuration", 7*day))
}

// WrittenAt returns when weir began the commit of a data file, if the name is one that weir gives.
func WrittenAt(name string) (_ time.Time, ours bool) {
	const digits = 14
	stem, ours := strings.CutPrefix(path.Base(name), catalog.PartPrefix+"t")
	if !ours || len(stem) < digits || !strings.HasSuffix(stem, ".parquet") {
		return time.Time{}, false
	}
	microseconds, err := strconv.ParseInt(stem[:digits], 16, 64)
	return time.UnixMicro(microseconds), err == nil
}

// Vacuum implements catalog.Catalog. It deletes the files that were removed before the table's retention, what
// dead runs of weir left as long ago, and the part of the log that is past its own retention. It never deletes
// a file outside the folder, or one that the log does not name and weir did not write.
func (c *Catalog) Vacuum(ctx context.Context, _ catalog.Snapshot) (deleted int, err error) {
	// The files are listed before the log is read, so that it names each of them that has been committed.
	names, err := c.table.listFiles(ctx)
	if err != nil {
		return 0, c.failure(err)
	}
	s, err := c.table.Latest(ctx)
	if errors.Is(err, ErrNoCommit) {
		return 0, nil
	} else if err == nil {
		err = s.checkFeatures()
	}
	if err == nil {
		names, err = s.unneeded(ctx, names)
	}
	if err == nil {
		err = c.table.removeAll(ctx, names)
	}
	if err == nil {
		c.removeEmptyFolders(names)
		err = s.cleanLog(ctx)
	}
	if err != nil {
		return 0, c.failure(err)
	}
	return len(names), nil
}

// unneeded returns those of the files that no version within the retention has.
func (s *Snapshot) unneeded(ctx context.Context, names []string) ([]string, error) {
	t, expired := s.table, s.filesExpire()
	needed := map[string]bool{} // has each file that the log names
	note := func(f *fileAction, isNeeded bool) error {
		uris := []string{f.Path}
		if f.DeletionVector != nil {
			uri, err := f.DeletionVector.vectorURI()
			if err != nil {
				return err
			}
			uris = append(uris, uri)
		}
		for _, uri := range uris {
			// An absolute path may lead into the folder after all, so a file of that name stays.
			if name, within, _ := t.locate(uri); within {
				needed[name] = needed[name] || isNeeded
			} else if isNeeded {
				needed[path.Base(name)] = true
			}
		}
		return nil
	}
	err := s.eachLive(ctx, checkpointQuery{}, func(f *fileAction) error { return note(f, true) })
	if err == nil {
		err = s.eachRemoved(ctx, func(f *fileAction) error { return note(f, f.DeletionTimestamp >= expired.UnixMilli()) })
	}
	if err != nil {
		return nil, err
	}
	for app, x := range s.txns {
		needed[t.own(noteFile(strings.TrimPrefix(app, notesApp), x.Version))] = true
	}
	// A file that no version has may be part of a commit under way, however short the retention is.
	abandoned := time.UnixMilli(min(expired.UnixMilli(), time.Now().Add(-7*day).UnixMilli()))
	return slices.DeleteFunc(names, func(name string) bool {
		isNeeded, named := needed[name]
		return isNeeded || needed[path.Base(name)] || !named && !t.isLeftOver(name, abandoned)
	}), nil
}

// listFiles returns the files in the table's folder, apart from those in hidden folders, behind links, or
// in other tables within it.
func (t *Table) listFiles(ctx context.Context) (names []string, _ error) {
	var nested []string
	skip := func(name string) bool {
		if !strings.HasSuffix(name, "/") {
			names = append(names, name)
			return true
		}
		if folder, isLog := strings.CutSuffix(name, LogFolder+"/"); isLog && folder != t.dir {
			nested = append(nested, folder)
		}
		return isHidden(name) && name != t.own("") || isLink(name)
	}
	for _, err := range t.store.Scan(ctx, t.dir, store.ScanOptions{Deep: true, Skip: skip}) {
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return slices.ContainsFunc(nested, func(folder string) bool { return strings.HasPrefix(name, folder) })
	}), nil
}

func isLink(folder string) bool {
	info, err := os.Lstat(strings.TrimSuffix(folder, "/"))
	return store.KindOf(folder) == store.Local && err == nil && !info.IsDir()
}

// isLeftOver reports whether weir wrote a file that the log does not name, and did so before a time.
func (t *Table) isLeftOver(name string, before time.Time) bool {
	written, ours := WrittenAt(name)
	if number, isNote := strings.CutPrefix(name, t.own(notePrefix)); isNote {
		number, _, _ = strings.Cut(number, "-")
		microseconds, err := strconv.ParseInt(number, 10, 64)
		written, ours = time.UnixMicro(microseconds), err == nil
	}
	if store.KindOf(name) == store.Local && (ours || strings.HasPrefix(name, t.own(catalog.StagedPrefix))) {
		info, err := os.Lstat(name)
		return err == nil && info.ModTime().Before(before)
	}
	return ours && written.Before(before)
}

// removeEmptyFolders removes the local folders in which only these files were.
func (c *Catalog) removeEmptyFolders(names []string) {
	for _, name := range names {
		folder := path.Dir(name[len(c.table.dir):])
		for c.local() && folder != "." && !isHidden(folder) && os.Remove(c.table.dir+folder) == nil {
			folder = path.Dir(folder)
		}
	}
}

// cleanLog deletes the commits and checkpoints before the newest checkpoint that is past the log's retention.
func (s *Snapshot) cleanLog(ctx context.Context) error {
	t := s.table
	if strings.EqualFold(s.metadata.Configuration["delta.enableExpiredLogCleanup"], "false") {
		return nil
	}
	l, err := t.list(ctx, 0)
	if err != nil || len(l.checkpoints) == 0 {
		return err
	}
	old, err := t.versionAt(ctx, l, time.Now().Add(-s.retention("delta.logRetentionDuration", 30*day)))
	if err != nil {
		return err
	}
	var names []string
	kept := t.logName(versionName(max(l.checkpointFor(old), 0)))
	collect := func(name string) bool {
		if base := path.Base(name); name < kept && base[0] == '0' && !strings.HasSuffix(name, "/") {
			names = append(names, name)
		}
		return true
	}
	for _, err := range t.store.Scan(ctx, t.logName(""), store.ScanOptions{Skip: collect}) {
		if err != nil {
			return err
		}
	}
	return t.removeAll(ctx, names)
}
