package cli

import (
	"fmt"
	"strings"

	"github.com/weir-streams/weir/internal/flags"
	"github.com/weir-streams/weir/internal/nearest"
)

const (
	helpWidth  = 80
	helpColumn = 30 // where a flag's description starts
	nameColumn = 13 // where the text after a topic or a subcommand starts
)

const exitStatuses = "0 done; 1 and 4 as jq's -e; 2 usage or I/O; 3 the program does not compile; " +
	"5 bad input or a failed record; 128+N after signal N."

// A Topic is what help and the manual page say of a group of flags, below the flags themselves.
type Topic struct {
	Title    string // that of the group
	About    string // as in a Command
	Examples []Example
}

// topicOf returns the zero Topic if there is nothing more to say of g.
func (c Command) topicOf(g flags.Group) Topic {
	for _, topic := range c.Topics {
		if topic.Title == g.Title {
			return topic
		}
	}
	return Topic{}
}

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

func (c Command) helpFlag() flags.Flag {
	if len(c.Topics) == 0 {
		return flags.Flag{Name: "help", Short: 'h', Help: "print this help",
			Set: func([]string) error { return flags.PrintRequest(c.help()) }}
	}
	return flags.Flag{Name: "help", Short: 'h', Values: "TOPIC", Optional: true, Help: "print an overview, one topic, or all of them",
		Set: func(v []string) error { return flags.PrintRequest(c.helpOn(v[0])) }}
}

// help returns all that there is to say of the command.
func (c Command) help() string {
	page := fmt.Sprintf("%s - %s\n\nUsage:\n  %s\n", c.Name, c.Summary, strings.Join(c.synopsis(), "\n  "))
	page += paragraphs(c.About) + c.commandList()
	for _, g := range c.groups() {
		page += "\n" + c.groupPage(g)
	}
	if c.isBinary() {
		page += "\nExit status:\n" + hang("", 2, exitStatuses)
	}
	return page + exampleList(c.Examples)
}

// helpOn returns the page of a topic, of the topic that has a flag, or of a subcommand. Any other word is
// an operand that happens to follow the flag.
func (c Command) helpOn(word string) string {
	if word == "all" {
		return c.help()
	}
	if sub, found := c.subcommand(word); found {
		return sub.help()
	}
	pages := map[string]flags.Group{}
	var words []string
	for _, g := range c.groups() {
		words, pages[g.Title] = append(words, g.Title), g
		for _, f := range g.Flags {
			words, pages[f.Name] = append(words, f.Name), g
		}
	}
	if near := nearest.Name(strings.TrimPrefix(word, "--"), words); near != "" {
		return c.groupPage(pages[near])
	}
	return c.overview()
}

// overview names every flag, and explains none.
func (c Command) overview() string {
	page := fmt.Sprintf("%s - %s\n\nUsage: %s\n", c.Name, c.Summary, c.synopsis()[0])
	page += paragraphs(c.About) + "\n"
	for _, e := range c.Examples {
		page += e.indented()
	}
	page += "\nFlags by topic; --help TOPIC explains one topic, and --help all every one:\n"
	for _, g := range c.groups() {
		var names []string
		for _, f := range g.Flags {
			names = append(names, strings.Join(f.Forms(), "|"))
		}
		page += hang("  "+strings.ToLower(g.Title), nameColumn, strings.Join(names, " "))
	}
	return page + c.commandList()
}

func (c Command) groupPage(g flags.Group) string {
	page := g.Title + ":\n"
	for _, f := range g.Flags {
		margin := "  "
		if f.Short == 0 {
			margin = "      "
		}
		page += hang(margin+f.Spelling(), helpColumn, f.PlainHelp())
	}
	topic := c.topicOf(g)
	return page + paragraphs(topic.About) + exampleList(topic.Examples)
}

func (c Command) commandList() string {
	if len(c.Subcommands) == 0 {
		return ""
	}
	list := "\nCommands, each with its own --help:\n"
	for _, sub := range c.Subcommands {
		list += hang("  "+sub.Name, nameColumn, sub.Summary)
	}
	return list
}

func exampleList(examples []Example) string {
	if len(examples) == 0 {
		return ""
	}
	list := "\nExamples:"
	for _, e := range examples {
		list += "\n  # " + e.Purpose + "\n" + e.indented()
	}
	return list
}

func (e Example) indented() string { return "  " + strings.ReplaceAll(e.Line, "\n", "\n  ") + "\n" }

// paragraphs wraps text, and puts a blank line before each of its paragraphs.
func paragraphs(text string) (wrapped string) {
	if text == "" {
		return ""
	}
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		wrapped += "\n" + hang("", 0, paragraph)
	}
	return wrapped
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
