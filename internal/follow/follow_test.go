package follow

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// A scene is a follower of a fake folder, and what it has said.
type scene struct {
	*testing.T
	system   *fakeSystem
	follower *Follower
	warnings []string
}

const fewOpen = 64

func newScene(t *testing.T, pattern string) *scene {
	s := &scene{T: t, system: newFakeSystem(pattern)}
	s.start(nil)
	t.Cleanup(func() { s.follower.Close() })
	return s
}

func (s *scene) start(position []byte) {
	s.Helper()
	var err error
	s.follower, err = New(Options{
		System: s.system, PieceSize: 1 << 10, MaxRecord: 1 << 20, MaxOpen: fewOpen,
		Warn: func(text string) { s.warnings = append(s.warnings, text) },
	}, position)
	if err != nil {
		s.Fatal(err)
	}
}

// whileDown stops the follower, calls change, and starts another from the position.
func (s *scene) whileDown(change func()) {
	s.Helper()
	position := s.follower.Position()
	s.follower.Close()
	change()
	s.start(position)
}

func (s *scene) read() (text string, err error) {
	for {
		piece, err := s.follower.Next(s.Context(), Limits{Idle: time.Nanosecond})
		if err != nil {
			return text, err
		}
		text += string(piece.Text)
	}
}

func (s *scene) want(text string) {
	s.Helper()
	if got, err := s.read(); got != text || !errors.Is(err, io.EOF) {
		s.Fatalf("got %.200q and %v, want %.200q", got, err, text)
	}
}

// wantSaid checks that lines has one line with the words, or none if they are "".
func (s *scene) wantSaid(lines []string, words string) {
	s.Helper()
	if len(lines) != min(len(words), 1) || len(lines) > 0 && !strings.Contains(lines[0], words) {
		s.Fatalf("it says %q, want %q", lines, words)
	}
}

func (s *scene) pass(d time.Duration) { s.system.now = s.system.now.Add(d) }

func (s *scene) compress(name string) {
	s.system.add(name+".gz", string(gzipped(s.system.names[name].data)))
	s.system.remove(name)
}

func TestAnUnfinishedLineCountsAMinuteAfterItsRotation(t *testing.T) {
	s := newScene(t, "*")
	s.system.add("a.log", "1\n2")
	s.want("1\n")
	s.pass(2 * patience)
	s.want("")
	s.wantSaid(s.follower.Waiting(), "not finished")
	s.system.rename("a.log", "a.log.1")
	s.want("")
	s.pass(patience)
	s.want("2")
}

func TestARepeatWaitsForAMinute(t *testing.T) {
	s := newScene(t, "*")
	s.system.add("a.log", "1\n2\n")
	s.want("1\n2\n")
	s.system.add("a2.log", "1\n")
	s.system.add("a3.log", "1\n")
	s.want("")
	s.system.add("b.log", "1\n") // no copy has so different a name
	s.want("1\n")
	s.system.add("a3.log", "3\n")
	s.want("1\n3\n")
	s.wantSaid(s.follower.Waiting(), "a2.log so far only repeats the start of")
	s.whileDown(func() { s.pass(patience) })
	s.want("1\n")
}

func TestACompressedFileThatEndsEarlyFailsAfterAMinute(t *testing.T) {
	s := newScene(t, "*")
	packed := gzipped([]byte(numbered("a", 0, 2000)))
	s.system.add("a.gz", string(packed[:len(packed)/2]))
	s.system.add("b.gz", string(packed[:1]))
	s.system.add("c.log", "c\n")
	s.want("c\n")
	s.system.add("b.gz", string(packed[1:]))
	s.pass(time.Second)
	s.want(numbered("a", 0, 2000))
	s.wantSaid(s.follower.Waiting(), "a.gz cannot be read yet")
	s.pass(patience)
	if _, err := s.read(); !errors.Is(err, io.ErrUnexpectedEOF) || !strings.Contains(err.Error(), "a.gz") {
		t.Errorf("got %v", err)
	}
}

func TestWhatIsGoneIsReportedAndForgotten(t *testing.T) {
	s := newScene(t, "*")
	empty := string(s.follower.Position())
	s.system.add("a.log", numbered("a", 0, 2000))
	if _, err := s.follower.Next(t.Context(), Limits{}); err != nil {
		t.Fatal(err)
	}
	s.whileDown(func() { s.system.remove("a.log") })
	s.want("")
	s.wantSaid(s.warnings, "a.log was deleted or truncated, and no copy is found: at least 12 KiB")
	if got := string(s.follower.Position()); got != empty {
		t.Errorf("the position is %s", got)
	}
}

func TestADeletedFileIsFinished(t *testing.T) {
	s := newScene(t, "*")
	s.system.add("a.log", "1\n")
	s.want("1\n")
	s.system.add("a.log", "2\n")
	s.system.remove("a.log")
	s.system.add("a.log", "3\n")
	s.want("2\n3\n")
	s.wantSaid(s.warnings, "")
}

