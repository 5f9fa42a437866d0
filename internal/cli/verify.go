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

	"github.com/weir-streams/weir/internal/flags"
	"github.com/weir-streams/weir/internal/manifest"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/store"
)

func verifyCommand() Command {
	return Command{
		Name:     "verify",
		Operands: "MANIFEST",
		Summary:  "check the parts that weir-cluster wrote against their manifest",
		About: `Reads every file that MANIFEST lists and checks its size, SHA-256 and record count, and
			that no other part lies beside them. MANIFEST is a path or an s3:// name, of manifest.json or
			of its folder. The exit status is 5 if anything differs.`,
		New:      func() Runner { return new(verifier) },
		Examples: []Example{{"Check a result", "weir verify s3://lake/clean/manifest.json"}},
	}
}

type verifier struct{ options flags.Options }

func (v *verifier) Flags() []flags.Group {
	return flags.Only(v.options.Flags(), "identity", "no-sign-request", "request-payer", "workers", "progress", "quiet")
}

func (v *verifier) Run(ctx context.Context, env *Env, operands []string) error {
	if len(operands) != 1 {
		return flags.Usagef("one MANIFEST is needed")
	}
	s := v.options.NewStore(env.Note)
	defer s.Close()
	dir, name, err := locateManifest(ctx, s, operands[0])
	if err != nil {
		return err
	}
	identities, err := v.options.ReadIdentities()
	if err != nil {
		return err
	}
	m, err := manifest.Read(ctx, s, name)
	if err != nil {
		return err
	}

	var bytes, records atomic.Int64
	total, _ := manifest.Total(m.Files())
	display := NewDisplay(env, &v.options, false)
	display.Start(func() progress.Snapshot {
		return progress.Snapshot{Bytes: bytes.Load(), Total: total, Records: records.Load()}
	})
	report, err := manifest.Verifier{Store: s, Identities: identities, Workers: v.options.Definition.Workers, Checked: func(f manifest.File) {
		bytes.Add(f.Size)
		records.Add(f.Records)
	}}.Verify(ctx, dir, m)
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
	verdict := fmt.Sprintf("ok: %s, %s, %s", count(int64(len(m.Parts)), "part"), count(m.Records, "record"), size(float64(m.Size)))
	if _, rejects := manifest.Total(m.Rejects); rejects > 0 {
		verdict += ", " + count(rejects, "reject")
	}
	if report.Uncounted > 0 {
		reason := "--identity FILE opens encrypted files"
		if !m.Lines {
			reason = "they are not one a line"
		}
		verdict += fmt.Sprintf("; records were not counted in %s (%s)", count(int64(report.Uncounted), "file"), reason)
	}
	_, err = fmt.Fprintln(env.Stdout, verdict)
	return err
}

// locateManifest takes the name of a manifest or of its folder, and returns both.
func locateManifest(ctx context.Context, s *store.Store, name string) (dir, file string, err error) {
	switch store.KindOf(name) {
	case store.Local:
		if info, err := os.Stat(name); err == nil && info.IsDir() {
			return name, store.Join(name, manifest.Name), nil
		}
		return filepath.Dir(name), name, nil
	case store.S3:
		if isPrefix(ctx, s, name) {
			return name, store.Join(name, manifest.Name), nil
		}
		return name[:strings.LastIndexByte(name, '/')], name, nil
	}
	return "", "", flags.Usagef("MANIFEST must be a path or an s3:// name, since its folder is checked too")
}

// isPrefix reports whether an s3:// name stands for a folder, with or without its last slash.
func isPrefix(ctx context.Context, s *store.Store, name string) bool {
	if strings.HasSuffix(name, "/") || strings.Count(name, "/") == len("//") {
		return true
	}
	_, err := s.Stat(ctx, name) // reading the manifest reports any other error
	return errors.Is(err, fs.ErrNotExist) && !strings.HasSuffix(name, "/"+manifest.Name)
}
