// Package endpoint is the destination that posts results to a URL, in order and in batches.
//
// What has been posted cannot be taken back, and a request whose answer is lost is sent again. So an
// endpoint gets each result at least once: a position moves only after the server has taken all before it.
package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/store/remote"
)

const (
	defaultBatchSize = 1 << 20
	// patience is how long a result waits for its batch to fill.
	patience = time.Second
	// longestAnswer bounds what is read of an answer. Elasticsearch has an item in it for each result.
	longestAnswer = 64 << 20
)

// Options describe an Endpoint. URL, Fail, Store and Monitor are required.
type Options struct {
	URL         string
	Printer     format.Printer
	Compression codec.Compression

	BatchSize    int64 // bytes before compression; 0 is 1 MiB
	BatchResults int64 // 0 is no limit

	Journal string // where a run that resumes keeps its journal
	// Fail ends the run. It is given the error of a request that was made while the input was idle, since
	// the next call, which reports that too, may be long in coming.
	Fail    func(error)
	Store   *store.Store
	Monitor *progress.Monitor
}

// An Endpoint is a sink.Resumable. It has nothing to publish, so it is its own sink.Txn.
type Endpoint struct {
	options Options
	header  http.Header
	ctx     context.Context //nolint:containedctx // that of Recover governs all later calls
	cancel  context.CancelFunc

	// mu is held while a batch is posted, by the caller or by the timer.
	mu      sync.Mutex
	timer   *time.Timer // runs while results are waiting
	waiting batch
	packed  bytes.Buffer
	packer  *codec.Writer
	err     error // the first, after which nothing is posted

	results, stored atomic.Int64 // given to the Endpoint, and bytes that the server has taken
}

// New returns an Endpoint.
func New(o Options) *Endpoint {
	o.BatchSize, o.BatchResults = cmp.Or(o.BatchSize, defaultBatchSize), cmp.Or(o.BatchResults, math.MaxInt64)
	e := &Endpoint{options: o, header: http.Header{"Content-Type": {"application/x-ndjson"}}, cancel: func() {}}
	if o.Printer.Text() {
		e.header.Set("Content-Type", "text/plain; charset=utf-8")
	}
	if o.Compression.Format != codec.None {
		e.header.Set("Content-Encoding", string(o.Compression.Format))
		e.packer = o.Compression.NewWriter(&e.packed, codec.State{})
	}
	return e
}

// NewEncoder implements sink.Encoding.
func (e *Endpoint) NewEncoder(context.Context) format.Encoder { return framer{&e.options.Printer} }

// NewPacker implements sink.Encoding. A batch is compressed when it is posted, since it may have to be halved.
func (e *Endpoint) NewPacker(sink.Compressors) sink.Packer {
	return func(*sink.Chunk) error { return nil }
}

// Costly implements sink.Encoding.
func (e *Endpoint) Costly() bool { return false }

// Recover implements sink.Destination.
func (e *Endpoint) Recover(ctx context.Context) (progress.Position, error) {
	e.ctx, e.cancel = context.WithCancel(ctx)
	return progress.Position{}, nil
}

// Begin implements sink.Destination.
func (e *Endpoint) Begin() (sink.Txn, error) { return e, nil }

// Write implements sink.Txn. It posts every batch that is full, and leaves the rest to the timer.
func (e *Endpoint) Write(c *sink.Chunk) error {
	e.results.Add(c.Values)
	e.options.Monitor.Writing.Enter()
	defer e.options.Monitor.Writing.Leave()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.waiting.add(c.Text)
	for e.err == nil && e.waiting.fills(e.options.BatchSize, e.options.BatchResults) {
		e.postNext()
	}
	if e.timer == nil && len(e.waiting.ends) > 0 {
		e.timer = time.AfterFunc(patience, e.postWhenDue)
	}
	return e.err
}

// postWhenDue is the timer's function.
func (e *Endpoint) postWhenDue() {
	if err := e.postAll(); err != nil {
		e.options.Fail(fault.Output(e.Result().Name, err))
	}
}

