package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/testenv"
)

// TestRelayLosesNothingThroughKills has one weir post a growing log to another's /append, into a Delta
// table, and kills either of them at random.
func TestRelayLosesNothingThroughKills(t *testing.T) {
	const rounds, perRound = 8, 400
	t.Chdir(t.TempDir())
	address := fmt.Sprint("127.0.0.1:", testenv.FreePorts(t, 1)[0])
	receiving := []string{"serve", ".", "-o", "lake/", "--to", "delta", "--listen", address}
	sending := []string{".", "app.log", "--follow", "--every", "10ms", "--position", "at", "--file-records", "50", "-o", "http://" + address + "/append"}

	var readers sync.WaitGroup
	defer readers.Wait()
	start := func(args []string) (logged chan string, kill func()) {
		cmd := exec.Command("weir", args...)
		log, err := cmd.StderrPipe()
		if err := cmp.Or(err, cmd.Start()); err != nil {
			t.Fatal(err)
		}
		logged = make(chan string, rounds*perRound)
		readers.Go(func() {
			defer close(logged)
			for lines := bufio.NewScanner(log); lines.Scan(); {
				logged <- lines.Text()
			}
		})
		return logged, func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	}
	log, err := os.Create("app.log")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close() //nolint:errcheck // its writes are checked by what arrives

	random := rand.New(rand.NewPCG(1, 0))
	logged, killServer := start(receiving) // it logs a line when it listens, and one for each request
	defer func() { killServer() }()
	<-logged
	for round := range rounds {
		for n := range perRound {
			fmt.Fprintf(log, "{\"n\":%d}\n", round*perRound+n)
		}
		for len(logged) > 0 {
			<-logged
		}
		_, killSender := start(sending)
		for range 1 + random.IntN(4) { // of the eight requests that the round has at least
			<-logged
		}
		time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond) // to land anywhere in the next
		if round%2 == 0 {
			killServer()
			logged, killServer = start(receiving)
			<-logged
		}
		killSender()
	}
	if out, err := exec.Command("weir", append(sending, "--until-idle", "1ms")...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	out, err := exec.Command("weir", "-s", "map(.n) | unique | length", "lake/").CombinedOutput()
	if got := strings.TrimSpace(string(out)); got != strconv.Itoa(rounds*perRound) || err != nil {
		t.Errorf("the table has %s different records of %d: %v", got, rounds*perRound, err)
	}
}
