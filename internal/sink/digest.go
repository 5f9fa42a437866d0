package sink

import (
	"io"
	"path"
	"path/filepath"
	"strings"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/store"
)

// prepareDigest writes the file that is to lie beside a whole output and hold its SHA-256, if one is wanted.
func (f *File) prepareDigest() error {
	result := f.Result()
	if result.DigestFile == "" {
		return nil
	}
	digest, err := f.options.Store.Create(f.ctx, result.DigestFile)
	if err == nil {
		f.digest = digest
		_, err = io.WriteString(digest, digestLine(result.SHA256, result.Name))
	}
	if err == nil {
		err = digest.Prepare()
	}
	return fault.Output(result.DigestFile, err)
}

// digestLine is what sha256sum prints for name, when run in its folder.
func digestLine(sum, name string) string {
	if store.KindOf(name) == store.Local {
		name = filepath.ToSlash(name)
	}
	name = path.Base(name)
	if escaped := strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(name); escaped != name {
		sum, name = `\`+sum, escaped
	}
	return sum + "  " + name + "\n"
}
