package job

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/fault"
)

// A journal must not notice whether a variable was read as an input or given as JSON, nor how much of it is kept.
func TestTheSumOfAVariableHasAllItsRecords(t *testing.T) {
	for _, records := range []string{"", "1.0\n", strings.Repeat(`{"id": 1, "note":"\u00e9"}`+"\n", 50_000)} {
		file := filepath.Join(t.TempDir(), "side.ndjson")
		if err := os.WriteFile(file, []byte(records), 0o600); err != nil {
			t.Fatal(err)
		}
		d := Definition{
			Program: `INDEX($b[]; tojson)[.] | type`, Resume: true, Output: file + ".out", Inputs: []string{file}, Memory: 64 << 10,
			Named: []Argument{{Name: "a", JSON: "1"}, {Name: "b", Input: file}, {Name: "c", Input: file}},
		}
		embedded := d
		if err := EmbedVariables(t.Context(), &embedded, Setup{}); err != nil {
			t.Fatal(err)
		}
		sumOf := func(d Definition, access Access) string {
			j, err := Compile(d, access)
			if err != nil {
				t.Fatal(err)
			}
			release, err := j.ReadVariables(t.Context(), Setup{})
			if err != nil {
				t.Fatal(err)
			}
			defer release()
			return j.programSum()
		}
		want := sumOf(embedded, Access{})
		if read, reread := sumOf(d, Access{}), sumOf(embedded, Access{RereadsArrays: true}); read != want || reread != want {
			t.Errorf("for %d bytes the sums are %s and %s, want %s", len(records), read, reread, want)
		}
	}
}

func TestAVariableThatNothingReadsIsStillChecked(t *testing.T) {
	file := filepath.Join(t.TempDir(), "side.ndjson")
	if err := os.WriteFile(file, []byte(strings.Repeat(`{"id":1}`+"\n", 100_000)+"{torn\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	j, err := Compile(Definition{Program: "1", NullInput: true, Output: os.DevNull, Named: []Argument{{Name: "side", Input: file}}}, Access{})
	if err != nil {
		t.Fatal(err)
	}
	_, err = j.Run(t.Context(), Setup{})
	if bad, ok := errors.AsType[*fault.RecordError](err); !ok || bad.Line != 100_001 || !errors.As(err, new(*VariableError)) {
		t.Errorf("got %v", err)
	}
}
