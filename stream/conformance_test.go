package stream_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"reflect"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/weir-streams/weir/stream"
)

// A scenario is what Node's Readable did; testdata/README.md has the format.
type scenario struct {
	Name       string
	HWM        int
	ObjectMode bool
	Steps      []step
}

type step struct {
	Op                                    string
	N, ID                                 int
	OK                                    bool
	Fills                                 int
	Events                                []string
	Read, Iter                            int
	Data                                  []int
	Stop                                  string
	Len                                   int
	Flowing                               *bool
	Reading, Ended, EndEmitted, Destroyed bool
}

func TestConformance(t *testing.T) {
	files := []string{"testdata/named.ndjson", "testdata/random.ndjson"}
	if file := os.Getenv("WEIR_SCENARIOS"); file != "" {
		files = []string{file}
	}
	for _, file := range files {
		scenarios := loadScenarios(t, file)
		for _, sc := range scenarios {
			t.Run(sc.Name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					if sc.ObjectMode {
						replay(t, sc, func(int) *int { return new(int) }, func(p *int) any { return p })
					} else {
						replay(t, sc, func(n int) []byte { return make([]byte, n, n+1) }, func(b []byte) any { return &b[:1][0] })
					}
				})
			})
		}
		t.Logf("%s: %d scenarios", file, len(scenarios))
	}
}

func loadScenarios(t *testing.T, file string) []scenario {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.DisallowUnknownFields() // so that no recorded field goes uncompared
	var all []scenario
	for dec.More() {
		var sc scenario
		if err := dec.Decode(&sc); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		all = append(all, sc)
	}
	if len(all) == 0 {
		t.Fatalf("%s holds no scenario", file)
	}
	return all
}

// A player drives a Readable and notes what it does. Chunks are told apart by
// their address.
type player[T any] struct {
	r       *stream.Readable[T]
	chunk   func(n int) T
	address func(T) any
	ids     map[any]int
	detach  func()
	loop    chan bool // tells the body of a running range loop to go on or break

	mu  sync.Mutex
	got step
}

func replay[T any](t *testing.T, sc scenario, chunk func(int) T, address func(T) any) {
	p := &player[T]{chunk: chunk, address: address, ids: map[any]int{}}
	p.r = stream.NewReadable(stream.Options[T]{
		HighWaterMark: &sc.HWM,
		Fill:          func() { p.note(func(s *step) { s.Fills++ }) },
	})
	event := func(name string) { p.note(func(s *step) { s.Events = append(s.Events, name) }) }
	p.r.OnClose(func() { event("close") })
	p.r.OnError(func(err error) { event(errorName(err)) })
	p.r.OnEnd(func() { event("end") })

	for i, want := range sc.Steps {
		p.got = step{Op: want.Op, N: want.N}
		p.do(t, want.Op, want.N)
		synctest.Wait()
		p.noteState()
		if !reflect.DeepEqual(p.got, want) {
			gotText, _ := json.Marshal(p.got)
			wantText, _ := json.Marshal(want)
			t.Fatalf("step %d:\n got %s\nwant %s", i+1, gotText, wantText)
		}
	}
}

func (p *player[T]) note(f func(*step)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f(&p.got)
}

func (p *player[T]) noteState() {
	st := p.r.State()
	p.got.Destroyed, p.got.EndEmitted = st.Destroyed, st.EndEmitted
	if p.got.Stop != "" {
		p.loop = nil
	}
	if st.Destroyed {
		return
	}
	p.got.Len, p.got.Reading, p.got.Ended = st.Length, st.Reading, st.Ended
	if st.Flow != stream.Idle {
		p.got.Flowing = new(st.Flow == stream.Flowing)
	}
}

func (p *player[T]) do(t *testing.T, op string, n int) {
	switch op {
	case "push":
		v, id := p.chunk(n), len(p.ids)+1
		p.ids[p.address(v)] = id
		ok := p.r.Push(v)
		p.note(func(s *step) { s.ID, s.OK = id, ok })
	case "end":
		p.r.End(nil)
	case "read":
		v, err := p.r.Read()
		if err == nil {
			p.note(func(s *step) { s.Read = p.ids[p.address(v)] })
		} else if st := p.r.State(); errors.Is(err, stream.ErrNotYet) == st.Destroyed || st.EndEmitted && !errors.Is(err, io.EOF) {
			t.Errorf("Read returned %v in state %+v", err, st)
		}
	case "attach":
		seen := 0
		p.detach = p.r.OnData(func(v T) {
			p.note(func(s *step) {
				if s.Events != nil {
					t.Errorf("data after %v", s.Events)
				}
				s.Data = append(s.Data, p.ids[p.address(v)])
			})
			seen++
			if n > 0 && seen%n == 0 {
				p.r.Pause()
			}
		})
	case "detach":
		p.detach()
	case "pause":
		p.r.Pause()
	case "resume":
		p.r.Resume()
	case "next":
		if p.loop == nil {
			p.loop = make(chan bool)
			go p.iterate(t.Context(), p.loop)
		} else {
			p.loop <- true
		}
	case "break":
		p.loop <- false
		p.loop = nil
	case "destroy":
		p.r.Destroy(nil)
	case "fail":
		p.r.Destroy(errBoom)
	default:
		t.Fatalf("unknown op %q", op)
	}
}

func (p *player[T]) iterate(ctx context.Context, loop <-chan bool) {
	stop := "done"
	for v, err := range p.r.All(ctx) {
		if err != nil {
			stop = errorName(err)
			continue
		}
		p.note(func(s *step) { s.Iter = p.ids[p.address(v)] })
		select {
		case more := <-loop:
			if !more {
				return
			}
		case <-ctx.Done():
			return
		}
	}
	p.note(func(s *step) { s.Stop = stop })
}

func errorName(err error) string {
	switch {
	case errors.Is(err, stream.ErrAborted):
		return "error:abort"
	case errors.Is(err, stream.ErrPushAfterEnd):
		return "error:push-after-end"
	case errors.Is(err, stream.ErrDestroyed):
		return "error:premature"
	}
	return "error:" + err.Error()
}
