package catalog

import (
	"net/url"
	"strings"
	"testing"
)

func FuzzFolder(f *testing.F) {
	for _, value := range []string{"", "a b", "../up", "x/y", `c:\`, "%41", "é", "\u0085", "\x00", NullFolder, "Null", strings.Repeat("/", 90)} {
		f.Add("_k", value)
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		key, value = strings.ToValidUTF8(key, "?"), strings.ToValidUTF8(value, "?")
		path, err := HiveEscapes.AppendFolder(nil, []byte(key), append([]byte{}, value...))
		if err != nil {
			if key != "" && len(key)+len(value) < maxFolder/3 {
				t.Fatal(err)
			}
			return
		}
		folder := strings.TrimSuffix(string(path), "/")
		spelledKey, spelled, _ := strings.Cut(folder, "=")
		gotKey, _ := url.PathUnescape(spelledKey)
		got, _ := url.PathUnescape(spelled)
		if gotKey != key || (spelled == NullFolder) != (value == "") || value != "" && got != value || !validName(folder) || strings.ContainsAny(folder[:1], "._") {
			t.Errorf("%q and %q give %q", key, value, path)
		}
	})
}
