package lake

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/disk/disktest"
	"github.com/weir-streams/weir/internal/store"
)

var (
	before = contents{"d=1/": "a\n", "d=2/": "b\nc\n"}
	added  = contents{"d=2/": "x\n", "d=3/": "y\n"}
	modes  = map[string]Mode{"new": Create, "append": Append, "replace": ReplacePartitions, "rewrite": Overwrite}
)

// failing returns a store of p whose step n fails, and a function to call after the run, which reports
// whether it got that far.
func (p place) failing(t *testing.T, n int, how string) (*store.Store, func() bool) {
	if p.bucket != nil {
		l := &link{bucket: p.bucket, failAt: n, dead: how != "once", lostReply: how == "abruptly"}
		return l.store(), func() bool { return l.steps >= n }
	}
	fsys := &disktest.FS{FailAt: n, Dead: how != "once"}
	return &store.Store{FS: fsys}, func() bool {
		if how == "abruptly" {
			must(t, fsys.PowerCut(rand.New(rand.NewPCG(1, uint64(n)))))
		}
		return fsys.Failed()
	}
}

// eachFailure calls try with each step failing in each way, until it reports that there is no such step.
func eachFailure(t *testing.T, try func(t *testing.T, p place, n int, how string) (failed bool)) {
	for _, kind := range []string{"local", "s3"} {
		for _, how := range []string{"once", "for good", "abruptly"} {
			t.Run(kind+" "+how, func(t *testing.T) {
				n := 1
				defer func() { t.Logf("at step %d", n) }()
				for try(t, newPlace(t, kind), n, how) {
					n++
				}
				if n < 10 {
					t.Error("too few steps")
				}
			})
		}
	}
}

func TestEachStepFails(t *testing.T) {
	for name, mode := range modes {
		t.Run(name, func(t *testing.T) {
			eachFailure(t, func(t *testing.T, p place, n int, how string) bool {
				var old contents
				if mode != Create {
					old = before
					must(t, p.run(p.store(), write{"lake/", Create, old}))
				}
				want := old.after(mode, added)
				s, failed := p.failing(t, n, how)
				err := p.run(s, write{"lake/", mode, added})
				reached := failed()
				got := p.read(t, "lake/")
				switch {
				case err == nil && !got.equal(want), !got.equal(want) && !got.equal(old):
					t.Fatalf("%q after %v", got, err)
				case err != nil && got.equal(old) && how == "once" && p.bucket == nil:
					p.wantTidy(t, "lake/")
				}

				// The next run completes the commit or clears it, and never takes back what was seen.
				more := contents{"d=9/": "z\n"}
				must(t, p.run(p.store(), write{"lake/", Append, more}))
				if now := p.read(t, "lake/"); !now.equal(want.after(Append, more)) && !now.equal(got.after(Append, more)) {
					t.Fatalf("%q, and then %q", got, now)
				}
				p.wantTidy(t, "lake/")
				return reached
			})
		})
	}
}

func TestDatasetsCommitTogether(t *testing.T) {
	for _, mode := range []Mode{Create, Append} {
		t.Run(fmt.Sprint("mode ", mode), func(t *testing.T) {
			eachFailure(t, func(t *testing.T, p place, n int, how string) bool {
				one := contents{"": "1\n"}
				var old contents
				if mode == Append {
					old = one
					must(t, p.run(p.store(), write{"main/", Create, one}, write{"in/tee/", Create, one}))
				}
				s, failed := p.failing(t, n, how)
				_ = p.run(s, write{"main/", mode, one}, write{"in/tee/", mode, one})
				reached := failed()
				if want := old.after(Append, one); p.read(t, "main/").equal(want) {
					p.want(t, "in/tee/", want)
				}

				// Either may be the next to be opened, and may move on alone.
				order := []string{"main/", "in/tee/"}
				if n%2 == 0 {
					slices.Reverse(order)
				}
				for _, name := range order {
					must(t, p.run(p.store(), write{name, Append, one}))
				}
				p.want(t, "in/tee/", p.read(t, "main/"))
				p.wantTidy(t, order...)
				return reached
			})
		})
	}
}

