package catalog

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/store"
)

// sampleDataset copies a dataset that version 2 wrote in two commits: three gzip files in two partitions.
func sampleDataset(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/v2")))
	return dir
}

func verify(t *testing.T, dir string) (Report, error) {
	t.Helper()
	snapshot, err := Open(t.Context(), new(store.Store), dir)
	if err != nil {
		return Report{}, err
	}
	return Verifier{}.Verify(t.Context(), snapshot)
}

func TestEachVersionIsReadByItsManifest(t *testing.T) {
	for dir, want := range map[string][]string{
		"testdata/v1/": {"part-000000.ndjson.gz", "part-000001.ndjson.gz"},
		"testdata/v2/": {"d=1/part-000000.ndjson.gz", "d=1/part-000002.ndjson.gz", "d=a%2Fb/part-000001.ndjson.gz"},
		"testdata/v3/": {"d=1/part-000000.ndjson.gz", "d=1/part-000002.ndjson.gz", "d=a%2Fb/part-000001.ndjson.gz"},
	} {
		snapshot, err := Open(t.Context(), new(store.Store), dir)
		must(t, err)
		var got []string
		must(t, snapshot.Files("", nil)(t.Context(), func(found Found) error {
			got = append(got, filepath.ToSlash(found.Info.Name[len(dir):]))
			return nil
		}))
		report, err := verify(t, dir)
		if !reflect.DeepEqual(got, want) || err != nil || report.Faults != nil || report.Records != 3 {
			t.Errorf("%s: got %q; %+v, %v", dir, got, report, err)
		}
	}
}

func TestFaultsOfADataset(t *testing.T) {
	const first = "d=1/part-000000.ndjson.gz"
	replace := func(name, old, with string) func(string) error {
		return func(dir string) error {
			text, _ := os.ReadFile(filepath.Join(dir, name))
			return os.WriteFile(filepath.Join(dir, name), []byte(strings.Replace(string(text), old, with, 1)), 0o666)
		}
	}
	const list = Bookkeeping + "/list-000002-0"
	for want, spoil := range map[string]func(dir string) error{
		first + ": it is missing":  func(dir string) error { return os.Remove(filepath.Join(dir, first)) },
		first + ": its SHA-256":    replace(first, "\x1f", "\x1e"),
		"d=1/part-7: it is not in": func(dir string) error { return os.WriteFile(filepath.Join(dir, "d=1/part-7"), nil, 0o666) },
		"its parts add up":         replace(ManifestName, `"records":3`, `"records":4`),
		"needs a later release":    replace(ManifestName, `"version":2`, `"version":4,"files":"many"`),
		"not the name of a list":   replace(ManifestName, `"list-`, `"../list-`),
		"not the name of a file":   replace(list, "d=1/part-000002", "../part-000002"),
		"is out of order":          replace(list, "part-000002", "part-000000"),
	} {
		dir := sampleDataset(t)
		must(t, spoil(dir))
		report, err := verify(t, dir)
		if err == nil && len(report.Faults) == 1 {
			err = report.Faults[0]
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, %v; want %s", report.Faults, err, want)
		}
	}
}

func FuzzDatasetNamesStayInTheFolder(f *testing.F) {
	manifest, _ := os.ReadFile("testdata/v2/" + ManifestName)
	list, _ := os.ReadFile("testdata/v2/" + Bookkeeping + "/list-000002-0")
	f.Add(manifest, list, []byte(`{"manifest":`+string(manifest)+`,"publish":[{"name":"d=1/part-1","ticket":"_weir/s"}],"remove":["part-0"]}`))
	f.Fuzz(func(t *testing.T, manifest, list, intent []byte) {
		var names []string
		if d, err := decodeManifest(manifest); err == nil {
			for _, l := range d.Lists {
				files, _ := l.decode(list)
				names = append(names, l.Path())
				for _, file := range append(files, d.Rejects...) {
					names = append(names, file.Name)
				}
			}
		}
		if in, err := decodeIntent(intent, true); err == nil {
			names = append(names, in.Remove...)
			for _, file := range in.Publish {
				names = append(names, file.Name, file.Ticket)
			}
		}
		for _, name := range names {
			if !filepath.IsLocal(name) {
				t.Errorf("%q leads out of the dataset", name)
			}
		}
	})
}
