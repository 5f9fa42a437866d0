package follow

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/input"
)

var (
	schedules = flag.Int("schedules", 200, "how many schedules TestSimulation runs")
	schedule  = flag.Int("schedule", -1, "the one schedule that TestSimulation runs, with a trace")
)

// A simulation follows a few services through one seeded schedule. They act between any two system
// calls of the follower, which crashes, stays down, and starts again from its last commit.
type simulation struct {
	random   *rand.Rand
	system   *fakeSystem
	services []*service
	options  Options
	banner   string
	narrow   bool // the inputs name only the files that are being written

	failed    *Follower // whose output has failed, so that the next one inherits its files
	position  []byte
	committed []string
	pending   []taken
	warnings  []string
}

// taken is a Piece that has not been committed.
type taken struct {
	lines []string
	place Place
}

func TestSimulation(t *testing.T) {
	for seed := range max(*schedules, *schedule+1) {
		if *schedule >= 0 && seed != *schedule {
			continue
		}
		if err := newSimulation(t, seed).run(t.Context()); err != nil {
			t.Errorf("-schedule %d: %v", seed, err)
		}
	}
}

func newSimulation(t *testing.T, seed int) *simulation {
	s := &simulation{random: rand.New(rand.NewPCG(uint64(seed), 1)), system: newFakeSystem("*")}
	s.system.births = seed%3 == 0
	if seed == *schedule {
		s.system.trace = t.Logf
	}
	if length := []int{0, 0, 20, 2 * window}[s.random.IntN(4)]; length > 0 {
		s.banner = strings.Repeat("=", length) + "\n"
	}
	for _, name := range []string{"a.log", "b.log", "c.log"}[:1+s.random.IntN(3)] {
		s.services = append(s.services, newService(s.system, s.random, name, s.banner))
	}
	s.narrow = seed%4 == 3
	if s.narrow {
		s.system.pattern = "*.log"
	}
	s.options = Options{
		System: s.system, PieceSize: 16 << s.random.IntN(12), MaxRecord: 1 << 20, MaxOpen: []int{1, 3, 64}[s.random.IntN(3)],
		Warn: func(text string) {
			s.system.trace("warning: %s", text)
			s.warnings = append(s.warnings, text)
		},
	}
	return s
}

func (s *simulation) step() { s.services[s.random.IntN(len(s.services))].step() }

func (s *simulation) settle() {
	for _, service := range s.services {
		service.settle()
	}
}

func (s *simulation) run(ctx context.Context) error {
	defer s.settle()
	if s.narrow { // it can only look for the rotations of a log that it has seen
		for _, service := range s.services {
			for service.records == 0 {
				service.write()
				service.finishLine()
			}
		}
		if err := s.catchUp(ctx); err != nil {
			return err
		}
	}
	for range 2 + s.random.IntN(4) {
		busy := []int{3, 10, 40}[s.random.IntN(3)]
		// Without a bound, more files would make more system calls, and those more files.
		steps := []int{20, 50, 200}[s.random.IntN(3)]
		s.system.meanwhile = func() {
			if steps > 0 && s.random.IntN(busy) == 0 {
				steps--
				s.step()
			}
		}
		if err := s.live(ctx, s.random.IntN(25)); err != nil {
			return err
		}
		for range []int{0, 5, 60}[s.random.IntN(3)] {
			s.step()
		}
		if s.random.IntN(4) == 0 {
			s.settle()
			s.system.now = s.system.now.Add(2 * patience)
		}
	}
	s.settle()
	s.system.meanwhile = nil
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	return s.check()
}

// start returns a follower that continues from the last commit.
func (s *simulation) start() (*Follower, error) {
	f, err := New(s.options, s.position)
	if s.failed != nil {
		f.Inherit(s.failed)
		s.failed.Close()
	}
	s.failed, s.pending = nil, nil
	return f, err
}