func TestPartitionDeletedDuringAnInterruptedCommit(t *testing.T) {
	eachFailure(t, func(t *testing.T, p place, n int, how string) bool {
		must(t, p.run(p.store(), write{"lake/", Create, before}))
		s, failed := p.failing(t, n, how)
		_ = p.run(s, write{"lake/", Append, added})
		reached := failed()
		p.removeAll(t, "lake/d=2/")
		must(t, p.run(p.store(), write{"lake/", Append, contents{"d=2/": "z\n"}}))
		got := p.read(t, "lake/")
		delete(got, "d=3/")
		if !got.equal(contents{"d=1/": "a\n", "d=2/": "z\n"}) {
			t.Fatalf("got %q", got)
		}
		p.wantTidy(t, "lake/")
		return reached
	})
}

func TestSecondLocalWriterIsRefused(t *testing.T) {
	p := newPlace(t, "local")
	for range 2 { // while it is new, and once it exists
		d, err := Open(t.Context(), p.store(), p.root+"lake/", catalog.Options{})
		must(t, err)
		must(t, stageRows(t.Context(), d, write{"", Append, before}))
		if err := p.run(p.store(), write{"lake/", Append, added}); !errors.Is(err, catalog.ErrConflict) {
			t.Fatalf("got %v", err)
		}
		must(t, commitPlanned(t.Context(), d))
		if err := p.run(p.store(), write{"lake/", Append, added}); !errors.Is(err, catalog.ErrConflict) {
			t.Fatalf("after a commit, got %v", err)
		}
		must(t, d.Close(t.Context()))
	}
	p.want(t, "lake/", before.after(Append, before))
}

// Another run comes and goes before each request in turn. Those that report success, and no others, are in the dataset.
func TestWritersRaceOnS3(t *testing.T) {
	for n := 1; ; n++ {
		p := newPlace(t, "s3")
		must(t, p.run(p.store(), write{"lake/", Create, before}))
		other, otherErr := contents{"d=3/": "o\n", "d=4/": "p\n"}, errAway
		l := &link{bucket: p.bucket, failAt: n, meanwhile: func() { otherErr = p.run(p.store(), write{"lake/", Append, other}) }}
		err := p.run(l.store(), write{"lake/", Append, added})
		if l.steps < n {
			return
		}
		must(t, otherErr)
		got := p.read(t, "lake/")
		both := got.equal(before.after(Append, added).after(Append, other)) || got.equal(before.after(Append, other).after(Append, added))
		if err == nil && !both || err != nil && !got.equal(before.after(Append, other)) {
			t.Fatalf("step %d: %q after %v", n, got, err)
		}
		p.wantTidy(t, "lake/")
	}
}

func TestRefusals(t *testing.T) {
	inEachPlace(t, func(t *testing.T, p place) {
		s := p.store()
		must(t, p.run(s, write{"lake/", Create, before}))
		wantError(t, p.run(s, write{"lake/", Create, added}), "already holds a dataset")
		wantError(t, p.run(s, write{"lake/", Append, contents{"": "x\n"}}), "is partitioned by d, and the new files would be not partitioned")
		wantError(t, p.run(s, write{"lake/", ReplacePartitions, contents{"e=1/": "x\n"}}), "would be partitioned by e")
		wantError(t, p.run(s, write{"other/", Create, contents{"d=1/": "x\n", "e=1/": "x\n"}}), "the same keys")
		p.wantTidy(t, "lake/")

		must(t, s.Put(t.Context(), p.root+"notes.txt", []byte("mine")))
		for _, mode := range modes {
			wantError(t, p.run(s, write{"", mode, added}), "not a dataset")
		}
	})
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	inEachPlace(t, func(t *testing.T, p place) {
		s := p.store()
		must(t, p.run(s, write{"lake/", Create, before}))
		mine := []string{"lake/d=1/notes.txt", "lake/d=2/part-000003.txt"}
		for _, name := range mine {
			must(t, s.Put(t.Context(), p.root+name, []byte("m\n")))
		}
		wantError(t, p.run(s, write{"lake/", Overwrite, contents{"d=2/": "x\n"}}), "part-000003.txt is in the way")
		must(t, p.run(s, write{"lake/", Overwrite, contents{"e=1/": "x\n"}}))
		for _, name := range mine {
			if text, _, err := s.Get(t.Context(), p.root+name); string(text) != "m\n" {
				t.Errorf("%s: %q, %v", name, text, err)
			}
			must(t, s.Remove(t.Context(), p.root+name))
		}
		p.want(t, "lake/", contents{"e=1/": "x\n"})
		p.wantTidy(t, "lake/")
	})
}

