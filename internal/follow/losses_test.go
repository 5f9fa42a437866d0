package follow

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/store"
)

func TestOnlyACopyWithALikeNameIsAnHeir(t *testing.T) {
	for name, want := range map[string]string{"mon_2.json": "2\n", "tue.json": "1\n2\n"} {
		s := newScene(t, "*")
		s.system.births = true
		s.system.add("mon.json", "1\n")
		s.want("1\n")
		s.whileDown(func() {
			s.system.remove("mon.json")
			s.system.add(name, "1\n2\n") // with the same inode
		})
		s.want(want)
		s.wantSaid(s.warnings, "") // nothing of mon.json was unread
	}
}

func TestARenamedFileIsTheSameUnderAnyName(t *testing.T) {
	s := newScene(t, "*")
	s.system.births = true
	s.system.add("mon.json", "1\n")
	s.want("1\n")
	s.whileDown(func() {
		s.system.rename("mon.json", "done.json")
		s.system.add("done.json", "2\n")
	})
	s.want("2\n")
}

func TestWholeJSONNeedsNoNewlineAfterAStillMinute(t *testing.T) {
	s := newScene(t, "*")
	s.system.add("a.log", "[1] {\"n\":\n2}")
	s.system.add("b.log", `{"n":"}`)
	s.want("[1] {\"n\":\n")
	s.system.add("c.log", "[3] {}")
	s.want("")
	s.pass(patience)
	s.want("[3] {}")
	s.system.add("c.log", "\r\n4\n")
	s.want("4\n")
}

func TestADamagedFileIsReportedOnceAndReadWhenItIsMended(t *testing.T) {
	s := newScene(t, "*")
	packed := gzipped([]byte(numbered("a", 0, 2000)))
	s.system.add("a.log.1.gz", string(packed[:len(packed)/2]))
	s.system.add("b.log", "b\n")
	s.pass(patience)
	if _, err := s.read(); !errors.As(err, new(*Damage)) {
		t.Fatalf("got %v", err)
	}
	s.want("b\n")
	s.whileDown(func() { s.system.rename("a.log.1.gz", "a.log.2.gz") })
	s.want("")
	s.pass(patience)
	s.want("")
	s.system.add("a.log.2.gz", string(packed[len(packed)/2:]))
	s.want(numbered("a", 0, 2000))
}

func TestAStaleHandleIsOpenedAgain(t *testing.T) {
	s := newScene(t, "*")
	s.system.add("a.log", "a\n")
	s.system.add("b.log", "b\n")
	s.want("a\nb\n")
	s.system.mounts++
	s.system.add("a.log", "1\n")
	s.system.remove("b.log")
	s.want("1\n")
	s.wantSaid(s.warnings, "")

	s.system.lost = true
	s.want("")
	s.want("")
	s.wantSaid(s.warnings, "waiting for the file server")
	s.system.lost = false
	s.system.add("a.log", "2\n")
	s.want("2\n")
}

func TestRotationsOfALogThatBeganWhileTheJobWasDownAreRead(t *testing.T) {
	s := newScene(t, "*.log")
	s.want("")
	s.whileDown(func() {
		s.system.add("a.log", "1\n")
		s.system.rename("a.log", "a.log.1")
		s.system.add("a.log", "2\n")
	})
	s.want("1\n2\n")
}

func TestTheKubeletsCompressionIsACopy(t *testing.T) {
	s := newScene(t, "0.log*")
	s.system.add("0.log.20260101-000000", "1\n")
	s.want("1\n")
	s.system.add("0.log.20260101-000000.tmp", string(gzipped([]byte("1\n"))))
	s.want("")
	s.system.rename("0.log.20260101-000000.tmp", "0.log.20260101-000000.gz")
	s.system.remove("0.log.20260101-000000")
	s.want("")
	s.pass(2 * patience)
	s.want("")
}

func TestADatedFileBringsInNoOtherDays(t *testing.T) {
	s := newScene(t, "app-202601*")
	for i, name := range []string{"app-20260131.log", "app-20260201.log"} {
		s.system.add(name, name+"\n")
		s.want([]string{name + "\n", ""}[i])
	}
}

func TestADeletedLogThatWasStillNeededIsReportedByTheNextRun(t *testing.T) {
	s := newScene(t, "*")
	s.system.add("a.log", "1\n")
	s.want("1\n")
	needed := []Place{s.follower.Place()}
	s.system.remove("a.log")
	s.want("")
	s.pass(2 * patience)
	s.want("")
	s.wantSaid(s.warnings, "")
	position := s.follower.PositionBefore(nil, needed)
	s.follower.Close()
	s.start(position)
	s.want("")
	s.wantSaid(s.warnings, "at least 2 B of it")
}

