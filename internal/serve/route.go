package serve

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-streams/weir/internal/job"
)

// An exchange is one request, and what is to be logged of it.
type exchange struct {
	w http.ResponseWriter
	r *http.Request

	route  string // one of a fixed few, for a metric's label
	status int
	cut    bool  // the response began and was not finished
	err    error // why it failed, in full; the client may be told less
	result job.Result
}

// handle serves one request. Work ends when the server gives up on all of them.
func (s *Server) handle(work context.Context, w http.ResponseWriter, r *http.Request) {
	s.handlers.RLock()
	defer s.handlers.RUnlock()
	began := time.Now()
	x := &exchange{w: w, r: r, route: "other", status: http.StatusOK}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if p := s.dispatch(x); p != nil {
		x.refuse(p, s.config.IdleTimeout)
	}
	elapsed := time.Since(began)
	s.metrics.observe(x, elapsed)
	s.log(x, elapsed)
	if x.status != http.StatusOK && x.status != statusClientLeft {
		x.linger(work)
	}
}

// dispatch answers, or returns why it will not.
func (s *Server) dispatch(x *exchange) *problem {
	path, header := x.r.URL.Path, x.w.Header()
	methods := []string{http.MethodPost}
	switch path {
	case "/river", "/checkpoint":
	case "/append":
		if s.appender == nil {
			return x.decline(http.StatusNotFound, "this server has no dataset to append to; post records to /river or /checkpoint")
		}
	case "/healthz", "/metrics":
		methods = []string{http.MethodGet, http.MethodHead}
	default:
		return x.decline(http.StatusNotFound, "no such route; post records to /river or /checkpoint")
	}
	x.route = path[1:]
	switch {
	case !slices.Contains(methods, x.r.Method):
		header.Set("Allow", strings.Join(methods, ", "))
		return x.decline(http.StatusMethodNotAllowed, path+" takes "+methods[0])
	case path == "/healthz":
		x.answer("text/plain; charset=utf-8", "ok\n", s.config.IdleTimeout)
	case !s.authorized(x.r):
		header.Set("WWW-Authenticate", `Bearer realm="weir"`)
		return x.decline(http.StatusUnauthorized, "send the server's token as Authorization: Bearer TOKEN")
	case path == "/metrics":
		x.answer(metricsType, s.metrics.text(s.running.Load(), s.config.MaxRequests), s.config.IdleTimeout)
	default:
		return s.transform(x)
	}
	return nil
}

func (s *Server) authorized(r *http.Request) bool {
	if s.config.Token == "" {
		return true
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Digests are compared, so that the time taken does not tell even the token's length.
	got, want := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(s.config.Token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

// answer sends a short body, with x.status. An upload is not waited for.
func (x *exchange) answer(contentType, body string, timeout time.Duration) {
	control := http.NewResponseController(x.w)
	if x.status == http.StatusOK {
		x.ignoreUpload()
	}
	x.w.Header().Set("Content-Type", contentType)
	x.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	// These fail only if the client has gone.
	_ = control.SetWriteDeadline(time.Now().Add(timeout))
	x.w.WriteHeader(x.status)
	_, _ = io.WriteString(x.w, body)
	_ = control.Flush()
}

func (s *Server) log(x *exchange, elapsed time.Duration) {
	level := slog.LevelInfo
	attrs := []slog.Attr{
		slog.String("method", x.r.Method), slog.String("path", clip(x.r.URL.Path)), slog.String("client", x.r.RemoteAddr),
		slog.Int("status", x.status), slog.Duration("took", elapsed.Round(time.Microsecond)),
		slog.Int64("records", x.result.Records), slog.Int64("in", x.result.Bytes), slog.Int64("out", x.result.Output.Size),
	}
	switch {
	case x.err != nil:
		level = slog.LevelWarn
		if x.status == http.StatusInternalServerError {
			level = slog.LevelError
		}
		attrs = append(attrs, slog.Bool("cut", x.cut), slog.String("error", clip(x.err.Error())))
	case x.r.Method != http.MethodPost:
		level = slog.LevelDebug // probes and scrapes
	}
	s.config.Log.LogAttrs(x.r.Context(), level, "request", attrs...)
}

// A programLog logs what debug and stderr print, so that a client's text cannot pass for a log line.
type programLog struct {
	log    *slog.Logger
	client string
}

func (l programLog) Write(p []byte) (int, error) {
	for line := range strings.Lines(string(p)) {
		l.log.Info("program", "client", l.client, "text", clip(strings.TrimSuffix(line, "\n")))
	}
	return len(p), nil
}

// clip bounds text that a client may have chosen.
func clip(text string) string {
	const most = 1000
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
