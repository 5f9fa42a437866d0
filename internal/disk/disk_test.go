package disk_test

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/disk/disktest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(name string) string {
	text, err := os.ReadFile(name)
	if err != nil {
		return "absent"
	}
	return string(text)
}

func TestOldOrNewAfterAnyFailureAndPowerCut(t *testing.T) {
	for seed := range uint64(20) {
		for n, failed := 1, true; failed; n++ {
			name := filepath.Join(t.TempDir(), "out")
			must(t, os.WriteFile(name, []byte("old"), 0o600))
			fsys := &disktest.FS{FailAt: n, Dead: seed%2 == 0}
			err := disk.WriteFile(t.Context(), fsys, name, []byte("the new text"))
			failed = fsys.Failed()
			if failed != errors.Is(err, disktest.ErrInjected) {
				t.Fatalf("steps %v gave %v", fsys.Steps(), err)
			}
			if !fsys.Dead && contents(name+".part") != "absent" {
				t.Fatalf("steps %v left the part", fsys.Steps())
			}
			must(t, fsys.PowerCut(rand.New(rand.NewPCG(seed, uint64(n)))))
			if got := contents(name); got != "the new text" && (got != "old" || err == nil) {
				t.Fatalf("steps %v and %v left %q", fsys.Steps(), err, got)
			}
		}
	}
}

// The test above means something only if a missing sync does show.
func TestPowerCutLosesWhatWasNotSynced(t *testing.T) {
	for skipped, want := range map[string]string{"": "text", "file": "", "folder": "absent"} {
		dir, fsys := t.TempDir(), &disktest.FS{}
		f, err := fsys.OpenLocked(filepath.Join(dir, "f"), true, 0o600)
		must(t, err)
		_, err = f.Write([]byte("text"))
		must(t, err)
		if skipped != "file" {
			must(t, f.Sync())
		}
		if skipped != "folder" {
			must(t, fsys.SyncDir(dir))
		}
		must(t, errors.Join(f.Close(), fsys.PowerCut(nil)))
		if got := contents(filepath.Join(dir, "f")); got != want {
			t.Errorf("with no sync of the %s: %q", skipped, got)
		}
	}
}

func TestResumeAndRollForward(t *testing.T) {
	name := filepath.Join(t.TempDir(), "out")
	add := func(existed bool, from int64, text string) {
		t.Helper()
		p, err := disk.Open(t.Context(), disk.OS{}, name)
		must(t, err)
		if p.Existed() != existed || p.Truncate(p.Size()+1) == nil {
			t.Errorf("Existed = %v, or the part could be lengthened", p.Existed())
		}
		must(t, p.Truncate(from))
		_, err = p.Write([]byte(text))
		must(t, errors.Join(err, p.Prepare()))
		if err := disk.RollForward(disk.OS{}, name); !errors.Is(err, disk.ErrLocked) {
			t.Errorf("rolling a live part forward: %v", err)
		}
		must(t, p.Close())
	}
	add(false, 0, "one, tw???????")
	add(true, 5, "two")
	for range 2 {
		must(t, disk.RollForward(disk.OS{}, name))
		if got := contents(name); got != "one, two" || contents(name+".part") != "absent" {
			t.Errorf("got %q, or the part is left", got)
		}
	}
}

// overtaken lets another run publish the part between its opening and its check.
type overtaken struct {
	disk.OS
	target string
}

func (o overtaken) OpenLocked(name string, create bool, perm fs.FileMode) (disk.File, error) {
	f, err := o.OS.OpenLocked(name, create, perm)
	if err == nil {
		err = os.Rename(name, o.target)
	}
	return f, err
}

func TestAPartThatWasJustPublishedIsNotTouched(t *testing.T) {
	name := filepath.Join(t.TempDir(), "out")
	must(t, os.WriteFile(name+".part", []byte("theirs"), 0o600))
	if _, err := disk.Open(t.Context(), overtaken{target: name}, name); !errors.Is(err, disk.ErrLocked) || contents(name) != "theirs" {
		t.Errorf("got %v and %q", err, contents(name))
	}
}

func TestRemoveIsDurable(t *testing.T) {
	name, fsys := filepath.Join(t.TempDir(), "out"), &disktest.FS{}
	must(t, os.WriteFile(name, nil, 0o600))
	must(t, errors.Join(disk.Remove(fsys, name), fsys.PowerCut(nil), disk.Remove(disk.OS{}, name+"2")))
	if contents(name) != "absent" || !slices.Contains(fsys.Steps(), "remove out") {
		t.Errorf("after %v the file is back", fsys.Steps())
	}
}
