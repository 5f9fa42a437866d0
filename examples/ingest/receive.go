package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/weir-streams/weir/ndjson"
	"github.com/weir-streams/weir/stream"
	"github.com/weir-streams/weir/stream/httpstream"
)

type event struct {
	ID   int64  `json:"id"`
	Kind string `json:"kind"`
}

// A receipt answers for the first Accepted + Rejected records of an upload. If it has an Error, the
// client sends the rest again.
type receipt struct {
	Accepted int      `json:"accepted"`
	Rejected int      `json:"rejected"`
	Reasons  []string `json:"reasons,omitempty"` // of the first few
	Error    string   `json:"error,omitempty"`
}

func (r *receipt) reject(why error) {
	r.Rejected++
	if len(r.Reasons) < 10 {
		r.Reasons = append(r.Reasons, fmt.Sprintf("record %d: %v", r.Accepted+r.Rejected, why))
	}
}

// A receiver puts the valid events of each upload in a queue.
type receiver struct{ queue *stream.Writable[event] }

func (rec receiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var answer receipt
	options := ndjson.Options{
		MaxRecord:             4 << 10,
		DisallowUnknownFields: true,
		OnBadRecord: new(func(_ []byte, bad *ndjson.Error) error {
			answer.reject(bad.Err)
			return nil
		}),
	}
	receive := func(w *httpstream.Response, r *httpstream.Request) error {
		for e, err := range ndjson.Decode[event](r.Stream(), options).All(r.Context()) {
			if err != nil {
				return err
			}
			if e.ID <= 0 || e.Kind == "" {
				answer.reject(errors.New("an event needs an id and a kind"))
				continue
			}
			// While Send waits for room the socket is not read, which holds the client back.
			if err := rec.queue.Send(r.Context(), e); err != nil {
				return errStopping
			}
			answer.Accepted++
		}
		w.Status = http.StatusAccepted
		return json.NewEncoder(w.Body).Encode(answer)
	}
	w.Header().Set("Content-Type", "application/json")
	err := httpstream.Serve(w, r, httpstream.Options{IdleTimeout: time.Minute}, receive)
	if err == nil {
		return
	}
	status := http.StatusBadRequest
	if errors.Is(err, errStopping) {
		status = http.StatusServiceUnavailable
	}
	answer.Error = err.Error()
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // fails only if the client has gone
}
