package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strconv"

	"github.com/weir-streams/weir/stream"
)

// The sizes of a trace, in bytes.
const (
	DefaultChunk = 8 << 10
	DefaultMark  = 16 << 10
	MaxSize      = 1 << 20
)

const chunks = 8

// A trace is what one Readable did with one kind of consumer.
type trace struct {
	Consumer string `json:"consumer"`
	Steps    []step `json:"steps"`
}

// A step is one call, and how things stood after it. Chunks are numbered from 1.
type step struct {
	Call     string       `json:"call"`
	Result   string       `json:"result"` // what the call returned, where that matters
	Queue    []int        `json:"queue"`
	Consumed []int        `json:"consumed"`
	Socket   string       `json:"socket"`
	State    stream.State `json:"state"`
	Flow     string       `json:"flow"` // State.Flow in words
	Why      string       `json:"why"`
}

// What the producer does with its socket.
const (
	socketRead    = "read"
	socketStopped = "stopped"
	socketClosed  = "closed"
)

// A recorder is a well-behaved producer whose socket always has the next chunk ready. It calls a
// real Readable, from one goroutine so that a trace is the same each time, and notes the answers.
type recorder struct {
	chunk      int
	r          *stream.Readable[[]byte]
	pushed     int
	consumed   []int
	socket     string
	calledFill bool // since the last step
	steps      []step
}

func record(chunk, mark int) []trace {
	play := func(script func(*recorder)) []step {
		rec := &recorder{chunk: chunk, socket: socketRead, consumed: []int{}}
		rec.r = stream.NewReadable(stream.Options[[]byte]{HighWaterMark: &mark, Fill: rec.fill})
		defer rec.r.Destroy(nil)
		rec.note("NewReadable", "", fmt.Sprintf("%d chunks of %s wait in the socket. The queue is empty, and its mark is %s.", chunks, size(chunk), size(mark)))
		script(rec)
		return rec.steps
	}
	return []trace{
		{"No consumer", play((*recorder).unread)},
		{"Data listener", play((*recorder).listen)},
		{"Slow iterator", play((*recorder).iterate)},
		{"Read and Ready", play((*recorder).read)},
	}
}

func (rec *recorder) unread() {
	rec.produce()
	rec.note("wait", "", explainNeglect(rec.r.State()))
}

func (rec *recorder) listen() {
	rec.r.OnData(rec.consume)
	rec.note("OnData", "", "A listener is attached, so the stream flows: a chunk will not wait in the queue.")
	rec.produce()
}

// iterate has the slowest consumer there is: it moves only when the producer cannot.
func (rec *recorder) iterate() {
	next, stop := iter.Pull2(rec.r.All(context.Background()))
	defer stop()
	for rec.produce(); !rec.r.State().Destroyed; rec.produce() {
		if state := rec.r.State(); state.Items == 0 && !state.Ended {
			rec.r.Ready() // asks as a blocked iterator does, without blocking
			rec.note("wait", "", "The loop waits for a chunk. "+explainAsking(rec.calledFill))
			continue
		}
		chunk, _, ok := next()
		if !ok {
			rec.note("next", "", "The queue is empty and the producer has ended, so the loop is over.")
			return
		}
		rec.consume(chunk)
		rec.note("next", "", fmt.Sprintf("The loop takes chunk %d. %s", chunk[0], explainTake(rec.calledFill, rec.r.State())))
	}
}

// read has a consumer that takes all there is, and then waits. The producer moves only while it waits.
func (rec *recorder) read() {
	for {
		chunk, err := rec.r.Read()
		switch {
		case err == nil:
			rec.consume(chunk)
			why := fmt.Sprintf("Read takes chunk %d. %s", chunk[0], explainTake(rec.calledFill, rec.r.State()))
			rec.note("Read", fmt.Sprintf("chunk %d", chunk[0]), why)
		case errors.Is(err, stream.ErrNotYet):
			rec.note("Read", "ErrNotYet", "The queue is empty, and Read never waits. "+explainAsking(rec.calledFill))
			ready := rec.r.Ready()
			rec.note("Ready", "a channel", "The channel will close when Read has something to return. The consumer waits on it, and the producer has its turn.")
			rec.produce()
			<-ready
			rec.note("<-ready", "", "The channel has closed, so the consumer wakes and reads again.")
		default:
			rec.note("Read", err.Error(), "The queue is empty and the producer has ended, so Read reports the end.")
			return
		}
	}
}

func (rec *recorder) consume(chunk []byte) { rec.consumed = append(rec.consumed, int(chunk[0])) }

func (rec *recorder) fill() { rec.socket, rec.calledFill = socketRead, true }

// produce pushes until it is told to stop or the socket is empty.
func (rec *recorder) produce() {
	for rec.socket == socketRead && rec.pushed < chunks {
		rec.pushed++
		more := rec.r.Push(bytes.Repeat([]byte{byte(rec.pushed)}, rec.chunk))
		if !more {
			rec.socket = socketStopped
		}
		rec.note(fmt.Sprintf("Push(%d)", rec.pushed), strconv.FormatBool(more), explainPush(rec.pushed, more, rec.r.State()))
	}
	if rec.socket != socketRead {
		return
	}
	rec.socket = socketClosed
	rec.r.End(nil)
	rec.note("End", "", explainEnd(rec.r.State()))
}

func (rec *recorder) note(call, result, why string) {
	state := rec.r.State()
	queue := make([]int, state.Items)
	for i := range queue {
		queue[i] = rec.pushed - state.Items + 1 + i
	}
	rec.steps = append(rec.steps, step{
		Call: call, Result: result, Queue: queue, Consumed: slices.Clone(rec.consumed),
		Socket: rec.socket, State: state, Flow: state.Flow.String(), Why: why,
	})
	rec.calledFill = false
}

func serveTraces(w http.ResponseWriter, r *http.Request) {
	chunk, err := number(r, "chunk", DefaultChunk, 1, MaxSize)
	var mark int
	if err == nil {
		mark, err = number(r, "mark", DefaultMark, 0, MaxSize)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(record(chunk, mark)) // fails only if the client has gone
}

// number reads a parameter of the query.
func number(r *http.Request, name string, absent, low, high int) (int, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return absent, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < low || n > high {
		return 0, fmt.Errorf("%s must be a whole number from %d to %d", name, low, high)
	}
	return n, nil
}
