// Package nearest finds the name that a user may have meant.
package nearest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Name returns the first of the names that is fewest edits away from typed, or "" if none is near.
func Name(typed string, names []string) string {
	const longestName = 64
	if len(typed) > longestName {
		return ""
	}
	// Two letters that are swapped count as two edits, which is too many only for a very short name.
	fewest := 3
	if len(typed) < 4 {
		fewest = 2
	}
	found := ""
	for _, name := range names {
		if edits := levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name)); edits < min(fewest, len(typed)) {
			found, fewest = name, edits
		}
	}
	return found
}
