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
func (v Verifier) Verify(ctx context.Context, c *Contents) (Report, error) {
	var surveyed, checked Report // the two are filled on different goroutines
	due := func(ctx context.Context, emit func(File) error) error { return c.survey(ctx, &surveyed, emit) }
	err := stream.ParallelMap(due, cmp.Or(v.Workers, runtime.GOMAXPROCS(0)), func(ctx context.Context, f File) (check, error) {
		return v.check(ctx, c, f)
	})(ctx, func(result check) error {
		switch {
		case result.problem != "":
			checked.Faults = append(checked.Faults, Fault{result.Name, result.problem})
		case result.Unlined:
			checked.Unlined++
		case !result.counted:
			checked.Sealed++
		}
		if v.Checked != nil {
			v.Checked(result.File)
		}
		return nil
	})
	surveyed.Faults, surveyed.Unlined, surveyed.Sealed = append(surveyed.Faults, checked.Faults...), checked.Unlined, checked.Sealed
	return surveyed, err
}

// survey reports what shows without reading a file, and gives those that are worth reading to emit.
func (c *Contents) survey(ctx context.Context, report *Report, emit func(File) error) error {
	pass := func(f Found, problem string) error {
		if problem != "" {
			report.Faults = append(report.Faults, Fault{f.File.Name, problem})
			return nil
		}
		return emit(f.File)
	}
	expired, others, err := c.compare(ctx, "", func(f Found, problem string) error {
		if problem == "" {
			report.Files, report.Size, report.Records = report.Files+1, report.Size+f.File.Size, report.Records+f.File.Records
		}
		return pass(f, problem)
	})
	if err != nil {
		return err
	}
	report.Expired = expired
	if m := c.Manifest; report.Faults == nil && report.Expired == nil && (m.Size != report.Size || m.Records != report.Records) {
		report.Faults = append(report.Faults, Fault{c.Name, fmt.Sprintf("its parts add up to %d records and %d bytes, not %d and %d",
			report.Records, report.Size, m.Records, m.Size)})
	}
	foreign, pending, err := c.judgeOthers(ctx, others)
	if err != nil {
		return err
	}
	report.Pending = pending
	for _, name := range foreign {
		report.Faults = append(report.Faults, Fault{name, "it is not in the manifest"})
	}
	for _, f := range c.Manifest.Rejects {
		info, err := c.store.Stat(ctx, store.Join(c.dir, f.Name))
		problem, err := problemOf(f, info, err)
		if err == nil {
			err = pass(Found{f, info}, problem)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (v Verifier) check(ctx context.Context, c *Contents, f File) (check, error) {
	name := store.Join(c.dir, f.Name)
	found, err := read(ctx, c.store, name, !f.Unlined, v.Identities)
	result := check{File: f, counted: found.counted}
	switch {
	case !strings.EqualFold(found.digest, f.SHA256):
		result.problem = "its SHA-256 differs from the manifest's"
	case errors.As(found.damage, new(*age.NoIdentityMatchError)): // the bytes are right, so the key is not
		err = cmp.Or(err, option.Errorf("%s: no key in %v opens it", name, option.Identity))
	case found.damage != nil:
		result.problem = found.damage.Error()
	case found.counted && found.lines != f.Records:
		result.problem = fmt.Sprintf("it has %d records, not %d", found.lines, f.Records)
	}
	return result, err
}

// A reading is what the bytes of a file show.
type reading struct {
	digest  string
	lines   int64
	counted bool
	damage  error // found in decoding
}

func read(ctx context.Context, s *store.Store, name string, count bool, identities codec.Identities) (found reading, err error) {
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
