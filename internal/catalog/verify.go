package catalog

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"strings"

	"filippo.io/age"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/stream"
)

// A Verifier checks folders against their manifests.
type Verifier struct {
	Identities codec.Identities // open encrypted files, so that their records can be counted
	Workers    int              // files read at once; 0 is one a core
	// Checked, if set, is called after each file that was read, in order.
	Checked func(File)
}

// A Report is what Verify found.
type Report struct {
	Faults []Fault
	// Files, Size and Records count the data files that were found.
	Files, Size, Records int64
	// Unlined and Sealed count the files that had their size and hash checked but not their record
	// count, because their records are not lines or they are encrypted.
	Unlined, Sealed int
	// Expired holds the partitions whose folders have been deleted.
	Expired []string
	// Pending counts the files that are not in the manifest because a commit is adding or removing them.
	Pending int
}

// A check is the reading of one file.
type check struct {
	File
	counted bool
	problem string
}

// Verify blocks until it has read every file of the snapshot. An error means that it could not tell;
// the Report then has what was found so far.
func (v Verifier) Verify(ctx context.Context, sn *Contents) (Report, error) {
	var surveyed, checked Report // the two are filled on different goroutines
	due := func(ctx context.Context, emit func(File) error) error { return sn.survey(ctx, &surveyed, emit) }
	err := stream.ParallelMap(due, cmp.Or(v.Workers, runtime.GOMAXPROCS(0)), func(ctx context.Context, f File) (check, error) {
		return v.check(ctx, sn, f)
	})(ctx, func(c check) error {
		switch {
		case c.problem != "":
			checked.Faults = append(checked.Faults, Fault{c.Name, c.problem})
		case c.Unlined:
			checked.Unlined++
		case !c.counted:
			checked.Sealed++
		}
		if v.Checked != nil {
			v.Checked(c.File)
		}
		return nil
	})
	surveyed.Faults, surveyed.Unlined, surveyed.Sealed = append(surveyed.Faults, checked.Faults...), checked.Unlined, checked.Sealed
	return surveyed, err
}

// survey reports what shows without reading a file, and gives those that are worth reading to emit.
func (sn *Contents) survey(ctx context.Context, report *Report, emit func(File) error) error {
	others := map[string]bool{}
	err := sn.compare(ctx, "", comparison{
		found: func(f File, _ store.Info) error {
			delete(others, f.Name)
			report.Files, report.Size, report.Records = report.Files+1, report.Size+f.Size, report.Records+f.Records
			return emit(f)
		},
		expired: func(partition string) { report.Expired = append(report.Expired, partition) },
		fault: func(_ File, f Fault) error {
			report.Faults = append(report.Faults, f)
			return nil
		},
		unlisted: func(name string) { others[name] = true },
	})
	if err != nil {
		return err
	}
	if d := sn.Dataset; report.Faults == nil && report.Expired == nil && (d.Size != report.Size || d.Records != report.Records) {
		report.Faults = append(report.Faults, Fault{sn.Name, fmt.Sprintf("its parts add up to %d records and %d bytes, not %d and %d",
			report.Records, report.Size, d.Records, d.Size)})
	}
	foreign, pending, err := sn.judgeOthers(ctx, others)
	if err != nil {
		return err
	}
	report.Pending = pending
	for _, name := range foreign {
		report.Faults = append(report.Faults, unlisted(name))
	}
	for _, f := range sn.Dataset.Rejects {
		info, err := sn.store.Stat(ctx, store.Join(sn.dir, f.Name))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			report.Faults, err = append(report.Faults, missing(f)), nil
		case err == nil && info.Size != f.Size:
			report.Faults = append(report.Faults, wrongSize(f, info.Size))
		case err == nil:
			err = emit(f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (v Verifier) check(ctx context.Context, sn *Contents, f File) (check, error) {
	name := store.Join(sn.dir, f.Name)
	found, err := read(ctx, sn.store, name, !f.Unlined, v.Identities)
	c := check{File: f, counted: found.counted}
	switch {
	case !strings.EqualFold(found.digest, f.SHA256):
		c.problem = "its SHA-256 differs from the manifest's"
	case errors.As(found.damage, new(*age.NoIdentityMatchError)): // the bytes are right, so the key is not
		err = cmp.Or(err, option.Errorf("%s: no key in %v opens it", name, option.Identity))
	case found.damage != nil:
		c.problem = found.damage.Error()
	case found.counted && found.lines != f.Records:
		c.problem = fmt.Sprintf("it has %d records, not %d", found.lines, f.Records)
	}
	return c, err
}

type contents struct {
	digest  string
	lines   int64
	counted bool
	damage  error // found in decoding
}

func read(ctx context.Context, s *store.Store, name string, count bool, identities codec.Identities) (found contents, err error) {
	in, err := s.Open(ctx, name, store.Range{})
	if err != nil {
		return found, err
	}
	defer in.Close()
	hash := sha256.New()
	if count {
		found.lines, err = countLines(io.TeeReader(in, hash), identities)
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
