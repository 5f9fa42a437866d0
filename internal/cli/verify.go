package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/delta"
	"github.com/weir-streams/weir/internal/flags"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/store"
)

func verifyCommand() Command {
	return Command{
		Name:     "verify",
		Operands: "DATASET",
		Summary:  "check a dataset against its manifest",
		About: `Reads every file that the manifest lists and checks its size, SHA-256 and record count, and
			that no other file lies beside them. DATASET is a path or an s3:// name, of a folder or of its
			manifest. A Delta table is checked against the sizes and row counts of its log. The exit status is 5 if anything differs.`,
		New:      func() Runner { return new(verifier) },
		Examples: []Example{{"Check a dataset", "weir verify s3://lake/clean/"}},
	}
}

type verifier struct{ options flags.Options }

func (v *verifier) Flags() []flags.Group {
	return flags.Only(v.options.Flags(), "identity", "no-sign-request", "request-payer", "workers", "progress", "quiet")
}

func (v *verifier) Run(ctx context.Context, env *Env, operands []string) error {
	if len(operands) != 1 {
		return flags.Usagef("one DATASET is needed")
	}
	s := v.options.Definition.NewStore(env.Note)
	defer s.Close()
	identities, err := v.options.ReadIdentities()
	if err != nil {
		return err
	}
	found, err := findVerifiable(ctx, s, operands[0])
	if err != nil {
		return err
	}

	var bytes, records atomic.Int64
	display := NewDisplay(env, &v.options, false)
	display.Start(func() progress.Snapshot {
		return progress.Snapshot{Bytes: bytes.Load(), Total: found.size, Records: records.Load()}
	})
	report, err := found.verify(ctx, catalog.Verifier{Identities: identities, Workers: v.options.Definition.Workers, Checked: func(f catalog.File) {
		bytes.Add(f.Size)
		records.Add(f.Records)
	}})
	display.Stop(false)

	for _, fault := range report.Faults {
		env.Notef("%s: %s", store.Join(found.dir, fault.Name), fault.Problem)
	}
	switch {
	case err != nil:
		return err
	case len(report.Faults) > 0:
		return WithStatus(fmt.Errorf("%s: failed, with %s", found.name, count(int64(len(report.Faults)), "fault")), statusBadInput)
	case v.options.Quiet:
		return nil
	}
	_, err = fmt.Fprintln(env.Stdout, verdict(report, found.rejects))
	return err
}

// A verifiable is a dataset or a Delta table, as its last commit has it.
type verifiable struct {
	dir, name string // name is that of its manifest or its log
	size      int64  // of all files, or 0 if that is not known
	rejects   int64
	verify    func(context.Context, catalog.Verifier) (catalog.Report, error)
}

func findVerifiable(ctx context.Context, s *store.Store, name string) (verifiable, error) {
	isTable, err := input.IsDeltaTable(ctx, s, name)
	if err != nil {
		return verifiable{}, err
	}
	if isTable {
		latest, err := delta.NewTable(s, name).Latest(ctx)
		if err != nil {
			return verifiable{}, fmt.Errorf("%s: %w", store.Display(name), err)
		}
		return verifiable{dir: name, name: store.Join(name, delta.LogFolder), verify: latest.Verify}, nil
	}
	dir, contents, err := openManifest(ctx, s, name)
	if err != nil {
		return verifiable{}, err
	}
	rejectsSize, rejects := catalog.Total(contents.Manifest.Rejects)
	return verifiable{
		dir: dir, name: store.Join(dir, contents.Name), size: contents.Manifest.Size + rejectsSize, rejects: rejects,
		verify: func(ctx context.Context, v catalog.Verifier) (catalog.Report, error) { return v.Verify(ctx, contents) },
	}, nil
}

// verdict describes a dataset that has no faults.
func verdict(report catalog.Report, rejects int64) string {
	text := fmt.Sprintf("ok: %s, %s, %s", count(report.Files, "part"), count(report.Records, "record"), size(float64(report.Size)))
	if rejects > 0 {
		text += ", " + count(rejects, "reject")
	}
	for _, note := range []struct {
		n          int
		noun, form string
	}{
		{report.Unlined, "file", "; records were not counted in %s (they are not one a line)"},
		{report.Sealed, "file", "; records were not counted in %s (--identity FILE opens encrypted files)"},
		{len(report.Expired), "partition", "; %s expired"},
		{report.Pending, "file", "; another commit, under way or interrupted, accounts for %s beside them"},
	} {
		if note.n > 0 {
			text += fmt.Sprintf(note.form, count(int64(note.n), note.noun))
		}
	}
	return text
}

// openManifest takes the name of a manifest or of its folder, and returns the folder and what it holds.
func openManifest(ctx context.Context, s *store.Store, name string) (dir string, _ *catalog.Contents, err error) {
	dir = name
	switch store.KindOf(name) {
	case store.Local:
		if info, err := os.Stat(name); err != nil || !info.IsDir() {
			dir = filepath.Dir(name)
		}
	case store.S3:
		if !isPrefix(ctx, s, name) {
			dir = name[:strings.LastIndexByte(name, '/')]
		}
	default:
		return "", nil, flags.Usagef("DATASET must be a path or an s3:// name, since its folder is checked too")
	}
	if dir == name || filepath.Base(name) == catalog.ManifestName {
		snapshot, err := catalog.Open(ctx, s, dir)
		if !errors.Is(err, catalog.ErrNone) {
			return dir, snapshot, err
		}
		// Reading says what is wrong with a manifest.json that Open passed over.
		name = store.Join(dir, catalog.Version1Name)
		if _, statErr := s.Stat(ctx, name); statErr != nil {
			return "", nil, err
		}
	}
	contents, err := catalog.OpenVersion1(ctx, s, dir, name)
	return dir, contents, err
}

// isPrefix reports whether an s3:// name stands for a folder, with or without its last slash.
func isPrefix(ctx context.Context, s *store.Store, name string) bool {
	if strings.HasSuffix(name, "/") || strings.Count(name, "/") == len("//") {
		return true
	}
	_, err := s.Stat(ctx, name) // reading the manifest reports any other error
	return errors.Is(err, fs.ErrNotExist) && !strings.HasSuffix(name, catalog.Version1Name)
}
