package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/flags"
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
		table, _, _ := strings.Cut(c.help(), "\nExamples:")
		for line := range strings.SplitSeq(table, "\n") {
			if columns(line) > helpWidth {
				t.Errorf("%s --help has a long line: %s", c.Name, line)
			}
		}
	}
}
