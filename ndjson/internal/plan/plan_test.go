package plan

import (
	"encoding/json"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/scan"
)

// Package ndjson holds the results to those of encoding/json. That would also hold if every plan gave up, so
// these tests say which records a plan does by itself.

type (
	base struct {
		ID     int64 `json:"id,string"`
		Shared string
	}
	order struct {
		base
		Shared string            `json:"Shared"` // hides that of base
		At     time.Time         `json:"at"`
		Price  float64           `json:"price,omitempty"`
		Tags   []string          `json:"tags"`
		Blob   []byte            `json:"blob"`
		Counts map[string]uint16 `json:"counts"`
		Extra  any               `json:"extra"`
		Next   *order            `json:"next,omitempty"`
	}
)

func scanned(t *testing.T, text string) *scan.Batch {
	t.Helper()
	var scanner scan.Scanner
	var batch scan.Batch
	scanner.Reset([]byte(text + "\n"))
	err := scanner.Scan(&batch)
	if len(batch.Records) != 1 {
		t.Fatalf("%s: %v", text, err)
	}
	return &batch
}

func TestCommonRecordsNeedNoHelp(t *testing.T) {
	const inner = `{"id":"2","Shared":"","at":"0001-01-01T00:00:00Z","tags":null,"blob":null,"counts":null,"extra":null}`
	const text = `{"id":"1","Shared":"é\n","at":"2026-01-02T03:04:05.5Z","price":1.25,"tags":["a"],"blob":"AQI=",` +
		`"counts":{"a":1,"b":2},"extra":{"x":[true,1e+30]},"next":` + inner + `}`
	var got, want order
	v := reflect.ValueOf(&got).Elem()
	err := errors.Join(new(Decoder).byPlan(ForDecoding(v.Type()), scanned(t, text), 0, v), json.Unmarshal([]byte(text), &want))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
	var e Encoder
	if !ForEncoding(v.Type())(&e, v) || string(e.text) != text {
		t.Errorf("got %s", e.text)
	}
}

func TestARecordThatIsGivenUpBeginsAfresh(t *testing.T) {
	for _, text := range []string{
		`{"counts":{"a":1},"counts":{"b":2}}`,
		`{"tags":["a"],"price":"dear"}`,
		`{"tags":["a"],"counts":{"a":65536}}`,
	} {
		var tried, got, want order
		var d Decoder
		decode := ForDecoding(reflect.TypeFor[order]())
		if err := d.byPlan(decode, scanned(t, text), 0, reflect.ValueOf(&tried).Elem()); !errors.Is(err, errGiveUp) {
			t.Errorf("%s: the plan gave %v", text, err)
		}
		err := d.Decode(decode, scanned(t, text), 0, reflect.ValueOf(&got).Elem())
		if wantErr := json.Unmarshal([]byte(text), &want); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(err, wantErr) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
}

func TestAValueThatHoldsItselfIsAnErrorAndSpoilsNoOther(t *testing.T) {
	var e Encoder
	encode, loop := ForEncoding(reflect.TypeFor[order]()), new(order)
	loop.Next = loop
	if _, err := e.Line(encode, reflect.ValueOf(loop).Elem()); !errors.As(err, new(*json.UnsupportedValueError)) {
		t.Errorf("got %v", err)
	}
	loop.Next = nil
	want, _ := json.Marshal(loop)
	if got, err := e.Line(encode, reflect.ValueOf(loop).Elem()); string(got) != string(want)+"\n" {
		t.Errorf("got %s, %v", got, err)
	}
}
