package filter_test

import (
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/value"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func split(t *testing.T, source string) (test *filter.Test, passesOn bool) {
	t.Helper()
	program, err := jq.Compile(source, jq.Options{Named: []value.Member{{Key: "limit", Value: value.Int(50)}}})
	if err != nil {
		t.Fatal(err)
	}
	test, rest := filter.Split(program, program.Tree())
	return test, rest == nil
}

func TestAdmits(t *testing.T) {
	between := func(least, greatest value.Value) filter.Range {
		return filter.Range{Values: true, Bounded: true, Min: least, Max: greatest}
	}
	tens := between(value.Int(10), value.Int(20))
	withNulls, withNaN := tens, tens
	withNulls.Nulls, withNaN.NaN = true, true
	ranges := map[string]filter.Range{
		"n": tens, "a.n": tens, "holey": withNulls, "odd": withNaN, "none": {Nulls: true},
		"ts": between(value.String("2026-01-02T03:00"), value.String("2026-01-02T04:00")), "key": filter.Exactly(value.String("eu-1")),
	}
	known := func(path []string) (filter.Range, bool) {
		r, ok := ranges[strings.Join(path, ".")]
		return r, ok
	}
	for admitted, programs := range map[bool][]string{
		false: {
			`select(.n > 20)`, `select(5 >= .n)`, `select(.n == "10")`, `select(.n > $limit) | .x`, `select(.n > 3 * 7)`,
			`select(.x > 1) | select(.n < 10)`, `.a | select(.n < 10 or .n > 20)`, `select(.n | IN(1, 2, 30))`, `select(.n >= 10 | not)`,
			`select(.none)`, `select(.n > 20).x`, `select(.n > 20)[]`, `select(.holey > 20)`, `select(.ts[:10] == "2026-01-03")`, `select(.ts | startswith("2025"))`,
			`select(.key | test("^us"))`, `if .n < 10 then .x else empty end`, `def small: .n < 10; select(small)`, `select(.n < 0 and debug)`,
		},
		true: {
			`.`, `select(.n >= 20)`, `select(.n != 10)`, `select(.holey < 5)`, `select(.odd < 5)`, `select(.n | IN(1, 15))`,
			`select(.x.y > 1 and .n < 0)`, `select(.x + 1 > 1 and .n < 0)`, `select(debug and .n < 0)`, `debug | select(.n < 0)`,
			`select(.n[:1] == "x")`, `select(.none | startswith("x"))`, `select(.key + 1 > 0)`, `select(.n < 0), 1`, `select(.n < (1, 99))`,
			`select(.key | test("^eu"))`, `select(.n < 0) // 1`, `select(.n > nan)`, `select(.n > input)`,
		},
	} {
		for _, source := range programs {
			if test, _ := split(t, source); test.Admits(known) != admitted {
				t.Errorf("%s: admitted is %v", source, !admitted)
			}
		}
	}
}

func TestBoundsAndRest(t *testing.T) {
	for _, c := range []struct {
		source, bounds string
		passesOn       bool
	}{
		{`.`, ``, true},
		{`select(.a.b >= 5 and "x" < ."c d")`, `.a.b >= 5 and ."c d" > "x"`, true},
		{`select(.a | IN(1, 2)) | {b}`, `(.a == 1 or .a == 2)`, false},
		{`select(.a | test("x")) | select(.b > 1)`, ``, true},
		{`.a | select(.b | startswith("x"))`, `.a.b[:1] == "x"`, false},
	} {
		if test, passesOn := split(t, c.source); test.Bounds() != c.bounds || passesOn != c.passesOn {
			t.Errorf("%s: bounds %q, passes on %v", c.source, test.Bounds(), passesOn)
		}
	}
}