func TestValuesThatDifferInCaseOnly(t *testing.T) {
	p := newPlace(t, "local")
	must(t, p.run(p.store(), write{"lake/", Create, contents{"k=a/n=1/": "1\n"}}))
	if !exists(p.root + "lake/_WEIR") {
		must(t, os.Mkdir(p.root+"lake/_WEIR", 0o777)) // as it is on a file system that ignores case
	}
	wantError(t, p.run(p.store(), write{"lake/", Append, contents{"k=A/n=2/": "2\n"}}), "k=a and k=A would be one folder")
	wantError(t, p.run(p.store(), write{"lake/", Append, contents{"k=b/n=x/": "2\n", "k=b/n=X/": "2\n"}}), "would be one folder")
	must(t, p.run(p.store(), write{"lake/", Append, contents{"k=a/n=x/": "2\n", "k=b/n=X/": "2\n"}}))
}

func TestExpiry(t *testing.T) {
	inEachPlace(t, func(t *testing.T, p place) {
		many := contents{}
		for i := range 600 {
			many[fmt.Sprintf("d=%03d/", i)] = "a\n"
		}
		s := p.store()
		must(t, p.run(s, write{"lake/", Create, many}))
		for _, partition := range []string{"d=000/", "d=300/", "d=599/"} {
			p.removeAll(t, "lake/"+partition)
			delete(many, partition)
		}
		if _, report, _ := p.files(t, "lake/"); len(report.Expired) != 3 || report.Files != 597 {
			t.Fatalf("%+v", report)
		}
		for range 600/32 + 2 {
			must(t, p.run(s, write{"lake/", Append, contents{"d=599/": "b\n"}}))
			many["d=599/"] += "b\n"
		}
		if _, report, _ := p.files(t, "lake/"); report.Expired != nil {
			t.Fatalf("%v are still listed", report.Expired)
		}
		p.want(t, "lake/", many)

		p.removeAll(t, "lake/d=599/part-000600.txt")
		snapshot, err := catalog.Open(t.Context(), s, p.root+"lake/")
		must(t, err)
		wantError(t, snapshot.Files("", nil)(t.Context(), func(catalog.Found) error { return nil }), "part-000600.txt is listed in its folder's manifest, but it is missing")
	})
}

func TestReaderKeepsItsSnapshot(t *testing.T) {
	inEachPlace(t, func(t *testing.T, p place) {
		s := p.store()
		must(t, p.run(s, write{"lake/", Create, before}))
		snapshot, err := catalog.Open(t.Context(), s, p.root+"lake/")
		must(t, err)
		files := 0
		read := func() error {
			return snapshot.Files("", nil)(t.Context(), func(catalog.Found) error { files++; return nil })
		}
		must(t, p.run(s, write{"lake/", Append, added}))
		if err := read(); err != nil || files != 3 {
			t.Fatalf("%d files, %v", files, err)
		}
		must(t, p.run(s, write{"lake/", Overwrite, added}))
		if err := read(); !errors.Is(err, store.ErrChanged) {
			t.Fatalf("got %v", err)
		}
	})
}

