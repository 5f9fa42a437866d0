// Package markup removes the Markdown from the description of an option, for help and for Go comments.
package markup

import (
	"regexp"
	"strings"
)

// Plain returns text without the backquotes of its code spans and the targets of its links.
func Plain(text string) string {
	if strings.Contains(text, "](") {
		text = regexp.MustCompile(`\[([^][]*)\]\([^)]*\)`).ReplaceAllString(text, "$1")
	}
	return strings.ReplaceAll(text, "`", "")
}
