package delta_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/weir-streams/weir/internal/job"
)

func TestValuesReadBack(t *testing.T) {
	t.Chdir(t.TempDir())
	d := appending(`{n: 1, any: 1, deep: [{any: "s"}], k: "a/%41+:"}, {n: 2, any: [], deep: [{any: 2}], k: null}`)
	d.PartitionBy = "{k}"
	do(t, d)
	do(t, appending(`{n: 2.5, k: "z", more: true}`))
	wantRows(t, "[.n, .any, .deep, .more, .k]", "t", `[2,[],[{"any":2}],null,null] [1,1,[{"any":"s"}],null,"a/%41+:"] [2.5,null,null,true,"z"]`)
}

func TestAKeyThatHadOnlyNullsGetsAType(t *testing.T) {
	t.Chdir(t.TempDir())
	d := appending("{n: 1, k: null}")
	d.PartitionBy = "{k}"
	do(t, d)
	do(t, appending("{n: 2, k: 7}"))
	wantRows(t, ".k", "t", "7 null")
}

func TestNothingIsCommittedToATableThatIsGone(t *testing.T) {
	t.Chdir(t.TempDir())
	do(t, appending("{n: 1}"))
	_, err := runJob(t.Context(), appending("{n: 2}"), job.Setup{BeforeCommit: func(job.Result) error { return os.Remove(commitName(0)) }})
	wantFailure(t, err, "no longer leads on from version 0")
}

func TestOddNamesCostOnlyTheirOwnRecords(t *testing.T) {
	t.Chdir(t.TempDir())
	do(t, appending("{n: 0, stored: {a: 0}}"))
	write("in.json", `{"n":1,"a b":1}
{"n":2,"new":{"a b":1}}
{"N":3}
{"n":4,"stored":{"A":1}}
{"n":5,"stored":{"a=":1}}
{"n":6,"level":1}
{"n":7,"Level":1}
`)
	do(t, job.Definition{Program: ".", Inputs: []string{"in.json"}, Output: "t/", Append: true, Rejects: "bad.json"})
	wantRows(t, "[.n, .new[]?]", "t", "[0] [2,1] [6]")
	wantRows(t, ".line", "bad.json", "1 3 4 5 7")
}

func TestOddPartitionValuesCostOnlyTheirOwnRecords(t *testing.T) {
	t.Chdir(t.TempDir())
	d := job.Definition{Program: ".", Inputs: []string{"in.json"}, Output: "t/", To: "delta", PartitionBy: "{k}", Append: true, Rejects: "bad.json"}
	write("in.json", `{"n":1,"k":null} {"n":2,"k":1}`)
	do(t, d)
	write("in.json", `{"n":3,"k":"1"} {"n":4,"k":1.5} {"n":5,"k":2} {"n":6,"k":true}`)
	do(t, d)
	wantRows(t, ".record | fromjson.n", "bad.json", "3 4 6")
	wantRows(t, "select(.k).n", "t", "2 5")

	do(t, job.Definition{Program: "select(.k).k |= tostring", Inputs: []string{"t/"}, Output: "t/", ReplaceWhere: "true"})
	wantRows(t, "select(.k).k", "t", `"1" "2"`)
}

func TestANewKeyNeedsOneTypeForAllItsValues(t *testing.T) {
	for _, values := range []string{`1, "x"`, "1.5, 9007199254740993"} {
		t.Chdir(t.TempDir())
		d := appending("{n: 1, k: (" + values + ")}")
		d.PartitionBy = "{k}"
		_, err := runJob(t.Context(), d, job.Setup{})
		wantFailure(t, err, "give all its values one type")
	}
}

func TestRulesSeeKeysAsTheyAreStored(t *testing.T) {
	for _, c := range []struct{ keyType, written string }{{"timestamp", `"2026-01-02T01:00:00+01:00"`}, {"string", `""`}} {
		t.Chdir(t.TempDir())
		fields := fieldN + `,{"name":"k","type":"` + c.keyType + `","nullable":true,"metadata":{}}`
		writeCommit(0, plainProtocol, strings.Replace(metaData(fields, ""), `"partitionColumns":[]`, `"partitionColumns":["k"]`, 1))
		d := job.Definition{Program: "{n: 1, k: " + c.written + "}", NullInput: true, Output: "t/", Upsert: "[.n, .k]"}
		do(t, d)
		do(t, d)
		wantRows(t, ".n", "t", "1")

		d.Upsert, d.ReplaceWhere = "", ".k == "+c.written
		_, err := runJob(t.Context(), d, job.Setup{})
		wantFailure(t, err, map[string]string{"timestamp": `spells the time "2026-01-02T00:00:00.000000Z"`, "string": "not true of the result"}[c.keyType])
	}
}

