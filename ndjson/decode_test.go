package ndjson_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/weir-streams/weir/ndjson"
	"github.com/weir-streams/weir/stream"
)

type sample struct {
	N    int    `json:"n"`
	Text string `json:"text,omitempty"`
}

func ExampleDecode() {
	input := strings.NewReader("{\"n\":1}\n\n{\"n\":\"two\"}\n")
	for v, err := range ndjson.Decode[map[string]int](stream.FromReader(input), ndjson.Options{}).All(context.Background()) {
		if bad, ok := errors.AsType[*ndjson.Error](err); ok {
			fmt.Println("bad record on line", bad.Line)
			break
		}
		fmt.Println(v)
	}
	// Output:
	// map[n:1]
	// bad record on line 3
}

func decodeSamples(t *testing.T, text string, chunk, limit int) ([]sample, error) {
	chunks := stream.Of(slices.Collect(slices.Chunk([]byte(text), chunk))...)
	return stream.Collect(t.Context(), ndjson.Decode[sample](chunks, ndjson.Options{MaxRecord: limit}), 1<<20)
}

func TestDecodeIgnoresLayoutAndChunking(t *testing.T) {
	const text = "\ufeff{\"n\":1,\"text\":\"é\"}\r\n\r\n{\n  \"n\": 2\n} {\"n\":3}\n{\"n\":4}"
	for chunk := 1; chunk <= len(text); chunk++ {
		got, err := decodeSamples(t, text, chunk, 0)
		if err != nil || !slices.Equal(got, []sample{{1, "é"}, {N: 2}, {N: 3}, {N: 4}}) {
			t.Fatalf("chunks of %d: %v, %v", chunk, got, err)
		}
	}
}

// An input of one chunk is usually decoded without being cut.
func TestOneChunkGivesWhatManyDo(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	pieces := []string{`{"n":1}`, `{"n":2}`, "\n", "\n", "\r\n", " ", "\ufeff", `{"n":`, "3", "}", `"`, "null", "x"}
	// Where a broken record spans lines, the words of its error depend on how much of it had arrived.
	describe := func(err error) string {
		bad, ok := errors.AsType[*ndjson.Error](err)
		if !ok {
			return fmt.Sprint(err)
		}
		return fmt.Sprintf("line %d: %T", bad.Line, bad.Err)
	}
	transcript := func(chunks [][]byte, o ndjson.Options, goOn bool) string {
		var seen strings.Builder
		if goOn {
			o.OnBadRecord = new(func(text []byte, bad *ndjson.Error) error {
				fmt.Fprintf(&seen, "%q %v, ", text, bad)
				return nil
			})
		}
		err := ndjson.Decode[sample](stream.Of(chunks...), o)(t.Context(), func(v sample) error {
			fmt.Fprint(&seen, v)
			return nil
		})
		return seen.String() + describe(err)
	}
	for range 3000 {
		var text []byte
		for range 1 + random.IntN(7) {
			text = append(text, pieces[random.IntN(len(pieces))]...)
		}
		o, goOn := ndjson.Options{MaxRecord: len(text)}, random.IntN(2) == 0
		one := transcript([][]byte{text}, o, goOn)
		many := transcript(slices.Collect(slices.Chunk(text, 1+random.IntN(4))), o, goOn)
		if one != many {
			t.Fatalf("%q\nin one chunk: %s\nin many: %s", text, one, many)
		}
	}
}

func TestDecodeNamesTheLineAfterEveryGoodRecord(t *testing.T) {
	const good = 20_000
	for name, bad := range map[string]string{
		"syntax":     "{\"n\":01}\n{}\n",
		"unfinished": "{\"n\":\n1",
		"not UTF-8":  "{\"unread\":\"\xff\"}\n{}\n",
		"wrong type": "{\"n\":\"1\"}\n{}\n",
		"NaN":        "{\"n\":NaN}\n{}\n",
		"too large":  "{\"text\":\"" + strings.Repeat("x", 100) + "\"}\n{}\n",
	} {
		got, err := decodeSamples(t, strings.Repeat("{\"n\":1}\n", good)+"\n"+bad, 50_000, 64)
		if e, ok := errors.AsType[*ndjson.Error](err); !ok || e.Line != good+2 || len(got) != good {
			t.Errorf("%s: %d records, %v", name, len(got), err)
		}
		_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
		if errors.Is(err, ndjson.ErrTooLarge) != (name == "too large") || mistyped != (name == "wrong type") {
			t.Errorf("%s: the cause is %v", name, err)
		}
	}
}

func TestLoneRecordPassesThroughAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		input := make(chan []byte, 1)
		input <- []byte("{\"n\": 1}\n")
		output := ndjson.Encode(ndjson.Decode[sample](stream.FromChan(input), ndjson.Options{}))
		got, err := stream.Collect(t.Context(), stream.Take(output, 1), 1)
		if err != nil || string(got[0]) != "{\"n\":1}\n" {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestDecodeUndoesEncode(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	want := make([]sample, 20_000)
	for i := range want {
		want[i] = sample{i, strings.Repeat([]string{"a", "\n", "\"", "😀", "<"}[random.IntN(5)], random.IntN(20))}
	}
	want[777].Text = strings.Repeat("long ", 100_000)
	var text bytes.Buffer
	if _, err := stream.Copy(t.Context(), &text, ndjson.Encode(stream.Of(want...))); err != nil {
		t.Fatal(err)
	}
	if got, err := decodeSamples(t, text.String(), 9973, 0); err != nil || !slices.Equal(got, want) {
		t.Errorf("%d of %d records, %v", len(got), len(want), err)
	}
}
