// Package demo is the tour behind `weir demo`: one embedded page, and the routes that feed it by
// running package stream. Nothing that the page shows is canned.
package demo

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"time"

	"github.com/weir-streams/weir/stream"
	"github.com/weir-streams/weir/stream/httpstream"
)

//go:embed page
var files embed.FS

// patience is how long a client may keep a route waiting.
const patience = 30 * time.Second

// Serve blocks while it serves the tour on l. When ctx is cancelled it cuts the responses that are
// under way, closes l and returns nil.
func Serve(ctx context.Context, l net.Listener) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	server := &http.Server{
		Handler: newHandler(), ReadHeaderTimeout: patience, IdleTimeout: patience,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	stopped := make(chan struct{})
	context.AfterFunc(ctx, func() {
		defer close(stopped)
		// Every handler stops with ctx. The limit is for a browser's spare, silent connections.
		brief, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
		defer cancel()
		_ = server.Shutdown(brief)
		_ = server.Close()
	})
	err := server.Serve(l)
	cancel()
	<-stopped
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func newHandler() http.Handler {
	page, _ := fs.Sub(files, "page") // fails only for a malformed name
	dams := &dams{open: map[string]*dam{}}
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(page))
	for route, whole := range map[string]bool{"GET /river": false, "GET /checkpoint": true} {
		mux.Handle(route, send(words(), "text/plain; charset=utf-8", whole))
		mux.Handle(route+"/picture", send(picture, "image/x-portable-pixmap", whole))
	}
	mux.HandleFunc("GET /traces", serveTraces)
	mux.HandleFunc("GET /dam", dams.watch)
	mux.HandleFunc("PUT /dam/{id}", dams.adjust)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'")
		w.Header().Set("Cache-Control", "no-store")
		if r.URL.Path == "/" { // a browser keeps no page for its Back button that it may not store
			w.Header().Set("Cache-Control", "no-cache")
		}
		// A browser that sniffs holds the first kilobyte back, which would turn a river into a checkpoint.
		w.Header().Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, r)
	})
}

// send serves source. Whole is all that differs between a river and a checkpoint.
func send(source stream.Stream[[]byte], contentType string, whole bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		options := httpstream.Options{Whole: whole, IdleTimeout: patience}
		err := httpstream.Serve(w, r, options, func(w *httpstream.Response, r *httpstream.Request) error {
			w.Header.Set("Content-Type", contentType)
			return stream.Pipe(r.Context(), source, w.Writable)
		})
		if err != nil && !errors.Is(err, httpstream.ErrCut) {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}
}

// words takes 400 ms to think of each line.
func words() stream.Stream[[]byte] {
	lines := []string{"One\n", "Two\n", "Three\n", "Four\n"}
	return func(ctx context.Context, emit func([]byte) error) error {
		return paced(ctx, len(lines), 400*time.Millisecond, func(i int) error { return emit([]byte(lines[i])) })
	}
}

// paced calls step n times, each after one more period.
func paced(ctx context.Context, n int, period time.Duration, step func(i int) error) error {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for i := range n {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if err := step(i); err != nil {
			return err
		}
	}
	return nil
}
