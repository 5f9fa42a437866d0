package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/nearest"
)

// choose returns the command that the first argument names, and the arguments that are left for it.
// The words help and version stand for the flags of those names.
func (c Command) choose(args []string) (Command, []string) {
	if len(args) == 0 {
		return c, args
	}
	word, rest := args[0], args[1:]
	if sub, found := c.subcommand(word); found {
		return sub, rest
	}
	if word != "help" && word != "version" {
		return c, args
	}
	if word == "help" && len(rest) > 0 {
		if sub, found := c.subcommand(rest[0]); found {
			return sub, []string{"--help"}
		}
	}
	return c, append([]string{"--" + word}, rest...)
}

// subcommand returns the one that word names, under its full name.
func (c Command) subcommand(word string) (_ Command, found bool) {
	i := slices.IndexFunc(c.Subcommands, func(sub Command) bool { return sub.Name == word })
	if i < 0 {
		return Command{}, false
	}
	return c.subcommands()[i], true
}

// nearestCommand returns the advice for a word that may be a misspelt command, or "".
func (c Command) nearestCommand(word string) string {
	names := []string{"help", "version"}
	for _, sub := range c.Subcommands {
		names = append(names, sub.Name)
	}
	if name := nearest.Name(word, names); name != "" {
		return "did you mean " + c.Name + " " + name + "?"
	}
	return ""
}

// withNearestName adds to the error of a program that calls an unknown function what may have been
// meant: a command, if the function's name is the whole program, or else a builtin.
func (c Command) withNearestName(err error) error {
	bad, ok := errors.AsType[*jq.CompileError](err)
	if !ok || bad.Undefined == "" {
		return err
	}
	typed, _, _ := strings.Cut(bad.Undefined, "/")
	if advice := c.nearestCommand(typed); advice != "" && bad.Source == typed && c.isBinary() {
		return WithAdvice(err, advice)
	}
	forms := map[string][]string{}
	var names []string
	for _, form := range jq.Builtins() {
		name, _, _ := strings.Cut(form, "/")
		names, forms[name] = append(names, name), append(forms[name], form)
	}
	if name := nearest.Name(typed, names); name != "" {
		return WithAdvice(err, "did you mean "+strings.Join(forms[name], " or ")+"?")
	}
	return err
}
