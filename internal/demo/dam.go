package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"net"
	"net/http"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir-streams/weir/ndjson"
	"github.com/weir-streams/weir/stream"
)

const (
	offeredRate = 4 << 20 // bytes a second that the sender would like to send
	maxRate     = 2 * offeredRate
	damMark     = 4 << 20
	// socketBuffer keeps the kernel from growing buffers that would dwarf the queue.
	socketBuffer = 128 << 10
	sendTime     = 10 * time.Millisecond
	sampleTime   = 50 * time.Millisecond
	maxDams      = 8
)

// A dam is a sender, a loopback socket, a Readable and a consumer whose speed can be set. Nothing
// but TCP tells the sender about the consumer.
type dam struct {
	id             string
	rate           atomic.Int64 // bytes a second that the consumer takes
	sent, consumed atomic.Int64
	writingSince   atomic.Pointer[time.Time] // nil between the sender's writes
	busyUntil      time.Time                 // the consumer's own
}

// A sample is a dam at one instant. Amounts are in bytes.
type sample struct {
	ID       string  `json:"id"`
	Seconds  float64 `json:"seconds"`
	Offered  int     `json:"offered"` // a second
	Sent     int64   `json:"sent"`
	Consumed int64   `json:"consumed"`
	Rate     int64   `json:"rate"` // that the consumer would take a second, if it never waited
	Queue    int     `json:"queue"`
	Mark     int     `json:"mark"`
	Stalled  bool    `json:"stalled"` // the sender is blocked in Write
	Memory   uint64  `json:"memory"`  // of the whole process
}

// dams are those that someone is watching.
type dams struct {
	mu   sync.Mutex
	open map[string]*dam
}

// watch runs a dam for as long as the client reads its samples.
func (ds *dams) watch(w http.ResponseWriter, r *http.Request) {
	d := &dam{id: rand.Text()}
	if !d.setRate(w, r) {
		return
	}
	ds.mu.Lock()
	room := len(ds.open) < maxDams
	if room {
		ds.open[d.id] = d
	}
	ds.mu.Unlock()
	if !room {
		http.Error(w, "too many dams are running; close another tab", http.StatusServiceUnavailable)
		return
	}
	defer func() {
		ds.mu.Lock()
		defer ds.mu.Unlock()
		delete(ds.open, d.id)
	}()
	send(ndjson.Encode(d.run), "application/x-ndjson", false)(w, r)
}

func (ds *dams) adjust(w http.ResponseWriter, r *http.Request) {
	ds.mu.Lock()
	d := ds.open[r.PathValue("id")]
	ds.mu.Unlock()
	// The slider may move just as its dam stops, which is nobody's mistake.
	if d == nil || d.setRate(w, r) {
		w.WriteHeader(http.StatusNoContent)
	}
}

// setRate takes the rate from the query, or answers that it cannot.
func (d *dam) setRate(w http.ResponseWriter, r *http.Request) bool {
	rate, err := number(r, "rate", offeredRate/4, 0, maxRate)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return false
	}
	d.rate.Store(int64(rate))
	return true
}

// run is the Stream of the dam's samples. It has no end.
func (d *dam) run(ctx context.Context, emit func(sample) error) error {
	out, in, err := socketPair()
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	queue := stream.Open(ctx, stream.FromReader(in), stream.Options[[]byte]{HighWaterMark: new(damMark)})
	group.Go(func() error { return d.send(ctx, out) })
	group.Go(func() error { return queue.Stream()(ctx, func(chunk []byte) error { return d.consume(ctx, chunk) }) })
	group.Go(func() error {
		<-ctx.Done()
		return errors.Join(out.Close(), in.Close()) // frees a stalled sender
	})
	began := time.Now()
	group.Go(func() error {
		return paced(ctx, math.MaxInt, sampleTime, func(int) error {
			since := d.writingSince.Load()
			return emit(sample{
				ID: d.id, Seconds: time.Since(began).Seconds(), Offered: offeredRate,
				Sent: d.sent.Load(), Consumed: d.consumed.Load(), Rate: d.rate.Load(), Queue: queue.State().Length, Mark: damMark,
				Stalled: since != nil && time.Since(*since) > sendTime/2, Memory: processMemory(),
			})
		})
	})
	return group.Wait()
}

func (d *dam) send(ctx context.Context, conn net.Conn) error {
	chunk := make([]byte, offeredRate/int(time.Second/sendTime))
	return paced(ctx, math.MaxInt, sendTime, func(int) error {
		d.writingSince.Store(new(time.Now()))
		defer d.writingSince.Store(nil)
		n, err := conn.Write(chunk)
		d.sent.Add(int64(n))
		return err
	})
}

// consume works a chunk off in short spells, so that a new rate takes hold at once.
func (d *dam) consume(ctx context.Context, chunk []byte) error {
	for left := int64(len(chunk)); left > 0; {
		rate, spell := d.rate.Load(), sendTime
		portion := min(left, rate/int64(time.Second/sendTime))
		if portion > 0 {
			spell = time.Duration(portion) * time.Second / time.Duration(rate)
		}
		// A late timer is made up for, but time spent idle is not.
		if time.Since(d.busyUntil) > sampleTime {
			d.busyUntil = time.Now()
		}
		d.busyUntil = d.busyUntil.Add(spell)
		select {
		case <-time.After(time.Until(d.busyUntil)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		left -= portion
		d.consumed.Add(portion)
	}
	return nil
}

// socketPair returns the two ends of a TCP connection on loopback.
func socketPair() (out, in *net.TCPConn, err error) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, nil, err
	}
	defer l.Close() //nolint:errcheck // nothing was written
	out, err = net.DialTCP("tcp", nil, l.Addr().(*net.TCPAddr))
	if err != nil {
		return nil, nil, err
	}
	in, err = l.AcceptTCP()
	if err != nil {
		return nil, nil, errors.Join(err, out.Close())
	}
	err = errors.Join(out.SetWriteBuffer(socketBuffer), in.SetReadBuffer(socketBuffer))
	if err != nil {
		return nil, nil, errors.Join(err, out.Close(), in.Close())
	}
	return out, in, nil
}

// processMemory is what the Go runtime has from the system and has not given back.
func processMemory() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}
