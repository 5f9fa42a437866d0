package cli

import (
	"errors"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/jq"
)

func TestCaret(t *testing.T) {
	long := strings.Repeat("a", 100)
	for _, c := range []struct{ before, after, want string }{
		{".a | ", "}", "<program>:1:6: bad\n.a | }\n     ^"},
		{"1,\r\n\t2 ", "3\r\n4", "<program>:2:4: bad\n 2 3\n   ^"},
		{"\"水e\u0301\" ", "]", "<program>:1:7: bad\n\"水e\u0301\" ]\n      ^"},
		{".a |\n\n", "", "<program>:1:5: bad\n.a |\n    ^"},
		{long, "]" + long, "<program>:1:101: bad\n…" + long[:60] + "]" + long[:59] + "…\n" + strings.Repeat(" ", 61) + "^"},
	} {
		bad := &jq.CompileError{Source: c.before + c.after, Offset: len(c.before), Message: "bad"}
		if got := strings.Join(describe(bad), "\n"); got != c.want {
			t.Errorf("got\n%s\nwant\n%s", got, c.want)
		}
	}
}

// FuzzMessages checks that users' text never reaches a terminal as anything but text.
func FuzzMessages(f *testing.F) {
	f.Add("a\x1b[2Jb\u009b\u202e\xff\r\n\x00", 3)
	f.Add(strings.Repeat("水", 20000), 1)
	f.Fuzz(func(t *testing.T, s string, offset int) {
		for _, err := range []error{
			WithAdvice(&fault.RecordError{File: s, Line: 1, Err: errors.New(s), Tee: s, Record: []byte(s)}, s),
			&jq.CompileError{File: s, Source: s, Offset: offset, Message: s},
		} {
			for _, line := range describe(err) {
				hidden := func(r rune) bool { return !unicode.IsGraphic(r) }
				if !utf8.ValidString(line) || strings.ContainsFunc(line, hidden) || len(line) > 11*messageLimit {
					t.Errorf("%T gave the line %q", err, line)
				}
			}
		}
	})
}
