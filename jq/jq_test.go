package jq_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/jq"
	"github.com/weir-streams/weir/ndjson"
	"github.com/weir-streams/weir/stream"
)

func TestMain(m *testing.M) {
	value.PoisonReleased()
	goleak.VerifyTestMain(m)
}

func compile(t *testing.T, source string, o jq.Options) *jq.Program {
	t.Helper()
	p, err := jq.Compile(source, o)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return p
}

// apply returns the results, each with a newline after it.
func apply(ctx context.Context, p *jq.Program, record string) (string, error) {
	var out []byte
	err := p.Apply(ctx, []byte(record), func(result []byte) error {
		out = append(append(out, result...), '\n')
		return nil
	})
	return string(out), err
}

func TestResultsAndErrors(t *testing.T) {
	for _, c := range []struct{ program, record, want, raised string }{
		{`.a[]`, "\ufeff {\"a\": [1.50, \"x\"]}\r\n", "1.50\n\"x\"\n", ""},
		{`length`, `"` + strings.Repeat("x", 2<<20) + `"`, "2097152\n", ""},
		{`1, error("no"), 2`, `0`, "1\n", `"no"`},
		{`error`, `null`, "", `null`},
		{`1, halt, 2`, `0`, "1\n", ""},
		{`try halt_error catch 1`, `{"a":[1]}`, "", `{"a":[1]}`},
		{`[inputs], input_filename, input`, `0`, "[]\nnull\n", `"No more inputs"`},
	} {
		got, err := apply(t.Context(), compile(t, c.program, jq.Options{}), c.record)
		raised, ok := errors.AsType[*jq.Error](err)
		if got != c.want || ok != (c.raised != "") || ok && string(raised.Value) != c.raised || !ok && err != nil {
			t.Errorf("%s: got %q, %v", c.program, got, err)
		}
	}
}

func TestBadRecords(t *testing.T) {
	p := compile(t, `.`, jq.Options{})
	long := "[" + strings.Repeat("1,", 40000) + "1]"
	for record, offset := range map[string]int{
		``: 0, " \n": 2, `{"a":1`: 6, `"abc`: 4, `{"a":x}`: 5, `1 2`: 2, `{} x`: 3, "\"\xff\"": 1, long + " 1": len(long) + 1,
	} {
		got, err := apply(t.Context(), p, record)
		if bad, ok := errors.AsType[*jq.SyntaxError](err); got != "" || !ok || bad.Offset != offset {
			t.Errorf("%.20q: got %q, %#v; want a fault at %d", record, got, err, offset)
		}
	}
}

