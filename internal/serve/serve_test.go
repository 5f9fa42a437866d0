package serve

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/weir-streams/weir/internal/codec"
)

func TestRiverAnswersEachRecordBeforeTheNextIsSent(t *testing.T) {
	bothProtocols(t, ". * 2", Config{}, func(r *rig) {
		v := r.river("0\n")
		for i := range 20 {
			v.expect(fmt.Sprintln(2 * i))
			v.send(fmt.Sprintln(i + 1))
		}
		r.must(v.upload.Close())
		if rest, err := io.ReadAll(v.lines); string(rest) != "40\n" || err != nil {
			r.Errorf("ended with %q, %v", rest, err)
		}
	})
}

func TestFailureMidwayCutsTheRiverAndIsLogged(t *testing.T) {
	bothProtocols(t, ". * 2", Config{}, func(r *rig) {
		v := r.river("1\n")
		v.expect("2\n")
		v.send("2\n{}\n")
		if rest, err := io.ReadAll(v.lines); string(rest) != "4\n" || err == nil {
			r.Errorf("ended with %q, %v", rest, err)
		}
		if e := r.logged("request"); !e.Cut || e.Status != 422 || !strings.Contains(e.Error, "<request>:3: object") {
			r.Errorf("logged %+v", e)
		}
	})
}

type flusher interface {
	io.WriteCloser
	Flush() error
}

func pack(coding string, w io.Writer, options ...zstd.EOption) flusher {
	if coding == "gzip" {
		return gzip.NewWriter(w)
	}
	z, _ := zstd.NewWriter(w, append(options, zstd.WithEncoderConcurrency(1))...)
	return z
}

func (r *rig) unpack(coding string, body io.Reader) *bufio.Reader {
	if coding == "gzip" {
		z, err := gzip.NewReader(body)
		r.must(err)
		return bufio.NewReader(z)
	}
	z, err := zstd.NewReader(body, zstd.WithDecoderConcurrency(1))
	r.must(err)
	r.Cleanup(z.Close)
	return bufio.NewReader(z)
}

func TestCompressionHoldsNoRecordBack(t *testing.T) {
	for _, coding := range []string{"gzip", "zstd"} {
		r := start(t, ". + 1", Config{})
		body, upload := io.Pipe()
		next, sent := make(chan int, 1), make(chan error, 1)
		go func() {
			z := pack(coding, upload)
			for n := range next {
				fmt.Fprintln(z, n)
				_ = z.Flush() // Close repeats a failure
			}
			sent <- errors.Join(z.Close(), upload.Close())
		}()
		next <- 0
		resp := r.begin("POST /river", body, "Content-Encoding: "+coding, "Accept-Encoding: "+coding) //nolint:bodyclose // begin sees to it
		v := river{rig: r, lines: r.unpack(resp.Header.Get("Content-Encoding"), resp.Body)}
		for i := 1; i < 10; i++ {
			v.expect(fmt.Sprintln(i))
			next <- i
		}
		close(next)
		if rest, err := io.ReadAll(v.lines); string(rest) != "10\n" || err != nil || <-sent != nil {
			t.Errorf("%s ended with %q, %v", coding, rest, err)
		}
	}
}

func TestCheckpointHasLengthAndDigest(t *testing.T) {
	bothProtocols(t, ".a", Config{}, func(r *rig) {
		for _, records := range []int{0, 1, 100_000} {
			for _, coding := range []string{"", "gzip", "zstd"} {
				resp, body := r.call("POST /checkpoint", strings.NewReader(strings.Repeat(`{"a":"é"}`+"\r\n", records)), "Accept-Encoding: "+coding)
				sum := sha256.Sum256([]byte(body))
				digest := "sha-256=:" + base64.StdEncoding.EncodeToString(sum[:]) + ":"
				if h := resp.Header; resp.ContentLength != int64(len(body)) || h.Get("Content-Digest") != digest || h.Get("Content-Encoding") != coding {
					r.Errorf("%d bytes in %q came with %v", len(body), coding, h)
				}
				if coding != "" {
					text, err := io.ReadAll(r.unpack(coding, strings.NewReader(body)))
					r.must(err)
					body = string(text)
				}
				if body != strings.Repeat(`"é"`+"\n", records) {
					r.Errorf("%d records in %q gave %.50q", records, coding, body)
				}
			}
		}
	})
}

func packed(coding, text string, options ...zstd.EOption) string {
	var b bytes.Buffer
	z := pack(coding, &b, options...)
	_, _ = io.WriteString(z, text)
	_ = z.Flush() // so that zstd states its window
	_ = z.Close()
	return b.String()
}

