package flags

import (
	"cmp"
	"context"
	"errors"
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

// slurp is the Flag.Set of --slurpfile. The job reads the records, once it knows what it needs of them.
func (o *Options) slurp(v []string) error {
	d, before := &o.Definition, len(o.Definition.Named)
	if v[1] == "" {
		return errors.New("the name of the file is empty")
	}
	err := o.bind(func(string) (string, error) { return "", nil })(v)
	if len(d.Named) > before {
		d.Named[before].Input = v[1]
	}
	return err
}

func (o *Options) checkSlurpFiles() error {
	d := &o.Definition
	stdinTaken := slices.Contains(d.Inputs, job.Standard) || len(d.Inputs) == 0 && !d.NullInput
	for _, variable := range d.Named {
		if variable.Input == job.Standard && stdinTaken {
			return Usagef("--slurpfile %s: standard input can be read only once", variable.Name)
		}
		stdinTaken = stdinTaken || variable.Input == job.Standard
	}
	return nil
}

// EmbedVariables is [job.EmbedVariables], for a command whose job runs elsewhere or many times.
func (o *Options) EmbedVariables(ctx context.Context, stdin io.Reader, warn func(text string)) error {
	if !slices.ContainsFunc(o.Definition.Named, func(a job.Argument) bool { return a.Input != "" }) {
		return nil
	}
	setup, err := o.VariableSetup(stdin, warn)
	if err != nil {
		return err
	}
	defer setup.Store.Close()
	return BlameCommand(ctx, job.EmbedVariables(ctx, &o.Definition, setup))
}

// VariableSetup returns what it takes to read the inputs of variables. The caller closes its Store.
func (o *Options) VariableSetup(stdin io.Reader, warn func(text string)) (job.Setup, error) {
	identities, err := o.ReadIdentities()
	if err != nil {
		return job.Setup{}, err
	}
	setup := job.Setup{Store: o.Definition.NewStore(warn), Identities: identities, Stdin: stdin, Warn: warn}
	if !o.Quiet {
		setup.Notify = warn
	}
	return setup, nil
}

// BlameCommand turns a *[job.VariableError] into a usage error: whatever is wrong with the records of a
// variable, the mistake is in the command and not in the job's input. Any other error passes.
func BlameCommand(ctx context.Context, err error) error {
	if bad, ok := errors.AsType[*job.VariableError](err); ok {
		return cmp.Or(context.Cause(ctx), fault.Usagef("--slurpfile: %v", bad))
	}
	return err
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
