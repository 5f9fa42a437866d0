package main

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/store/storetest"
	"github.com/weir-streams/weir/internal/testenv"
)

// TestS3 shares one server, since it is slow to start.
func TestS3(t *testing.T) {
	server := testenv.S3(t)
	t.Run("output and stats", func(t *testing.T) { testOutputAndStats(t, server) })
	t.Run("shards", func(t *testing.T) { testShards(t, server) })
	t.Run("odd partitions", func(t *testing.T) { testOddPartitions(t, server) })
	t.Run("each request of a commit fails", func(t *testing.T) { testEachRequestFails(t, server) })
	t.Run("an append resumes", func(t *testing.T) { testAppendResumes(t, server) })
	t.Run("histories", func(t *testing.T) { testHistoriesOnS3(t, server) })
	t.Run("tables", func(t *testing.T) { testTables(t, server) })
	t.Run("prefixes and globs", func(t *testing.T) { testTrees(t, server) })
	t.Run("a follower outlasts the server", func(t *testing.T) { testFollowerOutlasts(t, server) })
}

func testTrees(t *testing.T, server *testenv.S3Server) {
	objects := storetest.NewStore(t)
	for _, key := range []string{"_SUCCESS", "a-1", "a-2.part", "d/b-1", "d/e/c-1", "odd[", "odd[1]"} {
		storetest.Must(t, objects.Put(t.Context(), server.URL("tree/"+key), []byte(`"`+key+` "`)))
	}
	for pattern, want := range map[string]string{
		"tree/":           "a-1 d/b-1 d/e/c-1 odd[ odd[1] ",
		"tree/**/*-1":     "a-1 d/b-1 d/e/c-1 ",
		"tree/*":          "a-1 odd[ odd[1] ",
		"tree/_SUCCESS":   "_SUCCESS ",
		"tr*/a-[0-1]":     "a-1 ",
		"tree/*/*":        "d/b-1 ",
		"tree/odd[":       "odd[ ",
		"tree/odd[1]":     "odd[1] ",
		"tree/**/{b*,c*}": "d/b-1 d/e/c-1 ",
	} {
		if got := weir(t, "", "--quiet", "-j", ".", server.URL(pattern)); got != want {
			t.Errorf("%s gave %q, want %q", pattern, got, want)
		}
	}
	if got := weir(t, "", "-n", "--slurpfile", "v", server.URL("tree/d/"), "$v | length"); got != "2\n" {
		t.Errorf("--slurpfile of a prefix gave %q records", got)
	}
}

func testOutputAndStats(t *testing.T, server *testenv.S3Server) {
	out, stats := server.URL("out.gz"), server.URL("stats.json")
	weir(t, "1 2 3", ". * 2", "-o", out, "--stats", stats)
	if got, want := weir(t, "", "[.status, .records]? // .", out, stats), "2\n4\n6\n[0,3]\n"; got != want {
		t.Errorf("read back %q, want %q", got, want)
	}
}

func testShards(t *testing.T, server *testenv.S3Server) {
	var want, joined strings.Builder
	for _, input := range []struct {
		name    string
		records int
	}{{"0", 20_000}, {"1.gz", 20_000}, {"2", 0}, {"3", 5000}} {
		program := fmt.Sprintf(`range(%d) | {file: %q, n: ., pad: ("x" * (. %% 90))}`, input.records, input.name)
		want.WriteString(weir(t, "", "-n", program))
		weir(t, "", "-n", program, "-o", server.URL("in/"+input.name))
	}
	objects, part := storetest.NewStore(t), server.URL("out/part.gz")
	for i := range 5 {
		weir(t, "", ".", server.URL("in/*"), "--shard", fmt.Sprintf("%d/5", i+1), "--sha256", "-o", part)
		stored, err := storetest.Read(t.Context(), objects, part, store.Range{})
		storetest.Must(t, err)
		if got := weir(t, "", "-Rr", ".", part+".sha256"); got != fmt.Sprintf("%x  part.gz\n", sha256.Sum256(stored)) {
			t.Errorf("shard %d has the digest %q", i+1, got)
		}
		joined.WriteString(weir(t, "", ".", part))
	}
	if joined.String() != want.String() {
		t.Errorf("the shards have %d bytes, and the whole %d", joined.Len(), want.Len())
	}
}
