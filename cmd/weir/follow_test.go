package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store/storetest"
	"github.com/weir-streams/weir/internal/testenv"
)

// testFollowerOutlasts stops the server under a follower, rotates its log, and starts the server again.
func testFollowerOutlasts(t *testing.T, server *testenv.S3Server) {
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	log, lake := filepath.Join(t.TempDir(), "app.log"), server.URL("followed/")
	var written strings.Builder
	records := int64(0)
	write := func() {
		file, err := os.OpenFile(log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
		storetest.Must(t, err)
		for range 100 {
			line := fmt.Sprintf("{\"n\":%d}\n", records)
			records++
			written.WriteString(line)
			_, err = file.WriteString(line)
			storetest.Must(t, err)
		}
		storetest.Must(t, file.Close())
	}
	write()

	compiled, err := job.Compile(job.Definition{
		Program: ".", Inputs: []string{log + "*"}, Follow: true, Every: 10 * time.Millisecond,
		Output: lake, Tees: []job.Tee{{Program: ".n", Output: server.URL("followed-tee/")}},
	}, job.Access{})
	storetest.Must(t, err)
	stop, failed, down := make(chan struct{}), false, false
	var ended error
	// The hook runs between commits and between tries, so it plays the whole scene.
	result, err := compiled.Run(t.Context(), job.Setup{
		Stop: stop,
		Warn: func(text string) { failed = failed || strings.Contains(text, "trying again") },
		Committed: func(r job.Result) error {
			switch {
			case !failed && !down && r.Records == records:
				server.Stop()
				down = true
				write()
			case failed && down:
				if r.Unread == 0 {
					ended = fmt.Errorf("no lag is reported while the server is down")
				}
				storetest.Must(t, os.Rename(log, log+".1"))
				write()
				server.Start(t)
				down = false
			case failed && r.Records == records && stop != nil:
				close(stop)
				stop = nil
			}
			return nil
		},
	})
	storetest.Must(t, cmp.Or(err, ended))
	if got := weir(t, "", ".", lake); got != written.String() || result.Output.Records != records {
		t.Errorf("the dataset has %d records and the run counts %d, want %d", strings.Count(got, "\n"), result.Output.Records, records)
	}
	if got, want := weir(t, "", ".", server.URL("followed-tee/")), weir(t, written.String(), ".n"); got != want {
		t.Errorf("the tee has %d records, want %d", strings.Count(got, "\n"), records)
	}
	weir(t, "", "verify", lake)
}
