package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"go.temporal.io/sdk/temporal"
	"pgregory.net/rapid"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store"
)

func TestEachRecordIsInExactlyOnePiece(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var inputs []string
		var want, got strings.Builder
		for range rapid.IntRange(1, 4).Draw(r, "inputs") {
			text := ""
			for _, pad := range rapid.SliceOfN(rapid.IntRange(0, 40), 0, 6).Draw(r, "lines") {
				record := fmt.Sprintf(`[%d,"%s"]`, want.Len(), strings.Repeat("x", pad))
				text += record + rapid.SampledFrom([]string{"\n", "\r\n", "\n\n"}).Draw(r, "ending")
				want.WriteString(record + "\n")
			}
			if rapid.Bool().Draw(r, "unended") {
				text = strings.TrimSpace(text)
			}
			if rapid.Bool().Draw(r, "zipped") {
				text = zipped(text)
			}
			inputs = append(inputs, text)
		}
		partSize := rapid.Int64Range(8, 300).Draw(r, "part size")
		f := planned(t, job.Definition{Program: "."}, partSize, inputs...)
		for piece, spans := range f.Pieces {
			compiled, err := job.Compile(f.Task, job.Access{})
			must(r, err)
			inputs, size := f.inputs(piece)
			if size > partSize && (len(spans) > 1 || !f.Inputs[spans[0].Input].whole) {
				r.Fatalf("piece %d has %d bytes", piece, size)
			}
			_, err = compiled.Run(t.Context(), job.Setup{Inputs: inputs, Writers: map[string]io.Writer{job.Standard: &got}, BlockSize: 4 << 10})
			must(r, err)
		}
		if got.String() != want.String() {
			r.Fatalf("got\n%s\nwant\n%s", &got, &want)
		}
	})
}

func TestCutting(t *testing.T) {
	if f := planned(t, job.Definition{Program: "."}, 8, zipped("1\n2\n3\n"), "1\n", "2\n", "1\n2\n3\n4\n5\n"); len(f.Pieces) != 4 || len(f.Pieces[1]) != 2 {
		t.Errorf("want the compressed input whole, the small ones together and the last in two: %v", f.Pieces)
	}
	if got := planned(t, job.Definition{Program: "."}, 8, "").finish(t); got != "" {
		t.Errorf("an empty input gave %s", got)
	}
	if pieces, err := cut(input.NewCutter(1e9), []pinnedInput{{Size: 100e12}}, 1e9); err != nil || len(pieces) != 100_000 {
		t.Errorf("100 TB gave %d pieces, %v", len(pieces), err)
	}
	_, err := cut(input.NewCutter(1), []pinnedInput{{Size: 100e12}}, 1)
	wantError(t, err, "raise --part-size")
}

func TestURLInputs(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(map[string]string{"/data@2": "1\n2\n3\n"}[r.URL.Path]))
	}))
	defer server.Close()
	s := new(store.Store)
	defer s.Close()
	plan := func(names ...string) (*Plan, error) {
		return NewPlan(t.Context(), s, job.Definition{Program: ".", Inputs: names, Output: t.TempDir()}, 3, nil)
	}
	p, err := plan(server.URL+"/data@2", server.URL+"/empty")
	must(t, err)
	if got := (trial{p, s}).finish(t); got != "[1]\n[2]\n[3]\n" || len(p.Pieces) != 2 {
		t.Errorf("%d pieces gave %s", len(p.Pieces), got)
	}
	for _, name := range []string{server.URL + "/data@2?sig=1", strings.Replace(server.URL, "//", "//user:password@", 1)} {
		_, err = plan(name)
		wantError(t, err, "would be stored in the plan")
	}
}

func TestAFolderHoldsOneJob(t *testing.T) {
	first := claimed(t, job.Definition{Program: "."}, 2, "1\n2\n")
	must(t, first.try(t, 0))
	second := plan(t, job.Definition{Program: ". + 1", Inputs: []string{first.Inputs[0].Name}, Output: first.Dir}, 2)

	_, err := second.claim(t, func(id string) (bool, error) { return id == first.id, nil })
	wantError(t, err, first.id+", is writing to")
	if got := second.finish(t); got != "[2]\n[3]\n" {
		t.Errorf("got %s", got)
	}
	_, err = first.claim(t, idle)
	wantError(t, err, "already holds a dataset")
	if complete, err := second.claim(t, idle); !complete {
		t.Errorf("the job is not complete: %v", err)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestAnInputWrittenOverMidwayGivesNoPart(t *testing.T) {
	f := claimed(t, job.Definition{Program: "if . == 0 then debug end"}, 1<<20, "0\n"+strings.Repeat("1\n", 20_000))
	a := f.assign(t, 0)
	a.setup.BlockSize = 100
	a.setup.Stderr = writerFunc(func(p []byte) (int, error) {
		return len(p), os.WriteFile(f.Inputs[0].Name, bytes.Repeat([]byte("2\n"), 30_000), 0o666)
	})
	_, err := a.stagePiece(t.Context())
	wantError(t, err, "in0: it has changed")
	if left, err := f.store.List(t.Context(), f.Dir); len(left) > 0 || err != nil {
		t.Errorf("the piece left %v, %v", left, err)
	}
}

func TestFailures(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	must(t, err)
	const secret = "s3cret"
	raise := job.Definition{Program: "error"}
	sealed := job.Definition{Program: "error", Recipients: []string{key.Recipient().String()}}
	for _, c := range []struct {
		task              job.Definition
		input, kind, want string
		spoil             func(name string) error
	}{
		{raise, `"` + secret + `"`, badData, "in0:1: " + secret, nil},
		{sealed, `"` + secret + `"`, badData, "in0:1: bad record; as the output is encrypted", nil},
		{raise, zipped("")[:15], badData, "gzip", nil},
		{raise, "{\n  \"a\": 1\n}\n", refused, "values span lines", nil},
		{raise, "1\n", refused, "has changed", func(name string) error { return os.WriteFile(name, []byte("12\n"), 0o666) }},
		{raise, "1\n", trouble, "in0", os.Remove},
	} {
		f := claimed(t, c.task, 100, c.input)
		if c.spoil != nil {
			must(t, c.spoil(f.Inputs[0].Name))
		}
		err := f.assign(t, 0).forTemporal(t.Context(), f.try(t, 0))
		app, _ := errors.AsType[*temporal.ApplicationError](err)
		if app.Type() != c.kind || app.NonRetryable() == (c.kind == trouble) {
			t.Errorf("%q: %v", c.input, err)
		}
		if sent := temporal.GetDefaultFailureConverter().ErrorToFailure(err).String(); strings.Contains(sent, secret) {
			t.Errorf("a record went through Temporal: %s", sent)
		}
		wantError(t, fromTemporal(t.Context(), f.store, err), c.want)
		if left, _ := f.store.List(t.Context(), f.Dir); len(left) > 0 {
			t.Errorf("%q left %v", c.input, left)
		}
	}
}
