package lake

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A rulePath is a path that a Rule reads, with a program that has an output if a row has the path.
type rulePath struct{ shown, program string }

// pathsOf returns the longest paths of named members in a set, which is what is read at the path above.
func pathsOf(set *reach.Set, above rulePath) (paths []rulePath) {
	if set == nil || set.IsAll() {
		return nil
	}
	names, _ := set.Names()
	for _, name := range names {
		quoted := string(value.AppendJSON(nil, value.String(name)))
		member := rulePath{above.shown + memberText(name), above.program + " | objects | select(has(" + quoted + "))[" + quoted + "]"}
		below := pathsOf(set.Field(name), member)
		if len(below) == 0 {
			below = []rulePath{member}
		}
		paths = append(paths, below...)
	}
	return append(paths, pathsOf(set.Items(), rulePath{above.shown + "[]", above.program + " | arrays[]"})...)
}

func memberText(name string) string {
	if name == "" || strings.ContainsFunc(name, func(c rune) bool { return c != '_' && !unicode.IsLetter(c) && !unicode.IsDigit(c) }) {
		return "." + strconv.Quote(name)
	}
	return "." + name
}
