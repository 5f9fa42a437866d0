package catalog

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sample copies a result that version 1 wrote: two gzip parts and one file of rejects.
func sample(t *testing.T) (dir string, m *Contents) {
	t.Helper()
	dir = t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	m, err := Open(t.Context(), new(store.Store), dir)
	must(t, err)
	return dir, m
}

func TestVersion1StillVerifies(t *testing.T) {
	_, m := sample(t)
	checked := 0
	report, err := Verifier{Checked: func(File) { checked++ }}.Verify(t.Context(), m)
	if err != nil || !reflect.DeepEqual(report, Report{Files: 2, Size: m.Manifest.Size, Records: 3}) || checked != 3 || m.Manifest.Records != 3 {
		t.Errorf("%d files checked: %+v, %v, of %+v", checked, report, err, m)
	}
}

func TestEveryChangedByteIsFound(t *testing.T) {
	dir, m := sample(t)
	for _, f := range slices.Concat(m.Manifest.unlisted, m.Manifest.Rejects) {
		path := filepath.Join(dir, f.Name)
		data, err := os.ReadFile(path)
		must(t, err)
		for i := range data {
			data[i] ^= 1
			must(t, os.WriteFile(path, data, 0o666))
			data[i] ^= 1
			report, err := Verifier{}.Verify(t.Context(), m)
			if err != nil || len(report.Faults) != 1 || report.Faults[0].Name != f.Name {
				t.Fatalf("byte %d of %s: %+v, %v", i, f.Name, report, err)
			}
		}
		must(t, os.WriteFile(path, data, 0o666))
	}
}

func TestFaults(t *testing.T) {
	const first, second = "part-000000.ndjson.gz", "part-000001.ndjson.gz"
	for want, spoil := range map[string]func(dir string, m *Contents) error{
		first + ": it is missing":           func(dir string, _ *Contents) error { return os.Remove(filepath.Join(dir, first)) },
		first + ": it has 5 bytes":          func(dir string, _ *Contents) error { return os.Truncate(filepath.Join(dir, first), 5) },
		"manifest.json: its parts add up":   func(_ string, m *Contents) error { m.Manifest.Records++; return nil },
		first + ": it has 2 records, not 3": func(_ string, m *Contents) error { m.Manifest.unlisted[0].Records++; m.Manifest.Records++; return nil },
		second + ": it is not in the manifest": func(_ string, m *Contents) error {
			m.Manifest.unlisted = m.Manifest.unlisted[:1]
			m.Manifest.Size, m.Manifest.Records = Total(m.Manifest.unlisted)
			return nil
		},
		first + ": gzip": func(dir string, m *Contents) error {
			data, _ := os.ReadFile(filepath.Join(dir, first))
			data[len(data)-5]++ // in its checksum
			m.Manifest.unlisted[0].SHA256 = fmt.Sprintf("%x", sha256.Sum256(data))
			return os.WriteFile(filepath.Join(dir, first), data, 0o666)
		},
	} {
		dir, m := sample(t)
		must(t, spoil(dir, m))
		report, err := Verifier{}.Verify(t.Context(), m)
		if err != nil || len(report.Faults) != 1 || !strings.HasPrefix(report.Faults[0].Error(), want) {
			t.Errorf("got %v, %v; want %s", report.Faults, err, want)
		}
	}
}

func listing(names ...string) string {
	var parts []string
	for _, name := range names {
		parts = append(parts, fmt.Sprintf(`{"name":"%s","size":0,"records":0,"sha256":"%064d"}`, name, 0))
	}
	return `{"version":1,"parts":[` + strings.Join(parts, ",") + `]}`
}

func TestRefusals(t *testing.T) {
	cases := map[string]string{
		``:                          "cannot be read as a manifest",
		`{"version":1,"parts":[`:    "cannot be read as a manifest",
		`{"sensor":1}`:              "needs a version and parts",
		`{"version":2,"parts":"x"}`: "needs a later release",
		listing("a") + "{}":         "more follows",
		listing("a", "a"):           "listed twice",

		`{"version":1,"parts":[{"name":"a","sha256":"00"}]}`: "needs a size",
	}
	for _, name := range []string{"", ".", "..", ".. ", "../a", "/a", "a/b", `..\\a`, "c:a", "s3://b/a", `a\u001b`} {
		cases[listing(name)] = "not the name of a file in the manifest's folder"
	}
	for text, want := range cases {
		if _, err := decodeVersion1([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func FuzzNamesStayInTheFolder(f *testing.F) {
	f.Add([]byte(listing("a", "b.gz")))
	f.Add([]byte(listing("../a")))
	f.Fuzz(func(t *testing.T, text []byte) {
		d, err := decodeVersion1(text)
		if err != nil {
			return
		}
		for _, file := range slices.Concat(d.unlisted, d.Rejects) {
			if path := store.Join("dir", file.Name); filepath.Dir(path) != "dir" {
				t.Errorf("%q leads to %s", file.Name, path)
			}
		}
	})
}
