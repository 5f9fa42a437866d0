package job_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/job"
)

// byMinute returns the lines [start, [n, ...]] for records 0, 1 and so on that have these times.
func byMinute(times []int) string {
	minutes := map[int][]string{}
	for n, t := range times {
		minutes[t/60*60] = append(minutes[t/60*60], fmt.Sprint(n))
	}
	var text strings.Builder
	for _, start := range slices.Sorted(maps.Keys(minutes)) {
		fmt.Fprintf(&text, "[%d,[%s]]\n", start, strings.Join(minutes[start], ","))
	}
	return text.String()
}

const listMinute = "[($window.start | fromdate), map(.n)]"

func TestWindowsOfFilesThatEndAreWholeAndInOrder(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(1, 0)), t.TempDir()
	var times []int
	var texts [2]strings.Builder
	for n := range 20_000 {
		times = append(times, random.IntN(3000))
		fmt.Fprintf(&texts[n/10_000], "{\"t\":%d,\"n\":%d,\"pad\":%q}\n", times[n], n, strings.Repeat("x", 100))
	}
	appendFile(dir+"/a", texts[0].String())
	appendFile(dir+"/b", texts[1].String())
	d := job.Definition{Program: listMinute, Slurp: true, Time: ".t", Every: time.Minute, Inputs: []string{dir + "/a", dir + "/b"}, Output: dir + "/out", Memory: 1 << 18}
	if result := mustRun(t, d, job.Setup{}); result.Spooled == 0 || result.Records != 20_000 || readBack(t, ".", d.Output) != byMinute(times) {
		t.Errorf("it spooled %d bytes of %d records, and gave\n%.500s", result.Spooled, result.Records, readBack(t, ".", d.Output))
	}
	d.Program, d.Slurp = "select(.n == 10006) | error", false
	_, err := run(t.Context(), d, job.Setup{})
	if bad, ok := errors.AsType[*fault.RecordError](err); !ok || bad.Where() != dir+"/b:7" {
		t.Errorf("got %v", err)
	}
}

// TestAFollowerWritesEachWindowOnce restarts a follower after every few lines. Some records are late, and
// in the logs of a container all are in parts.
func TestAFollowerWritesEachWindowOnce(t *testing.T) {
	for seed := range uint64(4) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		d := catchingUp(dir, listMinute)
		d.Slurp, d.Time, d.Every, d.Output, d.Position, d.Rejects = true, ".t", time.Minute, "", dir+"/at", "bad"
		var times []int
		var lines []string
		write := func(record string) {
			if seed%2 == 0 {
				lines = append(lines, record+"\n")
				return
			}
			d.From, d.Time, d.Program = "container", ".log | fromjson.t", "map(.log | fromjson) | "+listMinute
			prefix, cut := fmt.Sprintf("2026-01-01T00:00:00.%06dZ %s ", len(lines), []string{"stdout", "stderr"}[len(times)%2]), random.IntN(len(record))
			lines = append(lines, prefix+"P "+record[:cut]+"\n", prefix+"F "+record[cut:]+"\n")
		}
		late := 0
		for n := range 150 {
			times = append(times, 600+10*n+random.IntN(40))
			write(fmt.Sprintf(`{"t":%d,"n":%d}`, times[n], n))
			if n > 60 && n%10 == 0 {
				write(fmt.Sprintf(`{"t":%d}`, n))
				late++
			}
		}
		write(`{"t":9999}`)
		var got, bad strings.Builder
		inPortions(random, dir, lines, func(s job.Setup) { mustRun(t, d, writing(writing(s, job.Standard, &got), "bad", &bad)) })
		if got.String() != byMinute(times) || strings.Count(bad.String(), "is late") != late || strings.Count(bad.String(), "\n") != late {
			t.Fatalf("seed %d: got\n%s%swant %d rejects, and\n%s", seed, &got, &bad, late, byMinute(times))
		}
	}
}

func TestAFileWithUnreadDataHoldsTheWindowsOpen(t *testing.T) {
	dir := t.TempDir()
	d := catchingUp(dir, "length")
	d.Slurp, d.Time, d.Every, d.Inputs = true, ".", time.Hour, []string{dir + "/*.log"}
	appendFile(dir+"/a.log", "1\n99999\n")
	appendFile(dir+"/b.log", strings.Repeat("2\n", 40_000))
	mustRun(t, d, job.Setup{BlockSize: 16}) // so that b.log takes many periods
	if got := readBack(t, ".", d.Output); got != "40001\n" {
		t.Errorf("got %s", got)
	}
}

func TestTimeClosesTheWindowsOfAQuietPipe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, pipe := io.Pipe()
		var out, bad lockedBuilder
		ended := make(chan error)
		go func() {
			d := job.Definition{Program: ".", Slurp: true, Time: ".", Every: time.Minute, Rejects: "bad"}
			_, err := run(t.Context(), d, writing(writing(job.Setup{Stdin: in}, job.Standard, &out), "bad", &bad))
			ended <- err
		}()
		for _, step := range []struct {
			write string
			wait  time.Duration
			want  string
		}{{"30 10\n", 89 * time.Second, ""}, {"", 2 * time.Second, "[30,10]\n"}, {"20 70 600\n", time.Second, "[30,10]\n[70]\n"}} {
			must(pipe.Write([]byte(step.write)))
			time.Sleep(step.wait)
			if got := out.String(); got != step.want {
				t.Errorf("after %q: got %q", step.write, got)
			}
		}
		must(0, pipe.Close())
		if err := <-ended; err != nil || out.String() != "[30,10]\n[70]\n[600]\n" || !strings.Contains(bad.String(), `"record":"20"`) {
			t.Errorf("got %q, %q and %v", out.String(), bad.String(), err)
		}
	})
}

type lockedBuilder struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuilder) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuilder) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
