// Package serve puts a job behind HTTP. Each request is one job.Run of the same compiled program,
// with the upload as its input and the response as its output.
package serve

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/spool"
)

// The limits that hold where Config has a zero.
const (
	defaultMaxRequests = 256
	defaultMaxWindow   = 8 << 20 // what RFC 9659 lets a zstd content coding ask for
	defaultMaxSpool    = 1 << 30
	defaultIdleTimeout = time.Minute
	defaultGrace       = 25 * time.Second // within the 30 s after which Kubernetes kills
)

const (
	headerTimeout = 10 * time.Second
	// lastWords is how long requests that outlast the grace get to say so.
	lastWords = time.Second
	// sharedTapes bounds the tapes of long records, in bytes, over all requests.
	sharedTapes = 128 << 20
)

// A Config describes a server. Job and Log are required.
type Config struct {
	// Job is what every request runs. It names no input or output, and its Memory is for all
	// requests together. Checkpoints are held in its SpoolDir.
	Job job.Job
	// Writer, if set, takes the results of /append to a dataset. DivideJob gives its Definition.
	Writer *job.Job

	Token string      // if set, the bearer token of every route but /healthz
	TLS   *tls.Config // nil: plain HTTP
	Log   *slog.Logger

	MaxRequests int           // jobs at once
	MaxSpool    int64         // bytes of one checkpoint's result
	IdleTimeout time.Duration // for a client that neither sends nor reads
	Grace       time.Duration // for running requests, once the server is told to stop
}

// A Server answers on one listener.
type Server struct {
	config   Config
	metrics  *metrics
	memory   *spool.Budget
	tapes    *format.TapeBudget
	appender *appender    // runs Config.Writer, while Serve does
	running  atomic.Int64 // jobs
	handlers sync.RWMutex // each holds it for reading; net/http does not wait for one that has hijacked
}

// New returns a Server, or the error that every request would otherwise meet.
func New(c Config) (*Server, error) {
	c.MaxRequests, c.MaxSpool = cmp.Or(c.MaxRequests, defaultMaxRequests), cmp.Or(c.MaxSpool, defaultMaxSpool)
	c.IdleTimeout, c.Grace = cmp.Or(c.IdleTimeout, defaultIdleTimeout), cmp.Or(c.Grace, defaultGrace)
	d := &c.Job.Definition
	d.MaxWindow = cmp.Or(d.MaxWindow, defaultMaxWindow)
	s := &Server{config: c, metrics: newMetrics(), memory: spool.NewBudget(d.Memory), tapes: format.NewTapeBudget(sharedTapes)}
	probe, err := os.CreateTemp(d.SpoolDir, "weir-spool-")
	if err != nil {
		return nil, fmt.Errorf("cannot spool in %s: %w", cmp.Or(d.SpoolDir, os.TempDir()), errors.Unwrap(err))
	}
	return s, errors.Join(probe.Close(), os.Remove(probe.Name()))
}

var errStopping = errors.New("the server is stopping")

// Serve blocks until ctx is cancelled or l fails. It then closes l and gives running requests the
// grace. If it has to end any, its error says so and wraps the cause of ctx. No handler outlives it.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	work, abort := context.WithCancelCause(context.WithoutCancel(ctx))
	defer abort(nil)
	if s.config.Writer != nil {
		appender, err := s.startAppender(work)
		if err != nil {
			return errors.Join(err, l.Close())
		}
		s.appender = appender
		defer appender.close()
	}
	server := &http.Server{
		Handler:           http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.handle(work, w, r) }),
		TLSConfig:         s.config.TLS,
		BaseContext:       func(net.Listener) context.Context { return work },
		ReadHeaderTimeout: min(headerTimeout, s.config.IdleTimeout), IdleTimeout: s.config.IdleTimeout, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
		// The connection's window covers those of all its streams, so one that is held back stalls no other.
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: 15, MaxReceiveBufferPerStream: 256 << 10, MaxReceiveBufferPerConnection: 15 * 256 << 10,
			WriteByteTimeout: s.config.IdleTimeout,
		},
	}
	accepting, stop := context.WithCancelCause(ctx)
	var accepter sync.WaitGroup
	accepter.Go(func() {
		if s.config.TLS != nil {
			stop(server.ServeTLS(l, "", ""))
		} else {
			stop(server.Serve(l))
		}
	})
	<-accepting.Done()
	var err error
	if ctx.Err() == nil {
		err = context.Cause(accepting)
	}

	s.config.Log.Info("stopping", "running", s.running.Load(), "grace", s.config.Grace)
	_ = shutdown(server, s.config.Grace)
	if n := s.running.Load(); n > 0 {
		err = fmt.Errorf("%w; requests cut after %v: %d", context.Cause(accepting), s.config.Grace, n)
	}
	abort(errStopping)
	if shutdown(server, lastWords) != nil {
		_ = server.Close() // fails only for the listener, which is closed already
	}
	accepter.Wait()
	s.handlers.Lock()
	defer s.handlers.Unlock()
	return err
}

func shutdown(server *http.Server, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return server.Shutdown(ctx)
}
