//go:build unix

package command

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/testenv"
)

// TestWithServers runs both binaries against one real SeaweedFS and one real Temporal. What needs
// no S3 comes first, while SeaweedFS warms up.
func TestWithServers(t *testing.T) {
	testenv.Program(t, "temporal")
	s3, temporal := testenv.S3(t), testenv.Temporal(t)
	t.Chdir(t.TempDir())
	t.Run("flags reach the workers", testFlags)
	t.Run("so do those for buckets", testAccess)
	t.Run("bad data", testBadData)
	t.Run("leave, attach, cancel and continue", testLifecycle)
	t.Run("a worker and Temporal are killed", func(t *testing.T) { testCrashes(t, s3, temporal) })
	t.Run("a grouping and a sort lose a worker", func(t *testing.T) { testWholeInput(t, s3) })
	t.Run("a lake on S3", func(t *testing.T) { testLake(t, s3) })
	t.Run("weir on S3", func(t *testing.T) { testS3(t, s3) })
}

// startWorker starts a worker on a queue of the test's own, in a folder that holds nothing.
func startWorker(t *testing.T, args ...string) *process {
	t.Helper()
	here, err := os.Getwd()
	must(t, err)
	must(t, os.Chdir(t.TempDir()))
	defer func() { must(t, os.Chdir(here)) }()
	return weirCluster(t, append([]string{"worker", "--queue", t.Name()}, args...)...)
}

func startJob(t *testing.T, args ...string) *process {
	t.Helper()
	return weirCluster(t, append([]string{"run", "--queue", t.Name()}, args...)...)
}

// joined returns the records in the files of dir that start with prefix.
func joined(t *testing.T, dir, prefix string, flags ...string) string {
	t.Helper()
	return weir(t, slices.Concat([]string{"."}, flags, list(t, dir, prefix))...).finish(0)
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got != want || want == "" {
		t.Fatalf("got %d bytes, want %d:\n%.300s\nwant\n%.300s", len(got), len(want), got, want)
	}
}

func testFlags(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	must(t, err)
	keyFile, err := filepath.Abs(put(t, "key", key.String()))
	must(t, err)
	t.Setenv("WORKER_SECRET", "s3cret")
	startWorker(t, "--identity", keyFile)

	put(t, "recipients", key.Recipient().String())
	put(t, "plain", numbered(0, 100)+"bad\n"+numbered(100, 200))
	weir(t, ".", put(t, "more", numbered(200, 300)), "-o", "sealed.gz.age", "--encrypt-to", "recipients").finish(0)
	put(t, "program.jq", `{n, $word, $table, env: [$ENV, env], rest: $ARGS.positional}`)
	put(t, "table", "1.10 100000000000000000001")
	args := []string{"-f", "program.jq", "plain", "sealed.gz.age", "-S", "--arg", "word", "<é>", "--slurpfile", "table", "table",
		"-o", "flags/", "--part-size", "1500", "--compress", "zstd", "--encrypt-to", "recipients", "--rejects", "flags-bad/", "--args", "last"}
	startJob(t, args...).finish(0, "is complete: 300 records in 5 parts", "1 record rejected")

	var want strings.Builder
	for n := range 300 {
		fmt.Fprintf(&want, `{"env":[{},{}],"n":%d,"rest":["last"],"table":[1.10,100000000000000000001],"word":"<é>"}`+"\n", n)
	}
	same(t, joined(t, "flags", "part-", "--identity", "key"), want.String())
	same(t, weir(t, "[.offset, .record]", "--identity", "key", "flags-bad/").finish(0),
		fmt.Sprintf("[%d,\"bad\"]\n", len(numbered(0, 100))))
	if said := weir(t, "verify", "flags").finish(0); !strings.Contains(said, "not counted in 5 files") {
		t.Errorf("without the key: %s", said)
	}
	if said := weir(t, "verify", "flags", "--identity", "key").finish(0); strings.Contains(said, "not counted") {
		t.Errorf("with the key: %s", said)
	}
	stranger, err := age.GenerateX25519Identity()
	must(t, err)
	weir(t, "verify", "flags", "--identity", put(t, "stranger", stranger.String())).finish(2, "no key in --identity opens it")
	startJob(t, args...).finish(0, "was complete already")
	startJob(t, ".", "plain", "-o", "flags/").finish(2, "already holds a dataset")
}

