package job

import (
	"context"
	"io"
	"math/bits"
	"os"
	"strings"
	"sync"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/store"
)

// A source is one input, after globs are expanded.
type source struct {
	Input
	index    int
	label    string      // for messages and rejects
	filename value.Value // the same, for input_filename
	size     int64       // as stored; -1 if unknown
	byLine   bool        // no value may span lines

	at     io.ReaderAt // holds the blocks that the cutter left in it
	feed   *feed
	closed sync.Once
}

// close frees the input. It is called once its blocks are done with, or nothing runs any more.
func (s *source) close() {
	s.closed.Do(func() {
		if s.feed != nil {
			s.feed.close()
		}
		s.feed = nil
	})
}

// stat describes the local file that s is, if it is one.
func (s *source) stat() (os.FileInfo, error) {
	switch f, isFile := s.Reader.(*os.File); {
	case isFile:
		return f.Stat()
	case s.Reader == nil && s.Name == "-":
		return os.Stdin.Stat()
	case s.Reader == nil && store.KindOf(s.Name) == store.Local:
		return os.Stat(s.Name)
	}
	return nil, os.ErrNotExist
}

// start is where this run's share of the input begins.
func (s *source) start() int64 {
	if s.Range == nil {
		return 0
	}
	return s.Range.Start
}

// share is how many stored bytes this run takes of the input, or -1 if that is unknown.
func (s *source) share() int64 {
	if s.Range == nil {
		return s.size
	}
	return s.Range.End - s.Range.Start
}

// findSources expands the inputs and learns what it can of them without reading.
func (r *run) findSources(ctx context.Context) error {
	if r.Read.Null && !r.Program.Stateful() && len(r.Tees) == 0 {
		return nil
	}
	for _, in := range r.Inputs {
		label := in.Name
		if in.Reader == nil {
			label = store.Display(in.Name)
		}
		found, err := r.describe(ctx, in)
		if err != nil {
			// As in jq, someone who watches the output gets what comes before a missing input. A
			// run that could publish nothing in the end should not start.
			if r.Output.Writer == nil || r.Shard.Count > 0 || store.KindOf(in.Name) != store.Local {
				return &InputError{Name: label, Err: err}
			}
			found = []store.Info{{Name: in.Name, Size: -1}}
		}
		for _, info := range found {
			s := &source{Input: in, label: label, size: info.Size}
			if in.Reader == nil {
				s.Name, s.label = info.Name, store.Display(info.Name)
			}
			if err := r.pin(s, info); err != nil {
				return err
			}
			r.sources = append(r.sources, s)
		}
	}
	if r.Shard.Count > 0 {
		r.sources = r.Shard.take(r.sources)
	}
	var total int64
	for i, s := range r.sources {
		s.index, s.filename = i, value.String(strings.ToValidUTF8(s.label, "\ufffd"))
		s.byLine = !r.walks() && (r.Read.Raw || r.Rejects != nil || s.Range != nil)
		total += s.share()
		if s.share() < 0 {
			total = -1 << 62
		}
	}
	r.Monitor.total.Store(max(total, 0))
	return nil
}

func (r *run) describe(ctx context.Context, in Input) ([]store.Info, error) {
	switch {
	case in.Reader != nil:
		info, err := (&store.Store{Stdin: in.Reader}).Stat(ctx, "-")
		return []store.Info{info}, err
	case (in.Version != "" || store.KindOf(in.Name) == store.HTTP) && !r.Resume && r.Shard.Count == 0:
		// There is nothing to expand, and a size is not worth a request.
		return []store.Info{{Name: in.Name, Size: -1}}, nil
	}
	return r.store.Glob(ctx, in.Name)
}

// pin fixes the version of an input whose offsets must mean the same in other runs.
func (r *run) pin(s *source, info store.Info) error {
	switch {
	case r.Resume && info.Version == "":
		return usagef("--resume needs input that can be read again from an offset, and %s cannot", s.label)
	case r.Shard.Count > 0 && (s.size < 0 || s.Range != nil):
		return usagef("--shard needs inputs of known size, and %s has none", s.label)
	case s.Version == "" && (r.Resume || r.Shard.Count > 0):
		s.Version = info.Version
	}
	return nil
}

// take lays the sources end to end and returns those that reach into the shard, with their ranges.
func (sh Shard) take(sources []*source) (taken []*source) {
	var total uint64
	for _, s := range sources {
		total += uint64(s.size)
	}
	edge := func(i int) int64 {
		high, low := bits.Mul64(total, uint64(i))
		at, _ := bits.Div64(high, low, uint64(sh.Count))
		return int64(at)
	}
	start, end := edge(sh.Index-1), edge(sh.Index)
	for _, s := range sources {
		if within := (Range{max(start, 0), min(end, s.size)}); within.Start < within.End {
			s.Range = &within
			taken = append(taken, s)
		}
		start, end = start-s.size, end-s.size
	}
	return taken
}
