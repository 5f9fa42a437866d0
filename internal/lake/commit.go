package lake

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/store"
)

// How many fingerprints of runs, and IDs of earlier commits, a manifest keeps.
const (
	maxRuns    = 64
	maxEarlier = 16
)

// remember returns the last few of list and then latest, most in all, in a new slice.
func remember(list []string, latest string, most int) []string {
	return append(slices.Clone(list[max(0, len(list)+1-most):]), latest)
}

// A Batch is the files that Writers have staged for one commit.
type Batch struct {
	// Files has those of a partition in order of name. One with no ticket is in its place already.
	Files []catalog.Staged
	// Numbers is how many file numbers they have used up.
	Numbers int64

	scratch []string // staged files that are of no use after the commit
}

// A Change is what a commit does to one dataset, in the Mode that was given to Begin.
type Change struct {
	Dataset *Dataset
	Batch

	// Run, if set, is a fingerprint for Dataset.HasRun.
	Run string
	// Position and Columns, if set, are kept until a later commit sets them. They must be small.
	Position, Columns json.RawMessage

	// Rejects are a cluster job's, and lie beside the data. Job is its id, if it writes manifest.json too.
	Rejects []catalog.Staged
	Job     string
}

// Commit blocks until the changes are durable and visible. Once it has stored the intent of the
// first, all will happen, if need be when one of the datasets is next opened; from then on it goes
// on even if the context ends. The first change shows last. Commit renames local Files in place.
func Commit(ctx context.Context, changes ...Change) error {
	id := rand.Text()
	leader := changes[0].Dataset
	intents := make([]*catalog.Intent, len(changes))
	for i, c := range changes {
		intent, err := c.plan(ctx, id)
		if err != nil {
			return err
		}
		intents[i] = intent
		if i > 0 {
			intent.Leader, intent.LeaderCommit = c.Dataset.linkTo(leader), intents[0].Manifest.Commit
			intents[0].Members = append(intents[0].Members, leader.linkTo(c.Dataset))
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx = context.WithoutCancel(ctx)
	for i, c := range slices.Backward(changes) {
		if err := c.Dataset.storeIntent(ctx, intents[i]); err != nil {
			return err
		}
	}
	for i, c := range slices.Backward(changes) {
		err := c.Dataset.complete(ctx, intents[i])
		if err != nil && !c.Dataset.overtaken(ctx, intents[i]) {
			return c.Dataset.interrupted(intents[i], err)
		}
	}
	return nil
}

// overtaken reports whether another run has completed this commit, and then made its own. The
// Dataset stays at this one, so that any further commit is refused as a second writer's.
func (d *Dataset) overtaken(ctx context.Context, intent *catalog.Intent) bool {
	now, _, err := d.readManifest(ctx)
	if err != nil || now.Commit <= intent.Manifest.Commit || !now.Includes(intent.Manifest.ID) {
		return false
	}
	d.base, d.committing, d.stage = intent.Manifest, false, nil
	return true
}

// interrupted says what state err has left the dataset in, where that is not as it was.
func (d *Dataset) interrupted(intent *catalog.Intent, err error) error {
	switch _, refused := errors.AsType[Refusal](err); {
	case refused:
		return err
	case d.base.ID == intent.Manifest.ID && !d.hidden():
		return fmt.Errorf("%w; %s has the new files, and the next run that writes to it tidies up", err, d.name)
	case !d.local() || intent.Resumable || intent.Leader != "" || intent.Members != nil:
		return fmt.Errorf("%w; the next run that writes to %s completes this commit", err, d.name)
	}
	return err
}

// linkTo returns the name by which d's intent knows other. It survives moving a folder that holds both.
func (d *Dataset) linkTo(other *Dataset) string {
	if d.local() && other.local() {
		if relative, err := filepath.Rel(d.dir, other.dir); err == nil {
			return filepath.ToSlash(relative)
		}
	}
	return other.dir
}

func (d *Dataset) follow(link string) string {
	if store.KindOf(link) == store.Local && !filepath.IsAbs(link) {
		return filepath.Join(d.dir, link)
	}
	return link
}

// plan works out all that the commit will do, and stages the new lists.
func (c Change) plan(ctx context.Context, id string) (*catalog.Intent, error) {
	d := c.Dataset
	intent := &catalog.Intent{Manifest: d.base, Resumable: c.Run != ""}
	m := &intent.Manifest
	if m.ID != "" {
		m.Earlier = remember(m.Earlier, m.ID, maxEarlier)
	}
	m.Version, m.Commit, m.ID = catalog.DatasetVersion, m.Commit+1, id
	partitions, err := c.name(m)
	if err != nil {
		return nil, err
	}
	expired, err := d.findExpired(ctx, m, partitions)
	if err != nil {
		return nil, err
	}

	edit := catalog.Edit{Drop: map[string]bool{"": d.mode == ReplaceAll}}
	for partition := range expired {
		edit.Drop[partition] = true
	}
	for _, partition := range partitions {
		if d.mode == ReplacePartitions {
			edit.Drop[partition] = true
		} else if d.mode == Append && d.base.Files > 0 && partition != "" && !expired[partition] {
			intent.Extends = append(intent.Extends, partition)
		}
	}
	for _, f := range c.Files {
		edit.Add = append(edit.Add, f.File)
		if f.Ticket != "" {
			intent.Publish = append(intent.Publish, f)
		}
	}
	edit.Dropped = func(f catalog.File) {
		if !expired[catalog.PartitionOf(f.Name)] {
			intent.Remove, m.Replaced = append(intent.Remove, f.Name), m.Commit
		}
	}
	edit.Obsolete = func(l catalog.FileList) { intent.Remove = append(intent.Remove, l.Path()) }
	edit.Store = func(l catalog.FileList, text []byte) error {
		staged, err := d.stage.put(ctx, l.Path(), text)
		intent.Publish = append(intent.Publish, staged)
		return err
	}
	if err := m.Apply(ctx, d.store, d.work, edit); err != nil {
		return nil, err
	}
	c.annotate(intent)
	if err := d.checkPlaces(intent, partitions); err != nil {
		return nil, err
	}
	return intent, d.stage.sync(ctx)
}

// name sorts the files and gives them their last names. It notes their keys and numbers in m, and
// returns their partitions.
func (c Change) name(m *catalog.Dataset) (partitions []string, _ error) {
	d := c.Dataset
	slices.SortFunc(c.Files, func(a, b catalog.Staged) int { return catalog.ByName(a.File, b.File) })
	used := c.Numbers
	for i := range c.Files {
		f := &c.Files[i]
		partition, base := path.Split(f.Name)
		partitions = append(partitions, partition)
		// An upload cannot be renamed. A local file can, so its number need not depend on when it was begun.
		if d.local() && f.Ticket != "" {
			_, endings, _ := strings.Cut(base, ".")
			f.Name, used = partition+catalog.PartName(m.Next+int64(i))+"."+endings, int64(i+1)
		}
	}
	m.Next += used
	partitions = slices.Compact(partitions)
	for _, partition := range partitions {
		m.PartitionBy = keysOf(partitions[0])
		if err := checkKeys(partition, m.PartitionBy); err != nil {
			return nil, err
		}
	}
	if len(partitions) == 0 {
		return nil, nil
	}
	return partitions, d.admit(m.PartitionBy)
}

// annotate sets what the manifest says beside its files, and removes what that outdates.
func (c Change) annotate(intent *catalog.Intent) {
	d, m := c.Dataset, &intent.Manifest
	if d.mode == ReplaceAll {
		for _, f := range m.Rejects {
			intent.Remove = append(intent.Remove, f.Name)
		}
		m.Rejects, m.Columns = nil, nil
	}
	if m.Replaced == m.Commit {
		m.Runs = nil
	}
	if c.Run != "" {
		m.Runs = remember(m.Runs, c.Run, maxRuns)
	}
	if c.Position != nil {
		m.Position = c.Position
	}
	if c.Columns != nil {
		m.Columns = c.Columns
	}
	if m.Job != "" {
		intent.Remove = append(intent.Remove, catalog.Name)
	}
	m.Job, m.Rejects = c.Job, slices.Clone(m.Rejects)
	for _, f := range c.Rejects {
		m.Rejects = append(m.Rejects, f.File)
		if f.Ticket != "" {
			intent.Publish = append(intent.Publish, f)
		}
	}
	if d.options.Resume || !d.swept {
		intent.Remove = append(intent.Remove, journalPath)
	}
	intent.Remove = append(intent.Remove, c.scratch...)
}

// checkPlaces refuses to rename a local file over another, or into another partition's folder.
func (d *Dataset) checkPlaces(intent *catalog.Intent, partitions []string) error {
	if !d.local() {
		return nil
	}
	for _, f := range intent.Publish {
		if exists(d.path(f.Name)) {
			return d.inTheWay(f.Name)
		}
	}
	return d.checkCase(partitions)
}

func (d *Dataset) inTheWay(name string) error {
	return refusef("%s is in the way, and is not in the manifest; move it elsewhere", store.Join(d.name, name))
}

// storeIntent decides the commit, unless another run has committed since the dataset was read.
func (d *Dataset) storeIntent(ctx context.Context, intent *catalog.Intent) error {
	text, err := json.Marshal(intent)
	if err != nil {
		return err
	}
	name := d.path(catalog.IntentPath(intent.Manifest.Commit))
	d.committing = true
	_, err = d.store.PutIf(ctx, name, text, "")
	if err == nil && !d.local() {
		// The name is also free once another run's commit of that number is over.
		err = d.checkUnmoved(ctx, intent)
	}
	if errors.Is(err, store.ErrConflict) {
		d.committing = false
		return d.secondWriter()
	} else if err != nil && !d.local() {
		return fmt.Errorf("%w; the next run that writes to %s may complete this commit", err, d.name)
	}
	return err
}

func (d *Dataset) checkUnmoved(ctx context.Context, intent *catalog.Intent) error {
	now, _, err := d.readManifest(ctx)
	if err != nil || now.Commit == d.base.Commit || now.Includes(intent.Manifest.ID) {
		return err
	}
	if now.Commit-intent.Manifest.Commit > maxEarlier {
		return errors.Join(d.unknownOutcome(), d.removeIntent(ctx, intent))
	}
	return errors.Join(store.ErrConflict, d.removeIntent(ctx, intent))
}
