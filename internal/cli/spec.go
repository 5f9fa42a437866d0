package cli

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
)

// Labels of the standard streams in messages, rejects and input_filename.
const (
	stdinName  = "<stdin>"
	stdoutName = "<stdout>"
)

// Spec compiles the programs, reads the keys, and returns the job that o describes. Call Load first.
func (o *Options) Spec(env *Env) (spec job.Spec, err error) {
	if err := o.check(env); err != nil {
		return spec, err
	}
	spec = job.Spec{
		Inputs: o.inputs(env), Read: o.Read, Print: o.Print, Output: output(env, o.Output), Stderr: env.Stderr,
		DigestFiles: o.SHA256, Workers: o.Workers, Rate: o.Rate, Shard: o.Shard, Resume: o.Resume,
	}
	spec.Output.Compress, spec.Output.Level = o.Compress, o.Level
	spec.Print.Format.Colors = o.palette(env)
	spec.Program, err = o.Compile(env, o.Program)
	if err != nil {
		return spec, err
	}
	for _, tee := range o.Tees {
		program, err := o.Compile(env, Source{Text: tee.Program})
		if bad := (*jq.CompileError)(nil); errors.As(err, &bad) {
			return spec, WithAdvice(bad, "in the program of --tee PROGRAM OUT, where OUT is "+tee.Output)
		} else if err != nil {
			return spec, err
		}
		spec.Tees = append(spec.Tees, job.Tee{Program: program, Output: output(env, tee.Output)})
	}
	if o.Rejects != "" {
		spec.Rejects = &job.Rejects{Output: output(env, o.Rejects), Max: -1}
		if o.MaxRejects != nil {
			spec.Rejects.Max = *o.MaxRejects
		}
	}
	if o.Resume {
		spec.Fingerprint = o.fingerprint(spec)
	}
	err = o.readKeys(&spec)
	return spec, err
}

// check refuses the mistakes that a job.Spec cannot show.
func (o *Options) check(env *Env) error {
	binary := len(o.Recipients) > 0 || isStandard(o.Output) && o.Compress != "" && o.Compress != "none"
	switch {
	case o.MaxRejects != nil && o.Rejects == "":
		return Usagef("--max-rejects needs --rejects OUT")
	case o.stdoutUses() > 1:
		return Usagef("only one output can go to standard output; name the others, the main one with -o")
	case binary && o.stdoutUses() > 0 && isTerminal(env.Stdout):
		return Usagef("compressed or encrypted output is not for a terminal; use -o OUT or a pipe")
	}
	return nil
}

func isStandard(name string) bool { return name == "" || name == "-" }

// outputNames returns the name of every output, the main one first, with "-" for standard output.
func (o *Options) outputNames() []string {
	names := []string{cmp.Or(o.Output, "-")}
	for _, tee := range o.Tees {
		names = append(names, tee.Output)
	}
	if o.Rejects != "" {
		names = append(names, o.Rejects)
	}
	return names
}

func (o *Options) stdoutUses() int {
	return len(slices.DeleteFunc(o.outputNames(), func(name string) bool { return name != "-" }))
}

func (o *Options) readsStdin() bool { return len(o.Inputs) == 0 || slices.Contains(o.Inputs, "-") }

func (o *Options) inputs(env *Env) []job.Input {
	stdin := job.Input{Name: stdinName, Reader: env.Stdin}
	if len(o.Inputs) == 0 {
		return []job.Input{stdin}
	}
	inputs := make([]job.Input, len(o.Inputs))
	for i, name := range o.Inputs {
		inputs[i] = job.Input{Name: name}
		if name == "-" {
			inputs[i] = stdin
		}
	}
	return inputs
}

func output(env *Env, name string) job.Output {
	if isStandard(name) {
		return job.Output{Name: stdoutName, Writer: env.Stdout}
	}
	return job.Output{Name: name}
}

// palette follows jq: -M beats -C, which beats NO_COLOR, and a bad JQ_COLORS is only a warning.
func (o *Options) palette(env *Env) *value.Palette {
	byDefault := isStandard(o.Output) && env.Getenv("NO_COLOR") == "" && env.understandsEscapes(env.Stdout)
	if o.monochrome || !o.color && !byDefault {
		return nil
	}
	palette, err := value.NewPalette(env.Getenv("JQ_COLORS"))
	if err != nil {
		env.Notef("JQ_COLORS is ignored: %v", err)
		palette, _ = value.NewPalette("") // the defaults are valid
	}
	return palette
}

func (o *Options) readKeys(spec *job.Spec) (err error) {
	spec.Recipients, err = codec.ReadRecipients(o.Recipients)
	if err != nil {
		return fmt.Errorf("--encrypt-to: %w", err)
	}
	spec.Read.Identities, err = codec.ReadIdentities(o.Identities)
	if err != nil {
		return fmt.Errorf("--identity: %w", err)
	}
	return nil
}

// fingerprint is stored in journals, so what it covers and how must stay as it is.
func (o *Options) fingerprint(spec job.Spec) string {
	h := sha256.New()
	program := func(text string, p *jq.Program) {
		field(h, "program", text)
		for _, dependency := range p.Dependencies() {
			field(h, "dependency", dependency)
		}
	}
	program(o.Program.Text, spec.Program)
	for i, tee := range o.Tees {
		program(tee.Program, spec.Tees[i].Program)
	}
	field(h, "named", string(value.AppendJSON(nil, value.ObjectOf(o.Named...))))
	field(h, "positional", string(value.AppendJSON(nil, value.ArrayOf(o.Positional))))
	return fmt.Sprintf("%x", h.Sum(nil))
}

func field(w io.Writer, name, text string) { fmt.Fprintf(w, "%s %d %s\n", name, len(text), text) }
