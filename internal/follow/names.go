package follow

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Names decide in which order files are read, whether one has been rotated away, where to look for one
// that is gone, and which files can be copies of each other. Only its bytes show which log a file holds.

// rotatedName matches app.log.1, app.log-20260101 and app.log.old, and in its last two groups
// app-2026-01-01T00-00-00.000.log.
var rotatedName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(.+?)[._-](?:\d[\d._T-]*|old)|(.+?)[._-]\d{4}-?\d\d[\d._T-]*(\.[a-zA-Z]+))$`)
})

// originOf returns the name that a file had before it was rotated and compressed, going by how
// that is usually done. Both names are last elements.
func originOf(base string) string {
	base = withoutCompression(strings.TrimSuffix(base, ".tmp")) // which the kubelet compresses to
	if !strings.ContainsAny(base, "0123456789") && !strings.HasSuffix(base, "old") {
		return base
	}
	if m := rotatedName().FindStringSubmatch(base); m != nil {
		return m[1] + m[2] + m[3]
	}
	return base
}

// stemOf returns what the name of a copy has in common with that of its original: the last element up to
// its first digit or dot, without - and _. Where that leaves nothing, as of 0.log, the name says too
// little, so the stem is the path before its rotation, up to the first dot of the last element.
func stemOf(name string) string {
	base := filepath.Base(name)
	stem := base[:strings.IndexAny(base+".", ".0123456789")]
	stem = strings.ReplaceAll(strings.ReplaceAll(stem, "-", ""), "_", "")
	if stem != "" {
		return stem
	}
	stem, _, _ = strings.Cut(originOf(base), ".")
	return filepath.Join(filepath.Dir(name), stem) + "."
}

// generation returns N for app.log.N and app.log.N.gz, which logrotate counts up as they age; else 0.
func generation(name string) int {
	const longest = len(".999") // more digits are likelier a date
	ending := filepath.Ext(withoutCompression(name))
	if ending == "" || len(ending) > longest {
		return 0
	}
	n, _ := strconv.Atoi(ending[1:]) // 0 if it is no number
	return n
}

func withoutCompression(name string) string {
	switch ending := filepath.Ext(name); ending {
	case ".gz", ".zst", ".bz2", ".xz":
		return strings.TrimSuffix(name, ending)
	}
	return name
}

// family returns the path under which a log that is now called name was written. The logs that have
// had that path in turn share it.
func (l *log) family(name string) string {
	if l.origin == "" {
		l.origin = originOf(l.First)
	}
	return filepath.Join(filepath.Dir(name), l.origin)
}