// testAccess has a worker without flags read from buckets that answer only to one flag or the other.
func testAccess(t *testing.T) {
	buckets := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		signed, pays := r.Header.Get("Authorization") != "", r.Header.Get("X-Amz-Request-Payer") == "requester"
		if public := r.URL.Path == "/no-sign-request/in"; signed == public || pays == public {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.Header().Set("ETag", `"1"`)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("1\n2\n"))
	}))
	defer buckets.Close()
	testenv.UseS3(t, buckets.URL)
	startWorker(t)
	for _, flag := range []string{"no-sign-request", "request-payer"} {
		args := []string{".", "s3://" + flag + "/in", "-o", flag}
		startJob(t, args...).finish(2, "403")
		startJob(t, append(args, "--"+flag)...).finish(0, "is complete: 2 records")
	}
}

func testBadData(t *testing.T) {
	worker := startWorker(t)
	put(t, "flawed", "1\n2\n{\"a\":oops}\n")
	startJob(t, ".", "flawed", "-o", "bad/").finish(5, "flawed:3: ", `{"a":oops}`, "nothing was committed", "--rejects DIR/", "starts over")
	startJob(t, ".", put(t, "indented", "{\n  \"a\": 1\n}\n"), "-o", "bad/").finish(2, "values span lines")
	if strings.Contains(worker.stderr.String(), "attempt 2") {
		t.Error("bad data was tried again")
	}

	// The limit is the job's, though no one piece passes it.
	args := []string{".", put(t, "twice", "1\nx\n2\ny\n"), "-o", "bad/", "--part-size", "4", "--rejects", "bad-rejects/", "--max-rejects"}
	startJob(t, append(args, "1")...).finish(5, "--max-rejects allows 1")
	if len(list(t, "bad", "part-")) > 0 {
		t.Error("a failed job has published files")
	}
	startJob(t, append(args, "2")...).finish(0, "2 records rejected")
	same(t, joined(t, "bad", "part-"), "1\n2\n")
}

func testLifecycle(t *testing.T) {
	// At this rate the first piece is done at once, and the second takes hours.
	args := []string{".", put(t, "short", "1\n"), put(t, "long", strings.Repeat("2\n", 100_000)), "-o", "life/", "--part-size", "200000"}
	slow := append(slices.Clone(args), "--rate", "10/s")
	id := strings.TrimSpace(startJob(t, append(slices.Clone(slow), "--detach")...).finish(0))
	weirCluster(t, "cancel", id).finish(0, "is cancelled") // with no worker

	first := startJob(t, slow...)
	first.await("no worker is on queue")
	leaver := startWorker(t)
	leaver.await("piece 0: done")
	leaver.await("piece 1: started")
	must(t, first.Process.Signal(syscall.SIGINT))
	first.finish(130, "weir-cluster attach "+id)

	must(t, leaver.Process.Signal(syscall.SIGTERM))
	leaver.finish(0, "piece 1: the worker is stopping")
	worker := startWorker(t)
	worker.await("piece 1: started")

	again, attached := startJob(t, slow...), weirCluster(t, "attach", id, "--progress")
	again.await("is running already")
	attached.await(" of 200 kB")
	weirCluster(t, "cancel", id).finish(0)
	again.finish(2, "the job was cancelled")
	attached.finish(2, "the job was cancelled")
	staged, _ := filepath.Glob("life/_job/stage-*")
	if left := list(t, "life", "part-"); left != nil || len(staged) != 1 {
		t.Fatalf("the cancelled job has published %v, and staged %v", left, staged)
	}

	kept, err := os.Stat(staged[0])
	must(t, err)
	startJob(t, args...).finish(0, id+" is complete")
	if now, err := os.Stat("life/part-000000.ndjson"); err != nil || !now.ModTime().Equal(kept.ModTime()) {
		t.Errorf("the first part was made again: %v", err)
	}
	weir(t, "verify", "life").finish(0)
	weirCluster(t, "attach", id).finish(0, "100,001 records in 2 parts")
	weirCluster(t, "cancel", id).finish(2, "has ended already")
	weirCluster(t, "attach", "weir-0").finish(2, "there is no job")
}

