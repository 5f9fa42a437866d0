package manifest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"

	"filippo.io/age"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/stream"
)

// A Fault is one way in which a folder differs from its manifest.
type Fault struct{ Name, Problem string }

func (f Fault) Error() string { return f.Name + ": " + f.Problem }

// A Listing is the size of each file directly in a folder, by its name there.
type Listing map[string]int64

// List blocks until it has listed dir.
func List(ctx context.Context, s *store.Store, dir string) (Listing, error) {
	infos, err := s.List(ctx, dir)
	listing := make(Listing, len(infos))
	// The length of what Join puts before a name.
	prefix := len(store.Join(dir, Name)) - len(Name)
	for _, info := range infos {
		listing[info.Name[prefix:]] = info.Size
	}
	return listing, err
}

// Compare returns the faults that show without reading a part: wrong totals, files that are
// missing or of another size, and parts that m does not list.
func (m *Manifest) Compare(listing Listing) (faults []Fault) {
	if size, records := Total(m.Parts); size != m.Size || records != m.Records {
		faults = append(faults, Fault{Name, fmt.Sprintf("its parts add up to %d records and %d bytes, not %d and %d",
			records, size, m.Records, m.Size)})
	}
	unlisted := maps.Clone(listing)
	for _, f := range m.Files() {
		delete(unlisted, f.Name)
		switch size, ok := listing[f.Name]; {
		case !ok:
			faults = append(faults, Fault{f.Name, "it is missing"})
		case size < 0:
			faults = append(faults, Fault{f.Name, "it is not a regular file"})
		case size != f.Size:
			faults = append(faults, Fault{f.Name, fmt.Sprintf("it has %d bytes, not %d", size, f.Size)})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unlisted)) {
		if strings.HasPrefix(name, PartPrefix) {
			faults = append(faults, Fault{name, "it is not in the manifest"})
		}
	}
	return faults
}

// A Verifier checks folders against their manifests.
type Verifier struct {
	Store      *store.Store
	Identities codec.Identities // open encrypted files, so that their records can be counted
	Workers    int              // files read at once; 0 is one a core
	// Checked, if set, is called after each file that was read, in order.
	Checked func(File)
}

// A Report is what Verify found.
type Report struct {
	Faults []Fault
	// Uncounted is how many files had their size and hash checked but not their record count,
	// because they are encrypted or their records are not lines.
	Uncounted int
}

// Verify blocks until it has read every file of m in dir. An error means that it could not tell;
// the Report then has what was found so far.
func (v Verifier) Verify(ctx context.Context, dir string, m *Manifest) (report Report, err error) {
	listing, err := List(ctx, v.Store, dir)
	if err != nil {
		return report, err
	}
	report.Faults = m.Compare(listing)

	type check struct {
		File
		count   bool
		problem string
	}
	due := func(_ context.Context, emit func(check) error) error {
		for i, f := range m.Files() {
			if size, ok := listing[f.Name]; ok && size == f.Size {
				if err := emit(check{File: f, count: m.Lines || i >= len(m.Parts)}); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if v.Workers == 0 {
		v.Workers = runtime.GOMAXPROCS(0)
	}
	err = stream.ParallelMap(due, v.Workers, func(ctx context.Context, c check) (check, error) {
		found, err := v.read(ctx, store.Join(dir, c.Name), c.count)
		c.count = found.counted
		switch {
		case !strings.EqualFold(found.digest, c.SHA256):
			c.problem = "its SHA-256 differs from the manifest's"
		case errors.As(found.damage, new(*age.NoIdentityMatchError)): // the bytes are right, so the key is not
			err = cmp.Or(err, fmt.Errorf("%s: no key in --identity opens it", store.Join(dir, c.Name)))
		case found.damage != nil:
			c.problem = found.damage.Error()
		case found.counted && found.lines != c.Records:
			c.problem = fmt.Sprintf("it has %d records, not %d", found.lines, c.Records)
		}
		return c, err
	})(ctx, func(c check) error {
		if c.problem != "" {
			report.Faults = append(report.Faults, Fault{c.Name, c.problem})
		} else if !c.count {
			report.Uncounted++
		}
		if v.Checked != nil {
			v.Checked(c.File)
		}
		return nil
	})
	return report, err
}

// Digest blocks until it has read the file called name, and returns its SHA-256 in hex.
func Digest(ctx context.Context, s *store.Store, name string) (string, error) {
	found, err := Verifier{Store: s}.read(ctx, name, false)
	return found.digest, err
}

type contents struct {
	digest  string
	lines   int64
	counted bool
	damage  error // found in decoding
}

func (v Verifier) read(ctx context.Context, name string, count bool) (found contents, err error) {
	in, err := v.Store.Open(ctx, name, store.Range{})
	if err != nil {
		return found, err
	}
	defer in.Close()
	hash := sha256.New()
	if count {
		found.lines, err = countLines(io.TeeReader(in, hash), v.Identities)
		switch {
		case err == nil:
			found.counted = true
		case errors.Is(err, codec.ErrNoIdentity):
		case errors.As(err, new(*codec.Error)):
			found.damage = err
		default:
			return found, err
		}
	}
	_, err = io.Copy(hash, in)
	found.digest = hex.EncodeToString(hash.Sum(nil))
	return found, err
}

func countLines(stored io.Reader, identities codec.Identities) (int64, error) {
	text, err := codec.NewReader(stored, codec.Options{Identities: identities})
	if err != nil {
		return 0, err
	}
	defer text.Close()
	var lines lineCounter
	_, err = io.Copy(&lines, text)
	return int64(lines), err
}

type lineCounter int64

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte{'\n'}))
	return len(p), nil
}
