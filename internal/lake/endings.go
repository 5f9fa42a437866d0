package lake

import (
	"github.com/weir-streams/weir/internal/catalog"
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
	switch old, named := d.state.Layout, catalog.LayoutOf(endings); {
	case d.state.Empty:
	case old.Format != named.Format:
		return catalog.Refusef("%s holds .%s files, and the new ones would be .%s; --to and --raw-output choose the format", d.name, old.Format, named.Format)
	case old.Encrypted && !named.Encrypted:
		return catalog.Refusef("%s is encrypted, and the new files would not be; give --encrypt-to", d.name)
	}
	return nil
}
