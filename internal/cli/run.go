package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store"
)

// mainJob is weir without a subcommand.
type mainJob struct{ Options }

func (j *mainJob) Run(ctx context.Context, env *Env, operands []string) error {
	// As in jq, "... | weir" prints its input.
	if len(operands) == 0 && !j.fromFile && (!isTerminal(env.Stdin) || !isTerminal(env.Stdout)) {
		operands = []string{"."}
	}
	if err := j.Load(operands); err != nil {
		return err
	}
	spec, err := j.Spec(env)
	if err != nil {
		return err
	}
	var statsStore store.Store
	defer statsStore.Close()
	stats, err := j.createStats(ctx, env, &statsStore)
	if err != nil {
		return err
	}

	spec.Monitor = new(job.Monitor)
	display := j.StartDisplay(env, spec.Monitor.Progress)
	spec.Stderr = display.Share(spec.Stderr)
	for _, out := range outputsOf(&spec) {
		if out.Writer == nil {
			continue
		}
		out.Writer = abandonable(ctx, env.Stdout)
		if isTerminal(env.Stdout) {
			out.Writer = display.Share(out.Writer)
		}
	}
	result, err := job.Run(ctx, spec)
	display.Stop(err == nil)

	if err == nil {
		j.summarize(env, result)
		err = j.verdict(result)
	} else {
		err = WithAdvice(err, j.advise(err, result)...)
	}
	if statsErr := stats.write(result, &display.meter, statusOf(err)); statsErr != nil {
		env.report(err)
		return statsErr
	}
	return err
}

func outputsOf(spec *job.Spec) []*job.Output {
	outputs := []*job.Output{&spec.Output}
	for i := range spec.Tees {
		outputs = append(outputs, &spec.Tees[i].Output)
	}
	if spec.Rejects != nil {
		outputs = append(outputs, &spec.Rejects.Output)
	}
	return outputs
}

func resultsOf(result job.Result) []job.OutputResult {
	results := append([]job.OutputResult{result.Output}, result.Tees...)
	if result.RejectsOutput != nil {
		results = append(results, *result.RejectsOutput)
	}
	return results
}

// summarize says what a user must not miss about a run that succeeded, even under --quiet.
func (j *mainJob) summarize(env *Env, result job.Result) {
	if result.Rejects > 0 {
		env.Notef("%s of %s rejected; see %s", humanize.Comma(result.Rejects), count(result.Records, "record"), result.RejectsOutput.Name)
	}
	for _, out := range resultsOf(result) {
		if j.SHA256 && out.DigestFile == "" { // it was written in place
			fmt.Fprintf(env.Stderr, "%s  %s\n", out.SHA256, harmless(strings.Replace(out.Name, stdoutName, "-", 1), messageLimit))
		}
	}
}

// verdict applies -e.
func (j *mainJob) verdict(result job.Result) error {
	switch {
	case !j.ExitStatus || result.Halted || result.Last == job.LastTruthy:
		return nil
	case result.Last == job.LastFalsy:
		return exitStatus(statusFalsy)
	}
	return exitStatus(statusNoOutput)
}

// advise says what a failure left behind, and what may help.
func (j *mainJob) advise(err error, result job.Result) []string {
	var advice []string
	bad, isRecord := errors.AsType[*job.RecordError](err)
	switch {
	case result.Resumable && isRecord && bad.OverLimit:
		advice = append(advice, "nothing was published; with a higher --max-rejects, the command continues from the last checkpoint")
	case result.Resumable:
		advice = append(advice, "nothing was published; the same command continues from the last checkpoint")
	case errors.As(err, new(*job.UsageError)):
	case errors.As(err, new(*job.OutputError)) && !isBrokenPipe(err):
		// It may have struck between one rename and the next.
	case slices.ContainsFunc(j.outputNames(), isPublished):
		advice = append(advice, "nothing was published")
	}
	if isRecord {
		if remedy := j.Remedy(bad); remedy != "" && len(advice) == 1 && !result.Resumable {
			advice[0] += "; " + remedy
		} else if remedy != "" {
			advice = slices.Insert(advice, 0, remedy) // next to the record that it speaks of
		}
	}
	return advice
}

// isPublished tells an output that appears at the end from one that is written in place.
func isPublished(name string) bool {
	target, err := disk.Resolve(name) // fails for an s3:// name
	return name != "-" && (err != nil || !target.InPlace)
}

// Remedy returns the flag that would get a run past a bad record, as a line of advice, or "".
func (o *Options) Remedy(bad *job.RecordError) string {
	switch {
	case bad.OverLimit:
		return "that is one bad record more than --max-rejects allows"
	case bad.Cause == job.CauseNotUTF8:
		return "name the input's encoding with --encoding, such as latin1; --encoding utf-8 replaces bad bytes"
	case bad.Cause == job.CauseTooLarge && o.Read.Each == "" && !o.Read.Raw:
		return "--each PATH streams the elements of a large array; --max-record SIZE raises the limit"
	case bad.Cause == job.CauseTooLarge:
		return "--max-record SIZE raises the limit"
	case bad.Cause == job.CauseNoArray:
		return "--each takes the path of an array, such as . or .features"
	case bad.Cause == job.CauseProgram && bad.Line == 1 && bytes.HasPrefix(bad.Record, []byte("[")) && o.readsPlainly():
		return "if the input is one array of records, --each . runs the program on each of them"
	case o.Rejects != "" || bad.Between || o.Read.Stream || bad.File == "" || bad.Cause == job.CauseProgram && (o.Read.Null || o.Read.Slurp):
		return ""
	}
	return "--rejects FILE keeps bad records and goes on"
}

// readsPlainly reports whether the program runs on each value of the input, as it stands.
func (o *Options) readsPlainly() bool {
	return o.Read.Each == "" && !o.Read.Null && !o.Read.Slurp && !o.Read.Raw && !o.Read.Stream
}
