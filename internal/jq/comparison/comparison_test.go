package comparison_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/comparison"
	"github.com/weir-streams/weir/internal/jq/value"
)

func comparisons(t *testing.T, program string, given comparison.Input) string {
	t.Helper()
	p, err := jq.Compile(program, jq.Options{Named: []value.Member{{Key: "id", Value: value.String("7")}}})
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, c := range p.Comparisons(given) {
		name := c.Field.Key
		if c.Field.Index >= 0 {
			name = fmt.Sprint(c.Field.Index)
		}
		found = append(found, name+":"+[...]string{c.Constant.String(), "ordered", "added"}[c.Use])
	}
	return strings.Join(found, " ")
}

func TestComparisonsOfARecord(t *testing.T) {
	for program, want := range map[string]string{
		`select(.x > 5 and "a" != .y)`:              "x:number y:string",
		`select(.id == $id)`:                        "id:string",
		`.x | if . <= -1 then 1 else 2 end`:         "x:number",
		`.[2] == 1`:                                 "2:number",
		`. as {x: $v} | $v > 1`:                     "x:number",
		`{a: .x, y} | select(.a > 1, .y == "")`:     "x:number y:string",
		`def big(f): f > 9; big(.x)`:                "x:number",
		`def big($v): $v > 9; big(.x)`:              "x:number",
		`select(.x | IN(1, "a"))`:                   "x:number x:string",
		`.y = 1 | del(.z) | (.x // 0) > 5`:          "x:number",
		`.x |= if . > 5 then 5 else . end`:          "x:number",
		`.x > 60 * 60, .y > ($id | tonumber)`:       "x:number y:number",
		`.x == env.X, .y == $ARGS.named.id`:         "x:string y:string",
		`. + {y: 1} | .x > 5`:                       "x:number",
		`. + {(.k): 1} | .x > 5`:                    "",
		`.x == null, .x == true, .x == .y, .x + 1`:  "",
		`.x |= tonumber | select(.x > 5)`:           "",
		`.x += "a" | .x == "5a"`:                    "",
		`(.x, .y) |= tostring | .x == "5"`:          "",
		`(.x | tonumber) > 5, (.x | type) == "a"`:   "",
		`{x: 1} | .x == 1`:                          "",
		`{x, (.k): 1} | .x == 1`:                    "",
		`. + {x: 1} | .x == 1`:                      "",
		`map_values(tostring) | .x == "1"`:          "",
		`.[] == "", .x.y == 1`:                      "",
		`del(.[0]) | .[0] == 1`:                     "",
		`reduce .x as $v ({}; select(.x > 1))`:      "",
		`try error({x: 1}) catch (.x > 1)`:          "",
		`def f: if .x > 1 then {x: 0} | f end; 1|f`: "",
	} {
		if got := comparisons(t, program, comparison.Record); got != want {
			t.Errorf("%s compares %q, want %q", program, got, want)
		}
	}
}

func TestComparisonsOfAllRecords(t *testing.T) {
	for _, c := range []struct {
		given         comparison.Input
		program, want string
	}{
		{comparison.Records, `map(select(.x > 5)) | length > 1`, "x:number"},
		{comparison.Records, `group_by(.k) | map(select(.[0].k == "a") | max_by(.x).x > 1)`, "k:string x:ordered x:number"},
		{comparison.Records, `sort_by(.x)[:3][] | .y == 1`, "x:ordered y:number"},
		{comparison.Records, `(map(.x) | add, max), add(.[].y), (map(.z | tonumber) | add)`, "x:added x:ordered y:added"},
		{comparison.Records, `.x == 1`, ""},
		{comparison.Null, `reduce (inputs | select(.x > 1)) as $r (0; select($r.y == "")) | .z == 1`, "x:number y:string"},
		{comparison.OnlyRecords, `.[].x == 1, input.y == 1`, "x:number"},
		{comparison.NullAndArray, `input[] | .x == 1`, "x:number"},
	} {
		if got := comparisons(t, c.program, c.given); got != c.want {
			t.Errorf("%s compares %q, want %q", c.program, got, c.want)
		}
	}
}

func TestHugeProgramsEnd(t *testing.T) {
	doubling := "def f0: .a > 1;"
	for i := range 60 {
		doubling += fmt.Sprintf("def f%d: f%d, f%[2]d;", i+1, i)
	}
	if got := comparisons(t, doubling+"f60", comparison.Record); got != "a:number" {
		t.Errorf("2^60 calls compare %q", got)
	}
}
