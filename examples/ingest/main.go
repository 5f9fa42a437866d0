// Ingest takes events over HTTP, validates them, and passes them to a store in batches, at a limited
// rate of calls. A slow store slows the uploads. When interrupted, it stores every event that it has
// acknowledged before it exits; until then, those events are only in memory.
//
//	go run ./examples/ingest http://127.0.0.1:8080/bulk      # any URL that takes a POST of NDJSON
//	curl --data-binary '{"id":1,"kind":"click"}' 127.0.0.1:3000/events
package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/weir-streams/weir/stream"
)

// queueMark is how many events may wait for the store before the uploads have to.
const queueMark = 1000

var errStopping = errors.New("the service is stopping")

// serve runs until ctx is cancelled or the store fails. Nil means that all it acknowledged is stored.
func serve(ctx context.Context, l net.Listener, store stream.Sink[event]) error {
	// The queue outlives ctx, since it has to be emptied after it.
	queue := stream.NewWritable(context.WithoutCancel(ctx), store, stream.Options[event]{HighWaterMark: new(queueMark)})

	uploads, stopUploads := context.WithCancelCause(context.Background())
	mux := http.NewServeMux()
	mux.Handle("POST /events", receiver{queue})
	server := &http.Server{
		Handler:           mux,
		ReadHeaderTimeout: 10 * time.Second,
		BaseContext:       func(net.Listener) context.Context { return uploads },
	}
	served := make(chan error)
	go func() {
		err := server.Serve(l)
		queue.End(nil) // in case the listener has failed
		served <- err
	}()

	select {
	case <-ctx.Done():
	case <-queue.Done():
	}
	// Handlers may be in Send right now. Each such event is either refused, or queued before the end.
	queue.End(nil)
	stopUploads(errStopping) // or an upload that has gone quiet would hold up the exit
	shutdownErr := server.Shutdown(context.Background())
	serveErr := <-served
	if errors.Is(serveErr, http.ErrServerClosed) {
		serveErr = nil
	}
	return cmp.Or(queue.Wait(), serveErr, shutdownErr)
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: ingest STORE-URL")
	}
	l, err := net.Listen("tcp", "127.0.0.1:3000")
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second interrupt ends the process at once
	client := &http.Client{Timeout: 30 * time.Second}
	err = serve(ctx, l, newStore(client, os.Args[1], 50))
	if err != nil {
		log.Fatal(err)
	}
}
