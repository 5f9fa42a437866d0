package flags

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/job"
)

func TestParseRate(t *testing.T) {
	for text, want := range map[string]job.Rate{
		"10MB/s": {Bytes: 10e6}, "1.5 KiB/s": {Bytes: 1536}, "500B/s": {Bytes: 500}, "500/s": {Records: 500}, "0.5/s": {Records: 0.5},
		"10MB": {}, "500": {}, "10k/s": {}, "10Mb/s": {}, "1,5MB/s": {}, "0/s": {}, "-1/s": {}, "inf/s": {}, "nan/s": {}, "/s": {},
	} {
		var got job.Rate
		if err := rate(&got)([]string{text}); got != want || (err != nil) != (want == job.Rate{}) {
			t.Errorf("%q gave %+v, %v; want %+v", text, got, err, want)
		}
	}
}

// FuzzParse checks that any command line is understood or refused with advice, and that whatever
// follows "--" is an operand.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"-nr .", "--arg a b -L", "-L/x -1 --indent=9", "--rate 1e999MB/s", "-é", "--tee . o --shard 1/0", "--header a:b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		groups := new(Options).Flags()
		for _, g := range groups {
			for i := range g.Flags {
				if strings.HasSuffix(g.Flags[i].Name, "file") {
					g.Flags[i].Set = nil // it would open whatever the fuzzer names
				}
			}
		}
		if _, err := Parse(groups, args); err != nil && !errors.As(err, new(*ArgumentError)) {
			t.Errorf("%q: %T: %v", args, err, err)
		}
		if operands, err := Parse(groups, append([]string{"--"}, args...)); err != nil || !slices.Equal(operands, args) {
			t.Errorf("after --, %q became %q, %v", args, operands, err)
		}
	})
}
