package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/weir-streams/weir/ndjson"
	"github.com/weir-streams/weir/stream"
)

// newStore returns a Sink that posts events to url in batches. It fails at the first call that does.
func newStore(client *http.Client, url string, callsPerSecond float64) stream.Sink[event] {
	return func(ctx context.Context, events stream.Stream[event]) error {
		batches := stream.Batch(events, stream.BatchOptions[event]{MaxItems: 100, MaxWait: 50 * time.Millisecond})
		pacer := stream.NewPacer(callsPerSecond, time.Second)
		call := func(ctx context.Context, batch []event) (struct{}, error) {
			// A Throttle before Parallel would not do: after a stall, the batches between the two go out at once.
			if err := pacer.Wait(ctx, 1); err != nil {
				return struct{}{}, err
			}
			return struct{}{}, post(ctx, client, url, batch)
		}
		calls := stream.Parallel(batches, stream.ParallelOptions{Workers: 4, Window: 8, Unordered: true}, call)
		return calls(ctx, func(struct{}) error { return nil })
	}
}

func post(ctx context.Context, client *http.Client, url string, batch []event) error {
	var body bytes.Buffer
	if _, err := stream.Copy(ctx, &body, ndjson.Encode(stream.Of(batch...))); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, &body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-ndjson")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close() // the status is all that counts
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the store answered %s", response.Status)
	}
	return nil
}
