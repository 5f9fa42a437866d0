package job

import (
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/sink/endpoint"
	"github.com/weir-streams/weir/internal/store"
)

// This file has what a run does for the outputs that are URLs.

func (w *wiring) newEndpoint(t target) (sink.Destination, error) {
	d := &w.job.Definition
	o := endpoint.Options{
		URL: t.name, Printer: t.printer, Compression: t.compression(), BatchSize: d.FileSize, BatchResults: d.FileRecords,
		Fail: w.fail, Store: w.setup.Store, Monitor: w.setup.Monitor,
	}
	if d.Resume {
		// A URL has no place beside it, so the journal lies in the working folder, under a name that no other job has.
		job := sum(func(w io.Writer) { fmt.Fprintf(w, "%q %q %v", t.name, d.Inputs, d.Shard) })
		o.Journal = ".weir-" + job[:12] + ".journal"
	}
	return endpoint.New(o), nil
}

// checkEndpoints refuses what cannot be posted in batches, and a header that would go to more than one host.
func (j *Job) checkEndpoints() error {
	d := &j.Definition
	for _, t := range j.targets() {
		if !t.isService() {
			continue
		}
		elsewhere := func(name string) bool { return store.KindOf(name) == store.HTTP && origin(name) != origin(t.name) }
		name := label(t.name)
		switch {
		case t.role == roleMain && d.To != "" && d.To != format.NameJSON:
			return fault.Usagef("results are posted to %s as NDJSON, so it takes no %v %s", name, option.To, d.To)
		case t.printer.Format.Indent > 0 || t.printer.Format.Tab || t.printer.Format.Lines || t.printer.Join:
			return fault.Usagef("results are posted to %s one a line, so they cannot be indented or joined", name)
		case len(d.Recipients) > 0:
			return fault.Usagef("%v encrypts files, and %s would get its results in the clear", option.Recipients, name)
		case d.SHA256:
			return fault.Usagef("%v is for files, and %s is not one", option.SHA256, name)
		case len(d.Header) > 0 && slices.ContainsFunc(slices.Concat(d.Inputs, d.OutputNames()), elsewhere):
			return fault.Usagef("%v would go both to %s and to another host; join two commands by a pipe, each with its own", option.Header, name)
		}
	}
	return nil
}

// origin returns the scheme and host of a URL, or "" if it is not valid.
func origin(name string) string {
	u, err := url.Parse(name)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Scheme + "://" + u.Host)
}
