package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/weir-streams/weir/internal/store"
)

// An Intent is all that a commit will do. It is stored before anything that readers see changes, so
// that another run can do the rest. Its fields are a stored format, under the manifest's version.
type Intent struct {
	Manifest Manifest `json:"manifest"`
	Publish  []Staged `json:"publish"`          // before the manifest moves on
	Remove   []string `json:"remove,omitempty"` // after it has
	// Written holds the files of Bookkeeping that were stored for the new manifest, before the intent was.
	Written []string `json:"written,omitempty"`
	// Extends holds the partitions that get more files. If one is deleted before the commit is
	// complete, the new manifest would list its old files as if they were there.
	Extends []string `json:"extends,omitempty"`
	// Resumable says that a journal counts on the commit, so that a run that fails must not undo it.
	Resumable bool `json:"resumable,omitempty"`
	// Run is Change.Run.
	Run            string `json:"run,omitempty"`
	unacknowledged bool   // as in the Change

	// Datasets that commit together name each other, local ones by relative paths. The leader's
	// intent is stored last, and decides for all.
	Leader       string   `json:"leader,omitempty"`
	LeaderCommit int64    `json:"leader_commit,omitempty"`
	Members      []string `json:"members,omitempty"`
}

// intentPath is where the intent of a commit is in the dataset.
func intentPath(commit int64) string { return fmt.Sprintf("%s/intent-%06d", Bookkeeping, commit) }

// readIntent blocks until it has read the intent of a commit to the dataset in dir, and returns nil if there
// is none. The names in the result are safe to join to dir.
func readIntent(ctx context.Context, s *store.Store, dir string, commit int64) (*Intent, error) {
	if commit == 0 {
		return nil, nil
	}
	name := store.Join(dir, intentPath(commit))
	text, _, err := readFile(ctx, s, name)
	if err != nil {
		return nil, ignoreMissing(err)
	}
	intent, err := decodeIntent(text, store.KindOf(dir) == store.Local)
	if err == nil && intent.Manifest.Commit != commit {
		err = fmt.Errorf("it is of commit %d", intent.Manifest.Commit)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", store.Display(name), err)
	}
	return intent, nil
}

func decodeIntent(text []byte, local bool) (*Intent, error) {
	var intent Intent
	err := json.Unmarshal(text, &intent)
	if err != nil && intent.Manifest.Version <= manifestVersion {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	intent.Manifest.upgrade()
	if err := intent.Manifest.check(); err != nil {
		return nil, err
	}
	names := slices.Concat(intent.Remove, intent.Written)
	for _, f := range intent.Publish {
		names = append(names, f.Name)
		if local {
			names = append(names, f.Ticket)
		}
	}
	for _, partition := range intent.Extends {
		names = append(names, partition+PartPrefix)
	}
	for _, name := range names {
		if !ValidPath(name) {
			return nil, fmt.Errorf("%q is not a path in the dataset", name)
		}
	}
	return &intent, nil
}
