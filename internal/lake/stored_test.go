package lake

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/disk/disktest"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/store"
)

var storeSample = flag.String("store-sample", "", "write an interrupted commit to this new folder of testdata, for a new manifest version")

// Each folder of testdata holds two datasets whose commit, by the release that wrote it, stopped after its first new file.
func TestStoredCommitsAreCompleted(t *testing.T) {
	writes := func(mode Mode, rows contents) []write { return []write{{"main/", mode, rows}, {"tee/", mode, rows}} }
	for step := 1; *storeSample != ""; step++ {
		p := newPlace(t, "local")
		must(t, p.run(p.store(), writes(Create, before)...))
		_ = p.run(&store.Store{FS: &disktest.FS{FailAt: step, Dead: true}}, writes(ReplacePartitions, added)...)
		if files, _ := filepath.Glob(p.root + "tee/*/part-*"); len(files) > 3 {
			must(t, os.CopyFS(filepath.Join("testdata", *storeSample), os.DirFS(p.root)))
			break
		}
	}
	samples, err := filepath.Glob("testdata/v*")
	if err != nil || len(samples) == 0 {
		t.Fatal("no samples", err)
	}
	for _, sample := range samples {
		p := newPlace(t, "local")
		must(t, os.CopyFS(p.root, os.DirFS(sample)))
		p.want(t, "tee/", before)
		must(t, p.run(p.store(), write{"main/", Append, nil}))
		p.want(t, "main/", before.after(ReplacePartitions, added))
		p.want(t, "tee/", before.after(ReplacePartitions, added))
		p.wantTidy(t, "main/", "tee/")
	}
}

// The sample has taken /tmp/sample/in/a, of 20 bytes, and then one more file.
func TestStoredRecordOfInputsIsRead(t *testing.T) {
	p := newPlace(t, "local")
	must(t, os.CopyFS(p.root+"lake", os.DirFS("../catalog/testdata/v3")))
	d, err := Open(t.Context(), p.store(), p.root+"lake/", catalog.Options{})
	must(t, err)
	record, err := readTaken(t.Context(), d)
	must(t, errors.Join(err, d.Close(t.Context())))
	file := record.Files[shortHash("/tmp/sample/in/a", 15)]
	if fresh := file.take(input.Range{End: 25}); len(record.Files) != 2 || !slices.Equal(fresh, []input.Range{{Start: 20, End: 25}}) {
		t.Errorf("%v are new, by %+v", fresh, record)
	}
	if l := d.state.Layout; l.Program != "{d}" || l.Compress != "gzip" || d.state.Next != 3 {
		t.Errorf("the dataset is %+v", d.state)
	}
}
