package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"
)

// A load is clients that all start at once, each with the same upload. A third are slow and a
// third leave midway. Each kind uses both routes, and half ask for gzip or zstd.
type load struct {
	clients, mb int
	pause       time.Duration // of a slow client, for each 32 KiB that it reads
}

// crowd puts a load on a fresh server. It fails if an answer is wrong or the server keeps anything.
func (l *lab) crowd(ctx context.Context, ld load) error {
	var upload bytes.Buffer
	if err := generate(&upload, "readings", ld.mb); err != nil {
		return err
	}
	if err := os.WriteFile(l.path("upload"), upload.Bytes(), 0o600); err != nil {
		return err
	}
	want, err := l.converted(ctx, l.path("upload"))
	if err != nil {
		return err
	}
	s, err := l.startServer(ctx)
	if err != nil {
		return err
	}
	defer s.stop()
	before, err := s.holdings()
	if err != nil {
		return err
	}

	began, done := time.Now(), make(chan error, 1)
	clients, clientCtx := errgroup.WithContext(ctx)
	for i := range ld.clients {
		clients.Go(func() error { return ld.client(clientCtx, s, i, upload.Bytes(), want) })
	}
	go func() { done <- clients.Wait() }()
	var most holdings
	for running := true; running; {
		h, _ := s.holdings() // a server that has failed fails its clients too
		most = holdings{max(most.goroutines, h.goroutines), max(most.descriptors, h.descriptors), max(most.spools, h.spools)}
		select {
		case err = <-done:
			running = false
		case <-time.After(100 * time.Millisecond):
		}
	}
	if err != nil {
		return err
	}
	took := time.Since(began)
	after, err := s.settle(before)
	if err != nil {
		return err
	}
	s.stop()

	left := ld.clients / 3
	fmt.Fprintf(l.out, "%d clients with %d MB each, in %.1f s: %d right answers, %d left midway; peak memory %s (target 256 MiB)\n",
		ld.clients, ld.mb, took.Seconds(), ld.clients-left, left, cost{peak: peakMemory(s.cmd.ProcessState)}.memory())
	row := func(name string, h holdings) string {
		return fmt.Sprintf("%s\t%d\t%d\t%d", name, h.goroutines, h.descriptors, h.spools)
	}
	return l.table("\tgoroutines\tdescriptors\tspool files", row("before", before), row("most seen", most), row("after", after))
}

// settle waits until the server holds no more than it did before.
func (s *server) settle(before holdings) (holdings, error) {
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		h, err := s.holdings()
		if err != nil || h.goroutines <= before.goroutines && h.descriptors <= before.descriptors && h.spools == 0 {
			return h, err
		}
		if time.Now().After(deadline) {
			return h, fmt.Errorf("the server began with %+v and still has %+v", before, h)
		}
	}
}

var errLeft = errors.New("the client left")

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (ld load) client(ctx context.Context, s *server, i int, upload []byte, want answer) error {
	route := []string{"/river", "/checkpoint"}[i/3%2]
	coding := []string{"identity", "gzip", "identity", "zstd"}[i/6%4]
	size := int64(len(upload))
	if i%3 == 2 {
		// It says that more is coming, so it cannot finish, and goes when half has been taken.
		leave := readerFunc(func([]byte) (int, error) { return 0, errLeft })
		half := io.MultiReader(bytes.NewReader(upload[:size/2]), leave)
		if s.send(ctx, route, half, size, coding, func(r io.Reader) error { return drain(io.Discard, r) }) == nil {
			return fmt.Errorf("%s gave a whole answer to half an upload", route)
		}
		return nil
	}
	return s.send(ctx, route, bytes.NewReader(upload), size, coding, func(body io.Reader) error {
		text, err := decoded(body, coding)
		if err != nil {
			return err
		}
		defer text.Close() //nolint:errcheck // only read
		sum := sha256.New()
		for err == nil {
			_, err = io.CopyN(sum, text, 32<<10)
			if i%3 == 1 {
				time.Sleep(ld.pause)
			}
		}
		if err != io.EOF || !bytes.Equal(sum.Sum(nil), want[:]) { //nolint:errorlint // only a bare EOF is the end
			return fmt.Errorf("%s gave a wrong answer in %s, which ended with %w", route, coding, err)
		}
		return nil
	})
}

func decoded(r io.Reader, coding string) (io.ReadCloser, error) {
	switch coding {
	case "gzip":
		return gzip.NewReader(r)
	case "zstd":
		d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return d.IOReadCloser(), nil
	}
	return io.NopCloser(r), nil
}