func TestDeletedFilesAreReadAgainAfterAFailedCommit(t *testing.T) {
	s := newScene(t, "*")
	s.system.add("a.log", "1\n")
	s.want("1\n")
	committed := s.follower.Position()
	s.system.add("a.log", "2\n")
	s.system.add("b.log", "3\n")
	s.want("2\n3\n")
	s.system.remove("a.log")
	s.system.remove("b.log")
	for range 2 {
		s.follower.options.Retried = true
		s.want("")
		s.pass(2 * patience)
		s.want("")
		failed := s.follower
		s.start(committed)
		s.follower.Inherit(failed)
		failed.Close()
		s.want("2\n3\n")
	}
	s.follower.options.Retried = true
	s.follower.Position()
	s.pass(2 * patience)
	s.want("")
	s.wantSaid(s.warnings, "")
	if s.system.opened > 0 {
		t.Errorf("%d deleted files are open after their commit", s.system.opened)
	}
}

func TestLinesWrittenAfterTheCompressionAreRead(t *testing.T) {
	s := newScene(t, "*")
	s.system.add("a.log", "1\n")
	s.want("1\n")
	written := s.system.names["a.log"]
	s.system.rename("a.log", "a.log.1")
	s.compress("a.log.1")
	s.want("")
	s.wantSaid(s.follower.Waiting(), "")
	s.system.write(written, []byte("2\n"))
	s.want("2\n")
	s.pass(2 * patience)
	s.want("")
	s.whileDown(func() {})
	s.want("")
}

func TestFilesThatOnlyLookRotatedAreNoSeries(t *testing.T) {
	s := newScene(t, "*")
	for _, name := range []string{"app.log.1", "app.log", "worker-100001.log", "worker-100002.log"} {
		s.system.add(name, name+"\n")
	}
	if err := s.follower.Survey(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(s.follower.Behind(), " "); got != "app.log app.log worker-100001.log worker-100002.log" {
		t.Errorf("the series are %s", got)
	}
}

func TestLagGrowsWhileNothingIsRead(t *testing.T) {
	s := newScene(t, "*")
	s.system.add("a.log", "1\n2")
	s.want("1\n")
	s.system.add("a.log", "\n3\n")
	s.system.add("b.log", "4\n")
	if lag := s.follower.options.Lag.Bytes(s.system.glob("*")); lag != 6 {
		t.Errorf("the lag is %d", lag)
	}
}

// readLocal runs a follower of real files until it is idle, and returns what it read and its position.
func readLocal(t *testing.T, pattern string, position []byte) (string, []byte) {
	t.Helper()
	files, err := NewLocal(t.Context(), new(store.Store), []string{pattern}, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	defer files.Close()
	f, err := New(Options{System: files, PieceSize: 1 << 10, MaxRecord: 1 << 10}, position)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if name, err := f.Foreign(t.Context()); name != "" || err != nil {
		t.Fatalf("%s is foreign: %v", name, err)
	}
	for text := ""; ; {
		piece, err := f.Next(t.Context(), Limits{Idle: time.Nanosecond})
		if errors.Is(err, io.EOF) {
			return text, f.Position()
		} else if err != nil {
			t.Fatal(err)
		}
		text += filepath.Base(piece.Name) + " " + string(piece.Text)
	}
}

func TestALinkIsFollowedToWhereItsTargetIsRotated(t *testing.T) {
	for _, version := range []string{"1", "2"} {
		t.Chdir(t.TempDir())
		check := func(errs ...error) {
			t.Helper()
			if err := errors.Join(errs...); err != nil {
				t.Fatal(err)
			}
		}
		log, link := filepath.Join("pod", "0.log"), filepath.Join("links", "app.log")
		check(os.Mkdir("pod", 0o777), os.Mkdir("links", 0o777), os.WriteFile(log, []byte("1\n"), 0o666), os.Symlink(filepath.Join("..", log), link))
		got, position := readLocal(t, "links/*.log", nil)
		if version == "1" { // which knew a file by the name of its link
			position = []byte(strings.NewReplacer(`"version":2`, `"version":1`, `"name":`, `"was":`, `"link":`, `"name":`, `"0.log"`, `"app.log"`).Replace(string(position)))
			check(os.WriteFile(log+".20250101-000000", []byte("read\n"), 0o666), os.Chtimes(log+".20250101-000000", time.Time{}, time.Unix(1, 0)))
		}
		check(os.WriteFile(log+".20260101-000000.gz", gzipped([]byte("1\n2\n")), 0o666), os.Remove(log))
		check(os.WriteFile(log+".20260101-000010", []byte("3\n"), 0o666), os.WriteFile(log, []byte("4\n"), 0o666))
		// The kubelet compresses a file only after the next has been written.
		for i, ending := range []string{".20260101-000010", ".20260101-000000.gz"} {
			later := time.Now().Add(time.Duration(1+i) * time.Hour)
			check(os.Chtimes(log+ending, later, later))
		}
		more, position := readLocal(t, "links/*.log", position)
		if version == "1" {
			check(os.WriteFile(log+".20250101-000000.gz", gzipped([]byte("read\n")), 0o666), os.Remove(log+".20250101-000000"))
			again, _ := readLocal(t, "links/*.log", position)
			more += again
		}
		if got+more != "app.log 1\napp.log 2\napp.log 3\napp.log 4\n" {
			t.Errorf("from version %s: got %q", version, got+more)
		}
	}
}