func TestFromDeltaTakesOnlyTables(t *testing.T) {
	t.Chdir(t.TempDir())
	do(t, appending("{n: 1}"))
	if got, _, err := output(t, job.Definition{Program: ".n", Inputs: []string{"t"}, From: "delta"}); got != "1" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	do(t, job.Definition{Program: ".", Inputs: []string{"t"}, Output: "plain.parquet/"})
	for _, inputs := range [][]string{{"plain.parquet"}, {"t", dataFiles()[0]}} {
		_, _, err := output(t, job.Definition{Program: ".n", Inputs: inputs, From: "delta"})
		wantFailure(t, err, "needs inputs that are Delta tables")
	}
}

func TestWhatATableCannotTake(t *testing.T) {
	for words, c := range map[string]struct {
		setup   string // an action of version 0
		program string
		change  func(*job.Definition)
	}{
		`the constraint "small"`:    {setup: metaData(fieldN, `"delta.constraints.small":"n < 9"`)},
		`the generated column "n"`:  {setup: metaData(strings.Replace(fieldN, "{}", `{"delta.generationExpression":"1"}`, 1), "")},
		`the feature "rowTracking"`: {setup: `{"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["rowTracking"]}}`},
		"delta.appendOnly":          {setup: metaData(fieldN, `"delta.appendOnly":"true"`), change: func(d *job.Definition) { d.Append, d.ReplaceWhere = false, "true" }},
		"null":                      {setup: metaData(strings.Replace(fieldN, "true", "false", 1), ""), program: "{n: null}"},
		"differ only in case":       {program: "{n: 1, N: 2}"},
		"Spark cannot read":         {program: `{n: 1, "a b": 2}`},
		"Delta table holds Parquet": {change: func(d *job.Definition) { d.To = "csv" }},
		"cannot be encrypted": {change: func(d *job.Definition) {
			d.Recipients = []string{"age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p"}
		}},
		"only as the main output": {change: func(d *job.Definition) {
			d.Output, d.To, d.Tees = "other/", "", []job.Tee{{Program: ".", Output: "t/"}}
		}},
		"ends in a slash": {change: func(d *job.Definition) { d.Output, d.Append = "file", false }},
	} {
		t.Chdir(t.TempDir())
		writeCommit(0, plainProtocol, metaData(fieldN, ""), add(t, "a.parquet", "{n: 1}", ""), c.setup)
		d := appending("{n: 2}")
		if c.program != "" {
			d.Program = c.program
		}
		if c.change != nil {
			c.change(&d)
		}
		_, err := runJob(t.Context(), d, job.Setup{})
		wantFailure(t, err, words)
		if _, err := os.Stat(commitName(1)); err == nil || len(dataFiles()) != 1 {
			t.Errorf("%s: something was published: %q", words, dataFiles())
		}
	}
}

func TestAFolderOfOtherFilesDoesNotBecomeATable(t *testing.T) {
	t.Chdir(t.TempDir())
	write("t/notes.txt", "")
	_, err := runJob(t.Context(), appending("{n: 1}"), job.Setup{})
	wantFailure(t, err, "holds notes.txt but no Delta log")
}

func TestWritersShareATable(t *testing.T) {
	t.Chdir(t.TempDir())
	var writers errgroup.Group
	for w := range 6 {
		writers.Go(func() (err error) {
			for n := 0; n < 4 && err == nil; n++ { // each also brings a column of its own
				_, err = runJob(t.Context(), appending(fmt.Sprintf("{n: %d, c%d: 1}", 4*w+n, w)), job.Setup{})
			}
			return err
		})
	}
	must(0, writers.Wait())
	got, _, err := output(t, job.Definition{Program: "[(map(.n) | sort == [range(24)]), (.[0] | length)]", Slurp: true, Inputs: []string{"t"}})
	if got != "[true,7]" {
		t.Errorf("got %s, %v", got, err)
	}
	if left, _ := os.ReadDir("t/_weir"); len(left) > 0 {
		t.Errorf("%s is left", left[0].Name())
	}
}

