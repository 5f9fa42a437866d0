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
	"github.com/weir-streams/weir/internal/flags"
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
			manifest. The exit status is 5 if anything differs.`,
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
	dir, snapshot, err := openManifest(ctx, s, operands[0])
	if err != nil {
		return err
	}
	name := store.Join(dir, snapshot.Name)

	var bytes, records atomic.Int64
	rejectsSize, rejects := catalog.Total(snapshot.Dataset.Rejects)
	display := NewDisplay(env, &v.options, false)
	display.Start(func() progress.Snapshot {
		return progress.Snapshot{Bytes: bytes.Load(), Total: snapshot.Dataset.Size + rejectsSize, Records: records.Load()}
	})
	report, err := catalog.Verifier{Identities: identities, Workers: v.options.Definition.Workers, Checked: func(f catalog.File) {
		bytes.Add(f.Size)
		records.Add(f.Records)
	}}.Verify(ctx, snapshot)
	display.Stop(false)

	for _, fault := range report.Faults {
		env.Notef("%s: %s", store.Join(dir, fault.Name), fault.Problem)
	}
	switch {
	case err != nil:
		return err
	case len(report.Faults) > 0:
		return WithStatus(fmt.Errorf("%s: failed, with %s", name, count(int64(len(report.Faults)), "fault")), statusBadInput)
	case v.options.Quiet:
		return nil
	}
	_, err = fmt.Fprintln(env.Stdout, verdict(report, rejects))
	return err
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
	if dir == name || filepath.Base(name) == catalog.DatasetName {
		snapshot, err := catalog.Open(ctx, s, dir)
		if !errors.Is(err, catalog.ErrNone) {
			return dir, snapshot, err
		}
		// Reading says what is wrong with a manifest.json that Open passed over.
		name = store.Join(dir, catalog.Name)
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
	return errors.Is(err, fs.ErrNotExist) && !strings.HasSuffix(name, catalog.Name)
}