func TestRefusals(t *testing.T) {
	c := Config{MaxSpool: 1000}
	c.Job.Definition.MaxRecord = 2000
	program := `if . == "halt" then halt_error elif . == "bad" then error("no <good>") end`
	bothProtocols(t, program, c, func(r *rig) {
		for _, test := range []struct {
			request, upload, header string
			status                  int
			says                    string
		}{
			{"POST /checkpoint", "1\n2\n\"bad\"\n4\n", "", 422, `{"error":"no \u003cgood\u003e","line":3,"record":"\"bad\""}`},
			{"POST /checkpoint", "1\n{\"a\":\n", "Accept-Encoding: gzip", 422, `"line":2`},
			{"POST /checkpoint", "1\n\"\xff\"\n", "", 422, `"line":2`},
			{"POST /checkpoint", "1\n\"halt\"\n", "", 422, `{"error":"halt"}`},
			{"POST /river", "nope\n", "", 422, `"line":1`},
			{"POST /checkpoint", packed("gzip", "1\n2\n")[:20], "Content-Encoding: gzip", 422, "gzip"},
			{"POST /checkpoint", "age-encryption.org/v1\n", "", 422, "the server has no key"},
			{"POST /checkpoint", "1\n\"" + strings.Repeat("x", 3000) + "\"\n", "", 413, `"line":2`},
			{"POST /checkpoint", strings.Repeat("1\n", 501), "", 413, "1000 B"},
			{"POST /river", packed("zstd", "1\n", zstd.WithWindowSize(16<<20)), "", 413, "8.0 MiB"},
			{"POST /river", "1\n", "Content-Encoding: br", 415, "gzip or zstd"},
			{"GET /river", "", "", 405, "takes POST"},
			{"POST /metrics", "1\n", "", 405, "takes GET"},
			{"POST /river/", "1\n", "", 404, "no such route"},
		} {
			var headers []string
			if test.header != "" {
				headers = []string{test.header}
			}
			resp, body := r.call(test.request, strings.NewReader(test.upload), headers...)
			h := resp.Header
			if resp.StatusCode != test.status || !strings.Contains(body, test.says) || h.Get("Content-Type") != "application/json" ||
				h.Get("Content-Encoding") != "" || (h.Get("Allow") != "") != (test.status == 405) {
				r.Errorf("%s of %.30q: %d %.200s %v; want %d with %s", test.request, test.upload, resp.StatusCode, body, h, test.status, test.says)
			}
		}
	})
}

func TestToken(t *testing.T) {
	r := start(t, ".", Config{Token: "sesame"})
	for header, want := range map[string]int{"Bearer sesame": 200, "bearer sesame": 200, "": 401, "Bearer sesam": 401, "Basic sesame": 401, "sesame": 401} {
		for _, request := range []string{"POST /river", "POST /checkpoint", "GET /metrics"} {
			if resp, _ := r.call(request, nil, "Authorization: "+header); resp.StatusCode != want {
				t.Errorf("%s with %q gave %d", request, header, resp.StatusCode)
			}
		}
	}
	if _, body := r.call("GET /healthz", nil); body != "ok\n" {
		t.Errorf("/healthz said %q", body)
	}
}

func TestProgramsLogAsText(t *testing.T) {
	r := start(t, "stderr", Config{})
	r.call("POST /river", strings.NewReader(`"a\u001b[2J\"}"`))
	if e := r.logged("program"); e.Text != "a\x1b[2J\"}" {
		t.Errorf("logged %+v", e)
	}
}

func TestMetrics(t *testing.T) {
	r := start(t, ".", Config{})
	for _, request := range []string{"POST /river", "POST /river", "POST /checkpoint", "POST /%22%0A"} {
		r.call(request, strings.NewReader("1 2 3\n"))
		r.logged("request")
	}
	_, text := r.call("GET /metrics", nil)
	for _, want := range []string{
		`weir_requests_total{route="river",code="200"} 2`, `weir_requests_total{route="other",code="404"} 1`, "weir_requests_running 0",
		`weir_records_total{route="river"} 6`, `weir_input_bytes_total{route="checkpoint"} 6`, `weir_output_bytes_total{route="river"} 12`,
	} {
		if !strings.Contains(text, "\n"+want+"\n") {
			t.Errorf("no %s in\n%s", want, text)
		}
	}
}

func TestNegotiate(t *testing.T) {
	for header, want := range map[string]codec.Format{
		"": codec.None, "br": codec.None, "GZIP": codec.Gzip, "deflate, gzip, br, zstd": codec.Zstd, "*": codec.Zstd,
		"zstd;q=0.5, gzip": codec.Gzip, "zstd ; q=0, *": codec.Gzip, "gzip;q=0": codec.None, "gzip;q=0.5, identity": codec.None,
		"gzip;q=x": codec.None, "gzip;q=NaN": codec.None, ",,;": codec.None,
	} {
		if got := negotiate(http.Header{"Accept-Encoding": {header}}); got != want {
			t.Errorf("%q chose %s, want %s", header, got, want)
		}
	}
}
