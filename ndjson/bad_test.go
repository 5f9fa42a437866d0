package ndjson_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/weir-streams/weir/ndjson"
	"github.com/weir-streams/weir/stream"
)

var _ = ndjson.Options{} == ndjson.Options{} // as in the first release

func ExampleOptions_onBadRecord() {
	input := strings.NewReader("{\"n\":1}\n{\"n\":\n{\"n\":3}\n")
	o := ndjson.Options{OnBadRecord: new(func(text []byte, err *ndjson.Error) error {
		fmt.Printf("skipped line %d: %s\n", err.Line, text)
		return nil
	})}
	for v, err := range ndjson.Decode[map[string]int](stream.FromReader(input), o).All(context.Background()) {
		fmt.Println(v, err)
	}
	// Output:
	// map[n:1] <nil>
	// skipped line 2: {"n":
	// map[n:3] <nil>
}

func TestEveryLineIsDecodedOrHandedOverInOrder(t *testing.T) {
	const limit = 64
	bad := []string{`{"n":`, `{"n":1} x`, `{"n":"1"}`, `{"x":NaN}`, "\"\xff\"", `]`, `{"text":"` + strings.Repeat("x", limit) + `"}`, strings.Repeat("[", 200_000)}
	var text strings.Builder
	var want []string
	for line := 1; line <= 6000; line++ {
		record := fmt.Sprintf(`{"n":%d}`, line)
		if line%7 < 2 {
			record = bad[line/7%len(bad)]
			if line > 100 {
				record = record[:min(len(record), 2*limit)]
			}
			want = append(want, fmt.Sprintf("%d: %.*s", line, limit, record))
		} else {
			want = append(want, fmt.Sprint(line))
		}
		text.WriteString(record + "\r\n")
	}
	for _, size := range []int{13, 5000, text.Len()} {
		var got []string
		o := ndjson.Options{MaxRecord: limit, OnBadRecord: new(func(text []byte, err *ndjson.Error) error {
			got = append(got, fmt.Sprintf("%d: %s", err.Line, text))
			return nil
		})}
		chunks := stream.Of(slices.Collect(slices.Chunk([]byte(text.String()), size))...)
		err := ndjson.Decode[sample](chunks, o)(t.Context(), func(v sample) error {
			got = append(got, fmt.Sprint(v.N))
			return nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("chunks of %d: %d of %d lines, %v", size, len(got), len(want), err)
		}
	}
}

func TestOnBadRecordCanStop(t *testing.T) {
	enough := errors.New("enough")
	o := ndjson.Options{OnBadRecord: new(func([]byte, *ndjson.Error) error { return enough })}
	got, err := stream.Collect(t.Context(), ndjson.Decode[int](stream.Of([]byte("1\nx\n3\n")), o), 9)
	if !errors.Is(err, enough) || !slices.Equal(got, []int{1}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestSyntaxErrorHasAType(t *testing.T) {
	for text, offset := range map[string]int{`{"n":01}`: 6, `{"n":`: 5, `{"x":NaN}`: 5, `{"x":NaN,"x":1}`: 5, "{\"x\":\"\xff\"}": 6} {
		_, err := decodeSamples(t, "{}\n "+text, 99, 0)
		syntax, ok := errors.AsType[*ndjson.SyntaxError](err)
		_, std := errors.AsType[*json.SyntaxError](err)
		if !ok || syntax.Offset != offset || std == json.Valid([]byte(text)) {
			t.Errorf("%q: %v, %+v", text, err, syntax)
		}
	}
}

type explosive int

func (e *explosive) UnmarshalJSON(text []byte) error {
	if text[0] == '9' {
		panic("nine")
	}
	return nil
}

// The first 16 KiB are decoded on another path than the rest.
func TestDecodeStopsAlikeEarlyAndLate(t *testing.T) {
	for _, before := range []int{1, 50_000} {
		synctest.Test(t, func(t *testing.T) {
			var stopped error
			idleAfter := func(last string) stream.Stream[[]byte] {
				return func(ctx context.Context, emit func([]byte) error) error {
					_ = emit([]byte(strings.Repeat("1\n", before) + last))
					<-ctx.Done()
					stopped = context.Cause(ctx)
					return stopped
				}
			}
			got, err := stream.Collect(t.Context(), ndjson.Decode[explosive](idleAfter("9\n"), ndjson.Options{}), before)
			if _, ok := errors.AsType[*stream.PanicError](err); !ok || len(got) != before {
				t.Errorf("a panic after %d records: %d records, %v", before, len(got), err)
			}

			got, err = stream.Collect(t.Context(), stream.Take(ndjson.Decode[explosive](idleAfter(""), ndjson.Options{}), before), before)
			if err != nil || len(got) != before || !errors.Is(stopped, stream.ErrAborted) {
				t.Errorf("an early exit after %d records: %v, and the source heard %v", before, err, stopped)
			}

			ctx, cancel := context.WithCancel(t.Context())
			go func() { synctest.Wait(); cancel() }()
			got, err = stream.Collect(ctx, ndjson.Decode[explosive](idleAfter("2"), ndjson.Options{}), before+1)
			if !errors.Is(err, context.Canceled) || len(got) != before {
				t.Errorf("cancelled after %d records: %d records, %v", before, len(got), err)
			}
		})
	}
}
