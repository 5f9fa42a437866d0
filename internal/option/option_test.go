package option_test

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/weir-streams/weir/internal/option"
)

func TestEachFrontEndWordsTheOptions(t *testing.T) {
	inner := option.Errorf("give its key with %v: %w", option.Identity.With("FILE"), fs.ErrPermission)
	err := fmt.Errorf("-r: %w", option.Errorf("%s under %v: %w", "--each", option.RawOutput, inner))
	if got, want := err.Error(), "-r: --each under -r: give its key with --identity FILE: permission denied"; got != want {
		t.Errorf("as flags, got %q, want %q", got, want)
	}
	if got, want := option.InFields(err), "-r: --each under Job.RawOutput: give its key with Job.Identities: permission denied"; got != want {
		t.Errorf("as fields, got %q, want %q", got, want)
	}
	if !errors.Is(err, fs.ErrPermission) {
		t.Error("the cause is lost")
	}
}

func TestAnErrorWithNoOptionStaysAsItIs(t *testing.T) {
	const message = "open --each: no such file"
	if got := option.InFields(errors.New(message)); got != message {
		t.Errorf("got %q", got)
	}
}
