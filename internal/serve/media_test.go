package serve

import (
	"net/http"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/schema"
)

func TestTablesByContentTypeAndAccept(t *testing.T) {
	const csv, tsv, ndjson = "text/csv; charset=utf-8", "text/tab-separated-values; charset=utf-8", "application/x-ndjson"
	for _, c := range []struct {
		name           string
		server         job.Definition
		sent, accept   string
		upload         string
		wantType, want string
	}{
		{name: "CSV in", sent: "text/csv", upload: "a;b\n1;x\n", wantType: ndjson, want: `{"a":1,"b":"x"}` + "\n"},
		{name: "charset", sent: "Text/CSV; charset=windows-1252", upload: "a\n\xe9\n", wantType: ndjson, want: `{"a":"é"}` + "\n"},
		{name: "no header", sent: "text/csv; header=absent", upload: "1,x\n", wantType: ndjson, want: `[1,"x"]` + "\n"},
		{name: "TSV to CSV", sent: "text/tab-separated-values", accept: "text/csv", upload: "a\tb\n1\tx,y\n", wantType: csv, want: "a,b\n1,\"x,y\"\n"},
		{name: "weights", accept: "text/csv;q=0.5, text/tab-separated-values, */*;q=0.1", upload: `{"a":1,"b":2}`, wantType: tsv, want: "a\tb\n1\t2\n"},
		{name: "anything rather", accept: "text/csv;q=0.5, */*", upload: `{"a":1}`, wantType: ndjson, want: `{"a":1}` + "\n"},
		{name: "flags are defaults", server: job.Definition{From: format.NameCSV, To: format.NameTSV}, accept: "*/*", upload: "a,b\n1,2\n", wantType: tsv, want: "a\tb\n1\t2\n"},
		{name: "headers beat flags", server: job.Definition{From: format.NameCSV, To: format.NameTSV}, sent: ndjson, accept: ndjson, upload: "[1]", wantType: ndjson, want: "[1]\n"},
		{name: "text stays text", server: job.Definition{RawInput: true, RawOutput: true}, sent: "text/csv", accept: "text/csv", upload: "a,b\n", wantType: "text/plain; charset=utf-8", want: "a,b\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := start(t, ".", Config{Job: job.Job{Definition: c.server}})
			for _, request := range []string{"POST /river", "POST /checkpoint"} {
				resp, got := r.call(request, strings.NewReader(c.upload), "Content-Type: "+c.sent, "Accept: "+c.accept)
				if gotType := resp.Header.Get("Content-Type"); got != c.want || gotType != c.wantType {
					t.Errorf("%s: got %s %q, want %s %q", request, gotType, got, c.wantType, c.want)
				}
			}
		})
	}
}

func TestParquetBothWays(t *testing.T) {
	const parquet, rows = "application/vnd.apache.parquet", `{"a":1,"b":null}` + "\n" + `{"a":null,"b":["x"]}` + "\n"
	r := start(t, ".", Config{})
	for _, request := range []string{"POST /river", "POST /checkpoint"} {
		resp, file := r.call(request, strings.NewReader(`{"a":1} {"b":["x"]}`), "Accept: "+parquet, "Accept-Encoding: gzip")
		if h := resp.Header; h.Get("Content-Type") != parquet || h.Get("Content-Encoding") != "" {
			t.Errorf("%s: got %v", request, h)
		}
		for _, sent := range []string{parquet, "application/octet-stream"} {
			if _, got := r.call(request, strings.NewReader(file), "Content-Type: "+sent); got != rows {
				t.Errorf("%s of %s: got %q", request, sent, got)
			}
		}
		if resp, body := r.call(request, strings.NewReader(file[:len(file)-1]), "Content-Type: "+parquet); resp.StatusCode != http.StatusUnprocessableEntity {
			t.Errorf("%s of a cut file: got %d %s", request, resp.StatusCode, body)
		}
	}
}

func TestParquetUploadsAreBounded(t *testing.T) {
	_, file := start(t, `{text: ("x" * 1e6)}`, Config{}).call("POST /checkpoint", strings.NewReader("1"), "Accept: application/vnd.apache.parquet")
	r := start(t, "1", Config{MaxSpool: 1 << 20, Job: job.Job{Definition: job.Definition{MaxWindow: 4 << 10, Schema: schemaOf("true")}}})
	for _, upload := range []string{file, file + strings.Repeat("x", 4<<20)} {
		if resp, body := r.call("POST /checkpoint", strings.NewReader(upload)); resp.StatusCode != http.StatusRequestEntityTooLarge {
			t.Errorf("%d bytes: got %d %s", len(upload), resp.StatusCode, body)
		}
	}
}

func schemaOf(text string) *schema.Source {
	const uri = "file:///schema.json"
	return &schema.Source{URI: uri, Texts: map[string]string{uri: text}}
}

func TestSchemas(t *testing.T) {
	r := start(t, "{zip, n: .n}", Config{Job: job.Job{Definition: job.Definition{
		Schema:    schemaOf(`{"properties":{"zip":{"type":"string"}}}`),
		OutSchema: schemaOf(`{"properties":{"n":{"maximum":9},"zip":true,"note":true}}`),
	}}})
	for upload, want := range map[string]string{
		"zip,n\n10001,1\n":       "n,zip,note\n1,10001,\n",
		"zip,n\n10001,1\n1,10\n": `at .n: maximum wants at most 9, found 10","line":3`,
	} {
		if _, got := r.call("POST /checkpoint", strings.NewReader(upload), "Content-Type: text/csv", "Accept: text/csv"); !strings.Contains(got, want) {
			t.Errorf("%q: got %q", upload, got)
		}
	}
	if resp, got := r.call("POST /checkpoint", strings.NewReader(`{"zip":1}`)); resp.StatusCode != http.StatusUnprocessableEntity {
		t.Errorf("a record that does not fit: got %d %s", resp.StatusCode, got)
	}
}

func TestACheckpointHasEveryColumn(t *testing.T) {
	r := start(t, ".", Config{})
	if _, got := r.call("POST /checkpoint", strings.NewReader(`{"a":1} {"b":2}`), "Accept: text/csv"); got != "a,b\n1,\n,2\n" {
		t.Errorf("got %q", got)
	}
}

func TestARiverOfCSVAnswersRowByRow(t *testing.T) {
	definition := job.Definition{From: format.NameCSV, To: format.NameCSV}
	v := start(t, ".a += 1", Config{Job: job.Job{Definition: definition}}).river("a,b\n1,x\n")
	v.expect("a,b\n")
	v.expect("2,x\n")
	v.send("2,y\n")
	v.expect("3,y\n")
}

func TestTablesThatAreRefused(t *testing.T) {
	r := start(t, ".", Config{MaxSpool: 1 << 20})
	for _, c := range []struct {
		upload, header string
		status         int
		says           string
	}{
		{"a,b\n1\n", "Content-Type: text/csv", http.StatusUnprocessableEntity, `"line":2`},
		{"a,b\n", "Content-Type: text/csv; charset=runes", http.StatusUnsupportedMediaType, "runes"},
		{strings.Repeat(`{"a long key that the table has only once":1}`+"\n", 100_000), "Accept: text/csv", http.StatusRequestEntityTooLarge, "limit"},
	} {
		if resp, body := r.call("POST /checkpoint", strings.NewReader(c.upload), c.header); resp.StatusCode != c.status || !strings.Contains(body, c.says) {
			t.Errorf("%s: got %d %.200s", c.header, resp.StatusCode, body)
		}
	}
}
