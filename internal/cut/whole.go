package cut

// WholeLines returns the length of the lines of text that have their newline.
func WholeLines(text []byte) int { return afterLastNewline(text) }

// WholeValues is WholeLines for text that begins between values, without the lines of a value that
// has not ended.
func WholeValues(text []byte, seq bool) int {
	text = text[:afterLastNewline(text)]
	whole := lastBoundary(text)
	for i := whole; i < len(text); {
		if c := text[i]; blank(c) || seq && c == recordSeparator {
			i++
			if c == '\n' {
				whole = i
			}
			continue
		}
		var f follower
		n, how := f.follow(text[i:])
		if how == open {
			break
		}
		i += n
		if text[i-1] == '\n' { // which broke the value
			whole = i
		}
	}
	return whole
}
