package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/flags"
)

func (c Command) completion(shell string) string {
	switch shell {
	case "bash":
		return c.bashCompletion()
	case "zsh":
		return c.zshCompletion()
	}
	return c.fishCompletion()
}

func isPath(value string) bool { return value == "FILE" || value == "OUT" }

// word returns what one types to choose a subcommand.
func (c Command) word() string { return c.Name[strings.LastIndex(c.Name, " ")+1:] }

func (c Command) subcommandWords() string {
	var words []string
	for _, sub := range c.Subcommands {
		words = append(words, sub.Name)
	}
	return strings.Join(words, " ")
}

func (c Command) shellFunction() string { return "_" + strings.ReplaceAll(c.Name, "-", "_") }

// shellQuote quotes text for bash, zsh and fish alike.
func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// bashCompletion leaves paths to bash's default, which takes over when there is no reply.
func (c Command) bashCompletion() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s() {\n  local word=${COMP_WORDS[COMP_CWORD]} flags\n", c.shellFunction())
	b.WriteString("  local one=${COMP_WORDS[COMP_CWORD-1]} two=${COMP_WORDS[COMP_CWORD>1 ? COMP_CWORD-2 : 0]}\n")
	b.WriteString("  COMPREPLY=()\n  case ${COMP_WORDS[1]} in\n")
	for _, sub := range c.subcommands() {
		sub.bashCase(&b, sub.word())
	}
	c.bashCase(&b, "*")
	fmt.Fprintf(&b, `  esac
  if [[ $word == -* ]]; then
    COMPREPLY=($(compgen -W "$flags" -- "$word"))
  elif ((COMP_CWORD == 1)); then
    COMPREPLY=($(compgen -W %s -- "$word"))
  fi
}
complete -o default -F %s %s
`, shellQuote(c.subcommandWords()), c.shellFunction(), c.Name)
	return b.String()
}

func (c Command) bashCase(b *strings.Builder, pattern string) {
	var forms []string
	fmt.Fprintf(b, "  %s)\n", pattern)
	for _, f := range flags.All(c.groups()) {
		forms = append(forms, f.Forms()...)
		for i, value := range strings.Fields(f.Values) {
			action := "compopt +o default 2>/dev/null; "
			switch {
			case isPath(value):
				action = ""
			case value == "DIR":
				action = "compopt +o default -o dirnames 2>/dev/null; "
			case flags.Choices(value) != nil:
				action += fmt.Sprintf(`COMPREPLY=($(compgen -W %s -- "$word")); `, shellQuote(strings.Join(flags.Choices(value), " ")))
			}
			fmt.Fprintf(b, "    case $%s in %s) %sreturn ;; esac\n", []string{"one", "two"}[i], strings.Join(f.Forms(), "|"), action)
		}
	}
	fmt.Fprintf(b, "    flags=%s ;;\n", shellQuote(strings.Join(forms, " ")))
}

func (c Command) zshCompletion() string {
	var b strings.Builder
	fmt.Fprintf(&b, "#compdef %s\n\n%s() {\n  case $CURRENT:$words[2] in\n", c.Name, c.shellFunction())
	for _, sub := range c.subcommands() {
		fmt.Fprintf(&b, "  <3->:%s)\n    shift words; ((CURRENT--))\n", sub.word())
		sub.zshArguments(&b)
	}
	b.WriteString("  *)\n")
	c.zshArguments(&b)
	// The first branch serves a file in $fpath, and the second a script that is sourced.
	fmt.Fprintf(&b, "  esac\n}\n\nif [[ $funcstack[1] == _%s ]]; then %s \"$@\"; else compdef %[2]s %[1]s; fi\n", c.Name, c.shellFunction())
	return b.String()
}

func (c Command) zshArguments(b *strings.Builder) {
	escape := strings.NewReplacer("[", `\[`, "]", `\]`, ":", `\:`)
	b.WriteString("    _arguments -s -S \\\n")
	for _, f := range flags.All(c.groups()) {
		spec := "[" + escape.Replace(f.PlainHelp()) + "]"
		for value := range strings.FieldsSeq(f.Values) {
			action := " "
			switch {
			case isPath(value):
				action = "_files"
			case value == "DIR":
				action = "_files -/"
			case flags.Choices(value) != nil:
				action = "(" + strings.Join(flags.Choices(value), " ") + ")"
			}
			spec += ":" + escape.Replace(value) + ":" + action
		}
		for _, form := range f.Forms() {
			fmt.Fprintf(b, "      %s \\\n", shellQuote("*"+form+spec))
		}
	}
	if len(c.Subcommands) > 0 {
		fmt.Fprintf(b, "      '1: :{_alternative \"commands:command:(%s)\" files:file:_files}' \\\n", c.subcommandWords())
	}
	b.WriteString("      '*:file:_files' ;;\n")
}

func (c Command) fishCompletion() string {
	var b strings.Builder
	for _, sub := range c.subcommands() {
		fmt.Fprintf(&b, "complete -c %s -n __fish_is_first_arg -a %s -d %s\n", c.Name, sub.word(), shellQuote(sub.Summary))
		sub.fishFlags(&b, c.Name, "__fish_seen_subcommand_from "+sub.word())
	}
	condition := "true"
	if len(c.Subcommands) > 0 {
		condition = "not __fish_seen_subcommand_from " + c.subcommandWords()
	}
	c.fishFlags(&b, c.Name, condition)
	return b.String()
}

func (c Command) fishFlags(b *strings.Builder, binary, condition string) {
	for _, f := range flags.All(c.groups()) {
		fmt.Fprintf(b, "complete -c %s -n %s -l %s", binary, shellQuote(condition), f.Name)
		if f.Short != 0 {
			fmt.Fprintf(b, " -s %c", f.Short)
		}
		switch values := strings.Fields(f.Values); {
		case len(values) == 0:
		case isPath(values[0]):
			b.WriteString(" -r -F")
		case slices.Contains(values, "DIR"):
			b.WriteString(" -x -a '(__fish_complete_directories)'")
		default:
			fmt.Fprintf(b, " -x -a %s", shellQuote(strings.Join(flags.Choices(values[0]), " ")))
		}
		fmt.Fprintf(b, " -d %s\n", shellQuote(f.PlainHelp()))
	}
}
