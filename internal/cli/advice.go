package cli

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/internal/store"
)

// advise says what a failure of the job d left behind, and what may help.
func advise(d *job.Definition, err error, result job.Result) []string {
	var advice []string
	bad, isRecord := errors.AsType[*fault.RecordError](err)
	posts := slices.ContainsFunc(d.OutputNames(), func(name string) bool { return store.KindOf(name) == store.HTTP })
	switch {
	case result.Resumable && posts && (!isRecord || !bad.OverLimit):
		advice = append(advice, "the same command continues from the last checkpoint")
	case result.Resumable && isRecord && bad.OverLimit:
		advice = append(advice, "nothing was published; with a higher --max-rejects, the command continues from the last checkpoint")
	case result.Resumable:
		advice = append(advice, "nothing was published; the same command continues from the last checkpoint")
	case errors.As(err, new(*fault.UsageError)):
	case d.Follow && (d.Position != "" || isPublished(d.OutputNames()[0])):
		return followAdvice(d, err)
	case d.Every > 0 && slices.ContainsFunc(d.OutputNames(), isPublished):
		advice = append(advice, "what was committed before the failure stays")
	case errors.As(err, new(*fault.OutputError)) && !isBrokenPipe(err):
		// It may have struck between one rename and the next.
	case slices.ContainsFunc(d.OutputNames(), isPublished) && !posts:
		advice = append(advice, "nothing was published")
	}
	remedy := Remedy(d, err)
	switch {
	case remedy == "":
	case len(advice) == 1 && !result.Resumable:
		advice[0] += "; " + remedy
	default:
		advice = slices.Insert(advice, 0, remedy) // next to the record that it speaks of
	}
	return advice
}

// followAdvice is advise for a run that keeps its position.
func followAdvice(d *job.Definition, err error) (advice []string) {
	if remedy := Remedy(d, err); remedy != "" {
		advice = append(advice, remedy)
	}
	return append(advice, "the next run continues from the last commit, even with other flags or a mended program")
}

// isPublished tells an output that appears at the end from one that is written in place.
func isPublished(name string) bool {
	target, err := disk.Resolve(name) // fails for an s3:// name
	return name != "-" && store.KindOf(name) != store.HTTP && (err != nil || !target.InPlace)
}

// Remedy returns the flag that would get the job d past a failure, as a line of advice, or "".
func Remedy(d *job.Definition, err error) string {
	if bad, ok := errors.AsType[*fault.RecordError](err); ok {
		return recordRemedy(d, bad)
	}
	switch {
	case errors.As(err, new(*spool.Error)):
		return "--spool-dir DIR chooses another disk for the spool"
	case errors.Is(err, store.ErrNoCredentials):
		return "--no-sign-request reads a public bucket without credentials"
	}
	return ""
}

func recordRemedy(d *job.Definition, bad *fault.RecordError) string {
	runsOnce := d.NullInput || d.Slurp
	readsPlainly := d.Each == "" && !runsOnce && !d.RawInput && !d.Stream
	switch {
	case bad.OverLimit:
		return "that is one bad record more than --max-rejects allows"
	case bad.Cause == fault.CauseNotUTF8:
		return "name the input's encoding with --encoding, such as latin1; --encoding utf-8 replaces bad bytes"
	case bad.Cause == fault.CauseTooLarge && d.Each == "" && !d.RawInput:
		return "--each PATH streams the elements of a large array; --max-record SIZE raises the limit"
	case bad.Cause == fault.CauseTooLarge || bad.Cause == fault.CauseLongRow:
		return "--max-record SIZE raises the limit"
	case bad.Cause == fault.CauseNoArray:
		return "--each takes the path of an array, such as . or .features; --rejects FILE keeps values that lack it and goes on"
	case bad.Cause == fault.CauseSequence:
		return "--seq reads json-seq"
	case bad.Cause == fault.CauseSyntax && bad.Line == 1 && d.From == "" && looksLikeHeader(bad.Record):
		return "if the input is a table, --from csv or --from tsv reads it"
	case bad.Cause == fault.CauseSyntax && bad.Line == 1 && looksLikeText(bad.Record):
		return "if the input is lines of text, -R reads each as a string"
	case bad.Cause == fault.CauseProgram && bad.Line == 1 && bytes.HasPrefix(bad.Record, []byte("[")) && readsPlainly:
		return "if the input is one array of records, --each . runs the program on each of them"
	case d.Rejects != "" || bad.Cause == fault.CauseTable || bad.Between || d.Stream || bad.File == "" || bad.Cause == fault.CauseProgram && runsOnce:
		return ""
	}
	if d.Periodic() {
		return "--rejects DIR/ keeps bad records and goes on"
	}
	return "--rejects FILE keeps bad records and goes on"
}

func looksLikeText(line []byte) bool {
	return len(line) > 0 && line[0] != '{' && (line[0] != '[' || !bytes.ContainsAny(line, `{"`))
}

// looksLikeHeader reports whether a line is names between separators. A line of a log may have commas too,
// but between them it has a time or a sentence.
func looksLikeHeader(line []byte) bool {
	const mostWords = 3
	cells := bytes.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(",;\t|", r) })
	isProse := func(cell []byte) bool { return len(bytes.Fields(cell)) > mostWords || bytes.ContainsAny(cell, ":{[") }
	return len(cells) > 1 && !slices.ContainsFunc(cells, isProse)
}

// compile compiles the programs of d with the environment and modules open to them.
func compile(env *Env, d job.Definition) (job.Job, error) {
	compiled, err := job.Compile(d, job.Access{Env: env.Environ, Modules: true})
	return compiled, withCompileAdvice(&d, err)
}

// withCompileAdvice returns any other error, or nil, as it is.
func withCompileAdvice(d *job.Definition, err error) error {
	if tee, ok := errors.AsType[*job.TeeError](err); ok {
		return WithAdvice(err, "in the program of --tee PROGRAM OUT, where OUT is "+tee.Output)
	}
	if errors.As(err, new(*jq.CompileError)) && isFile(d.Program) {
		return WithAdvice(err, d.Program+" is a file: -f reads a program from one, and inputs come after the program")
	}
	return err
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}