// One open dataset commits again and again in every mode, with enough files for several lists.
func TestManyCommits(t *testing.T) {
	p, rng := newPlace(t, "s3"), rand.New(rand.NewPCG(1, 2))
	d, err := Open(t.Context(), p.store(), p.root+"lake/", catalog.Options{})
	must(t, err)
	var want contents
	for commit := range 40 {
		w := write{mode: []Mode{Append, Append, Append, Append, ReplacePartitions, ReplacePartitions}[rng.IntN(6)], rows: contents{}}
		if commit == 30 {
			w.mode = Overwrite
		}
		for range rng.IntN(4) {
			partition := fmt.Sprintf("d=%d/", rng.IntN(12))
			enough := strings.Count(want[partition], "\n")/2 + 1 // for the guard
			w.rows[partition] = strings.Repeat(fmt.Sprintln(commit), enough+rng.IntN(200))
		}
		must(t, stageRows(t.Context(), d, w))
		must(t, d.noteRun(t.Context(), fmt.Sprint("run ", commit)))
		must(t, commitPlanned(t.Context(), d))
		want = want.after(w.mode, w.rows)
		if commit%10 == 9 {
			p.want(t, "lake/", want)
			p.wantTidy(t, "lake/")
		}
	}
	must(t, d.Close(t.Context()))
	d, err = Open(t.Context(), p.store(), p.root+"lake/", catalog.Options{})
	must(t, err)
	if runs, err := d.runs(t.Context()); !slices.Contains(runs, "run 39") || slices.Contains(runs, "run 29") {
		t.Errorf("runs %q, %v", runs, err)
	}
	must(t, d.Close(t.Context()))
}

func TestCommitCostsTheSameAfterManyFiles(t *testing.T) {
	for _, mode := range []Mode{Append, ReplacePartitions} {
		requests := func(files int) int {
			p := newPlace(t, "s3")
			must(t, p.run(p.store(), write{"lake/", Create, contents{"d=1/": strings.Repeat("a\n", files), "d=2/": "b\n"}}))
			l := &link{bucket: p.bucket}
			must(t, p.run(l.store(), write{"lake/", mode, contents{"d=2/": "c\n"}}))
			return l.steps
		}
		if few, many := requests(10), requests(10_000); many > few {
			t.Errorf("%d requests after 10 files, and %d after 10,000", few, many)
		}
	}
}

func TestClusterResultIsAdopted(t *testing.T) {
	p := newPlace(t, "local")
	must(t, os.CopyFS(p.root+"lake", os.DirFS("../catalog/testdata/v1")))
	old := p.read(t, "lake/")
	wantError(t, p.run(p.store(), write{"lake/", Create, nil}), "already holds")
	more := contents{"": "4\n"}
	must(t, p.run(p.store(), write{"lake/", Append, more}))
	p.want(t, "lake/", old.after(Append, more))
	if exists(p.root+"lake/"+catalog.Version1Name) || !exists(p.root+"lake/part-000002.txt") {
		t.Errorf("the folder holds %q", p.names(t))
	}
}

func TestListLostDuringAnInterruptedCommit(t *testing.T) {
	eachFailure(t, func(t *testing.T, p place, n int, how string) bool {
		must(t, p.run(p.store(), write{"lake/", Create, before}))
		s, failed := p.failing(t, n, how)
		_ = p.run(s, write{"lake/", Overwrite, added})
		reached := failed()
		want := p.read(t, "lake/")
		for _, name := range p.names(t) {
			if strings.HasPrefix(name, "lake/_weir/list-000002") && want.equal(before) {
				p.removeAll(t, name)
			}
		}
		must(t, p.run(p.store(), write{"lake/", Append, nil}))
		p.want(t, "lake/", want)
		p.wantTidy(t, "lake/")
		return reached
	})
}
