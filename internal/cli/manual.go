package cli

import (
	"fmt"
	"strings"
)

// manual returns the manual page of a binary and its subcommands, for man(1).
func (c Command) manual() string {
	var b strings.Builder
	fmt.Fprintf(&b, ".TH %s 1 \"\" \"%s %s\" \"User Commands\"\n.nh\n.ad l\n", roff(strings.ToUpper(c.Name)), roff(c.Name), roff(Version()))
	fmt.Fprintf(&b, ".SH NAME\n%s \\- %s\n", roff(c.Name), roff(c.Summary))
	fmt.Fprintf(&b, ".SH SYNOPSIS\n.nf\n%s\n.fi\n", roff(strings.Join(c.synopsis(), "\n")))
	b.WriteString(".SH DESCRIPTION\n")
	c.manualBody(&b)
	examples := c.Examples
	for _, topic := range c.Topics {
		examples = append(examples, topic.Examples...)
	}
	for _, sub := range c.subcommands() {
		fmt.Fprintf(&b, ".SH %s\n", roff(strings.ToUpper(sub.Name)))
		sub.manualBody(&b)
		examples = append(examples, sub.Examples...)
	}
	fmt.Fprintf(&b, ".SH EXIT STATUS\n%s\n.SH EXAMPLES\n", roff(exitStatuses))
	for _, e := range examples {
		fmt.Fprintf(&b, ".TP\n%s:\n.nf\n%s\n.fi\n", roff(e.Purpose), roff(e.Line))
	}
	b.WriteString(".SH SEE ALSO\n.BR jq (1),\n.BR age (1)\n")
	return b.String()
}

func (c Command) manualBody(b *strings.Builder) {
	b.WriteString(roffParagraphs(c.About))
	for _, g := range c.groups() {
		fmt.Fprintf(b, ".SS %s\n", roff(g.Title))
		b.WriteString(roffParagraphs(c.topicOf(g).About))
		for _, f := range g.Flags {
			fmt.Fprintf(b, ".TP\n\\fB%s\\fR\n%s\n", roff(f.Spelling()), roff(f.PlainHelp()))
		}
	}
}

func roffParagraphs(text string) (escaped string) {
	if text == "" {
		return ""
	}
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		escaped += roff(strings.Join(strings.Fields(paragraph), " ")) + "\n\n"
	}
	return escaped
}

// roff escapes text so that no line of it is a request, and so that it can be copied from the
// screen: left alone, dashes and quotes would be set as typographic ones.
func roff(text string) string {
	escaped := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "\n.", "\n\\&.").Replace("\n" + text)
	return escaped[1:]
}