func TestErrorOfEmitIsNotTheProgramsToCatch(t *testing.T) {
	_, raised := apply(t.Context(), compile(t, `error`, jq.Options{}), `1`)
	p, calls := compile(t, `[1] as [$a] ?// $a | try ($a, 2) catch 3`, jq.Options{}), 0
	err := p.Apply(t.Context(), []byte(`0`), func([]byte) error {
		calls++
		return raised
	})
	if !errors.Is(err, raised) || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func TestProgramServesOnAfterAnyEnd(t *testing.T) {
	p := compile(t, `if . then 0, last(repeat(1)) else "fine" end`, jq.Options{})
	stillWorks := func() {
		t.Helper()
		if got, err := apply(t.Context(), p, `false`); got != "\"fine\"\n" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	}
	cause := errors.New("enough")
	ctx, cancel := context.WithCancelCause(t.Context())
	err := p.Apply(ctx, []byte(`true`), func([]byte) error {
		stillWorks() // from inside a run, too
		cancel(cause)
		return nil
	})
	_, late := apply(ctx, p, `false`)
	if !errors.Is(err, cause) || !errors.Is(late, cause) {
		t.Errorf("got %v and then %v, want the cause", err, late)
	}
	stillWorks()
	func() {
		defer func() {
			if got := recover(); got != "from emit" {
				t.Errorf("recovered %v", got)
			}
		}()
		_ = p.Apply(t.Context(), []byte(`true`), func([]byte) error { panic("from emit") })
	}()
	stillWorks()
}

func TestClosedUnlessOpened(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("SECRET", "pepper")
	for name, text := range map[string]string{".jq": `def personal: 1;`, "units.jq": `def km: 1000;`, "keys.json": `7`, "bad.jq": "\ndef f: ];"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	open := jq.Options{Env: []string{"SECRET=salt"}, ModuleDirs: []string{dir}}
	outcome := func(source string, o jq.Options) string {
		p, err := jq.Compile(source, o)
		if err != nil {
			return "refused"
		}
		got, err := apply(t.Context(), p, `null`)
		if err != nil {
			return "failed"
		}
		return strings.TrimSpace(got)
	}
	for source, want := range map[string][2]string{
		`[$ENV.SECRET, env.SECRET]`:       {`[null,null]`, `["salt","salt"]`},
		`include "units"; km`:             {"refused", "1000"},
		`"units" | modulemeta | .defs[0]`: {"failed", `"km/0"`},
		`personal`:                        {"refused", "refused"},
		`[get_search_list[], get_jq_origin, get_prog_origin | values] | length`: {"0", "3"},
		fmt.Sprintf(`import "keys" as $k {search: %q}; $k`, dir):                {"refused", "[7]"},
	} {
		if got := [2]string{outcome(source, jq.Options{}), outcome(source, open)}; got != want {
			t.Errorf("%s: closed and open give %q, want %q", source, got, want)
		}
	}
	_, err := jq.Compile(`include "bad"; 1`, open)
	if bad, ok := errors.AsType[*jq.CompileError](err); !ok || filepath.Base(bad.File) != "bad.jq" || bad.Line != 2 || bad.Column != 8 {
		t.Errorf("got %#v", err)
	}
}

func TestVariablesAndDebug(t *testing.T) {
	var said string
	p := compile(t, `debug | $ARGS.named, $id + 1`, jq.Options{
		Vars:  map[string]any{"id": int64(1) << 60, "raw": json.RawMessage(`{"a": "<"}`)},
		Debug: func(message []byte) { said += string(message) },
	})
	got, err := apply(t.Context(), p, `5`)
	if want := `{"id":1152921504606846976,"raw":{"a":"<"}}` + "\n1152921504606846977\n"; got != want || err != nil || said != "[\"DEBUG:\",5]\n" {
		t.Errorf("got %q, %v, and the messages %q", got, err, said)
	}
	if _, err := jq.Compile(`.`, jq.Options{Vars: map[string]any{"c": make(chan int)}}); err == nil || !strings.HasPrefix(err.Error(), "$c: ") {
		t.Errorf("got %v", err)
	}
}

func TestLongestPrograms(t *testing.T) {
	const limit = 64 << 10
	nested := strings.Repeat("[", limit/2-1) + "." + strings.Repeat("]", limit/2-1)
	if got, err := apply(t.Context(), compile(t, nested, jq.Options{}), `1`); len(got) != limit || err != nil {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
	if _, err := jq.Compile(nested+"  ", jq.Options{}); !errors.As(err, new(*jq.CompileError)) {
		t.Errorf("got %v", err)
	}
}

func logLine(i int) string {
	return fmt.Sprintf(`{"n":%d,"user":"u%d","tags":[%s]}`+"\n", i, i%3, strings.Repeat(`"t",`, i%4)+`"é"`)
}

func TestApplyFromManyGoroutines(t *testing.T) {
	users := []map[string]any{{"id": "u0", "age": 30}, {"id": "u1", "age": 31}, {"id": "u2", "age": 32}}
	p := compile(t, `[.n, INDEX($users[]; .id)[.user].age, (.tags | length)]`, jq.Options{Vars: map[string]any{"users": users}})
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for i := range 500 {
				if got, err := apply(t.Context(), p, logLine(i)); got != fmt.Sprintf("[%d,%d,%d]\n", i, 30+i%3, 1+i%4) || err != nil {
					t.Errorf("record %d: got %q, %v", i, got, err)
					return
				}
			}
		})
	}
	callers.Wait()
}

func TestTransformAgreesWithApply(t *testing.T) {
	p := compile(t, `{n, tag: .tags[]}`, jq.Options{})
	const records = 10000 // several blocks
	var in, want strings.Builder
	for i := range records {
		results, err := apply(t.Context(), p, logLine(i))
		if err != nil {
			t.Fatal(err)
		}
		in.WriteString(logLine(i))
		want.WriteString(results)
	}
	for last, cause := range map[string]any{"": nil, `{"tags":1}`: new(*jq.Error), `{"tags":}`: new(*jq.SyntaxError)} {
		var got strings.Builder
		chunks := slices.Collect(slices.Chunk([]byte(in.String()+last+"\n"), 9999))
		_, err := stream.Copy(t.Context(), &got, p.Transform(stream.Of(chunks...)))
		if got.String() != want.String() {
			t.Errorf("before %q: got %d bytes that are not the %d wanted", last, got.Len(), want.Len())
		}
		bad, ok := errors.AsType[*ndjson.Error](err)
		if cause == nil && err != nil || cause != nil && (!ok || bad.Line != records+1 || !errors.As(err, cause)) {
			t.Errorf("%q: got %v", last, err)
		}
	}
}

func TestTransformStopsAnEndlessProgram(t *testing.T) {
	endless := compile(t, `repeat(.)`, jq.Options{}).Transform(stream.Of([]byte("1\n")))
	if chunks, err := stream.Collect(t.Context(), stream.Take(endless, 2), 10); len(chunks) != 2 || err != nil {
		t.Errorf("got %d chunks, %v", len(chunks), err)
	}
}
