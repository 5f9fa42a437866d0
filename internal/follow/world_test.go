package follow

import (
	"bytes"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
)

// A service writes one log and has it rotated, a system call at a time, and keeps the truth about it.
type service struct {
	system *fakeSystem
	random *rand.Rand
	name   string

	banner  string // with which every file begins, or ""
	padding string // with which every record ends

	copytruncate bool
	compress     bool
	delay        bool // compression, by one rotation
	shift        bool // the newest rotated file is .1; else it has the highest number
	stamps       bool // a compression has its own time, and not that of its original
	keep         int  // rotated files; 0 keeps all
	lossy        bool // lines are written into a file that has been copied or compressed

	file      *fakeFile // that the writer has open
	unwritten []byte    // of its present line
	doomed    bool      // what it writes now is in no copy
	rotated   []string  // the oldest first
	rotations int

	rotation func() (struct{}, bool) // does the next step of the one in progress; nil if none is
	stop     func()

	records  int
	optional map[string]bool // the records that no follower can be sure to get
	banners  int
}

func newService(system *fakeSystem, random *rand.Rand, name, banner string) *service {
	chance := func(n int) bool { return random.IntN(n) == 0 }
	s := &service{
		system: system, random: random, name: name, banner: banner, optional: map[string]bool{},
		copytruncate: chance(2), compress: chance(2), delay: chance(2), shift: chance(2), lossy: chance(2), stamps: chance(3),
		padding: strings.Repeat("-", []int{0, 0, 300, 1500}[random.IntN(4)]),
	}
	if chance(2) {
		s.keep = 2 + random.IntN(3)
	}
	s.open(system.create(name))
	return s
}

func (s *service) open(f *fakeFile) {
	if s.file != nil {
		s.system.release(s.file)
	}
	s.file, s.doomed = f, false
	f.holders++
}

// write does one write, which may end within a line.
func (s *service) write() {
	if len(s.unwritten) == 0 && len(s.file.data) == 0 && s.banner != "" {
		if s.doomed {
			return
		}
		s.unwritten = []byte(s.banner)
		s.banners++
	} else if len(s.unwritten) == 0 {
		for range 1 + s.random.IntN(3) {
			record := fmt.Sprintf("%s %d %s", s.name, s.records, s.padding)
			s.unwritten, s.optional[record] = fmt.Appendln(s.unwritten, record), s.doomed
			s.records++
		}
	}
	n := len(s.unwritten)
	if s.random.IntN(3) == 0 {
		n = 1 + s.random.IntN(n)
	}
	s.system.write(s.file, s.unwritten[:n])
	s.unwritten = s.unwritten[n:]
}

func (s *service) finishLine() {
	for len(s.unwritten) > 0 {
		s.write()
	}
}

// step lets the writer or the rotation do one thing.
func (s *service) step() {
	switch n := s.random.IntN(20); {
	case s.rotation == nil && n < 3:
		s.rotation, s.stop = iter.Pull(s.rotate)
	case s.rotation != nil && n < 14:
		s.advanceRotation()
	case !s.doomed || s.lossy:
		s.write()
	}
}

func (s *service) advanceRotation() {
	if _, more := s.rotation(); !more {
		s.stop()
		s.rotation = nil
	}
}

// settle finishes what is in progress, so that any time may pass.
func (s *service) settle() {
	for s.rotation != nil {
		s.advanceRotation()
	}
	s.finishLine()
}

// rotate does what logrotate does, and yields between its system calls.
func (s *service) rotate(yield func(struct{}) bool) {
	pause := func() { yield(struct{}{}) }
	last := len(s.rotated) - 1
	if s.compress && s.delay && last >= 0 {
		s.pack(last, pause)
	}
	s.rotations++
	name := fmt.Sprintf("%s.%d", s.name, s.rotations)
	if s.shift {
		for i, old := range s.rotated {
			s.rotated[i] = fmt.Sprintf("%s.%d%s", s.name, len(s.rotated)+1-i, old[len(withoutCompression(old)):])
			s.system.rename(old, s.rotated[i])
			pause()
		}
		name = s.name + ".1"
	}
	s.rotated = append(s.rotated, name)
	next := s.file
	if s.copytruncate {
		s.copyAndTruncate(name, pause)
	} else {
		s.system.rename(s.name, name)
		pause()
		next = s.system.create(s.name)
	}
	pause()
	reopensLate := s.lossy && s.compress && !s.delay
	if !s.copytruncate && !reopensLate {
		s.finishLine()
		s.open(next)
	}
	if s.compress && !s.delay {
		s.pack(last+1, pause)
	}
	if s.file != next {
		s.finishLine()
		s.open(next)
	}
	if s.keep > 0 && len(s.rotated) > s.keep {
		pause()
		s.expire()
	}
}

func (s *service) copyAndTruncate(name string, pause func()) {
	copied := s.system.create(name)
	for len(copied.data) < len(s.file.data) || len(s.unwritten) > 0 {
		pause()
		if rest := s.file.data[len(copied.data):]; len(rest) > 0 {
			s.system.write(copied, rest[:min(len(rest), 1+s.random.IntN(2*len(rest)))])
		}
		if s.random.IntN(2) == 0 {
			s.finishLine()
		}
	}
	s.doomed = true
	for range s.random.IntN(4) {
		pause()
	}
	s.finishLine()
	s.system.truncate(s.file)
	s.doomed = false
}

// pack compresses a rotated file as gzip or the kubelet does.
func (s *service) pack(i int, pause func()) {
	name := s.rotated[i]
	original, packed := s.system.names[name], s.system.create(name+".gz")
	pause()
	if original == s.file {
		s.finishLine()
		s.doomed = true
	}
	modified := original.modified
	packed.text = slices.Clone(original.data)
	for rest := gzipped(original.data); len(rest) > 0; pause() {
		n := min(len(rest), 1+s.random.IntN(2*len(rest)))
		s.system.write(packed, rest[:n])
		rest = rest[n:]
	}
	if !s.stamps {
		packed.modified, packed.changed = modified, s.system.Now()
	}
	pause()
	s.system.remove(name)
	s.rotated[i] = name + ".gz"
}

// expire deletes the oldest file, whether it has been read or not.
func (s *service) expire() {
	oldest := s.system.names[s.rotated[0]]
	text := oldest.data
	if oldest.text != nil {
		text = oldest.text
	}
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte(s.name)) {
			s.optional[strings.TrimSuffix(string(line), "\n")] = true
		}
	}
	s.system.remove(s.rotated[0])
	s.rotated = slices.Delete(s.rotated, 0, 1)
}
