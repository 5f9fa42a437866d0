package cli

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/store/storetest"
)

func TestMetricsShowTheLagOfAStalledFollower(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	storetest.Must(t, err)
	_, port, _ := net.SplitHostPort(l.Addr().String())
	storetest.Must(t, l.Close())
	dir := t.TempDir()
	storetest.Must(t, os.WriteFile(filepath.Join(dir, "a.log"), []byte("1234\n"), 0o666))

	out, stdout := io.Pipe()
	ctx, stop := context.WithCancel(t.Context())
	status := make(chan int)
	go func() {
		status <- Weir().Execute(ctx, &Env{Stdin: strings.NewReader(""), Stdout: stdout, Stderr: io.Discard}, []string{".", dir, "--follow", "--metrics", port})
	}()
	_, err = out.Read(make([]byte, 1)) // the rest of the first result now waits
	storetest.Must(t, err)
	storetest.Must(t, os.WriteFile(filepath.Join(dir, "b.log"), []byte("unfinished"), 0o666))
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://127.0.0.1:" + port + "/metrics")
	storetest.Must(t, err)
	page, err := io.ReadAll(response.Body)
	storetest.Must(t, err)
	storetest.Must(t, response.Body.Close())
	if !strings.Contains(string(page), "\nweir_unread_bytes 10\n") {
		t.Errorf("the metrics are\n%s", page)
	}
	stop()
	_, err = io.ReadFull(out, make([]byte, 4))
	if got := <-status; got != 0 || err != nil {
		t.Errorf("status %d, %v", got, err)
	}
}

func TestStatsShowTheLagBetweenCommits(t *testing.T) {
	name := filepath.Join(t.TempDir(), "stats.json")
	synctest.Test(t, func(t *testing.T) {
		file := &statsFile{follows: true, create: func() (store.Output, error) { return new(store.Store).Create(t.Context(), name) }}
		running := &runningStats{file: file, monitor: new(progress.Monitor), totals: func() totals { return totals{} }}
		running.monitor.SetLag(func() int64 { return 7 })
		stop := running.watch()
		time.Sleep(2 * time.Second)
		stop()
	})
	text, err := os.ReadFile(name)
	storetest.Must(t, err)
	var got stats
	if err := json.Unmarshal(text, &got); err != nil || got.Status != nil || *got.UnreadBytes != 7 {
		t.Errorf("got %s and %v", text, err)
	}
}
