package serve

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/source"
	"github.com/weir-streams/weir/stream/httpstream"
)

// A request to /append is done in two runs. One of its own takes the upload through the program, and holds
// the results. The server's one long run then takes those to the dataset, together with those of other requests.

// An appender is that long run, and starts it again whenever it fails.
type appender struct {
	job    job.Job
	posted *source.Posted
	stop   chan struct{}
	done   chan struct{}
}

// DivideJob moves what d says of its dataset to the Definition that writes it.
func DivideJob(d *job.Definition) job.Definition {
	writer := job.Definition{
		Program: ".", Named: d.Named, Positional: d.Positional, Search: d.Search, From: format.NameJSON, MaxRecord: job.MostRecord,
		RawOutput: d.RawOutput, JoinOutput: d.JoinOutput, NULOutput: d.NULOutput, ASCII: d.ASCII, SortKeys: d.SortKeys, Indent: d.Indent, Seq: d.Seq,
		KeepFormulas: d.KeepFormulas, OutSchema: d.OutSchema, Workers: d.Workers, SpoolDir: d.SpoolDir,
		Append: true,
	}
	writer.Output, d.Output = d.Output, ""
	writer.To, d.To = d.To, ""
	writer.Compress, d.Compress = d.Compress, ""
	writer.OutTypes, d.OutTypes = d.OutTypes, nil
	writer.Level, d.Level = d.Level, 0
	writer.Recipients, d.Recipients = d.Recipients, nil
	writer.PartitionBy, d.PartitionBy = d.PartitionBy, ""
	writer.MaxPartitions, d.MaxPartitions = d.MaxPartitions, 0
	writer.FileSize, d.FileSize = d.FileSize, 0
	writer.FileRecords, d.FileRecords = d.FileRecords, 0
	writer.Every, d.Every = max(d.Every, time.Nanosecond), 0
	return writer
}

// startAppender blocks until the dataset is open, or returns why it cannot be. The appender must be closed.
func (s *Server) startAppender(ctx context.Context) (*appender, error) {
	a := &appender{job: *s.config.Writer, posted: source.NewPosted(), stop: make(chan struct{}), done: make(chan struct{})}
	opened := make(chan error, 1)
	var first sync.Once
	a.posted.Gather, a.posted.Stop = a.job.Definition.Every, a.stop
	a.posted.Ready = func() { first.Do(func() { opened <- nil }) }
	note := func(text string) { s.config.Log.Warn("dataset", "text", clip(text)) }
	go func() {
		defer close(a.done)
		for again := true; again; again = a.posted.Wait(context.Background()) {
			_, err := a.job.Run(ctx, job.Setup{Posted: a.posted, Memory: s.memory, Tapes: s.tapes, Warn: note})
			first.Do(func() { opened <- err })
			a.posted.Fail(err)
		}
	}()
	if err := <-opened; err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

// close lets go of the dataset, once no request is running.
func (a *appender) close() {
	close(a.stop)
	<-a.done
}

// appendResults runs j on an upload, and answers when its results have been committed to the dataset.
func (s *Server) appendResults(x *exchange, j job.Job, setup job.Setup, w *httpstream.Response, r *httpstream.Request) (err error) {
	held := s.appender.job.NewSpool(setup)
	defer held.Close()
	results := held.NewBuffer()
	defer results.Close()

	d := &j.Definition // the results go on as plain NDJSON
	d.To, d.RawOutput, d.JoinOutput, d.NULOutput, d.Indent = "", false, false, false, nil
	setup.Writers[outputName] = results
	x.result, err = j.Run(r.Context(), setup)
	if err == nil {
		err = drain(r.Body)
	}
	if err == nil && results.Size() > 0 {
		err = s.appender.posted.Add(results.Reader())
	}
	if err != nil {
		return err
	}
	w.Header.Set("Content-Type", "application/json")
	_, err = fmt.Fprintf(w.Body, "{\"records\":%d,\"results\":%d}\n", x.result.Records, x.result.Output.Records)
	return err
}
