package flags

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
)

// An argumentReader turns what was typed for a variable into its JSON text.
type argumentReader func(typed string) (string, error)

// bind returns the Flag.Set of --arg and its kin. As in jq, a name's first value holds.
func (o *Options) bind(read argumentReader) func([]string) error {
	d := &o.Definition
	return func(v []string) error {
		if !utf8.ValidString(v[0]) {
			return fmt.Errorf("the name %q is not UTF-8", v[0])
		}
		if slices.ContainsFunc(d.Named, func(a job.Argument) bool { return a.Name == v[0] }) {
			return nil
		}
		text, err := read(v[1])
		if err != nil {
			return fmt.Errorf("$%s: %w", v[0], err)
		}
		d.Named = append(d.Named, job.Argument{Name: v[0], JSON: text})
		return nil
	}
}

func (o *Options) positional(read argumentReader) func(string) error {
	d := &o.Definition
	return func(operand string) error {
		text, err := read(operand)
		if err != nil {
			return Usagef("$ARGS.positional[%d]: %v", len(d.Positional), err)
		}
		d.Positional = append(d.Positional, text)
		return nil
	}
}

func stringArgument(s string) (string, error) {
	if !utf8.ValidString(s) {
		return "", fmt.Errorf("%.80q is not UTF-8", s)
	}
	return string(value.AppendJSON(nil, value.String(s))), nil
}

func jsonArgument(s string) (string, error) {
	if _, err := value.Parse([]byte(s)); err != nil {
		return "", fmt.Errorf("%.80q is not one JSON value: %w", s, err)
	}
	return s, nil
}

func rawFile(name string) (string, error) {
	text, err := ReadText(name)
	return string(value.AppendJSON(nil, value.View(text))), err
}

func slurpFile(name string) (string, error) {
	text, err := ReadText(name)
	if err != nil {
		return "", err
	}
	if len(text) > scan.MaxText {
		return "", fmt.Errorf("%s is larger than 2 GiB", name)
	}
	var (
		scanner scan.Scanner
		batch   scan.Batch
		array   strings.Builder
	)
	array.WriteByte('[')
	for scanner.Reset(text); err == nil; {
		err = scanner.Scan(&batch)
		for i := range batch.Records {
			if array.Len() > 1 {
				array.WriteByte(',')
			}
			array.Write(batch.Source(i))
		}
	}
	if bad, ok := errors.AsType[*scan.Error](err); ok {
		return "", fmt.Errorf("%s:%d: %w", name, bad.Line+1, err)
	}
	array.WriteByte(']')
	return array.String(), nil
}

// ReadText returns a file as UTF-8, without its byte-order mark.
func ReadText(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // only read
	text, err := io.ReadAll(transform.NewReader(f, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(text) {
		line := slices.IndexFunc(strings.Split(string(text), "\n"), func(s string) bool { return !utf8.ValidString(s) })
		return nil, fmt.Errorf("%s:%d: not UTF-8; save the file as UTF-8", name, line+1)
	}
	return text, nil
}
