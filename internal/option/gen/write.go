package main

import (
	"cmp"
	"fmt"
	"go/format"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir-streams/weir/internal/option/markup"
)

const (
	banner = "// Code generated from job.Definition by internal/option/gen. DO NOT EDIT.\n\n"
	module = "github.com/weir-streams/weir"
	// fieldsBegin is the line of weir.Job after which its fields are generated.
	fieldsBegin = "\t// The fields from here on are generated from the declaration of the command's flags.\n"
)

// generate returns the text of each file, by its path below root.
func generate(root string) (map[string][]byte, error) {
	all, err := readDeclarations(filepath.Join(root, "internal/job/definition.go"))
	if err != nil {
		return nil, err
	}
	public, err := os.ReadFile(filepath.Join(root, "job.go"))
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for name, text := range map[string]string{
		"internal/option/names.go":   names(all),
		"internal/flags/declared.go": flagTable(all),
		"options.go":                 copier(all),
		"job.go":                     withFields(string(public), all),
	} {
		files[name], err = format.Source([]byte(text))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return files, nil
}

func names(all []declaration) string {
	text := banner + "package option\n\n// Each name is that of a field of job.Definition.\nvar (\n"
	for _, d := range all {
		if d.long != "" {
			text += fmt.Sprintf("%s = Name{%q, %q}\n", d.field, d.usualFlag(), "Job."+cmp.Or(d.public, d.field))
		}
	}
	text += ")\n\n// These are the formats that the declarations of the options list.\nvar (\n"
	for _, d := range all {
		if d.goType == "format.Name" {
			text += fmt.Sprintf("%sFormats = %#v\n", d.field, strings.Split(d.values, "|"))
		}
	}
	return text + ")\n"
}

// usualFlag returns the form in which messages name the flag.
func (d declaration) usualFlag() string {
	if d.short != "" {
		return "-" + d.short
	}
	return "--" + d.long
}

func flagTable(all []declaration) string {
	text := banner + "package flags\n\nimport (\n\"math\"\n\n\"" + module + "/internal/job\"\n)\n\n"
	text += "// declared returns the flags that job.Definition declares, by their topics.\n"
	text += "func (o *Options) declared() map[string][]Flag {\nd := &o.Definition\nreturn map[string][]Flag{\n"
	written := map[string]bool{"": true}
	for _, first := range all {
		if written[first.topic] {
			continue
		}
		written[first.topic] = true
		text += fmt.Sprintf("%q: {\n", first.topic)
		for _, d := range all {
			if d.topic == first.topic {
				text += d.flagLiteral()
			}
		}
		text += "},\n"
	}
	return text + "}\n}\n"
}

func (d declaration) flagLiteral() string {
	text := fmt.Sprintf("{Name: %q, ", d.long)
	if d.short != "" {
		text += fmt.Sprintf("Short: '%s', ", d.short)
	}
	if d.values != "" {
		text += fmt.Sprintf("Values: %q, ", d.values)
	}
	text += fmt.Sprintf("Set: %s,\nHelp: %q", d.setter(), d.help)
	if d.detail != "" {
		text += fmt.Sprintf(",\nDetail: %q", d.detail)
	}
	return text + "},\n"
}

var setterOfType = map[string]string{
	"bool": "Switch", "string": "Text", "format.Name": "Text", "[]string": "collect", "map[string]string": "pairs",
	"int64": "Size", "time.Duration": "Duration",
}

// setter returns the expression that makes the flag's Set.
func (d declaration) setter() string {
	function, arguments, hasArguments := strings.Cut(cmp.Or(d.set, setterOfType[d.goType]), "(")
	if hasArguments {
		return fmt.Sprintf("%s(&d.%s, %s", function, d.field, arguments)
	}
	return fmt.Sprintf("%s(&d.%s)", function, d.field)
}

// A twin is the public form of an internal type, with the function that converts it.
type twin struct{ goType, convert string }

var twins = map[string]twin{
	"format.Name": {"string", "format.Name"},
	"input.Shard": {"Shard", "input.Shard"},
	"Rate":        {"Rate", "job.Rate"},
	"[]Tee":       {"[]Tee", "tees"},
}

func copier(all []declaration) string {
	text := banner + "package weir\n\nimport (\n"
	for _, name := range []string{"format", "input", "job"} {
		text += fmt.Sprintf("%q\n", module+"/internal/"+name)
	}
	text += ")\n\n// options returns the fields of j that a Definition has too.\n"
	text += "func (j *Job) options() job.Definition {\nreturn job.Definition{\n"
	for _, d := range all {
		twin, differs := twins[d.goType]
		switch {
		case d.public != "":
		case differs:
			text += fmt.Sprintf("%s: %s(j.%[1]s),\n", d.field, twin.convert)
		default:
			text += fmt.Sprintf("%s: j.%[1]s,\n", d.field)
		}
	}
	return text + "}\n}\n"
}

// withFields returns the source of weir.Job with its generated fields written anew.
func withFields(source string, all []declaration) string {
	before, rest, _ := strings.Cut(source, fieldsBegin)
	_, after, _ := strings.Cut("\n"+rest, "\n}\n")
	text := before + fieldsBegin + "\n"
	for _, d := range all {
		if d.public == "" {
			text += comment(d.publicComment()) + d.field + " " + cmp.Or(twins[d.goType].goType, d.goType) + "\n"
		}
	}
	return text + "}\n" + after
}

func (d declaration) publicComment() string {
	if d.long == "" {
		return d.comment
	}
	spelling := strings.TrimSpace("--" + d.long + " " + d.values)
	return markup.Plain(fmt.Sprintf("%s is %s: %s. %s", d.field, spelling, d.help, d.detail))
}

// comment wraps text as a Go comment.
func comment(text string) string {
	const width = 116
	done, line := "", "//"
	for word := range strings.FieldsSeq(text) {
		if len(line)+len(word) >= width {
			done, line = done+line+"\n", "//"
		}
		line += " " + word
	}
	return done + line + "\n"
}
