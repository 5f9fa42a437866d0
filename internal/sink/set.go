package sink

import (
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/store"
)

// A Set is the outputs of one run.
type Set struct {
	Main    Sink
	Tees    []Sink
	Rejects Sink // nil if bad records are not diverted

	Store   *store.Store // for digest files
	Monitor *progress.Monitor
}

// Chunks is a chunk for each sink of a Set.
type Chunks struct {
	Main    Chunk
	Tees    []Chunk
	Rejects Chunk
}

// All returns the main sink, the tees and the rejects, in that order, which journals keep.
func (s *Set) All() []Sink {
	all := append([]Sink{s.Main}, s.Tees...)
	if s.Rejects != nil {
		all = append(all, s.Rejects)
	}
	return all
}

// Failure gives an error of sink its kind and the output's name.
func Failure(sink Sink, err error) error {
	if err == nil {
		return nil
	}
	return fault.Output(sink.Result().Name, err)
}

// each calls f for the given sinks, up to the first error.
func each(sinks []Sink, f func(Sink) error) error {
	for _, sink := range sinks {
		if err := f(sink); err != nil {
			return Failure(sink, err)
		}
	}
	return nil
}

// Open refuses outputs that would write the same file, or one of the reserved ones, and then opens all.
func (s *Set) Open(ctx context.Context, reserved ...string) error {
	paths := slices.Clone(reserved)
	for _, sink := range s.All() {
		paths = append(paths, sink.Paths()...)
	}
	for i, path := range paths {
		if path != os.DevNull && slices.Contains(paths[:i], path) {
			return fault.Usagef("two outputs would both write %s", path)
		}
	}
	return each(s.All(), func(sink Sink) error { return sink.Open(ctx) })
}

// Write gives each sink its chunk.
func (s *Set) Write(chunks *Chunks) error {
	if s.Rejects != nil && chunks.Rejects.Values > 0 {
		if err := s.Rejects.Write(&chunks.Rejects); err != nil {
			return Failure(s.Rejects, err)
		}
	}
	if err := s.Main.Write(&chunks.Main); err != nil {
		return Failure(s.Main, err)
	}
	for i, tee := range s.Tees {
		if err := tee.Write(&chunks.Tees[i]); err != nil {
			return Failure(tee, err)
		}
	}
	return nil
}

// Flush flushes every sink.
func (s *Set) Flush() error { return each(s.All(), Sink.Flush) }

// Finish finishes every sink.
func (s *Set) Finish() error { return each(s.All(), Sink.Finish) }

// Commit prepares the finished outputs, calls decide, and if that returns nil publishes them, whatever
// becomes of ctx. Wherever it stops, each name holds a whole output, no digest is there that does not
// match, and a new main output means that the others are new too.
func (s *Set) Commit(ctx context.Context, decide func() error) error {
	s.Monitor.Writing.Enter()
	defer s.Monitor.Writing.Leave()

	digests, err := s.writeDigests(ctx)
	defer func() {
		for _, d := range digests {
			_ = d.file.Abort() // the next run takes over a part that is left
		}
	}()
	if err != nil {
		return err
	}
	mainLast := s.All()
	slices.Reverse(mainLast)
	if err := each(mainLast, Sink.Prepare); err != nil {
		return err
	}
	if err := eachDigest(digests, func(d digest) error { return d.file.Prepare() }); err != nil {
		return err
	}
	if err := decide(); err != nil {
		return err
	}

	ctx = context.WithoutCancel(ctx) // from here on, finishing does less harm than stopping
	if err := eachDigest(digests, func(d digest) error { return s.Store.Remove(ctx, d.name) }); err != nil {
		return err
	}
	return each(mainLast, func(sink Sink) error {
		if err := sink.Commit(); err != nil {
			return err
		}
		// At once, since a run that finds the main output complete does not come back to the others.
		if i := slices.IndexFunc(digests, func(d digest) bool { return d.name == sink.Result().DigestFile }); i >= 0 {
			return fault.Output(digests[i].name, digests[i].file.Commit())
		}
		return nil
	})
}

// Abort frees every sink, the main one last, since its lock guards the journal.
func (s *Set) Abort() {
	for _, sink := range slices.Backward(s.All()) {
		_ = sink.Abort() // the next run takes over a part that is left
	}
}

// A digest is the file beside an output that holds its SHA-256.
type digest struct {
	name string
	file store.Output
}

func (s *Set) writeDigests(ctx context.Context) (digests []digest, _ error) {
	for _, sink := range s.All() {
		result := sink.Result()
		if result.DigestFile == "" {
			continue
		}
		file, err := s.Store.Create(ctx, result.DigestFile)
		if err == nil {
			digests = append(digests, digest{result.DigestFile, file})
			_, err = io.WriteString(file, digestLine(result.SHA256, result.Name))
		}
		if err != nil {
			return digests, fault.Output(result.DigestFile, err)
		}
	}
	return digests, nil
}

func eachDigest(digests []digest, f func(digest) error) error {
	for _, d := range digests {
		if err := f(d); err != nil {
			return fault.Output(d.name, err)
		}
	}
	return nil
}

// digestLine is what sha256sum prints for name, when run in its folder.
func digestLine(sum, name string) string {
	if store.KindOf(name) == store.Local {
		name = filepath.ToSlash(name)
	}
	name = path.Base(name)
	if escaped := strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(name); escaped != name {
		sum, name = `\`+sum, escaped
	}
	return sum + "  " + name + "\n"
}
