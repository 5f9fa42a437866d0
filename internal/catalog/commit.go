package catalog

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/store"
)

// A Part is one lake's share of a commit.
type Part struct {
	Catalog Catalog
	Base    Snapshot
	Change  Change
}

// Commit implements Catalog.
func (f *Folder) Commit(ctx context.Context, base Snapshot, c Change) (Snapshot, error) {
	snapshots, err := CommitAll(ctx, Part{f, base, c})
	if err != nil {
		return nil, err
	}
	return snapshots[0], nil
}

// CommitAll blocks until every part is durable and visible, and returns the lakes as they then are. The
// first part leads: once it is decided all will happen, if need be when a lake is next opened, and the
// end of the context no longer stops them. Only the leader may have a Catalog that is not a Folder.
// CommitAll renames the local files of a Folder in Change.Add.
func CommitAll(ctx context.Context, parts ...Part) ([]Snapshot, error) {
	leader := parts[0]
	leader.Change.ID = cmp.Or(leader.Change.ID, rand.Text())
	plans, err := planAll(ctx, leader, parts[1:])
	if err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	ctx = context.WithoutCancel(ctx)
	snapshots, err := decide(ctx, leader, plans)
	if err != nil {
		return nil, err
	}
	for _, p := range slices.Backward(plans) {
		err := p.folder.complete(ctx, p.intent)
		if err != nil && !p.folder.overtaken(ctx, p.intent) {
			return nil, Unsettled(p.folder.explain(p.intent, err))
		}
		p.folder.rivals, p.folder.written = nil, nil
	}
	for _, p := range plans {
		snapshots = append(snapshots, p.folder.snapshot())
	}
	return snapshots, nil
}

// A plan is the share of a commit that one Folder has.
type plan struct {
	folder *Folder
	intent *Intent
}

// planAll returns the plans of the parts that have a Folder, in order, and has them name each other.
func planAll(ctx context.Context, leader Part, members []Part) (plans []plan, _ error) {
	leaderDir := leader.Catalog.Dir()
	var leading *Intent
	if folder, ok := leader.Catalog.(*Folder); ok {
		intent, err := folder.plan(ctx, leader.Base, leader.Change)
		if err != nil {
			return nil, err
		}
		plans, leaderDir, leading = []plan{{folder, intent}}, folder.dir, intent
	}
	for _, member := range members {
		folder, ok := member.Catalog.(*Folder)
		if !ok {
			return nil, fault.Usagef("%s has no manifest, so it can only be the main output", store.Display(member.Catalog.Dir()))
		}
		member.Change.ID = leader.Change.ID
		intent, err := folder.plan(ctx, member.Base, member.Change)
		if err != nil {
			return nil, err
		}
		intent.Leader, intent.LeaderCommit = link(folder.dir, leaderDir), leader.Base.State().Version+1
		if leading != nil {
			leading.Members = append(leading.Members, link(leaderDir, folder.dir))
		}
		plans = append(plans, plan{folder, intent})
	}
	return plans, nil
}

// decide stores the intents, the leader's last. A leader that has none commits in place of that, and
// decide returns its Snapshot.
func decide(ctx context.Context, leader Part, plans []plan) (snapshots []Snapshot, err error) {
	for _, p := range slices.Backward(plans) {
		if err == nil {
			err = p.folder.storeIntent(ctx, p.intent)
		}
	}
	if _, isFolder := leader.Catalog.(*Folder); !isFolder && err == nil {
		snapshots = make([]Snapshot, 1)
		snapshots[0], err = leader.Catalog.Commit(ctx, leader.Base, leader.Change)
	}
	if err == nil {
		return snapshots, nil
	}
	for _, p := range plans {
		if p.folder.committing && errors.Is(err, ErrConflict) && p.folder.removeIntent(ctx, p.intent) == nil {
			p.folder.committing = false
		}
		if p.folder.committing {
			err = Unsettled(err)
		}
	}
	return nil, err
}

// explain says what state err has left the dataset in, where that is not as it was.
func (f *Folder) explain(intent *Intent, err error) error {
	switch {
	case errors.As(err, new(*fault.UsageError)):
		return err
	case f.base.ID == intent.Manifest.ID && !f.hidden():
		return fmt.Errorf("%w; %s has the new files, and the next run that writes to it tidies up", err, f.name)
	case !f.local() || intent.Resumable || intent.Leader != "" || intent.Members != nil:
		return fmt.Errorf("%w; the next run that writes to %s completes this commit", err, f.name)
	}
	return err
}

// link returns the name by which an intent in the folder from knows the lake to. It survives moving a
// folder that holds both.
func link(from, to string) string {
	if !isLocal(to) {
		return to
	}
	if resolved, err := Resolve(to); err == nil {
		to = resolved
	}
	if relative, err := filepath.Rel(from, to); err == nil && isLocal(from) {
		return filepath.ToSlash(relative)
	}
	return to
}

// overtaken reports whether another run has completed this commit, and then made its own. The
// Folder stays at this one, so that any further commit is refused as a second writer's.
func (f *Folder) overtaken(ctx context.Context, intent *Intent) bool {
	now, _, err := f.readManifest(ctx)
	if err != nil || now.Commit <= intent.Manifest.Commit || !now.includes(intent.Manifest.ID) {
		return false
	}
	f.base, f.committing = intent.Manifest, false
	return true
}

// storeIntent decides the commit, unless another run has committed since the dataset was read.
func (f *Folder) storeIntent(ctx context.Context, intent *Intent) error {
	text, err := json.Marshal(intent)
	if err != nil {
		return err
	}
	name := f.path(intentPath(intent.Manifest.Commit))
	f.committing = true
	_, err = f.store.PutIf(ctx, name, text, "")
	if err == nil && !f.local() {
		// The name is also free once another run's commit of that number is over.
		err = f.checkUnmoved(ctx, intent)
	}
	if errors.Is(err, store.ErrConflict) {
		f.committing = false
		return f.secondWriter()
	} else if err != nil && !f.local() {
		return fmt.Errorf("%w; the next run that writes to %s may complete this commit", err, f.name)
	}
	return err
}

func (f *Folder) checkUnmoved(ctx context.Context, intent *Intent) error {
	now, _, err := f.readManifest(ctx)
	if err != nil || now.Commit == f.base.Commit || now.includes(intent.Manifest.ID) {
		return err
	}
	if now.Commit-intent.Manifest.Commit > maxEarlier {
		return errors.Join(f.unknownOutcome(), f.removeIntent(ctx, intent))
	}
	return errors.Join(store.ErrConflict, f.removeIntent(ctx, intent))
}
