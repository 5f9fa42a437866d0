package serve

import (
	"net/http"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/job"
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
