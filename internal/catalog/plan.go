package catalog

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/store"
)

// maxEarlier is how many IDs of earlier commits a manifest keeps.
const maxEarlier = 16

// plan works out all that a commit will do, and stores the new lists, which nothing names yet.
func (f *Folder) plan(ctx context.Context, base Snapshot, c Change) (*Intent, error) {
	if base.State().Version != f.base.Commit {
		return nil, f.secondWriter()
	}
	intent := &Intent{Manifest: f.base, Resumable: c.Binding, Run: c.Run, unacknowledged: c.Unacknowledged, Publish: c.Add}
	m := &intent.Manifest
	if m.ID != "" {
		m.Earlier = append(slices.Clone(m.Earlier[max(0, len(m.Earlier)+1-maxEarlier):]), m.ID)
	}
	m.Version, m.Commit, m.ID, m.Layout = manifestVersion, m.Commit+1, c.ID, c.Layout
	m.Next += f.number(c, m.Next)
	partitions := partitionsOf(c.Add)
	if err := f.checkPlaces(c.Add, partitions); err != nil {
		return nil, err
	}
	if err := f.planLists(ctx, intent, c, partitions); err != nil {
		return nil, err
	}
	f.planRemovals(intent, c)
	err := f.planNotes(ctx, intent, c.Notes)
	intent.Written = slices.Clone(f.written)
	return intent, err
}

// number gives local files their last names, and returns how many numbers the commit uses up. An upload
// cannot be renamed. A local file can, so its number need not depend on when it was begun.
func (f *Folder) number(c Change, next int64) int64 {
	if !f.local() {
		return c.Numbers
	}
	for i, file := range c.Add {
		partition, base := path.Split(file.Name)
		_, endings, _ := strings.Cut(base, ".")
		c.Add[i].Name = partition + PartName(next+int64(i)) + "." + endings
	}
	return int64(len(c.Add))
}

// partitionsOf returns those of the files of a Change, each once.
func partitionsOf(files []Staged) (partitions []string) {
	for _, file := range files {
		partitions = append(partitions, file.Partition())
	}
	return slices.Compact(partitions)
}

// checkPlaces refuses to rename a local file over another, or into another partition's folder.
func (f *Folder) checkPlaces(files []Staged, partitions []string) error {
	if !f.local() {
		return nil
	}
	for _, file := range files {
		if exists(f.path(file.Name)) {
			return inTheWay(store.Join(f.name, file.Name))
		}
	}
	return f.checkCase(partitions)
}

// planLists takes the new files into the lists, and the removed files and expired partitions out of them.
func (f *Folder) planLists(ctx context.Context, intent *Intent, c Change, partitions []string) error {
	m := &intent.Manifest
	expired, err := f.findExpired(ctx, m, partitions, c.Whole)
	if err != nil {
		return err
	}
	drop := maps.Clone(expired)
	drop[""] = c.Whole
	for _, file := range c.Remove {
		drop[file.Name] = true
	}
	m.count(m.unlisted, -1)
	add := slices.DeleteFunc(slices.Clone(m.unlisted), func(file File) bool { return drop[file.Name] })
	m.unlisted = nil
	for _, file := range c.Add {
		add = append(add, file.File)
		if !strings.Contains(file.Name, NullFolder) {
			m.Kinds = file.Kinds
		}
	}
	slices.SortFunc(add, ByName)
	if !c.Whole && f.base.Files > 0 {
		intent.Extends = slices.DeleteFunc(partitions, func(partition string) bool { return partition == "" || expired[partition] })
	}
	return f.editLists(ctx, intent, add, drop)
}

// planRemovals lists what is deleted once the manifest has moved on.
func (f *Folder) planRemovals(intent *Intent, c Change) {
	m := &intent.Manifest
	for _, file := range c.Remove {
		intent.Remove, m.Replaced = append(intent.Remove, file.Name), m.Commit
	}
	if c.Whole {
		for _, file := range m.Rejects {
			intent.Remove = append(intent.Remove, file.Name)
		}
		m.Rejects = nil
	}
	if m.Job != "" {
		intent.Remove, m.Job = append(intent.Remove, Version1Name), ""
	}
	if f.options.Resume || !f.swept {
		intent.Remove = append(intent.Remove, journalPath)
	}
	for _, name := range f.rivals {
		if _, commit, _ := splitName(path.Base(name)); commit <= m.Commit {
			intent.Remove = append(intent.Remove, name)
		}
	}
	intent.Remove = append(intent.Remove, c.Scratch...)
}

func (f *Folder) planNotes(ctx context.Context, intent *Intent, notes map[string][]byte) (err error) {
	m := &intent.Manifest
	for key, note := range notes {
		switch key {
		case NotePosition:
			m.Position = note
		case NoteRuns:
			m.Runs = note
		case NoteTaken:
			if m.Taken != "" {
				intent.Remove, m.Taken = append(intent.Remove, Bookkeeping+"/"+m.Taken), ""
			}
			if note != nil {
				m.Taken, err = f.storeBeside(ctx, m, takenPrefix, note)
			}
		default:
			return fmt.Errorf("a manifest has no note %q", key)
		}
	}
	return err
}
