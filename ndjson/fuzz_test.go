package ndjson_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/weir-streams/weir/ndjson"
	"github.com/weir-streams/weir/stream"
)

// comparisons each hold Decode and Encode equal to encoding/json on some lines, and
// return how many of them fitted the type.
var comparisons = []func(*testing.T, [][]byte, ndjson.Options) int{
	compare[scalars], compare[plainFields], compare[tags], compare[quoted], compare[containers], compare[embedding],
	compare[taggedEmbedding], compare[methods], compare[oddities], compare[*scalars], compare[any],
	compare[map[string]any], compare[map[uint8][]float32], compare[tree], compare[verbatim],
	compare[struct{ verbatim }], compare[*shout], compare[struct{}],
}

func decodeByStd[T any](line []byte, o ndjson.Options) (v T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(line))
	if o.UseNumber {
		decoder.UseNumber()
	}
	if o.DisallowUnknownFields {
		decoder.DisallowUnknownFields()
	}
	err = decoder.Decode(&v)
	return v, err
}

func compare[T any](t *testing.T, lines [][]byte, o ndjson.Options) (fitted int) {
	t.Helper()
	type outcome struct {
		value T
		err   error
	}
	var outcomes []outcome
	o.OnBadRecord = new(func(_ []byte, bad *ndjson.Error) error {
		outcomes = append(outcomes, outcome{err: bad.Err})
		if bad.Line != int64(len(outcomes)) {
			return fmt.Errorf("record %d: %w", len(outcomes), bad)
		}
		return nil
	})
	err := ndjson.Decode[T](stream.Of(bytes.Join(lines, []byte("\n"))), o)(t.Context(), func(v T) error {
		outcomes = append(outcomes, outcome{value: v})
		return nil
	})
	if err != nil || len(outcomes) != len(lines) {
		t.Fatalf("%d outcomes of %d lines, %v", len(outcomes), len(lines), err)
	}
	for i, got := range outcomes {
		want, wantErr := decodeByStd[T](lines[i], o)
		if fmt.Sprint(got.err) != fmt.Sprint(wantErr) || wantErr == nil && !reflect.DeepEqual(got.value, want) {
			t.Fatalf("%s into %T:\n got %+v, %v\nwant %+v, %v", lines[i], want, got.value, got.err, want, wantErr)
		}
		if wantErr == nil {
			fitted++
			compareEncoding(t, want)
		}
	}
	return fitted
}

func compareEncoding[T any](t *testing.T, v T) {
	t.Helper()
	var got, want strings.Builder
	encoder := json.NewEncoder(&want)
	encoder.SetEscapeHTML(false)
	wantErr := encoder.Encode(&v)
	_, err := stream.Copy(t.Context(), &got, ndjson.Encode(stream.Of(v)))
	if got.String() != want.String() || fmt.Sprint(errors.Unwrap(err)) != fmt.Sprint(wantErr) {
		t.Fatalf("encoding a %T:\n got %s %v\nwant %s %v", v, &got, err, &want, wantErr)
	}
}

var (
	randomKeys = strings.Split(`a,A,b,B,c,C,d,D,e,E,f,F,g,G,h,H,k,K,s,S,ſ,\u212a,\u0061,-,Dash,d',É <,,x,7,+7,-7,300`, ",")
	leaves     = strings.Fields(`null null true false 0 -0 1 7 -1 127 128 -129 255 256 65536 2147483647 2147483648 -2147483649 -0.0 1.5 1.0 1e2 1e-7 1e21 1e39 1e400
		9223372036854775807 9223372036854775808 18446744073709551615 18446744073709551616 [] {} [1,2,3] [null]
		"" "x" "7" "-7" "+7" "07" "300" "1.5" "true" "null" "\"x\"" "aGk=" "aG\nk=" "é\n\u2028<\ud83d\ude00" "\ud800" "\u0000\u007f"
		"192.0.2.1" "2026-01-02T03:04:05.5+01:00" "0001-01-01T00:00:00Z"`)
)

func randomJSON(r *rand.Rand, depth int) string {
	kind := r.IntN(3 + 3*depth)
	if kind > 2 || depth > 3 {
		return leaves[r.IntN(len(leaves))]
	}
	parts := make([]string, r.IntN(4))
	for i := range parts {
		parts[i] = randomJSON(r, depth+1)
		if kind > 0 {
			parts[i] = `"` + randomKeys[r.IntN(len(randomKeys))] + `":` + parts[i]
		}
	}
	inside := strings.Join(parts, []string{",", ", "}[r.IntN(2)])
	if kind > 0 {
		return "{" + inside + "}"
	}
	return "[" + inside + "]"
}

