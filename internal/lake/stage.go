package lake

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/store"
)

// keptOpen is how many local files stay open between writes. Others are opened for each.
const keptOpen = 32

// A Stage is where the files of one commit wait. A local one is a file under a temporary name. On S3,
// which cannot rename, it is an upload to its last name that has every part but is not completed.
// A Stage is safe for concurrent use.
type Stage struct {
	store  *store.Store
	dir    string
	label  string // of the dataset, for messages
	share  Share
	prefix string // of the tickets of local files
	name   func(n int64) string

	begun   atomic.Int64 // files that have been given a name
	tickets atomic.Int64 // given out
	open    atomic.Int32 // local files

	mu       sync.Mutex
	staged   []catalog.Staged // all that discard removes; only the names and tickets are set
	unsynced []*localFile

	// These are for a Stage whose files another Stage, or another process, commits.
	partition string // of all rows, if the run has no program that gives it
	settled   bool   // its rows have just the columns that it starts with
	batch     Batch  // that has been handed over
}

// newStage returns a Stage for files of the dataset in dir. Local ones wait in folder, which must exist in dir.
func newStage(s *store.Store, dir, folder string, share Share) *Stage {
	return &Stage{
		store: s, dir: dir, label: store.Display(dir), share: share, name: share.Base.partName,
		prefix: folder + "/" + catalog.StagedPrefix + strings.ToLower(rand.Text()[:12]) + "-",
	}
}

// admit refuses files that are partitioned by other keys than those that will stay beside them.
func (s *Stage) admit(keys []string) error {
	if b := &s.share.Base; b.Keeps && !slices.Equal(keys, b.PartitionBy) {
		return fault.Usagef("%s is %s, and the new files would be %s", s.label, describeKeys(b.PartitionBy), describeKeys(keys))
	}
	return nil
}

// nextName returns the name of a new file, without its folders and endings.
func (s *Stage) nextName() string { return s.name(s.begun.Add(1) - 1) }

// within returns the Stage for a job that copies rows of one partition, and that starts with these columns.
func (s *Stage) within(partition string, columns json.RawMessage) *Stage {
	inner := newStage(s.store, s.dir, catalog.Bookkeeping, Share{Base: Base{Columns: columns}})
	inner.partition, inner.settled, inner.name = partition, true, func(int64) string { return s.nextName() }
	return inner
}

func (s *Stage) local() bool { return store.KindOf(s.dir) == store.Local }

// A stagedFile is being written to a Stage, by one goroutine at a time.
type stagedFile interface {
	io.Writer
	// rest says that no Write is about to follow.
	rest() error
	// finish ends the file and returns its ticket. It is durable after the Stage's next sync.
	finish() (ticket string, err error)
	// abandon frees what an unfinished file holds.
	abandon() error
}

// create starts the file that is to have this path in the dataset.
func (s *Stage) create(ctx context.Context, name string) (stagedFile, error) {
	if s.local() {
		return s.createLocal()
	}
	out, err := s.store.CreateNew(ctx, store.Join(s.dir, name))
	if err != nil {
		return nil, err
	}
	return &remoteFile{stage: s, name: name, upload: out.(store.Upload)}, nil
}

func (s *Stage) remember(name, ticket string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.staged = append(s.staged, catalog.Staged{File: catalog.File{Name: name}, Ticket: ticket})
}

// sync makes all that has been written to local files durable. None may be in use.
func (s *Stage) sync(ctx context.Context) error {
	if len(s.unsynced) == 0 {
		return nil
	}
	if err := catalog.Each(ctx, s.unsynced, (*localFile).sync); err != nil {
		return err
	}
	s.unsynced = nil
	folder, _, _ := strings.Cut(s.prefix, "/")
	return s.store.Disk().SyncDir(store.Join(s.dir, folder))
}

// Batch returns the files of a Sink that was given s, once that has committed. They are the caller's to discard.
func (s *Stage) Batch() Batch { return s.batch }

// discard removes all that has been staged. Close the Writer first.
func (s *Stage) discard(ctx context.Context) error {
	staged := s.staged
	s.staged = nil
	return catalog.Discard(ctx, s.store, s.dir, staged)
}

type remoteFile struct {
	stage  *Stage
	name   string
	upload store.Upload
}

func (f *remoteFile) Write(p []byte) (int, error) { return f.upload.Write(p) }
func (f *remoteFile) rest() error                 { return nil }
func (f *remoteFile) abandon() error              { return f.upload.Abort() }

func (f *remoteFile) finish() (string, error) {
	ticket, err := f.upload.Detach()
	if err != nil {
		return "", errors.Join(err, f.abandon())
	}
	f.stage.remember(f.name, ticket)
	return ticket, nil
}

// A localFile need not be open between writes, so that any number can be unfinished.
type localFile struct {
	stage    *Stage
	ticket   string
	file     disk.File // nil while it is closed
	unsynced bool
}

func (s *Stage) createLocal() (*localFile, error) {
	f := &localFile{stage: s, ticket: fmt.Sprint(s.prefix, s.tickets.Add(1))}
	s.remember("", f.ticket)
	f.touch()
	return f, f.open(true)
}

// reopenLocal continues a file of an earlier run from its first size bytes.
func (s *Stage) reopenLocal(ticket string, size int64) (*localFile, error) {
	f := &localFile{stage: s, ticket: ticket}
	s.remember("", ticket)
	if err := f.open(false); err != nil {
		return nil, err
	}
	return f, errors.Join(f.file.Truncate(size), f.close())
}

func (f *localFile) open(create bool) error {
	if f.file != nil {
		return nil
	}
	file, err := f.stage.store.Disk().OpenLocked(store.Join(f.stage.dir, f.ticket), create, 0o666)
	if err != nil {
		return err
	}
	f.file = file
	f.stage.open.Add(1)
	_, err = file.Seek(0, io.SeekEnd)
	return err
}

func (f *localFile) close() error {
	file := f.file
	if file == nil {
		return nil
	}
	f.file = nil
	f.stage.open.Add(-1)
	return file.Close()
}

// touch notes that the Stage's next sync must include f.
func (f *localFile) touch() {
	if f.unsynced {
		return
	}
	f.unsynced = true
	f.stage.mu.Lock()
	defer f.stage.mu.Unlock()
	f.stage.unsynced = append(f.stage.unsynced, f)
}

func (f *localFile) Write(p []byte) (int, error) {
	if err := f.open(false); err != nil {
		return 0, err
	}
	f.touch()
	return f.file.Write(p)
}

// ReadAt reads a file that is open.
func (f *localFile) ReadAt(p []byte, offset int64) (int, error) { return f.file.ReadAt(p, offset) }

func (f *localFile) sync() error {
	if !f.unsynced {
		return nil
	}
	f.unsynced = false
	if f.file != nil {
		return f.file.Sync()
	}
	err := f.open(false)
	if err == nil {
		err = f.file.Sync()
	}
	return errors.Join(err, f.close())
}

func (f *localFile) rest() error {
	if f.stage.open.Load() <= keptOpen {
		return nil
	}
	return f.close()
}

func (f *localFile) finish() (string, error) { return f.ticket, f.close() }
func (f *localFile) abandon() error          { return f.close() }