func TestARunThatLosesTheRace(t *testing.T) {
	partitioned := func(program string, change func(*job.Definition)) job.Definition {
		d := appending(program)
		d.PartitionBy = "{k}"
		if change != nil {
			d.Append = false
			change(&d)
		}
		return d
	}
	replace := func(d *job.Definition) { d.Replace = true }
	for name, c := range map[string]struct {
		loser, winner job.Definition
		want          string
		fails         bool
	}{
		"two appends":               {partitioned("{n: 3, k: 1}", nil), partitioned("{n: 4, k: 1}", nil), "1 4 3 2", false},
		"other partitions":          {partitioned("{n: 3, k: 1}", replace), partitioned("{n: 4, k: 2}", replace), "3 4", false},
		"an append after a replace": {partitioned("{n: 3, k: 1}", nil), partitioned("{n: 4, k: 1}", replace), "4 3 2", false},
		"a replace after an append": {partitioned("{n: 3, k: 1}", replace), partitioned("{n: 4, k: 1}", nil), "1 4 2", true},
		"one partition":             {partitioned("{n: 3, k: 1}", replace), partitioned("{n: 4, k: 1}", replace), "4 2", true},
		"an upsert":                 {partitioned("{n: 3, k: 1}", func(d *job.Definition) { d.Upsert = ".n" }), partitioned("{n: 3, k: 3}", nil), "1 2 3", true},
		"a wider type":              {partitioned("{n: 3, k: 1}", nil), partitioned("{n: 0.5, k: 3}", nil), "1 2 0.5", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			do(t, partitioned("{n: 1, k: 1}, {n: 2, k: 2}", nil))
			var files []string
			_, err := runJob(t.Context(), c.loser, job.Setup{BeforeCommit: func(job.Result) error {
				do(t, c.winner)
				files = must(filepath.Glob("t/k=*/*"))
				return nil
			}})
			if now := must(filepath.Glob("t/k=*/*")); c.fails != (err != nil) || c.fails && len(now) != len(files) {
				t.Errorf("got %v, and the files %q", err, now)
			}
			wantRows(t, ".n", "t", c.want)
		})
	}
}

func TestOnlyOneRunCreatesATable(t *testing.T) {
	t.Chdir(t.TempDir())
	d := appending("{n: 1}")
	d.Append = false
	_, err := runJob(t.Context(), d, job.Setup{BeforeCommit: func(job.Result) error {
		do(t, appending("{n: 2}"))
		return nil
	}})
	wantFailure(t, err, "another writer")
	wantRows(t, ".n", "t", "2")
}

func TestAWriterFindsAGapAfterACheckpoint(t *testing.T) {
	t.Chdir(t.TempDir())
	writeCommit(0, plainProtocol, metaData(fieldN, `"delta.checkpointInterval":"1"`))
	do(t, appending("{n: 1}"))
	writeCommit(50, plainProtocol)
	_, err := runJob(t.Context(), appending("{n: 2}"), job.Setup{})
	wantFailure(t, err, "version 2 of its Delta log")
}

func TestCheckpointsAndRetention(t *testing.T) {
	t.Chdir(t.TempDir())
	writeCommit(0, `{"commitInfo":{"timestamp":1}}`, plainProtocol, `{"txn":{"appId":"theirs","version":7}}`, metaData(fieldN, `"delta.checkpointInterval":"3"`))
	for n := range 6 {
		do(t, appending(fmt.Sprintf("{n: %d}", n)))
	}
	must(0, job.Compact(t.Context(), job.Definition{Output: "t/"}, job.Setup{}))
	do(t, appending("{n: 6}"))
	if len(dataFiles()) != 8 {
		t.Errorf("within retention, the files are %q", dataFiles())
	}
	writeCommit(9, `{"commitInfo":{"timestamp":2}}`, metaData(fieldN, `"delta.deletedFileRetentionDuration":"interval 0 days","delta.logRetentionDuration":"0 seconds"`))
	must(0, job.Compact(t.Context(), job.Definition{Output: "t/", FileSize: 1}, job.Setup{}))
	wantRows(t, ".n", "t", "0 1 2 3 4 5 6")
	wantRows(t, ".txn // empty | [.appId, .version]", "t/_delta_log/*.checkpoint.parquet", `["theirs",7]`)
	if _, err := os.Stat(commitName(7)); err == nil || len(dataFiles()) != 2 {
		t.Errorf("past retention, version 7 gives %v, and the files are %q", err, dataFiles())
	}
}