// postAll posts what is waiting.
func (e *Endpoint) postAll() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	for e.err == nil && len(e.waiting.ends) > 0 {
		e.postNext()
	}
	return e.err
}

// postNext posts one batch. If the server finds it too large, that halves the size of all that follow.
func (e *Endpoint) postNext() {
	if e.timer != nil {
		e.timer.Stop()
		e.timer = nil
	}
	results := e.waiting.cut(e.options.BatchSize, e.options.BatchResults)
	text := e.waiting.first(results)
	switch err := e.post(text); {
	case errors.Is(err, store.ErrTooLarge) && results > 1:
		e.options.BatchSize = int64(len(text)+1) / 2
	case err != nil:
		e.err = err
	default:
		e.waiting.drop(results)
	}
}

func (e *Endpoint) post(body []byte) error {
	if e.packer != nil {
		e.packed.Reset()
		e.packer.Reset(&e.packed, codec.State{})
		if _, err := e.packer.Write(body); err != nil {
			return err
		}
		if err := e.packer.Finish(); err != nil {
			return err
		}
		body = e.packed.Bytes()
	}
	// The transport may still be reading a body after its answer has come, so it gets one of its own.
	if err := e.options.Store.Post(e.ctx, e.options.URL, e.header, bytes.Clone(body), judgeAnswer); err != nil {
		return err
	}
	e.stored.Add(int64(len(body)))
	e.options.Monitor.Written.Add(int64(len(body)))
	return nil
}

// judgeAnswer refuses the success by which a bulk API, such as that of Elasticsearch, says that it has
// dropped some of the results.
func judgeAnswer(body io.Reader) error {
	text, err := io.ReadAll(io.LimitReader(body, longestAnswer))
	if err != nil {
		return err
	}
	answer := json.NewDecoder(bytes.NewReader(text))
	if start, _ := answer.Token(); start != json.Delim('{') {
		return nil
	}
	for answer.More() {
		var member json.RawMessage
		name, _ := answer.Token()
		if answer.Decode(&member) != nil {
			return nil //nolint:nilerr // an answer that is not JSON reports nothing
		}
		if name == "errors" && string(member) == "true" {
			return remote.Final(errors.New(`the server took the request, but answered "errors": true, so it has dropped some results`))
		}
	}
	return nil
}

// Flush implements sink.Txn. It is called whenever the input pauses, which is too often for a request.
func (e *Endpoint) Flush() error { return nil }

// Prepare implements sink.Txn.
func (e *Endpoint) Prepare(progress.Position) (progress.Output, error) {
	err := e.postAll()
	result := e.Result()
	return progress.Output{Name: result.Name, Size: result.Size, Records: result.Records}, err
}

// Commit implements sink.Txn.
func (e *Endpoint) Commit() error { return nil }

// Abort implements sink.Txn. Like a writer, the endpoint gets all that came before the run's failure.
func (e *Endpoint) Abort() error { return e.postAll() }

// Close implements sink.Destination. It ends a request that the timer has begun, and waits for it.
func (e *Endpoint) Close() error {
	e.cancel()
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.timer != nil {
		e.timer.Stop()
	}
	e.waiting = batch{}
	return nil
}

// Result implements sink.Destination.
func (e *Endpoint) Result() sink.Result {
	return sink.Result{Name: store.Display(e.options.URL), Size: e.stored.Load(), Records: e.results.Load()}
}

// Present implements sink.Forgetful.
func (e *Endpoint) Present() bool { return true }

// JournalName implements sink.Resumable.
func (e *Endpoint) JournalName() string { return e.options.Journal }

// WantsCheckpoint implements sink.Resumable.
func (e *Endpoint) WantsCheckpoint() bool { return true }

// Verify implements sink.Resumable.
func (e *Endpoint) Verify(progress.Output, bool) error { return nil }

// Resume implements sink.Resumable.
func (e *Endpoint) Resume(saved progress.Output) (sink.Txn, error) {
	e.results.Store(saved.Records)
	e.stored.Store(saved.Size)
	e.options.Monitor.Written.Add(saved.Size)
	return e, nil
}
