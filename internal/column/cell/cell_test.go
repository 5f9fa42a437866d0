package cell_test

import (
	"encoding/binary"
	"encoding/json"
	"math/big"
	"regexp"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/column/cell"
	"github.com/weir-streams/weir/internal/jq/value"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Package time is the oracle, for the times that RFC 3339 has.
func FuzzTimestamp(f *testing.F) {
	for _, text := range []string{"2026-01-01T12:00:00Z", "1969-12-31T23:59:59.123456-01:30", "2023-02-29T00:00:00Z", "0000-01-01T24:00:00Z", "-12345-01-01 00:00:00"} {
		f.Add(text)
	}
	strict := regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`)
	micros := &column.Type{Kind: column.Timestamp, Unit: column.Micros, UTC: true}
	f.Fuzz(func(t *testing.T, text string) {
		got, fit := cell.Append(nil, new(value.Arena), micros, value.String(text))
		want, err := time.Parse(time.RFC3339Nano, text)
		if strict.MatchString(text) && ((fit == cell.Misfit) != (err != nil) || err == nil && int64(binary.LittleEndian.Uint64(got)) != want.UnixMicro()) {
			t.Errorf("%s is %x (%d), want %v (%v)", text, got, fit, want, err)
		}
	})
}

// Package big is the oracle.
func FuzzDecimal(f *testing.F) {
	for _, text := range []string{"0", "-0.000", "12.5", "-1e3", "120e-4", "0.001", "9999999999999999.99", "1e16", "0.0010e1"} {
		f.Add(text)
	}
	short := regexp.MustCompile(`^-?[\d.]+([eE][+-]?\d{1,3})?$`)
	f.Fuzz(func(t *testing.T, text string) {
		if !short.MatchString(text) || !json.Valid([]byte(text)) {
			return
		}
		for scale, kind := range map[int64]*column.Type{100: {Kind: column.Decimal, Precision: 18, Scale: 2}, 1: column.Of(column.Int64)} {
			want, _ := new(big.Rat).SetString(text)
			want.Mul(want, big.NewRat(scale, 1))
			fits := want.IsInt() && want.Num().IsInt64() && (scale == 1 || want.Num().CmpAbs(big.NewInt(1e18)) < 0)
			got, fit := cell.Append(nil, new(value.Arena), kind, value.Literal(text))
			if (fit == cell.Exact) != fits || fits && int64(binary.LittleEndian.Uint64(got)) != want.Num().Int64() {
				t.Errorf("as %s, %s is %x (%d)", kind, text, got, fit)
			}
		}
	})
}

func TestNumbersThatSurviveADouble(t *testing.T) {
	for text, want := range map[string]bool{
		"0.1": true, "0.10000000000000001": true, "0.10000000000000002": true, "0.10000000000000003": true, "0.10000000000000004": false,
		"0.0012521743774414062": true, "0.0012521743774414063": true, "0.0012521743774414064": false,
		"999999999999999.99": false, "0.100000000000000006": false, "1e400": false,
	} {
		if cell.SurvivesDouble([]byte(text)) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}