func testCrashes(t *testing.T, s3 *testenv.S3Server, temporal *testenv.TemporalServer) {
	const program = "select(.n % 7 > 0) | {n, twice: (.n * 2)}"
	put(t, s3.URL("in/a"), numbered(0, 8000))
	weir(t, ".", put(t, "b", numbered(8000, 9000)), "-o", s3.URL("in/b.gz")).finish(0)
	inputs, out := s3.URL("in/*"), s3.URL("out/")

	// Each piece takes two seconds.
	victim := startWorker(t, "--slots", "1")
	run := startJob(t, program, inputs, "-o", out, "--part-size", "32kB", "--rate", "500/s", "--compress", "gzip")
	victim.await(": done")
	eventually(t, "a piece to be midway", func() bool {
		must(t, victim.Process.Signal(syscall.SIGSTOP))
		said := victim.stderr.String()
		if receipts := len(list(t, out+"_job", "weir-")) - 1; receipts < strings.Count(said, ": started") { // one file is the round's
			return true
		}
		must(t, victim.Process.Signal(syscall.SIGCONT))
		return false
	})
	must(t, victim.Process.Kill())
	survivor := startWorker(t, "--slots", "2")
	survivor.await(": started")
	if len(list(t, out, "part-")) > 0 {
		t.Fatal("the job ended too soon")
	}
	temporal.Restart()
	run.finish(0, "is complete")

	same(t, joined(t, out, "part-"), weir(t, program, inputs).finish(0))
	if said := survivor.stderr.String(); strings.Count(said, ", attempt ") == strings.Count(said, ", attempt 1\n") {
		t.Error("no piece was taken over")
	}
	eventually(t, "every upload to be closed", func() bool { return s3.OpenUploads(t) == 0 })
	for _, name := range []string{out + "_manifest.json", out, s3.URL("out")} {
		weir(t, "verify", name).finish(0)
	}
	weir(t, "verify", "s3://"+s3.Bucket).finish(2, "it has no manifest")
	name := out + "part-000003.ndjson.gz"
	changed := []byte(get(t, name))
	changed[len(changed)/2] ^= 1
	put(t, name, string(changed))
	weir(t, "verify", out).finish(5, name+": its SHA-256 differs")
}

func testLake(t *testing.T, s3 *testenv.S3Server) {
	put(t, s3.URL("raw/a/1"), numbered(0, 300)+"bad\n")
	weir(t, ".", put(t, "late", `{"n":300,"late":"=1+1"}`), "-o", s3.URL("raw/b/c/2.gz")).finish(0)
	put(t, s3.URL("raw/_skipped"), "x")
	raw, lake, tee := s3.URL("raw/**"), s3.URL("lake/"), s3.URL("tee.csv/")
	args := []string{".", raw, "-o", lake, "--to", "parquet", "--partition-by", "{odd: (.n % 2)}", "--file-records", "60",
		"--tee", "select(.n > 297)", tee, "--rejects", s3.URL("lake-bad/"), "--part-size", "5kB"}
	startWorker(t)

	startJob(t, append(args, "--max-rejects", "0.1%")...).finish(5, "1 of 302 records are bad", "nothing was committed")
	startJob(t, append(args, "--max-partitions", "1")...).finish(2, "raise --max-partitions")
	weir(t, ".", lake).finish(2, "has not finished")

	// A lifecycle rule aborts what a job has staged, and the job makes that again.
	gated := []string{".", s3.URL("raw/b/"), "-o", s3.URL("gated/"), "--min-records"}
	startJob(t, append(gated, "2")...).finish(5, "--min-records asks for 2")
	var direct store.Store
	defer direct.Close()
	must(t, direct.AbortUploads(t.Context(), s3.URL("gated"), func(string) bool { return true }))
	startJob(t, append(gated, "1")...).finish(0, "is complete: 1 record in 1 part")
	same(t, get(t, s3.URL("gated/part-000000.ndjson")), get(t, "late")+"\n")

	startJob(t, args...).finish(0, "left out 1 file", "is complete: 301 records", "1 record rejected", "leading '")
	startJob(t, args...).finish(0, "was complete already")
	want := weir(t, "-s", "sort_by(.n % 2)[] | {n, pad, late}", put(t, "all", numbered(0, 300)), "late").finish(0)
	same(t, weir(t, "del(.odd)", lake).finish(0), want)
	same(t, get(t, list(t, tee, "part-")[0]), "n,pad,late\n298,"+strings.Repeat("x", 22)+",\n299,\"\",\n300,,'=1+1\n")

	// The command and the cluster add to what the other wrote.
	partitioned := []string{"-o", lake, "--to", "parquet", "--partition-by", "{odd: (.n % 2)}"}
	weir(t, append([]string{"{n: 1001}", "late", "--append"}, partitioned...)...).finish(0)
	startJob(t, append([]string{"{n: 1003}", s3.URL("raw/b/"), "--append"}, partitioned...)...).finish(0)
	backfill := append([]string{"{n: 1000}", s3.URL("raw/b/")}, partitioned...)
	startJob(t, append(backfill, "--replace")...).finish(5, "odd=0/ with 1 of its 151 rows", "nothing was committed")
	startJob(t, append(backfill, "--replace-where", ".odd == 0")...).finish(0, "added 1 row and removed 151")
	same(t, weir(t, "-s", "[length, .[0].n, .[1].n, (.[-2:][] | del(.odd))]", lake).finish(0),
		`[153,1000,1,{"n":1001,"pad":null,"late":null},{"n":1003,"pad":null,"late":null}]`+"\n")
	weir(t, "verify", lake).finish(0)
	weir(t, "verify", tee).finish(0)
	if n := s3.OpenUploads(t); n > 0 {
		t.Errorf("%d uploads are open", n)
	}
}

