package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/ndjson"
	"github.com/weir-streams/weir/stream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// start runs the service on loopback. Its stop is an interrupt, and waits for the exit.
func start(t *testing.T, store stream.Sink[event]) (url string, stop func() error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	exit := make(chan error)
	go func() { exit <- serve(ctx, l, store) }()
	return "http://" + l.Addr().String() + "/events", func() error {
		interrupt()
		return <-exit
	}
}

// client has a connection for each upload, so that none is open and unused at a shutdown.
var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// upload returns a status of 0 if no receipt came.
func upload(url string, body io.Reader) (status int, answer receipt) {
	response, err := client.Post(url, "application/x-ndjson", body)
	if err != nil {
		return 0, receipt{}
	}
	defer response.Body.Close() //nolint:errcheck // only read
	if json.NewDecoder(response.Body).Decode(&answer) != nil {
		return 0, receipt{}
	}
	return response.StatusCode, answer
}

func events(first, count int) io.Reader {
	var text strings.Builder
	for id := first; id < first+count; id++ {
		fmt.Fprintf(&text, `{"id":%d,"kind":"click"}`+"\n", id)
	}
	return strings.NewReader(text.String())
}

func TestAllThatWasAcknowledgedIsStored(t *testing.T) {
	// The store takes nothing until an upload has been refused, so the shutdown finds events
	// in the queue and uploads under way.
	refused := make(chan struct{})
	refuse := sync.OnceFunc(func() { close(refused) })
	var mu sync.Mutex
	stored := map[int]int{}
	store := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		<-refused
		for e, err := range ndjson.Decode[event](stream.FromReader(r.Body), ndjson.Options{}).All(r.Context()) {
			if err != nil {
				t.Error(err)
			}
			mu.Lock()
			stored[int(e.ID)]++
			mu.Unlock()
		}
	}))
	defer store.Close()
	url, stop := start(t, newStore(store.Client(), store.URL, 1000))

	const clients, perUpload = 16, 30
	var acknowledged []int
	underLoad := make(chan struct{})
	loaded := sync.OnceFunc(func() { close(underLoad) })
	var sending sync.WaitGroup
	for c := range clients {
		sending.Go(func() {
			defer refuse()
			for first, status := 1+c<<20, http.StatusAccepted; status == http.StatusAccepted; first += perUpload {
				var answer receipt
				status, answer = upload(url, events(first, perUpload))
				mu.Lock()
				for i := range answer.Accepted {
					acknowledged = append(acknowledged, first+i)
				}
				if len(acknowledged) >= queueMark-clients*perUpload {
					loaded()
				}
				mu.Unlock()
			}
		})
	}
	<-underLoad
	if err := stop(); err != nil {
		t.Error(err)
	}
	sending.Wait()
	for _, id := range acknowledged {
		if stored[id] != 1 {
			t.Fatalf("event %d was acknowledged, and stored %d times; %d acknowledged, %d stored", id, stored[id], len(acknowledged), len(stored))
		}
	}
}

func TestBadRecordsAreRejectedAndTheRestStored(t *testing.T) {
	var stored []event
	url, stop := start(t, stream.Each(func(_ context.Context, e event) error {
		stored = append(stored, e)
		return nil
	}))
	status, answer := upload(url, strings.NewReader(`{"id":1,"kind":"a"}
{"id":2,"ki
{"id":3}
{"id":4,"kind":"a","colour":"red"}
{"id":5,"kind":"b"}`))
	if err := stop(); err != nil {
		t.Error(err)
	}
	if status != http.StatusAccepted || answer.Accepted != 2 || answer.Rejected != 3 || !strings.HasPrefix(answer.Reasons[1], "record 3: ") {
		t.Errorf("got %d, %+v", status, answer)
	}
	if !reflect.DeepEqual(stored, []event{{1, "a"}, {5, "b"}}) {
		t.Errorf("stored %v", stored)
	}
}

func TestAQuietUploadGetsItsReceiptAtAShutdown(t *testing.T) {
	arrived := make(chan event, 3)
	url, stop := start(t, func(ctx context.Context, s stream.Stream[event]) error { return stream.ToChan(ctx, s, arrived) })
	quiet, never := io.Pipe()
	defer never.Close() //nolint:errcheck // it cannot fail
	var stopping sync.WaitGroup
	defer stopping.Wait()
	stopping.Go(func() {
		for range 3 {
			<-arrived
		}
		if err := stop(); err != nil {
			t.Error(err)
		}
	})
	status, answer := upload(url, io.MultiReader(events(1, 3), quiet))
	if status != http.StatusServiceUnavailable || answer.Accepted != 3 {
		t.Errorf("got %d, %+v", status, answer)
	}
}

func TestAStoreThatFailsEndsTheService(t *testing.T) {
	store := httptest.NewServer(http.NotFoundHandler())
	defer store.Close()
	url, stop := start(t, newStore(store.Client(), store.URL, 1000))
	for status := http.StatusAccepted; status == http.StatusAccepted; {
		status, _ = upload(url, events(1, 100))
	}
	if err := stop(); err == nil || !strings.Contains(err.Error(), "404") {
		t.Errorf("the service ended with %v", err)
	}
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestCallsKeepTheirRateAfterAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var calls []time.Time
		recovery := time.Now().Add(5 * time.Second)
		stalling := transport(func(r *http.Request) (*http.Response, error) {
			mu.Lock()
			calls = append(calls, time.Now())
			mu.Unlock()
			time.Sleep(time.Until(recovery))
			return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, r.Body.Close()
		})
		err := newStore(&http.Client{Transport: stalling}, "http://store.invalid", 50)(t.Context(), stream.Of(make([]event, 3000)...))
		if err != nil || len(calls) != 30 {
			t.Fatalf("%d calls, %v", len(calls), err)
		}
		for i := 1; i < len(calls); i++ {
			if gap := calls[i].Sub(calls[i-1]); gap < 20*time.Millisecond {
				t.Errorf("call %d came %v after the one before", i, gap)
			}
		}
	})
}