// live runs a follower for some calls and commits now and then. Then it crashes, or its output fails.
func (s *simulation) live(ctx context.Context, calls int) error {
	s.system.trace("start from %s", s.position)
	f, err := s.start()
	if err != nil {
		return err
	}
	if s.random.IntN(3) == 0 {
		s.failed = f
	} else {
		defer f.Close()
	}
	for range calls {
		piece, err := f.Next(ctx, Limits{Deadline: s.system.now.Add(20 * time.Millisecond)})
		if err != nil && !errors.Is(err, ErrTimeout) {
			return err
		}
		s.take(f, piece)
		if s.random.IntN(3) == 0 {
			s.commit(f, s.random.IntN(3))
		}
		for range s.random.IntN(4) {
			s.step()
		}
	}
	return nil
}

func (s *simulation) take(f *Follower, p input.Piece) {
	if len(p.Text) > 0 {
		s.system.trace("read %s from %d to %d", p.Name, p.Offset, p.Offset+int64(len(p.Text)))
		s.pending = append(s.pending, taken{strings.Split(strings.TrimSuffix(string(p.Text), "\n"), "\n"), f.Place()})
		p.Release()
	}
}

// commit commits all but the last few pieces.
func (s *simulation) commit(f *Follower, but int) {
	s.system.trace("commit all but %d", but)
	for ; len(s.pending) > but; s.pending = s.pending[1:] {
		s.committed = append(s.committed, s.pending[0].lines...)
	}
	var unfinished []Place
	for _, piece := range s.pending {
		unfinished = append(unfinished, piece.place)
	}
	s.position = f.PositionBefore(unfinished, nil)
}

// catchUp reads all that is left, and waits out every doubt.
func (s *simulation) catchUp(ctx context.Context) error {
	s.system.trace("catch up from %s", s.position)
	f, err := s.start()
	if err != nil {
		return err
	}
	defer f.Close()
	for range 3 {
		for err = nil; err == nil; {
			var piece input.Piece
			piece, err = f.Next(ctx, Limits{Idle: time.Second, Deadline: s.system.now.Add(10 * time.Second)})
			s.take(f, piece)
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
		s.system.now = s.system.now.Add(2 * patience)
	}
	s.commit(f, 0)
	if waiting := f.Waiting(); len(waiting) > 0 || f.Unread() > 0 {
		return fmt.Errorf("%d bytes are unread in the end: %q", f.Unread(), waiting)
	}
	if logs := len(f.files) + len(f.orphans); logs > len(s.system.names) {
		return fmt.Errorf("the position has %d logs for %d files", logs, len(s.system.names))
	}
	return nil
}

func (s *simulation) check() error {
	if s.system.mostOpened > s.options.MaxOpen {
		return fmt.Errorf("%d files were open at once", s.system.mostOpened)
	}
	times := map[string]int{}
	for _, line := range s.committed {
		times[line]++
	}
	banners, expired := 0, false
	for _, service := range s.services {
		for record, optional := range service.optional {
			if n := times[record]; n > 1 || n == 0 && !optional {
				return fmt.Errorf("%q came %d times", strings.TrimRight(record, " -"), n)
			}
			delete(times, record)
		}
		if err := s.checkOrder(service); err != nil {
			return err
		}
		banners, expired = banners+service.banners, expired || service.keep > 0
	}
	if len(s.warnings) > 0 && !slices.ContainsFunc(s.services, func(s *service) bool { return s.lossy || s.keep > 0 }) {
		return fmt.Errorf("nothing was lost, and it said: %s", s.warnings[0])
	}
	banner := strings.TrimSuffix(s.banner, "\n")
	if n := times[banner]; n > banners || n < banners && !expired && !s.narrow {
		return fmt.Errorf("the banner came %d times, and was written %d times", n, banners)
	}
	delete(times, banner)
	for line := range times {
		return fmt.Errorf("%.40q was never written", line)
	}
	return nil
}

func (s *simulation) checkOrder(service *service) error {
	last := -1
	for _, line := range s.committed {
		var n int
		late := service.lossy && service.optional[line] // it may have been written to a file that was deleted
		if rest, ok := strings.CutPrefix(line, service.name+" "); ok && !late {
			_, _ = fmt.Sscan(rest[:min(len(rest), 8)], &n) // check has seen that it is a record
			if n < last {
				return fmt.Errorf("%s %d came after %d", service.name, n, last)
			}
			last = n
		}
	}
	return nil
}
