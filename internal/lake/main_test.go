package lake

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/disk/disktest"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/internal/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

// contents is the text of each partition of a dataset. That of no dataset is nil.
type contents map[string]string

func (c contents) equal(other contents) bool {
	return (c == nil) == (other == nil) && maps.Equal(c, other)
}

// after returns what a commit of more makes of c.
func (c contents) after(mode Mode, more contents) contents {
	next := contents{}
	if !mode.whole() {
		maps.Copy(next, c)
	}
	for partition, text := range more {
		if mode == Append {
			text = next[partition] + text
		}
		next[partition] = text
	}
	return next
}

// A place is a folder or a bucket that holds datasets.
type place struct {
	root   string
	bucket *bucket // nil for a folder
}

func newPlace(t *testing.T, kind string) place {
	if kind == "s3" {
		return place{root: "s3://b/", bucket: newBucket()}
	}
	root, err := os.MkdirTemp("/dev/shm", "weir") //nolint:usetesting // a disk would take most of the time
	if err != nil {
		root = t.TempDir()
	}
	t.Cleanup(func() { must(t, os.RemoveAll(root)) })
	root, err = filepath.EvalSymlinks(root)
	must(t, err)
	return place{root: root + "/"}
}

func inEachPlace(t *testing.T, test func(*testing.T, place)) {
	for _, kind := range []string{"local", "s3"} {
		t.Run(kind, func(t *testing.T) { test(t, newPlace(t, kind)) })
	}
}

// store returns one that fails nothing. The local one does not wait for the disk.
func (p place) store() *store.Store {
	if p.bucket != nil {
		return (&link{bucket: p.bucket}).store()
	}
	return &store.Store{FS: new(disktest.FS)}
}

// names returns all files in p, and on S3 its open uploads.
func (p place) names(t *testing.T) (names []string) {
	t.Helper()
	for info, err := range p.store().Scan(t.Context(), p.root, store.ScanOptions{Deep: true}) {
		must(t, err)
		names = append(names, info.Name[len(p.root):])
	}
	if p.bucket != nil {
		for _, upload := range p.bucket.uploads {
			names = append(names, "upload to "+upload.name)
		}
	}
	return names
}

// removeAll removes what begins with prefix, as a user would.
func (p place) removeAll(t *testing.T, prefix string) {
	if p.bucket == nil {
		must(t, os.RemoveAll(p.root+prefix))
		return
	}
	maps.DeleteFunc(p.bucket.objects, func(name string, _ object) bool { return strings.HasPrefix(name, p.root+prefix) })
}

// files returns the partition and the text of each file of a dataset, in order, after verifying it.
func (p place) files(t *testing.T, name string, identities ...codec.Identities) (files [][2]string, report catalog.Report, exists bool) {
	t.Helper()
	s, dir := p.store(), p.root+name
	snapshot, err := catalog.Open(t.Context(), s, dir)
	if errors.Is(err, catalog.ErrNone) || errors.Is(err, catalog.ErrUnfinished) {
		return nil, report, false
	}
	must(t, err)
	keys := slices.Concat(identities...)
	report, err = catalog.Verifier{Identities: keys}.Verify(t.Context(), snapshot)
	if err != nil || report.Faults != nil {
		t.Fatalf("%s: %v, %v", name, report.Faults, err)
	}
	must(t, snapshot.Files("", func(string) {})(t.Context(), func(found catalog.Found) error {
		info := found.Info
		in, err := s.Open(t.Context(), info.Name, store.Range{Version: info.Version})
		must(t, err)
		defer in.Close()
		decoded, err := codec.NewReader(in, codec.Options{Identities: keys})
		must(t, err)
		defer decoded.Close()
		text, err := io.ReadAll(decoded)
		files = append(files, [2]string{catalog.PartitionOf(filepath.ToSlash(info.Name[len(dir):])), string(text)})
		return err
	}))
	return files, report, true
}

func (p place) read(t *testing.T, name string) contents {
	t.Helper()
	files, _, exists := p.files(t, name)
	if !exists {
		return nil
	}
	c := contents{}
	for _, f := range files {
		c[f[0]] += f[1]
	}
	return c
}

func (p place) want(t *testing.T, name string, want contents) {
	t.Helper()
	if got := p.read(t, name); !got.equal(want) {
		t.Fatalf("%s holds %q, want %q", name, got, want)
	}
}

// wantTidy fails if p holds anything but what the manifests of the datasets list.
func (p place) wantTidy(t *testing.T, datasets ...string) {
	t.Helper()
	want := map[string]bool{}
	for _, name := range datasets {
		m, _, err := catalog.ReadManifest(t.Context(), p.store(), p.root+name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		must(t, err)
		want[name+catalog.ManifestName], want[name+catalog.Bookkeeping+"/lock"] = true, true
		for _, list := range m.Lists {
			files, err := list.Read(t.Context(), p.store(), p.root+name)
			must(t, err)
			want[name+list.Path()] = true
			for _, f := range files {
				want[name+f.Name] = true
			}
		}
	}
	if left := slices.DeleteFunc(p.names(t), func(name string) bool { return want[name] }); len(left) > 0 {
		t.Fatalf("left behind: %q", left)
	}
}

// A write is one dataset's share of a commit. Each line is a record, and gets a file of its own.
type write struct {
	name string
	mode Mode
	rows contents
}

func stageRows(ctx context.Context, d *Dataset, w write) error {
	stage, err := d.Begin(w.mode, catalog.Layout{Format: cmp.Or(d.state.Layout.Format, "txt")})
	if err != nil {
		return err
	}
	writer, err := NewWriter(ctx, stage, WriterOptions{Ending: ".txt", FileRecords: 1, Spool: spool.New(spool.Options{Budget: spool.NewBudget(1 << 20)})})
	if err != nil {
		return err
	}
	defer writer.Close() //nolint:errcheck // the test looks at what is left
	var chunk Chunk
	for _, partition := range slices.Sorted(maps.Keys(w.rows)) {
		for line := range strings.Lines(w.rows[partition]) {
			chunk.Add([]byte(line), []byte(partition))
			chunk.EndRecord()
		}
	}
	chunk.Pack(nil)
	if err := writer.Write(&chunk); err != nil {
		return err
	}
	batch, err := writer.Finish()
	if err != nil {
		return err
	}
	return d.plan(ctx, batch, rewrite{})
}

// run commits the writes together, as one command would.
func (p place) run(s *store.Store, writes ...write) error {
	ctx := context.Background()
	var datasets []*Dataset
	for _, w := range writes {
		d, err := Open(ctx, s, p.root+w.name, catalog.Options{})
		if err != nil {
			return err
		}
		defer d.Close(ctx) //nolint:errcheck // as above
		if err := stageRows(ctx, d, w); err != nil {
			return err
		}
		datasets = append(datasets, d)
	}
	return commitPlanned(ctx, datasets...)
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}
