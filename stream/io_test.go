package stream_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"filippo.io/age"
	"github.com/klauspost/compress/zstd"

	"github.com/weir-streams/weir/stream"
)

func noise(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

func loopback(t *testing.T) (client, server *net.TCPConn) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = l.Close() }()
	client, err = net.DialTCP("tcp", nil, l.Addr().(*net.TCPAddr))
	if err != nil {
		t.Fatal(err)
	}
	server, err = l.AcceptTCP()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	return client, server
}

func TestPauseBlocksTheSenderOverTCP(t *testing.T) {
	const socketBuffer, mark, chunk = 128 << 10, 16 << 10, 64 << 10
	sender, receiver := loopback(t)
	wantErr(t, errors.Join(sender.SetWriteBuffer(socketBuffer), receiver.SetReadBuffer(socketBuffer)), nil)
	data, sum := noise(16<<20), sha256.New()

	r := stream.Open(t.Context(), stream.FromReader(receiver), stream.Options[[]byte]{HighWaterMark: new(mark)})
	first := true
	r.OnData(func(chunk []byte) {
		sum.Write(chunk)
		if first {
			first = false
			r.Pause()
		}
	})

	// The sender is blocked once the queue is full and a write moves nothing.
	sent := 0
	for n := 1; n > 0 || r.State().Length < mark; sent += n {
		wantErr(t, sender.SetWriteDeadline(time.Now().Add(100*time.Millisecond)), nil)
		var err error
		n, err = sender.Write(data[sent:min(sent+chunk, len(data))])
		if err != nil {
			wantErr(t, err, os.ErrDeadlineExceeded)
		}
		// Linux doubles each socket buffer, and may overshoot by a packet.
		if sent > 4*socketBuffer+mark+4*chunk {
			t.Fatalf("%d bytes were sent to a paused consumer", sent)
		}
	}
	if st := r.State(); st.Length >= mark+chunk || st.Reading {
		t.Errorf("paused with %+v", st)
	}

	r.Resume()
	wantErr(t, sender.SetWriteDeadline(time.Time{}), nil)
	_, err := sender.Write(data[sent:])
	wantErr(t, errors.Join(err, sender.Close()), nil)
	wantErr(t, r.Wait(), nil)
	wantEqual(t, [32]byte(sum.Sum(nil)), sha256.Sum256(data))
}

func TestFromReader(t *testing.T) {
	t.Run("chunks are the consumer's", func(t *testing.T) {
		data := noise(1 << 20)
		chunks, err := stream.Collect(t.Context(), stream.FromReader(iotest.DataErrReader(bytes.NewReader(data))), 1<<20)
		wantErr(t, err, nil)
		for _, c := range chunks {
			_ = append(c, "spill"...)
		}
		wantEqual(t, bytes.Equal(bytes.Join(chunks, nil), data), true)
	})
	t.Run("a chunk costs no allocation", func(t *testing.T) {
		data := noise(10000)
		if n := testing.AllocsPerRun(1, func() {
			wantErr(t, drain(t.Context(), stream.FromReader(iotest.OneByteReader(bytes.NewReader(data)))), nil)
		}); n > 100 {
			t.Errorf("%v allocations for %d chunks", n, len(data))
		}
	})
	t.Run("an error comes after the bytes before it", func(t *testing.T) {
		wantItems(t, stream.FromReader(io.MultiReader(bytes.NewBufferString("a"), iotest.ErrReader(errBoom))), errBoom, []byte("a"))
	})
	bubble(t, "a connection is interrupted and stays usable", func(t *testing.T) {
		near, far := net.Pipe()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantErr(t, drain(ctx, stream.FromReader(near)), context.DeadlineExceeded)
		go func() { _, _ = far.Write([]byte("a")); _ = far.Close() }()
		wantItems(t, stream.FromReader(near), nil, []byte("a"))
	})
	bubble(t, "a read that cannot be interrupted is abandoned", func(t *testing.T) {
		r, w := io.Pipe()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantErr(t, drain(ctx, stream.FromReader(r)), context.DeadlineExceeded)
		wantErr(t, w.Close(), nil)
	})
}

