package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// appends counts the small requests that /append commits in a second. The clients share the machine with the server.
func (l *lab) appends(ctx context.Context) error {
	for _, format := range []string{"json", "delta"} {
		if err := l.appendsTo(ctx, format); err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) appendsTo(ctx context.Context, format string) error {
	const clients, lasting = 64, 3 * time.Second
	dir := l.path("appended") + "/"
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	s, err := l.startServer(ctx, "-o", dir, "--to", format)
	if err != nil {
		return err
	}
	defer s.stop()
	s.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	defer s.client.CloseIdleConnections()

	upload := strings.Repeat(`{"sensor":"roof-7","temperatureC":21.5}`+"\n", 3)
	var answered atomic.Int64
	group, groupCtx := errgroup.WithContext(ctx)
	began := time.Now()
	for range clients {
		group.Go(func() (err error) {
			for err == nil && time.Since(began) < lasting {
				err = s.send(groupCtx, "/append", strings.NewReader(upload), int64(len(upload)), "identity", func(r io.Reader) error {
					_, err := io.Copy(io.Discard, r)
					return err
				})
				answered.Add(1)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	rate := float64(answered.Load()) / time.Since(began).Seconds()
	s.stop()
	rows, err := exec.CommandContext(ctx, l.weir, "-s", "length", dir).Output()
	if want := strconv.FormatInt(3*answered.Load(), 10); err != nil || strings.TrimSpace(string(rows)) != want {
		return fmt.Errorf("the dataset has %q rows, and not %s: %w", rows, want, err)
	}
	fmt.Fprintf(l.out, "%d clients of /append, --to %s: %.0f requests a second (target 2000); peak memory %s\n",
		clients, format, rate, cost{peak: peakMemory(s.cmd.ProcessState)}.memory())
	return nil
}
