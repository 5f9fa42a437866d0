package lake

import (
	"path"
	"strings"

	"github.com/weir-streams/weir/internal/codec"
)

const encryptedEnding = ".age"

// Endings returns all those of a file whose format has this ending.
func Endings(ending string, c codec.Compression, encrypted bool) string {
	ending += c.Format.Ending()
	if encrypted {
		ending += encryptedEnding
	}
	return ending
}

// CheckFormat refuses to put files with these Endings beside those of another format, which no other
// reader could take as one table, or in the clear beside encrypted ones.
func (d *Dataset) CheckFormat(endings string) error {
	if len(d.base.Lists) == 0 {
		return nil
	}
	old := path.Base(d.base.Lists[0].First)
	switch {
	case formatEnding(old) != formatEnding(endings):
		return refusef("%s holds %s files, and the new ones would be %s; --to and --raw-output choose the format",
			d.name, formatEnding(old), formatEnding(endings))
	case path.Ext(old) == encryptedEnding && path.Ext(endings) != encryptedEnding:
		return refusef("%s is encrypted, and the new files would not be; give --encrypt-to", d.name)
	}
	return nil
}

// formatEnding returns the first ending in the name of a file.
func formatEnding(name string) string {
	_, endings, _ := strings.Cut(name, ".")
	ending, _, _ := strings.Cut(endings, ".")
	return "." + ending
}
