package cli

import (
	"fmt"
	"strings"
)

const (
	helpWidth  = 80
	helpColumn = 30 // where a flag's description starts
)

const exitStatuses = "0 done; 1 and 4 as jq's -e; 2 usage or I/O; 3 the program does not compile; " +
	"5 bad input or a failed record; 128+N after signal N."

// synopsis returns a usage line for the command and one for each subcommand.
func (c Command) synopsis() []string {
	var lines []string
	if c.New != nil {
		lines = append(lines, strings.TrimSpace(c.Name+" [flags] "+c.Operands))
	}
	for _, sub := range c.subcommands() {
		lines = append(lines, sub.synopsis()...)
	}
	return lines
}

func (c Command) help() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s - %s\n\nUsage:\n  %s\n", c.Name, c.Summary, strings.Join(c.synopsis(), "\n  "))
	if c.About != "" {
		for paragraph := range strings.SplitSeq(c.About, "\n\n") {
			b.WriteString("\n" + hang("", 0, paragraph))
		}
	}
	if len(c.Subcommands) > 0 {
		b.WriteString("\nCommands, each with its own --help:\n")
		for _, sub := range c.Subcommands {
			b.WriteString(hang("  "+sub.Name, 12, sub.Summary))
		}
	}
	for _, g := range c.groups() {
		fmt.Fprintf(&b, "\n%s:\n", g.Title)
		for _, f := range g.Flags {
			margin := "  "
			if f.Short == 0 {
				margin = "      "
			}
			b.WriteString(hang(margin+f.Spelling(), helpColumn, f.Help))
		}
	}
	if c.isBinary() {
		b.WriteString("\nExit status:\n" + hang("", 2, exitStatuses))
	}
	if len(c.Examples) > 0 {
		b.WriteString("\nExamples:")
		for _, e := range c.Examples {
			fmt.Fprintf(&b, "\n  # %s\n  %s\n", e.Purpose, strings.ReplaceAll(e.Line, "\n", "\n  "))
		}
	}
	return b.String()
}

// hang returns label followed by text, wrapped so that each of its lines starts at column.
func hang(label string, column int, text string) string {
	var done string
	if label != "" && len(label)+2 > column {
		done, label = label+"\n", ""
	}
	line := fmt.Sprintf("%-*s", column, label)
	for i, word := range strings.Fields(text) {
		switch {
		case i == 0:
			line += word
		case len(line)+1+len(word) > helpWidth:
			done += line + "\n"
			line = strings.Repeat(" ", column) + word
		default:
			line += " " + word
		}
	}
	return done + line + "\n"
}
