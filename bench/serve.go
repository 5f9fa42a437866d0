package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

func (l *lab) serve(ctx context.Context) error {
	if err := l.oneClient(ctx); err != nil {
		return err
	}
	fmt.Fprintln(l.out)
	return l.crowd(ctx, load{clients: 200, mb: max(l.mb/10, 1), pause: 20 * time.Millisecond})
}

// oneClient times each route beside the command. The client shares the machine with the server.
func (l *lab) oneClient(ctx context.Context) error {
	data, err := l.dataset("readings")
	if err != nil {
		return err
	}
	want, err := l.converted(ctx, data)
	if err != nil {
		return err
	}
	s, err := l.startServer(ctx)
	if err != nil {
		return err
	}
	defer s.stop()

	// Rounds take turns, so that noise falls on all alike. The first checks the answers, and is not timed.
	routes := []string{"/river", "/checkpoint"}
	best := make([]cost, 1+len(routes))
	for round := range 6 {
		for i, route := range routes {
			sum, sink := sha256.New(), io.Discard
			if round == 0 {
				sink = sum
			}
			began := time.Now()
			if err := s.post(ctx, route, data, "identity", func(r io.Reader) error { return drain(sink, r) }); err != nil {
				return err
			}
			if round > 0 {
				best[1+i] = best[1+i].better(cost{wall: time.Since(began)})
			} else if !bytes.Equal(sum.Sum(nil), want[:]) {
				return fmt.Errorf("%s and the command gave different bytes", route)
			}
		}
		c, err := bestOf(ctx, 1, []string{l.weir, convertProgram, data})
		if err != nil {
			return err
		}
		best[0] = best[0].better(c)
	}
	rows := []string{"convert\tMB/s\tof the command (target 70%)"}
	for i, name := range append([]string{"command"}, routes...) {
		rows = append(rows, fmt.Sprintf("%s\t%.0f\t%.0f%%", name, float64(l.mb)/best[i].wall.Seconds(), 100*best[0].wall.Seconds()/best[i].wall.Seconds()))
	}
	return l.table(rows...)
}

// drain reads in large pieces, which io.Discard by itself does not.
func drain(w io.Writer, r io.Reader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{w}, r, make([]byte, 256<<10))
	return err
}

// An answer is the digest of what the command prints for an input.
type answer [sha256.Size]byte

func (l *lab) converted(ctx context.Context, data string) (answer, error) {
	text, err := exec.CommandContext(ctx, l.weir, convertProgram, data).Output()
	return sha256.Sum256(text), err
}

// A server is a running weir serve.
type server struct {
	url, spool string
	cmd        *exec.Cmd
	client     *http.Client
	stop       func()
}

func (l *lab) startServer(ctx context.Context, flags ...string) (*server, error) {
	spool, err := os.MkdirTemp(l.dir, "spool-")
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, l.weir, "serve", convertProgram, "--listen", "127.0.0.1:0", "--spool-dir", spool, "--log", "json")
	cmd.Args = append(cmd.Args, flags...)
	pipe, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	forgetOwnPeak()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	log, logged := bufio.NewReader(pipe), make(chan struct{})
	first, _ := log.ReadBytes('\n')
	go func() {
		defer close(logged)
		_, _ = io.Copy(io.Discard, log)
	}()
	s := &server{spool: spool, cmd: cmd, client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}}}
	s.stop = func() {
		_ = cmd.Process.Kill()
		<-logged
		_ = cmd.Wait() // says that it was killed
	}
	var listening struct{ URL string }
	if json.Unmarshal(first, &listening) != nil {
		s.stop()
		return nil, fmt.Errorf("weir serve said %q", first)
	}
	s.url = listening.URL
	return s, nil
}

// post uploads a file while read takes the response.
func (s *server) post(ctx context.Context, route, path, accept string, read func(io.Reader) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	info, err := f.Stat()
	if err != nil {
		return errors.Join(err, f.Close())
	}
	return s.send(ctx, route, f, info.Size(), accept, read)
}

func (s *server) send(ctx context.Context, route string, upload io.Reader, size int64, accept string, read func(io.Reader) error) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+route, upload)
	if err != nil {
		return err
	}
	req.ContentLength = size
	req.Header.Set("Accept-Encoding", accept)
	resp, err := s.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close() //nolint:errcheck // only read
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", route, resp.Status)
	}
	return read(resp.Body)
}

// holdings are what a server must give back when its clients have gone. Descriptors are counted
// where there is a /proc.
type holdings struct{ goroutines, descriptors, spools int }

func (s *server) holdings() (h holdings, err error) {
	// A spool has no name on Unix, and shows only as a descriptor.
	dir := fmt.Sprintf("/proc/%d/fd/", s.cmd.Process.Pid)
	open, _ := os.ReadDir(dir)
	for _, entry := range open {
		if target, _ := os.Readlink(dir + entry.Name()); strings.HasPrefix(target, s.spool) {
			h.spools++
		}
	}
	named, err := os.ReadDir(s.spool)
	if err != nil {
		return h, err
	}
	h.descriptors, h.spools = len(open), h.spools+len(named)

	resp, err := s.client.Get(s.url + "/metrics")
	if err != nil {
		return h, err
	}
	defer resp.Body.Close() //nolint:errcheck // only read
	for lines := bufio.NewScanner(resp.Body); lines.Scan(); {
		if number, ok := strings.CutPrefix(lines.Text(), "go_goroutines "); ok {
			h.goroutines, err = strconv.Atoi(number)
			return h, err
		}
	}
	return h, errors.New("/metrics has no go_goroutines")
}