func testS3(t *testing.T, s3 *testenv.S3Server) {
	all := numbered(0, 3000)
	put(t, s3.URL("day/part-2"), numbered(2000, 3000)+"bad\n")
	put(t, s3.URL("day/part-1"), numbered(0, 2000))
	put(t, s3.URL("day/other"), "0\n")
	day, out := s3.URL("day/part-*"), s3.URL("plain/")
	weir(t, ".", s3.URL("day/none-*")).finish(2, "no object matches")

	weir(t, ".", day, "-o", out+"all.zst", "--tee", "select(.n == 7).n", out+"tee", "--rejects", out+"rejects", "--sha256", "--stats", out+"stats").finish(0)
	same(t, joined(t, out, "all.zst.sha256", "-R", "-r")[64:], "  all.zst\n")
	same(t, weir(t, ".", out+"all.zst").finish(0), all)
	same(t, get(t, out+"tee"), "7\n")
	same(t, weir(t, ".line", out+"rejects").finish(0), "1001\n")
	same(t, weir(t, ".records", out+"stats").finish(0), "3001\n")

	var shards string
	for i := range 3 {
		shards += weir(t, ".", day, "--shard", fmt.Sprint(i+1, "/3"), "--rejects", "rejects").finish(0)
	}
	same(t, shards, all)

	weir(t, ".", day, "-o", s3.URL("failed/out")).finish(5, "nothing was published")
	stopped := weir(t, ".", day, "-o", s3.URL("failed/out"), "--rate", "1/s")
	eventually(t, "the upload to begin", func() bool { return s3.OpenUploads(t) > 0 })
	must(t, stopped.Process.Signal(syscall.SIGTERM))
	stopped.finish(143)
	if left := list(t, s3.URL("failed/"), ""); left != nil || s3.OpenUploads(t) > 0 {
		t.Errorf("failed uploads left %v, and %d are open", left, s3.OpenUploads(t))
	}

	weir(t, ".", day, "-o", out+"resumed", "--resume").finish(2, "it can continue a dataset")
	resume := []string{".", day, "-o", "resumed", "--rejects", "resumed-rejects", "--resume"}
	stopped = weir(t, append(slices.Clone(resume), "--rate", "300B/s")...)
	eventually(t, "some output", func() bool {
		info, err := os.Stat("resumed.part")
		_, noJournal := os.Stat("resumed.journal")
		return err == nil && noJournal == nil && info.Size() > 100
	})
	must(t, stopped.Process.Signal(syscall.SIGTERM))
	stopped.finish(143, "continues from the last checkpoint")
	weir(t, append(resume, "--progress")...).finish(0, "resumed at")
	same(t, get(t, "resumed"), all)
}
