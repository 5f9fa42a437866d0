package input

import (
	"fmt"
	"io"
)

// Describe writes a line that stands for one version of the file, and for the range of it that is read.
// Journals and manifests store hashes of such lines, so what it says must never change.
func (f *File) Describe(w io.Writer) {
	fmt.Fprintf(w, "%q %q %d %d\n", f.Label, f.Request.Version, f.Start(), f.Share())
}
