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
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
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
func (s *Server) transform(x *exchange) *problem {
	checkpoint := x.route == "checkpoint"
	switch {
	case !readable(x.r.Header):
		x.w.Header().Set("Accept-Encoding", "gzip, zstd")
		return x.decline(http.StatusUnsupportedMediaType, "Content-Encoding may be gzip or zstd")
	case x.route == "river" && !x.r.ProtoAtLeast(1, 1):
		return x.decline(http.StatusHTTPVersionNotSupported, "in HTTP/1.0 a cut response would look whole; use HTTP/1.1, or /checkpoint")
	}
	j := s.config.Job
	if err := chooseFormats(&j.Definition, x.r.Header); err != nil {
		return x.decline(http.StatusUnsupportedMediaType, err.Error())
	}
	rank, admitted := s.admit()
	if !admitted {
		x.w.Header().Set("Retry-After", "1")
		return x.decline(http.StatusServiceUnavailable, fmt.Sprintf("the server is at its limit of requests at once, %d", s.config.MaxRequests))
	}
	defer s.running.Add(-1)

	options := httpstream.Options{Whole: checkpoint, SpoolLimit: s.config.MaxSpool, SpoolDir: s.config.Job.Definition.SpoolDir, IdleTimeout: s.config.IdleTimeout}
	x.err = httpstream.Serve(x.w, x.r, options, func(w *httpstream.Response, r *httpstream.Request) (err error) {
		setup := s.newRun(&j.Definition, rank, r.Body, w.Body)
		if 0 <= r.ContentLength && r.ContentLength < leastBlock { // setting up for more would take longer than the work
			j.Definition.Workers, setup.BlockSize = 1, leastBlock
		}
		setup.Stderr, setup.Hash, setup.HeldBack = programLog{s.config.Log, r.RemoteAddr}, checkpoint, checkpoint
		setup.Warn = func(text string) { s.config.Log.Info("note", "client", r.RemoteAddr, "text", clip(text)) }
		if x.route == "append" {
			return s.appendResults(x, j, setup, w, r)
		}
		w.Header.Set("Content-Type", contentType(&j.Definition))
		w.Header.Set("Vary", "Accept-Encoding")
		w.Header.Add("Vary", "Accept")
		// Parquet has its compression within.
		if coding := negotiate(r.Header); coding != codec.None && j.Definition.To != format.NameParquet {
			j.Definition.Compress = string(coding)
			w.Header.Set("Content-Encoding", string(coding))
			if coding == codec.Zstd && rank > fullShares {
				j.Definition.Level = 1 // the default's tables alone outweigh the rest of a small job
			}
		}
		if !checkpoint {
			w.Header.Set("X-Accel-Buffering", "no") // nginx would make a checkpoint of it
		}
		x.result, err = j.Run(r.Context(), setup)
		if err != nil || !checkpoint {
			return err
		}
		if err := drain(r.Body); err != nil {
			return err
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

// drain reads the rest of an upload, for a client that reads nothing until it has sent everything. A
// program may have halted early.
func drain(upload io.Reader) error {
	if _, err := io.Copy(io.Discard, upload); err != nil {
		return &fault.InputError{Name: inputName, Err: err}
	}
	return nil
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

const inputName, outputName = "<request>", "<response>"

// newRun describes a run that makes rank of them running. Later ones get a smaller share, and at
// most k runs of rank k or less are ever alive, so the shares add up slowly.
func (s *Server) newRun(d *job.Definition, rank int, upload io.Reader, response io.Writer) job.Setup {
	d.Output, d.Workers = outputName, cmp.Or(d.Workers, runtime.GOMAXPROCS(0))
	setup := job.Setup{
		// httpstream ends a read that the job abandons, and waits for it.
		Inputs:  []input.Request{{Name: inputName, Reader: upload}},
		Writers: map[string]io.Writer{outputName: response},
		Memory:  s.memory, Tapes: s.tapes, MaxSpool: s.config.MaxSpool,
	}
	if rank > fullShares {
		d.Workers, setup.BlockSize = max(d.Workers*fullShares/rank, 1), max(sharedBlocks/rank, leastBlock)
	}
	return setup
}
