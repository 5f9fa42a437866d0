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

	"github.com/weir-streams/weir/internal/catalog"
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
			inputs, size, err := f.inputs(piece)
			must(r, err)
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
	if m := claimed(t, job.Definition{Program: "."}, 8, "").finish(t); len(m.Parts) != 1 || m.Size != 0 {
		t.Errorf("an empty input gave %+v", m)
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
	f := folder{p, s}
	_, err = f.claim(t.Context(), idle)
	must(t, err)
	if m := f.finish(t); m.Records != 3 || len(m.Parts) != 2 {
		t.Errorf("got %+v", m)
	}
	for _, name := range []string{server.URL + "/data@2?sig=1", strings.Replace(server.URL, "//", "//user:password@", 1)} {
		_, err = plan(name)
		wantError(t, err, "would be stored in the plan")
	}
}

// Encrypted bytes differ at every attempt, so only the right receipt verifies.
func TestTheAttemptThatPublishedIsInTheManifest(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	must(t, err)
	task := job.Definition{Program: ".", Compress: "zstd", Rejects: "bad.ndjson", Recipients: []string{key.Recipient().String()}}
	for _, winner := range []string{"earlier", "later"} {
		f := claimed(t, task, 100, "1\nbad\n2\n")
		part := f.path("part-000000.ndjson.zst.age")
		must(t, f.try(t, 0))
		must(t, os.Rename(part, f.path("held"))) // as if it had stopped between the rejects and the part
		must(t, f.try(t, 0))
		if winner == "earlier" {
			must(t, os.Rename(f.path("held"), part))
		}
		must(t, os.WriteFile(part+unfinished, nil, 0o666))
		if m := f.finish(t, key); m.Records != 2 || len(m.Rejects) != 1 || m.Rejects[0].Name != "bad-000000.ndjson.age" {
			t.Errorf("%s attempt: %+v", winner, m)
		}
		if all, err := f.receipts(t.Context(), 0); len(all) != 2 {
			t.Errorf("%d attempts, %v; a piece that is done must not run again", len(all), err)
		}
	}
}

func TestAFolderHoldsOneJob(t *testing.T) {
	first := claimed(t, job.Definition{Program: "."}, 2, "1\n2\n")
	second := plan(t, job.Definition{Program: ". + 1", Inputs: []string{first.Inputs[0].Name}, Output: first.Dir}, 2)

	_, err := second.claim(t.Context(), func(id string) (bool, error) { return id == first.id, nil })
	wantError(t, err, "is writing to")
	_, err = second.claim(t.Context(), idle) // the first has nothing to lose
	must(t, err)
	must(t, second.try(t, 0))
	_, err = first.claim(t.Context(), idle)
	wantError(t, err, "part-000000.ndjson is from another job")
	_, err = first.claim(t.Context(), func(id string) (bool, error) { return id == second.id, nil })
	wantError(t, err, second.id+", is writing to")

	must(t, second.try(t, 1))
	must(t, os.WriteFile(second.path("part-000002.ndjson"), nil, 0o666))
	wantError(t, second.commit(t.Context()), "part-000002.ndjson is from another job")
	must(t, os.Remove(second.path("part-000002.ndjson")))
	second.finish(t)
	_, err = first.claim(t.Context(), idle)
	wantError(t, err, "manifest.json is from another job")
	if m, err := second.claim(t.Context(), idle); m == nil {
		t.Errorf("the job is not complete: %v", err)
	}

	must(t, os.Truncate(second.path("part-000001.ndjson"), 1))
	wantError(t, second.try(t, 1), "is not as this job wrote it")
	must(t, os.Remove(second.path("part-000001.ndjson")))
	if m, err := second.claim(t.Context(), idle); m != nil || err != nil {
		t.Fatalf("with a part gone: %v, %v", m, err)
	}
	second.finish(t)

	must(t, errors.Join(os.RemoveAll(second.path(stateFolder)), os.Remove(second.path("part-000001.ndjson"))))
	_, err = second.claim(t.Context(), idle)
	wantError(t, err, "part-000001.ndjson: it is missing, and without")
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
	_, err := writePart(t.Context(), a)
	wantError(t, err, "in0: it has changed")
	if left, err := catalog.List(t.Context(), f.store, f.Dir); len(left) > 0 || err != nil {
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
		err := f.forTemporal(t.Context(), 0, f.try(t, 0))
		app, _ := errors.AsType[*temporal.ApplicationError](err)
		if app.Type() != c.kind || app.NonRetryable() == (c.kind == trouble) {
			t.Errorf("%q: %v", c.input, err)
		}
		if sent := temporal.GetDefaultFailureConverter().ErrorToFailure(err).String(); strings.Contains(sent, secret) {
			t.Errorf("a record went through Temporal: %s", sent)
		}
		wantError(t, fromTemporal(t.Context(), f.store, err), c.want)
		if left, _ := catalog.List(t.Context(), f.store, f.Dir); len(left) > 0 {
			t.Errorf("%q left %v", c.input, left)
		}
	}
}
