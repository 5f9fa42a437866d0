package flags

import (
	"fmt"
	"strings"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/job"
)

// Options holds what the flags of a job say. Every command that runs one takes its flags from here,
// all of them or Only some, and then calls Load.
type Options struct {
	// Definition is whole after Load, but for its Colors, which depend on the terminal.
	Definition job.Definition

	// These concern the command, not the job.
	FromFile          bool
	Color, Monochrome bool
	Progress, Quiet   bool
	Explain           bool
	Stats, Metrics    string

	identityFiles []string
}

// Load takes the operands PROGRAM and INPUT..., and reads the files that the Definition depends on.
func (o *Options) Load(operands []string, warn func(text string)) (err error) {
	d := &o.Definition
	switch {
	case len(operands) == 0:
		return Usagef("a program is needed; . prints each record as it is")
	case (d.MaxRejects != nil || d.MaxRejectsPercent != nil) && d.Rejects == "":
		return Usagef("--max-rejects needs --rejects OUT")
	}
	d.Program, d.Inputs = operands[0], operands[1:]
	if o.FromFile {
		text, err := ReadText(operands[0])
		if err != nil {
			return err
		}
		// A string that spans lines must not depend on the editor that saved it.
		d.Program, d.ProgramFile = strings.ReplaceAll(string(text), "\r\n", "\n"), operands[0]
	}
	d.Recipients, err = codec.ReadRecipients(d.Recipients, warn)
	if err != nil {
		return fmt.Errorf("--encrypt-to: %w", err)
	}
	return o.checkSlurpFiles()
}

// ReadIdentities reads the keys that --identity names.
func (o *Options) ReadIdentities() (codec.Identities, error) {
	identities, err := codec.ReadIdentities(o.identityFiles)
	if err != nil {
		return nil, fmt.Errorf("--identity: %w", err)
	}
	return identities, nil
}
