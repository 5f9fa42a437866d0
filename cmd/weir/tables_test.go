package main

import (
	"testing"

	"github.com/weir-streams/weir/internal/testenv"
)

// testTables writes tables as objects and as datasets, and reads them whole and in shards.
func testTables(t *testing.T, server *testenv.S3Server) {
	const program = `range(20000) | {n: ., k: (. % 3), text: "a,\n\(.)"}`
	want := weir(t, "", "-n", program)
	for _, format := range []string{"parquet", "csv"} {
		object, lake := server.URL("table."+format), server.URL("table-"+format+"/")
		weir(t, want, ".", "-o", object)
		weir(t, "", ".", object, "-o", lake, "--to", format, "--file-records", "7000")
		for reading, got := range map[string]string{
			"the object":         weir(t, "", ".", object),
			"the object's parts": weir(t, "", ".", object, "--shard", "1/2") + weir(t, "", ".", object, "--shard", "2/2"),
			"the dataset":        weir(t, "", ".", lake),
		} {
			if got != want {
				t.Errorf("%s, %s: got %d bytes, want %d", format, reading, len(got), len(want))
			}
		}
		weir(t, "", ".", lake, "-o", lake, "--to", format, "--partition-by", "{part: .k}", "--replace")
		weir(t, `{"late":1}`, ".", "-o", lake, "--to", format, "--partition-by", "{part: .k}", "--append")
		weir(t, "", "verify", lake)
		if got := weir(t, "", "-s", "[length, (map(.n) | add), (map(.late) | add)]", lake); got != "[20001,199990000,1]\n" {
			t.Errorf("%s, after a rewrite and an append: got %s", format, got)
		}
	}
}
