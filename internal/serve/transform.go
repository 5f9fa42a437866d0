package serve

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/stream/httpstream"
)

const (
	// fullShares is how many jobs at once get the blocks and workers that the command would.
	fullShares = 2
	// sharedBlocks is divided among the jobs beyond those, down to leastBlock.
	sharedBlocks, leastBlock = 256 << 10, 8 << 10
)

// transform runs the job on the upload. A checkpoint is a river whose response is held back.
func (s *Server) transform(x *exchange, checkpoint bool) *problem {
	switch {
	case !readable(x.r.Header):
		x.w.Header().Set("Accept-Encoding", "gzip, zstd")
		return x.decline(http.StatusUnsupportedMediaType, "Content-Encoding may be gzip or zstd")
	case !checkpoint && !x.r.ProtoAtLeast(1, 1):
		return x.decline(http.StatusHTTPVersionNotSupported, "in HTTP/1.0 a cut response would look whole; use HTTP/1.1, or /checkpoint")
	}
	rank, admitted := s.admit()
	if !admitted {
		x.w.Header().Set("Retry-After", "1")
		return x.decline(http.StatusServiceUnavailable, fmt.Sprintf("the server is at its limit of requests at once, %d", s.config.MaxRequests))
	}
	defer s.running.Add(-1)

	options := httpstream.Options{Whole: checkpoint, SpoolLimit: s.config.MaxSpool, SpoolDir: s.config.SpoolDir, IdleTimeout: s.config.IdleTimeout}
	x.err = httpstream.Serve(x.w, x.r, options, func(w *httpstream.Response, r *httpstream.Request) (err error) {
		spec := s.spec(rank, r.Body, w.Body)
		spec.Stderr, spec.SHA256 = programLog{s.config.Log, r.RemoteAddr}, checkpoint
		w.Header.Set("Content-Type", contentType(spec.Print))
		w.Header.Set("Vary", "Accept-Encoding")
		if format := negotiate(r.Header); format != codec.None {
			spec.Output.Compress = string(format)
			w.Header.Set("Content-Encoding", string(format))
			if format == codec.Zstd && rank > fullShares {
				spec.Output.Level = 1 // the default's tables alone outweigh the rest of a small job
			}
		}
		if !checkpoint {
			w.Header.Set("X-Accel-Buffering", "no") // nginx would make a checkpoint of it
		}
		x.result, err = job.Run(r.Context(), spec)
		if err != nil || !checkpoint {
			return err
		}
		// A program may halt early, and this client reads nothing until it has sent everything.
		if _, err := io.Copy(io.Discard, r.Body); err != nil {
			return &job.InputError{Name: inputName, Err: err}
		}
		digest, err := hex.DecodeString(x.result.Output.SHA256)
		w.Header.Set("Content-Digest", "sha-256=:"+base64.StdEncoding.EncodeToString(digest)+":")
		return err
	})
	if x.err == nil {
		return nil
	}
	x.cut = errors.Is(x.err, httpstream.ErrCut)
	return s.explain(x.err, context.Cause(x.r.Context()))
}

// admit counts a job in, if there is room, and returns how many are then running.
func (s *Server) admit() (rank int, ok bool) {
	for {
		n := s.running.Load()
		if n >= int64(s.config.MaxRequests) {
			return 0, false
		}
		if s.running.CompareAndSwap(n, n+1) {
			return int(n + 1), true
		}
	}
}

const inputName = "<request>"

// spec describes a job that makes rank of them running. Later ones get a smaller share, and at
// most k jobs of rank k or less are ever alive, so the shares add up slowly.
func (s *Server) spec(rank int, upload io.Reader, response io.Writer) job.Spec {
	model := s.config.Job
	spec := job.Spec{
		Program: model.Program, Read: model.Read, Print: model.Print, Workers: cmp.Or(model.Workers, runtime.GOMAXPROCS(0)),
		// There is no Interrupt: net/http takes an interrupted read for a client that has left, and
		// the answer is yet to be sent. httpstream ends a read that the job abandons, and waits for it.
		Inputs: []job.Input{{Name: inputName, Reader: upload}},
		Output: job.Output{Name: "<response>", Writer: response},
	}
	if rank > fullShares {
		spec.Workers, spec.BlockSize = max(spec.Workers*fullShares/rank, 1), max(sharedBlocks/rank, leastBlock)
	}
	return spec
}

func contentType(o job.PrintOptions) string {
	switch {
	case o.Raw || o.Join || o.NUL:
		return "text/plain; charset=utf-8"
	case o.Seq:
		return "application/json-seq"
	case o.Format.Indent > 0 || o.Format.Tab || o.Format.Lines:
		return "text/plain; charset=utf-8" // values that span lines are neither NDJSON nor one document
	}
	return "application/x-ndjson"
}
