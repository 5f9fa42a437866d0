package builtin

import (
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/testenv"
)

// send writes a message to a server, and reads all of its answer if it is one that gives any.
func send(t *testing.T, network, address, message string) {
	t.Helper()
	conn, err := net.Dial(network, address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close() //nolint:errcheck // the write has been checked
	if _, err := io.WriteString(conn, message); err != nil {
		t.Fatal(err)
	}
	if network == "tcp" {
		_, _ = io.Copy(io.Discard, conn) // the server may hang up on a bad request
	}
}

func TestLinesOfNginx(t *testing.T) {
	t.Setenv("TZ", "EAST-05:30")
	address, log := testenv.Nginx(t, `location / { return 200 "hello"; } location /gone { return 204; }`)
	user := base64.StdEncoding.EncodeToString([]byte(`a [b] "c":secret`))
	requests := [][2]string{
		{"GET /a?b=%20 HTTP/1.0\r\n\r\n", `method="GET" path="/a?b=%20" protocol="HTTP/1.0" status=200 bytes=5`},
		{
			"DELETE /gone/\"é\\ HTTP/1.1\r\nHost: h\r\nConnection: close\r\nReferer: http://r/\r\nUser-Agent: say \"hi\" é\r\nAuthorization: Basic " + user + "\r\n\r\n",
			`user="a [b] \"c\"" method="DELETE" path="/gone/\"é\\" protocol="HTTP/1.1" status=204 bytes=0 referer="http://r/" agent="say \"hi\" é"`,
		},
		{"GET /old\r\n", `method="GET" path="/old" status=200 bytes=5`},
		{"\x16\x03\xfc\r\n\r\n", `path="\\x16\\x03\\xFC" status=400`},
	}
	began := time.Now().Truncate(time.Second)
	for _, r := range requests {
		send(t, "tcp", address, r[0])
	}
	timeField := regexp.MustCompile(` time="(.*?Z)"`)
	for i, line := range testenv.AwaitLines(t, log, len(requests)) {
		got := valuesOf(parseLine("fromclf", line))
		if want := `host="127.0.0.1" ` + requests[i][1]; !strings.HasPrefix(timeField.ReplaceAllString(got, ""), want) {
			t.Fatalf("%s:\n got %s\nwant %s", line, got, want)
		}
		at, err := time.Parse(time.RFC3339, timeField.FindStringSubmatch(got)[1])
		if err != nil || at.Before(began) || at.After(time.Now()) || !strings.Contains(line, "+0530") {
			t.Errorf("%s has the time %v, %v", line, at, err)
		}
	}
}

func TestLinesOfRsyslog(t *testing.T) {
	const when, rest = `time="2026-01-01T00:30:00.25Z" `, `host="web1" app="shop" pid="77" `
	wanted := map[string][2]string{
		"RSYSLOG_SyslogProtocol23Format": {
			`facility=20 severity=5 ` + when + rest + `msgid="ID9" data={"a@1":{"k":"v]"}} message="paid: 5 €"`,
			`facility=4 severity=2 ` + when + `host="box" app="su" message=" it failed"`,
		},
		"RSYSLOG_FileFormat": {when + rest + `message="paid: 5 €"`, when + `host="box" app="su" message="it failed"`},
		"RSYSLOG_TraditionalFileFormat": {
			`time="Jan  1 02:30:00" ` + rest + `message="paid: 5 €"`, `time="Jan  1 02:30:00" host="box" app="su" message="it failed"`,
		},
	}
	socket, dir := testenv.Rsyslog(t, slices.Collect(maps.Keys(wanted))...)
	const stamp = "2026-01-01T02:30:00.25+02:00"
	send(t, "unixgram", socket, fmt.Sprintf(`<165>1 %s web1 shop 77 ID9 [a@1 k="v\]"] paid: 5 €`, stamp))
	send(t, "unixgram", socket, fmt.Sprintf(`<34>%s box su: it failed`, stamp))
	for template, want := range wanted {
		for i, line := range testenv.AwaitLines(t, filepath.Join(dir, template), len(want)) {
			if got := valuesOf(parseLine("fromsyslog", line)); got != want[i] {
				t.Errorf("%s:\n got %s\nwant %s", line, got, want[i])
			}
		}
	}
}
