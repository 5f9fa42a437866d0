package lake

import (
	"context"
	"encoding"
	"encoding/json"
	"errors"
	"slices"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/store"
)

// errStale means that what a checkpoint counts on is no longer there.
var errStale = errors.New("the staged files are not as the interrupted run left them")

// A State is what a Writer needs to continue. Journals store it, so its fields are a stored format.
type State struct {
	Begun    int64            `json:"begun"` // files
	Finished []catalog.Staged `json:"finished,omitempty"`
	Open     []openFile       `json:"open,omitempty"`
	// Whole says that the Writer had finished.
	Whole bool `json:"whole,omitempty"`
	// Base is the ID of the commit that the files are to follow.
	Base string `json:"base,omitempty"`

	// Hold is the ticket of the file in which a table's rows wait, and Backlogs has them by partition.
	Hold     string             `json:"hold,omitempty"`
	HoldSize int64              `json:"hold_size,omitempty"`
	Backlogs map[string]backlog `json:"backlogs,omitempty"`
}

// An openFile is a local file that more rows may go to.
type openFile struct {
	Name    string      `json:"name"`
	Kinds   string      `json:"kinds,omitempty"`
	Ticket  string      `json:"ticket"`
	Size    int64       `json:"size"`
	Records int64       `json:"records"`
	Text    int64       `json:"text"`
	Codec   codec.State `json:"codec"`
	SHA256  []byte      `json:"sha256"` // the hash's state, as package sha256 marshals it
}

// unfinished returns how much s counts on of each local file that is still being written, by ticket.
func (s *State) unfinished() map[string]int64 {
	sizes := map[string]int64{}
	for _, f := range s.Open {
		sizes[f.Ticket] = f.Size
	}
	if s.Hold != "" {
		sizes[s.Hold] = s.HoldSize
	}
	return sizes
}

// endsFiles reports whether a checkpoint has to end the open files, which no other run could continue.
func (w *Writer) endsFiles() bool { return w.named == nil && w.slots.most != anyFiles }

// WantsCheckpoint reports whether a checkpoint now would not make needlessly small files.
func (w *Writer) WantsCheckpoint() bool {
	fresh := w.seen - w.checkpointed
	return !w.endsFiles() || fresh == 0 || fresh >= w.fileWorth()
}

// Checkpoint blocks until every row so far is durable, and returns the State to continue from. Call
// it between records, or after Finish. One that ends no file is made even if the context has ended.
func (w *Writer) Checkpoint() (*State, error) {
	if w.whole {
		return &State{Begun: w.stage.begun.Load(), Finished: slices.Clone(w.finished), Whole: true, Base: w.stage.share.Base.ID}, nil
	}
	if !w.endsFiles() {
		defer func(ctx context.Context) { w.ctx = ctx }(w.ctx)
		w.ctx = context.WithoutCancel(w.ctx)
	}
	w.checkpointed = w.seen
	if w.named != nil {
		if err := w.relieve(true); err != nil {
			return nil, err
		}
	} else if err := w.drainAll(w.order, w.endsFiles()); err != nil {
		return nil, err
	}
	s := &State{Begun: w.stage.begun.Load(), Finished: slices.Clone(w.finished), Base: w.stage.share.Base.ID}
	if w.named != nil {
		s.Hold, s.HoldSize, s.Backlogs = w.named.ticket, w.hold.size, map[string]backlog{}
	}
	for _, p := range w.order {
		if p.backlog.Rows > 0 {
			s.Backlogs[p.id] = p.backlog
		}
		f := p.file
		if f == nil {
			continue
		}
		digest, err := f.hash.(encoding.BinaryMarshaler).MarshalBinary()
		if err != nil {
			return nil, err
		}
		s.Open = append(s.Open, openFile{
			Name: f.name, Kinds: p.id[len(catalog.PartitionOf(p.id)):], Ticket: f.staged.(*localFile).ticket, Size: f.stored.size,
			Records: f.records, Text: f.text, Codec: f.state, SHA256: digest,
		})
	}
	return s, w.stage.sync(w.ctx)
}

// Restore makes a new Writer continue from the checkpoint of one with the same options, for the same
// commit. Dataset.Check must have accepted s.
func (w *Writer) Restore(s *State) error {
	if !s.Whole && (s.Hold != "") != (w.named != nil) || len(s.Open) > 0 && w.slots.most != anyFiles {
		return errStale
	}
	if err := w.adopt(s.Finished, s.Begun); err != nil {
		return err
	}
	for _, f := range s.Finished {
		w.stage.remember(f.Name, f.Ticket)
	}
	for _, saved := range s.Open {
		if err := w.reopen(saved); err != nil {
			return err
		}
	}
	for id, held := range s.Backlogs {
		p, err := w.partition(id)
		if err != nil {
			return err
		}
		p.backlog = held
	}
	if s.Hold == "" {
		return nil
	}
	if err := errors.Join(w.named.close(), w.stage.store.Disk().Remove(store.Join(w.stage.dir, w.named.ticket))); err != nil {
		return err
	}
	w.stage.unsynced, w.hold.size = nil, s.HoldSize
	return w.nameHold(w.stage.reopenLocal(s.Hold, s.HoldSize))
}

// adopt gives a new Writer the files that others have finished, which have used up so many numbers.
func (w *Writer) adopt(finished []catalog.Staged, numbers int64) error {
	w.stage.begun.Store(numbers)
	w.finished = slices.Clone(finished)
	for _, f := range finished {
		if _, err := w.partition(partitionID(f.File)); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) reopen(saved openFile) error {
	p, err := w.partition(catalog.PartitionOf(saved.Name) + saved.Kinds)
	if err != nil {
		return err
	}
	staged, err := w.stage.reopenLocal(saved.Ticket, saved.Size)
	if err != nil {
		return err
	}
	f := &file{name: saved.Name, records: saved.Records, text: saved.Text, state: saved.Codec}
	f.packed.size, f.stored.size, p.file = saved.Size, saved.Size, f
	if saved.Size > 0 {
		p.ratio = float64(saved.Text) / float64(saved.Size)
	}
	if err := w.connect(f, staged); err != nil {
		return err
	}
	return f.hash.(encoding.BinaryUnmarshaler).UnmarshalBinary(saved.SHA256)
}

// A savedSink is the Detail of a Sink in a journal. Its fields are a stored format.
type savedSink struct {
	Writer  *State          `json:"writer"`
	Columns json.RawMessage `json:"columns,omitempty"`
}
