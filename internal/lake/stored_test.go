package lake

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/weir-streams/weir/internal/disk/disktest"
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
