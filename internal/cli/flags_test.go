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
		for line := range strings.SplitSeq(c.help(), "\n") {
			isExample := strings.HasPrefix(line, "  # ") || strings.Contains(line, "weir ") || strings.Contains(line, "curl ")
			if columns(line) > helpWidth && !isExample {
				t.Errorf("%s --help has a long line: %s", c.Name, line)
			}
		}
	}
}

func TestTheOverviewNamesEveryFlagInTwoScreens(t *testing.T) {
	const screen = 24
	c := Weir()
	overview := c.overview()
	if lines := strings.Count(overview, "\n"); lines > 2*screen {
		t.Errorf("it has %d lines", lines)
	}
	for line := range strings.SplitSeq(overview, "\n") {
		if columns(line) > helpWidth {
			t.Errorf("a long line: %s", line)
		}
	}
	words := strings.Fields(overview)
	for _, f := range flags.All(c.groups()) {
		if !slices.Contains(words, strings.Join(f.Forms(), "|")) {
			t.Errorf("--%s is not named", f.Name)
		}
	}
	for _, topic := range c.Topics {
		if !strings.HasPrefix(c.helpOn(strings.ToLower(topic.Title)), topic.Title+":") {
			t.Errorf("no group of flags leads to the topic %s", topic.Title)
		}
	}
}
