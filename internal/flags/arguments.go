package flags

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq/value"
)

// An argumentReader turns what was typed for a variable into its JSON text.
type argumentReader func(typed string) (string, error)

// bind returns the Flag.Set of --arg and its kin. As in jq, a name's first value holds.
func (o *Options) bind(read argumentReader) func([]string) error {
	d := &o.Definition
	return func(v []string) error {
		if !utf8.ValidString(v[0]) {
			return fmt.Errorf("the name %q is not UTF-8", v[0])
		}
		if slices.ContainsFunc(d.Named, func(a job.Argument) bool { return a.Name == v[0] }) {
			return nil
		}
		text, err := read(v[1])
		if err != nil {
			return fmt.Errorf("$%s: %w", v[0], err)
		}
		d.Named = append(d.Named, job.Argument{Name: v[0], JSON: text})
		return nil
	}
}

func (o *Options) positional(read argumentReader) func(string) error {
	d := &o.Definition
	return func(operand string) error {
		text, err := read(operand)
		if err != nil {
			return Usagef("$ARGS.positional[%d]: %v", len(d.Positional), err)
		}
		d.Positional = append(d.Positional, text)
		return nil
	}
}

func stringArgument(s string) (string, error) {
	if !utf8.ValidString(s) {
		return "", fmt.Errorf("%.80q is not UTF-8", s)
	}
	return string(value.AppendJSON(nil, value.String(s))), nil
}

func jsonArgument(s string) (string, error) {
	if _, err := value.Parse([]byte(s)); err != nil {
		return "", fmt.Errorf("%.80q is not one JSON value: %w", s, err)
	}
	return s, nil
}

func rawFile(name string) (string, error) {
	text, err := ReadText(name)
	return string(value.AppendJSON(nil, value.View(text))), err
}

// A slurpFile is a variable whose input is still to be read, since later flags may say how to reach it.
type slurpFile struct {
	index int // in Definition.Named
	name  string
}

func (o *Options) slurpLater(name string) (string, error) {
	o.slurpFiles = append(o.slurpFiles, slurpFile{len(o.Definition.Named), name})
	return "", nil
}

func (o *Options) readSlurpFiles(ctx context.Context, warn func(text string)) error {
	if len(o.slurpFiles) == 0 {
		return nil
	}
	identities, err := o.ReadIdentities()
	if err != nil {
		return err
	}
	setup := job.Setup{Store: o.Definition.NewStore(warn), Identities: identities, Warn: warn}
	defer setup.Store.Close()
	if !o.Quiet {
		setup.Notify = warn
	}
	d := &o.Definition
	stdinTaken := slices.Contains(d.Inputs, job.Standard) || len(d.Inputs) == 0 && !d.NullInput
	for _, file := range o.slurpFiles {
		variable := &d.Named[file.index]
		if file.name == job.Standard && stdinTaken {
			return Usagef("--slurpfile %s: standard input can be read only once", variable.Name)
		}
		stdinTaken = stdinTaken || file.name == job.Standard
		variable.JSON, err = job.ReadArray(ctx, file.name, d, setup)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			// Whatever is wrong with it, the mistake is in the command and not in the job's input.
			return fault.Usagef("--slurpfile: $%s: %v", variable.Name, err)
		}
	}
	return nil
}

// ReadText returns a file as UTF-8, without its byte-order mark.
func ReadText(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // only read
	text, err := io.ReadAll(transform.NewReader(f, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(text) {
		line := slices.IndexFunc(strings.Split(string(text), "\n"), func(s string) bool { return !utf8.ValidString(s) })
		return nil, fmt.Errorf("%s:%d: not UTF-8; save the file as UTF-8", name, line+1)
	}
	return text, nil
}