// sameFieldTwice are records in which a second value meets what the first left.
var sameFieldTwice = []string{
	`{"a":[1,2,3],"A":[null]}`, `{"b":[1,2],"B":[null]}`, `{"c":{"x":{"a":1}},"C":{"y":{}}}`, `{"h":{"a":[1]},"H":{"g":2}}`,
	`{"h":{"a":[1]},"h":{"g":2}}`, `{"g":{"a":1},"G":{"b":2}}`, `{"c":"x","C":"y"}`, `{"k":"x","K":null}`, `{"a":"x","a":1}`,
	`{"c":{"x":{}},"C":null}`, `{"e":"x","E":null}`, `{"s":[[{"a":1}]],"S":[[{"b":1}]]}`,
}

func TestAgainstEncodingJSON(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	texts := slices.Concat(sameFieldTwice, leaves)
	for _, key := range randomKeys {
		for _, leaf := range leaves {
			texts = append(texts, `{"`+key+`":`+leaf+`}`)
		}
	}
	for range 2000 {
		texts = append(texts, randomJSON(r, 0))
	}
	var lines [][]byte
	for _, text := range texts {
		lines = append(lines, []byte(text))
	}
	for i, compare := range comparisons {
		for _, o := range []ndjson.Options{{}, {UseNumber: true, DisallowUnknownFields: true}} {
			if fitted := compare(t, lines, o); fitted < 20 {
				t.Errorf("only %d records fit type %d", fitted, i)
			}
		}
	}
}

// TestNumbersAgainstEncodingJSON covers each length and each place of the point.
func TestNumbersAgainstEncodingJSON(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	var lines [][]byte
	for range 5000 {
		number := []string{"", "-"}[r.IntN(2)] + strconv.FormatUint(r.Uint64()>>r.IntN(64), 10)
		if decimals := r.IntN(28) - 12; decimals > 0 {
			number += "." + fmt.Sprintf("%020d", r.Uint64())[20-decimals:]
		}
		lines = append(lines, fmt.Appendf(nil, `{"%c":%s}`, "ABDGG"[r.IntN(5)], number))
	}
	if fitted := compare[plainFields](t, lines, ndjson.Options{}); fitted < 2500 {
		t.Errorf("only %d records fit", fitted)
	}
}

func FuzzDecode(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, text := range append(sameFieldTwice, `{"x":NaN,"x":1}`, `{"x":-Infinity}`, "{\"a\":\"\xff\"}", `{"a":1,}`) {
		f.Add([]byte(text), false, false)
		f.Add([]byte(randomJSON(r, 0)), true, true)
	}
	f.Fuzz(func(t *testing.T, text []byte, useNumber, strict bool) {
		text = bytes.Trim(bytes.ReplaceAll(text, []byte("\n"), []byte(" ")), " \t\r")
		if json.Valid(text) && utf8.Valid(text) {
			for _, compare := range comparisons {
				compare(t, [][]byte{text}, ndjson.Options{UseNumber: useNumber, DisallowUnknownFields: strict})
			}
			return
		}
		// Inside brackets it cannot be several records, unless it has brackets of its own.
		text = slices.Concat([]byte(`{"":[`), text, []byte("]}"))
		got, err := stream.Collect(t.Context(), ndjson.Decode[struct{}](stream.Of(text), ndjson.Options{}), len(text))
		_, isSyntax := errors.AsType[*ndjson.SyntaxError](err)
		if valid := json.Valid(text) && utf8.Valid(text); len(got) < 2 && valid == isSyntax {
			t.Fatalf("%q: %v", text, err)
		}
	})
}

// FuzzEncode covers the values that decoding cannot make.
func FuzzEncode(f *testing.F) {
	for _, x := range []float64{math.Copysign(0, -1), 1e-6, 9.9e-7, 1e21, 9.9e20, math.NaN(), math.Inf(1)} {
		f.Add("a\xff\ufffd\x7f\b\f\x1f\u2029"+strings.Repeat("long ", 20)+"\xc3", x, int64(x))
	}
	f.Fuzz(func(t *testing.T, s string, x float64, n int64) {
		compareEncoding(t, scalars{B: uint16(n), C: float32(x), D: x, F: s, G: n})
		compareEncoding(t, struct {
			X float64 `json:",omitempty"`
		}{x})
		compareEncoding(t, map[string]any{s: []any{shout(s), &verbatim{}, verbatim{}, time.Unix(n, n), letters(s), (*shout)(nil)}})
		compareEncoding(t, oddities{D: time.Duration(n), E: time.Unix(n, 0), C: &verbatim{}})
		compareEncoding(t, json.Number(s))
	})
}

func TestEncodeRefusesWhatEncodingJSONDoes(t *testing.T) {
	cycle := &containers{}
	cycle.H = cycle
	compareEncoding(t, cycle)
	compareEncoding(t, []any{make(chan int)})
}