func TestRotationsAreFoundThoughTheInputsDoNotNameThem(t *testing.T) {
	for name, rotate := range map[string]func(s *scene, to string){
		"rename": func(s *scene, to string) { s.system.rename("a.log", to) },
		"copy": func(s *scene, to string) {
			s.system.add(to, string(s.system.names["a.log"].data))
			s.system.truncate(s.system.names["a.log"])
		},
		"compress": func(s *scene, to string) {
			s.system.rename("a.log", to)
			s.compress(to)
		},
	} {
		for _, down := range []bool{false, true} {
			t.Run(fmt.Sprint(name, down), func(t *testing.T) {
				s := newScene(t, "a.log")
				s.system.add("a.log.0", "older\n")
				s.start(nil)
				s.pass(time.Hour)
				s.system.add("a.log", "1\n")
				s.want("1\n")
				twice := func() {
					s.system.add("a.log", "2\n")
					rotate(s, "a.log.1")
					s.system.add("a.log", "3\n")
					rotate(s, "a.log.2")
					s.system.add("a.log", "4\n")
				}
				if down {
					s.whileDown(twice)
				} else {
					twice()
				}
				s.want("2\n3\n4\n")
				s.system.add("a.log", "5\n")
				rotate(s, "a.log.3")
				s.system.add("a.log", "6\n")
				s.want("5\n6\n")
				s.pass(2 * patience)
				s.want("")
				s.wantSaid(s.warnings, "")
			})
		}
	}
}

func TestOlderFilesComeFirstWhateverTheirTimes(t *testing.T) {
	s := newScene(t, "*")
	for i, name := range []string{"a.log.3", "a.log.2", "a.log.1", "a.log"} {
		s.system.add(name, numbered("a", i, i+1))
		s.system.names[name].modified = s.system.names["a.log.3"].modified
	}
	s.compress("a.log.3")
	s.want(numbered("a", 0, 4))
}

func TestABusyFileStarvesNoOther(t *testing.T) {
	s := newScene(t, "*")
	s.system.add("a.log", numbered("a", 0, 100_000))
	for pieces := 0; ; pieces++ {
		piece, err := s.follower.Next(t.Context(), Limits{})
		if err != nil || pieces == 20 {
			t.Fatalf("b.log has not come after %d pieces: %v", pieces, err)
		} else if piece.Name == "b.log" {
			return
		} else if pieces == 0 {
			s.system.add("b.log", "b\n")
		}
		s.pass(shortestTurn / 5)
	}
}

func TestManyFilesAreFollowedWithFewOpenAndIdleReadsNothing(t *testing.T) {
	s := newScene(t, "*")
	for round := range 2 {
		var want []string
		for i := range 1000 {
			want = append(want, fmt.Sprintln(i, round))
			s.system.add(fmt.Sprintf("f%d.log", i), want[i])
		}
		s.pass(time.Second)
		got, _ := s.read()
		slices.Sort(want)
		if !slices.Equal(slices.Sorted(strings.Lines(got)), want) {
			t.Fatalf("round %d gave %d lines", round, strings.Count(got, "\n"))
		}
	}
	before := s.system.bytesRead
	s.want("")
	if s.system.mostOpened > fewOpen || s.system.bytesRead != before {
		t.Errorf("%d files were open, and %d bytes were read for nothing", s.system.mostOpened, s.system.bytesRead-before)
	}
}

func TestAFolderThatNeverSettlesIsStillRead(t *testing.T) {
	s := newScene(t, "*")
	s.system.add("a.log", "1\n")
	made := 0
	s.system.meanwhile = func() {
		made++
		s.system.remove(fmt.Sprint("empty", made-1))
		s.system.create(fmt.Sprint("empty", made))
		s.pass(time.Millisecond)
	}
	piece, err := s.follower.Next(t.Context(), Limits{Deadline: s.system.now.Add(5 * longestRotation)})
	if string(piece.Text) != "1\n" {
		t.Errorf("got %q and %v", piece.Text, err)
	}
}

// Positions that users have stored must keep their meaning, also where the files have other IDs.
func TestPositionOfVersion1(t *testing.T) {
	s := newScene(t, "*")
	position, err := os.ReadFile("testdata/position-1.json")
	if err != nil {
		t.Fatal(err)
	}
	s.system.add("a.log.1", numbered("a", 0, 2001))
	s.system.add("a.log", numbered("a", 2001, 2002))
	s.start(position)
	s.want(numbered("a", 2000, 2002))
}

func FuzzPosition(f *testing.F) {
	position, err := os.ReadFile("testdata/position-1.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(position)
	f.Add([]byte(`{"version":1,"logs":[{"name":"a.log","id":{"device":"0","inode":"1"},"first":"","copies":[{"offset":-1}]}],"orphans":[{"name":"x"}]}`))
	f.Add([]byte(`{"version":3}`))
	f.Fuzz(func(t *testing.T, position []byte) {
		s := &scene{T: t, system: newFakeSystem("*")}
		s.system.add("a.log", numbered("a", 0, 2001))
		var err error
		s.follower, err = New(Options{System: s.system, PieceSize: 1 << 10, MaxRecord: 1 << 20}, position)
		if err != nil {
			return
		}
		defer s.follower.Close()
		if got, err := s.read(); !errors.Is(err, io.EOF) || !strings.HasSuffix(numbered("a", 0, 2001), got) {
			t.Errorf("got %.100q and %v", got, err)
		}
	})
}

func TestOriginOf(t *testing.T) {
	for origin, names := range map[string][]string{
		"app.log":  {"app.log", "app.log.1", "app.log.12.gz", "app.log-20260101.zst", "app.log.old", "app-2026-01-01T00-00-00.000.log.gz"},
		"web2.log": {"web2.log", "web2.log.2"},
		"syslog":   {"syslog", "syslog.1"},
	} {
		for _, name := range names {
			if got := originOf(name); got != origin {
				t.Errorf("originOf(%q) = %q, want %q", name, got, origin)
			}
		}
	}
}
