package shape

import (
	"bytes"
	"time"
)

// ParseTime reads the characters of a string at a place with a [Node.Format], as RFC 3339 spells
// them, and reports whether they are such a date or time. A leap second is none.
func ParseTime(format string, text []byte) (time.Time, bool) {
	if format == "date" {
		t, err := time.Parse(time.DateOnly, string(text))
		return t, err == nil
	}
	t, err := time.Parse(time.RFC3339, string(text))
	if err != nil {
		t, err = time.Parse(time.RFC3339, string(bytes.ToUpper(text)))
	}
	return t, err == nil
}
