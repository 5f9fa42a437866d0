// Reference rewrites the table of flags under each topic's heading in the command's manual.
//
// Usage: reference docs/command.md
package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/weir-streams/weir/internal/flags"
)

func main() {
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "reference:", err)
		os.Exit(1)
	}
}

func run(file string) error {
	page, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	text, err := withTables(string(page))
	if err != nil {
		return err
	}
	return os.WriteFile(file, []byte(text), 0o666)
}

const tableHead = "| Flag | Meaning |\n|---|---|\n"

func withTables(page string) (string, error) {
	for _, group := range new(flags.Options).Flags() {
		heading := "\n## " + group.Title + "\n"
		before, section, _ := strings.Cut(page, heading)
		introduction, rest, hasTable := strings.Cut(section, tableHead)
		if !hasTable {
			return "", fmt.Errorf("there is no table of flags under a heading %q", group.Title)
		}
		_, after, _ := strings.Cut(rest, "\n\n")
		page = before + heading + introduction + tableHead + rows(group) + "\n" + after
	}
	return page, nil
}

func rows(group flags.Group) (text string) {
	cell := strings.NewReplacer("|", `\|`).Replace
	for _, f := range group.Flags {
		meaning := f.Help
		if f.Detail != "" {
			meaning += ". " + strings.TrimSuffix(f.Detail, ".")
		}
		text += fmt.Sprintf("| `%s` | %s |\n", cell(f.Spelling()), cell(meaning))
	}
	return text
}
