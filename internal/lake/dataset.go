// Package lake is a destination of many files that are committed together, in a folder or under an s3:// prefix.
//
// A [Sink] is such a dataset as an output of a run, and a [Group] commits those of one run together.
//
//   - On the workers, an encoder gives each result its partition, and a packer sorts them into a [Chunk].
//   - A [Writer] turns chunks into the files of a [Stage], which are whole and durable, but not visible.
//   - A removal finds the rows that the commit takes out, and stages those that stay of the same files.
//   - The [Dataset] plans the change, and hands it to its catalog.
//
// A Dataset may commit any number of times, each with a new Writer. After any failure, close it and open it again.
package lake

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/store"
)

// A Mode says what a commit does with the files that are there.
type Mode int

// The modes.
const (
	Create            Mode = iota // there must be no dataset yet
	Append                        // keep them
	Compact                       // join those that are small
	ReplaceWhere                  // remove the rows for which a Rule is true
	Upsert                        // remove the rows to which a Rule gives the key of a new one
	ReplacePartitions             // remove those of the partitions that get new files, if the guard allows it
	ReplaceAll                    // remove them all, if the guard allows it
	Overwrite                     // remove them all
)

// whole reports whether no file stays, so that the new ones may be stored in any way.
func (m Mode) whole() bool { return m >= ReplaceAll }

// A Dataset is a lake that is open for writing. It is not safe for concurrent use.
type Dataset struct {
	store   *store.Store
	name    string // for messages
	catalog catalog.Catalog

	base  catalog.Snapshot
	state catalog.State // of base

	positionKey string // of the note with the run's position, if it keeps one here

	mode   Mode
	layout catalog.Layout // of the new files
	stage  *Stage         // nil when no commit has been begun, or when its files are no longer the Dataset's to discard
	change catalog.Change // once the commit has been planned
}

// Open blocks until it has taken the dataset called name and has completed or undone a commit that
// was interrupted. The Dataset must be closed.
func Open(ctx context.Context, s *store.Store, name string, o catalog.Options) (*Dataset, error) {
	chosen, err := newCatalog(ctx, s, name, o)
	if err != nil {
		return nil, err
	}
	d := &Dataset{store: s, name: store.Display(name), catalog: chosen}
	base, err := d.catalog.Load(ctx)
	if err != nil {
		return nil, errors.Join(err, d.Suspend())
	}
	d.moveTo(base)
	return d, nil
}

// moveTo makes base the commit that the next one follows.
func (d *Dataset) moveTo(base catalog.Snapshot) { d.base, d.state = base, base.State() }

// Begin readies the next commit, whose files have this layout apart from its keys and columns. It returns
// the Stage for them.
func (d *Dataset) Begin(mode Mode, layout catalog.Layout) (*Stage, error) {
	if err := cmp.Or(d.base.Permits(mode > Compact), d.checkLayout(mode, layout)); err != nil {
		return nil, err
	}
	d.mode, d.layout = mode, layout
	d.stage = newStage(d.store, d.catalog.Dir(), catalog.Bookkeeping, Share{Base: d.Base()})
	d.stage.label = d.name
	base := d.stage.share.Base
	if d.state.Shared {
		// A follower may wait for weeks before its next file, and a vacuum goes by the time in the name.
		stem := sync.OnceValue(newStem)
		d.stage.name = func(n int64) string { return Base{Next: base.Next, Stem: stem()}.partName(n) }
	}
	return d.stage, nil
}

// checkLayout refuses to put files beside those of another format, which no other reader could take as
// one table, and to write the rows of an encrypted dataset in the clear.
func (d *Dataset) checkLayout(mode Mode, layout catalog.Layout) error {
	switch old := d.state.Layout; {
	case d.state.Exists && mode == Create:
		return fault.Usagef("%s already holds a dataset; add to it with %v, or use %v", d.name, option.Append, option.Replace)
	case old.Encrypted && !layout.Encrypted:
		return fault.Usagef("%s is encrypted, and the new files would not be; give %v", d.name, option.Recipients)
	case old.Format != layout.Format && !d.state.Empty && !mode.whole():
		return fault.Usagef("%s holds .%s files, and the new ones would be .%s; %v and %v choose the format",
			d.name, old.Format, layout.Format, option.To, option.RawOutput)
	}
	return nil
}

// Clear removes what dead runs have staged in a local dataset, apart from the files that a checkpoint
// counts on. With a nil checkpoint it removes their journal too. A run that resumes calls it before Begin.
func (d *Dataset) Clear(checkpoint *State) error {
	if checkpoint == nil {
		return d.catalog.Clear(nil)
	}
	keep := slices.AppendSeq([]string{}, maps.Keys(checkpoint.unfinished()))
	for _, f := range checkpoint.Finished {
		keep = append(keep, f.Ticket)
	}
	return d.catalog.Clear(keep)
}

// Close discards what has not been committed, and lets go of the dataset. It works even if the
// context has ended. What it cannot clear, the next run does.
func (d *Dataset) Close(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	// The journal goes first, so that it never names files that are gone.
	if err := d.catalog.Close(ctx, false); err != nil || d.stage == nil {
		return err
	}
	return d.stage.discard(ctx)
}

// Suspend lets go of the dataset, and leaves the staged files and the journal to a run that resumes.
func (d *Dataset) Suspend() error { return d.catalog.Close(context.Background(), true) }

// Check changes nothing, and says why if a Writer could not continue from s.
func (d *Dataset) Check(ctx context.Context, s *State) error {
	if s.Base != d.state.ID {
		return errors.New("another run has written to " + d.name + " since the interrupted one")
	}
	dir := d.catalog.Dir()
	if store.KindOf(dir) != store.Local {
		return nil // an upload that is gone shows at the commit
	}
	if catalog.Lost(ctx, d.store, dir, s.Finished) {
		return errStale
	}
	for ticket, size := range s.unfinished() {
		info, err := os.Lstat(store.Join(dir, ticket))
		if !catalog.ValidPath(ticket) || err != nil || info.Size() < size {
			return errStale
		}
	}
	return nil
}

// Base describes the last commit, to the one that Begin has readied.
func (d *Dataset) Base() Base {
	state := &d.state
	b := Base{Commit: state.Version, ID: state.ID, Next: state.Next, Keeps: !state.Empty && !d.mode.whole()}
	if !d.mode.whole() {
		b.PartitionBy = state.Layout.Keys
	}
	if !d.mode.whole() && d.layout.Format == state.Layout.Format {
		b.Columns = state.Layout.Columns
	}
	if state.Shared {
		b.Stem = newStem()
	}
	return b
}

// newStem returns a Base.Stem. Package delta reads the time in it.
func newStem() string {
	return fmt.Sprintf("t%014x%.10s-", time.Now().UnixMicro(), strings.ToLower(rand.Text()))
}
