package delta

import (
	"path"
	"strings"
	"testing"
)

func FuzzPath(f *testing.F) {
	for _, uri := range []string{"k=a%2520b/x.parquet", "a/../../b", "%2E%2E/b", "/abs", "file:///abs", "s3a://other/key", "k=a:/b", "a+b%"} {
		f.Add(uri)
	}
	f.Fuzz(func(t *testing.T, uri string) {
		for _, dir := range []string{"lake/t/", "s3://bucket/t/"} {
			table := NewTable(nil, dir)
			name, within, err := table.locate(uri)
			if within && !strings.HasPrefix(path.Clean(name)+"/", path.Clean(dir)+"/") {
				t.Errorf("%q leads to %q, which is not within %s", uri, name, dir)
			}
			if err == nil && strings.HasPrefix(name, "s3://") != strings.HasPrefix(dir, "s3://") {
				t.Errorf("%q leads from %s to %q, on another store", uri, dir, name)
			}
			if again, _, err := table.locate(escapePath(uri)); isWithin(uri) && again != dir+uri {
				t.Errorf("the file %q comes back from the log as %q, %v", uri, again, err)
			}
		}
	})
}
