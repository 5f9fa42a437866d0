package flags

import "slices"

// Flags returns every flag of a job, set to store its value in o. Most are declared by job.Definition.
// Those that are written out here concern only the command, or are another way to set one of its fields.
func (o *Options) Flags() []Group {
	groups := []Group{
		{"Program", o.programFlags()},
		{"Input", o.inputFlags()},
		{"Printing", o.printFlags()},
		{Title: "Outputs"},
		{Title: "Datasets"},
		{Title: "Tables"},
		{Title: "Following"},
		{"Running", o.runFlags()},
	}
	declared := o.declared()
	for i, g := range groups {
		groups[i].Flags = slices.Concat(declared[g.Title], g.Flags)
	}
	return groups
}

func (o *Options) programFlags() []Flag {
	return []Flag{
		{Name: "from-file", Short: 'f', Help: "PROGRAM names a file that holds the program", Set: Switch(&o.FromFile)},
		{Name: "arg", Values: "NAME TEXT", Help: "set `$NAME` to a string", Set: o.bind(stringArgument)},
		{Name: "argjson", Values: "NAME JSON", Help: "set `$NAME` to a JSON value", Set: o.bind(jsonArgument)},
		{Name: "slurpfile", Values: "NAME FILE", Help: "set `$NAME` to an array of the records in FILE, which may be any INPUT", Set: o.slurp},
		{Name: "rawfile", Values: "NAME FILE", Help: "set `$NAME` to the text of FILE", Set: o.bind(rawFile)},
		{Name: "args", Help: "later operands are strings in `$ARGS.positional`", Rest: o.positional(stringArgument)},
		{Name: "jsonargs", Help: "later operands are JSON in `$ARGS.positional`", Rest: o.positional(jsonArgument)},
	}
}

func (o *Options) inputFlags() []Flag {
	return []Flag{
		{Name: "identity", Values: "FILE", Help: "decrypt age input with this age or SSH key; repeatable", Set: collect(&o.identityFiles)},
	}
}

func (o *Options) printFlags() []Flag {
	indent := func(spaces *int) func([]string) error {
		return func([]string) error {
			o.Definition.Indent = spaces
			return nil
		}
	}
	return []Flag{
		{Name: "tab", Help: "indent by tabs", Set: indent(new(-1))},
		{Name: "compact-output", Short: 'c', Help: "print one value a line (the default)", Detail: "Of these three, the last one given holds.", Set: indent(nil)},
		{Name: "color-output", Short: 'C', Help: "colour the output, even off a terminal", Set: Switch(&o.Color)},
		{Name: "monochrome-output", Short: 'M', Help: "never colour the output", Set: Switch(&o.Monochrome)},
		{Name: "unbuffered", Help: "has no effect: output never waits for input"},
		{Name: "binary", Short: 'b', Help: "has no effect: line ends are never changed"},
	}
}

func (o *Options) runFlags() []Flag {
	return []Flag{
		{Name: "explain", Help: "read nothing, and print the steps of the run with what each holds", Set: Switch(&o.Explain)},
		{Name: "progress", Help: "show progress, even off a terminal", Set: Switch(&o.Progress)},
		{Name: "quiet", Help: "show no progress", Detail: "Errors, and the count and commonest causes of rejects, are still printed.", Set: Switch(&o.Quiet)},
		{Name: "stats", Values: "FILE", Help: "write a summary of the run as JSON, also if it fails", Set: once(&o.Stats)},
		{Name: "metrics", Values: "ADDR", Help: "serve Prometheus metrics at /metrics on HOST:PORT, or on a bare port of loopback", Set: once(&o.Metrics)},
	}
}
