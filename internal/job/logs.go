package job

import (
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/join"
	"github.com/weir-streams/weir/internal/jq/regex"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/option"
)

// checkLogs refuses the options for joined lines that cannot work.
func (j *Job) checkLogs() error {
	d := &j.Definition
	container := d.From == format.NameContainer
	switch {
	case container && (d.Each != "" || d.Stream || d.Seq):
		return fault.Usagef("%v, %v and %v look into JSON text, so they cannot be combined with %v",
			option.Each, option.Stream, option.Seq, option.From.With(string(d.From)))
	case d.Multiline == "":
		return nil
	case !container && !d.RawInput:
		return fault.Usagef("%v joins lines of text, so it needs %v or %v", option.Multiline, option.RawInput, option.From.With(string(format.NameContainer)))
	}
	if _, err := regex.Compile(d.Multiline, 0); err != nil {
		return fault.Usagef("%v: %v", option.Multiline, err)
	}
	return nil
}

// joinedFormat returns the format of a job whose records may take several lines, and nil for any other.
func (j *Job) joinedFormat() *format.Joined {
	d := &j.Definition
	o := join.Options{Container: d.From == format.NameContainer, MaxRecord: d.maxRecord()}
	if d.Multiline != "" {
		pattern, _ := regex.Compile(d.Multiline, 0) // checkLogs has tried it
		var arena value.Arena
		o.Starts = func(line []byte) bool {
			starts, err := pattern.Test(arena.Str(value.View(line)))
			return starts || err != nil // a line on which the matcher gives up is not joined to another
		}
	} else if !o.Container {
		return nil
	}
	_, byName := j.needs().Names()
	return &format.Joined{Options: o, KeepNewline: d.Slurp, FieldsOnly: byName}
}