func TestNewReader(t *testing.T) {
	bubble(t, "keeps the contract of io.Reader", func(t *testing.T) {
		wantErr(t, iotest.TestReader(stream.NewReader(t.Context(), stream.Of([]byte("ab"), nil, []byte("cde"))), []byte("abcde")), nil)
	})
	bubble(t, "a failure is never io.EOF", func(t *testing.T) {
		_, err := io.ReadAll(stream.NewReader(t.Context(), failing(stream.Of([]byte("a")), io.EOF)))
		wantErr(t, err, io.ErrUnexpectedEOF)
	})
	bubble(t, "Close frees a Read", func(t *testing.T) {
		r := stream.NewReader(t.Context(), idling(stream.Of[[]byte]()))
		go func() { _, err := r.Read(make([]byte, 1)); wantErr(t, err, stream.ErrAborted) }()
		synctest.Wait()
		wantErr(t, r.Close(), nil)
	})
}

func TestFromWriter(t *testing.T) {
	bubble(t, "small writes share a chunk only while the consumer is busy", func(t *testing.T) {
		s := stream.FromWriter(func(ctx context.Context, w io.Writer) error {
			return failing(at(0, 1, 2, 50), errBoom)(ctx, func(ms int) error { _, err := fmt.Fprint(w, ms); return err })
		})
		slow := stream.Tap(stamped(stream.Map(s, func(b []byte) (string, error) { return string(b), nil })),
			func(string) error { time.Sleep(10 * time.Millisecond); return nil })
		wantItems(t, slow, errBoom, "0 at 0s", "12 at 10ms", "50 at 50ms")
	})
	bubble(t, "writes block, and fail once the consumer leaves", func(t *testing.T) {
		var written int
		var refused error
		wantErr(t, stream.FromWriter(func(_ context.Context, w io.Writer) error {
			written, refused = w.Write(make([]byte, 1<<20))
			return refused
		})(t.Context(), func([]byte) error { synctest.Wait(); return errBoom }), errBoom)
		wantErr(t, refused, stream.ErrAborted)
		if written > 128<<10 {
			t.Errorf("%d bytes were accepted", written)
		}
	})
}

func newGzip(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil }

func TestTransformSealsOnlyWholeOutput(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	formats := map[string]struct {
		wrap   func(io.Writer) (io.WriteCloser, error)
		unwrap func(io.Reader) (io.Reader, error)
	}{
		"gzip": {newGzip, func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }},
		"zstd": {
			func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) },
			func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) },
		},
		"age": {
			func(w io.Writer) (io.WriteCloser, error) { return age.Encrypt(w, key.Recipient()) },
			func(r io.Reader) (io.Reader, error) { return age.Decrypt(r, key) },
		},
	}
	data := noise(1 << 20)
	for name, f := range formats {
		for _, outcome := range []error{nil, errBoom} {
			var out bytes.Buffer
			n, err := stream.Copy(t.Context(), &out, stream.Transform(failing(stream.FromReader(bytes.NewReader(data)), outcome), f.wrap))
			wantErr(t, err, outcome)
			wantEqual(t, n, int64(out.Len()))
			r, err := f.unwrap(&out)
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			got, err := io.ReadAll(r)
			if whole := outcome == nil; (err == nil) != whole || whole && !bytes.Equal(got, data) {
				t.Errorf("%s after %v: read %d bytes, %v", name, outcome, len(got), err)
			}
		}
	}
}

func TestTransformFlushesWhenIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		compressed := stream.NewReader(t.Context(), stream.Transform(idling(stream.Of([]byte("lone"))), newGzip))
		r, err := gzip.NewReader(compressed)
		if err != nil {
			t.Fatal(err)
		}
		got := make([]byte, 4)
		_, err = io.ReadFull(r, got)
		wantErr(t, errors.Join(err, compressed.Close()), nil)
		wantEqual(t, string(got), "lone")
	})
}
