package cli

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/job"
)

func TestFlagsAreDistinctAndFitTheHelp(t *testing.T) {
	for _, c := range append(Weir().subcommands(), Weir()) {
		var forms []string
		for _, f := range flags.All(c.groups()) {
			for _, form := range f.Forms() {
				if slices.Contains(forms, form) {
					t.Errorf("%s has %s twice", c.Name, form)
				}
				forms = append(forms, form)
			}
		}
		flags, _, _ := strings.Cut(c.help(), "\nExamples:")
		for line := range strings.SplitSeq(flags, "\n") {
			if columns(line) > helpWidth {
				t.Errorf("%s --help has a long line: %s", c.Name, line)
			}
		}
	}
}

func TestParseRate(t *testing.T) {
	for text, want := range map[string]job.Rate{
		"10MB/s": {Bytes: 10e6}, "1.5 KiB/s": {Bytes: 1536}, "500B/s": {Bytes: 500}, "500/s": {Records: 500}, "0.5/s": {Records: 0.5},
		"10MB": {}, "500": {}, "10k/s": {}, "10Mb/s": {}, "1,5MB/s": {}, "0/s": {}, "-1/s": {}, "inf/s": {}, "nan/s": {}, "/s": {},
	} {
		var got job.Rate
		if err := parseRate(&got, text); got != want || (err != nil) != (want == job.Rate{}) {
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
		if _, err := parse(groups, args); err != nil && !errors.As(err, new(*flags.ArgumentError)) {
			t.Errorf("%q: %T: %v", args, err, err)
		}
		if operands, err := parse(groups, append([]string{"--"}, args...)); err != nil || !slices.Equal(operands, args) {
			t.Errorf("after --, %q became %q, %v", args, operands, err)
		}
	})
}
