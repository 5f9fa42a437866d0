package codec

import (
	"archive/tar"
	"bytes"
	"compress/zlib"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestBzip2AndXZ(t *testing.T) {
	text := records(300, 0)
	for _, command := range [][]string{{"bzip2", "-1"}, {"bzip2", "-9"}, {"xz", "-0"}, {"xz", "-0", "--block-size=4000"}} {
		name := command[0]
		stored := tool(t, text, name, command[1:]...)
		twice := slices.Concat(stored, tool(t, nil, name), stored)
		if got, err := unpack(twice, Options{}); err != nil || !bytes.Equal(got, slices.Concat(text, text)) {
			t.Errorf("%v, three streams in a row: %d bytes, %v", command, len(got), err)
		}
		for n := 10; n < len(stored); n++ {
			_, err := unpack(stored[:n], Options{})
			if e, ok := errors.AsType[*Error](err); !ok || e.Layer != name || strings.Count(err.Error(), name+":") != 1 {
				t.Fatalf("%v cut at %d of %d: %v", command, n, len(stored), err)
			}
		}
		if _, err := unpack(append(stored, "more text, and more\n"...), Options{}); err == nil {
			t.Errorf("%v: text after the end is passed over", command)
		}
	}
}

func TestXZPaddingAndWindow(t *testing.T) {
	stored := tool(t, []byte("1\n"), "xz", "-6")
	got, err := unpackFrom(iotest.OneByteReader(bytes.NewReader(append(stored, make([]byte, 16)...))), Options{})
	if err != nil || string(got) != "1\n" {
		t.Errorf("padded: %q, %v", got, err)
	}
	if _, err := unpack(stored, Options{MaxWindow: 1 << 20}); !errors.Is(err, ErrWindow) {
		t.Errorf("a window over the limit: %v", err)
	}
}

func TestRefusedByName(t *testing.T) {
	deflated := func(level int, text []byte) string {
		var out strings.Builder
		w, _ := zlib.NewWriterLevel(&out, level)
		_, _ = w.Write(text)
		_ = w.Close()
		return out.String()
	}
	for stored, want := range map[string]string{
		"PK\x03\x04\x14\x00a.json":              "zip: ",
		"PK\x03\x04\x14\x00[Content_Types].xml": "xlsx",
		"7z\xbc\xaf\x27\x1c\x00\x04":            "7z: ",
		"\x04\x22\x4d\x18d@":                    "lz4: ",
		"\xff\x06\x00\x00sNaPpY":                "snappy: ",
		"Obj\x01\x04\x16avro.schema":            "Avro: ",
		"ORC\n\x0b\n\x03\x00\x00\x00":           "ORC: ",
		"ORC\x11\x00\x00\n\x06":                 "ORC: ",
		"SQLite format 3\x00\x10\x00":           "SQLite: ",
		deflated(1, []byte("1\n")):              "zlib: ",
		deflated(4, records(5000, 0)):           "zlib: ",
		deflated(9, records(5000, 0)):           "zlib: ",
		gz("SQLite format 3\x00"):               "SQLite: ",
	} {
		if _, err := unpack([]byte(stored), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", stored, err, want)
		}
	}
}

func TestTextThatBeginsLikeAFormat(t *testing.T) {
	for _, start := range []string{"80", "x^", "x^2 + y^2", "xڀ", "HKEY", "hb", "ORC", "ORCID,name", "ORC\tb", "BZh9", "PK", "7z", "Obj", "SQLite format 3"} {
		for _, rest := range []string{"", "\n", "\n81\n", "3JLNJ", strings.Repeat("\n0000000 é", 500), string(records(100, 0))} {
			if got, err := unpack([]byte(start+rest), Options{}); err != nil || string(got) != start+rest {
				t.Errorf("%.30q: got %.30q, %v", start+rest, got, err)
			}
		}
	}
}

func TestTarNeedsItsChecksum(t *testing.T) {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	must(t, errors.Join(w.WriteHeader(&tar.Header{Name: "a.json"}), w.Close()))
	archive := out.String()
	for stored, want := range map[string]bool{archive: true, gz(archive): true, "b" + archive[1:]: false} {
		r, err := NewReader(iotest.OneByteReader(strings.NewReader(stored)), Options{})
		must(t, err)
		got, err := io.ReadAll(r)
		if r.Archive() != want || r.Plain() == want || err != nil || len(got) != len(archive) {
			t.Errorf("%.10q: Archive is %v, with %d bytes, %v", stored, r.Archive(), len(got), err)
		}
	}
}

func TestADecoderIsCleanAfterAFailure(t *testing.T) {
	text := records(500, 0)
	for _, format := range []Format{Gzip, Zstd} {
		stored := pack(t, Compression{Format: format}, text, 100)
		for n := 10; n < len(stored); n += 97 {
			_, _ = unpack(stored[:n], Options{})
			if got, err := unpack(stored, Options{}); err != nil || !bytes.Equal(got, text) {
				t.Fatalf("%s, after a cut at %d: %d bytes, %v", format, n, len(got), err)
			}
		}
	}
}

func FuzzNewReader(f *testing.F) {
	for _, seed := range []string{"x\x9c\x03\x00\x00\x00\x00\x01", "\xfd7zXZ\x00\x00", "BZh11AY&SY", "ORC\x00", strings.Repeat("0\x00", 256)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		r, err := NewReader(bytes.NewReader(stored), Options{MaxWindow: 1 << 20})
		if err != nil {
			return
		}
		defer r.Close()
		if got, _ := io.ReadAll(io.LimitReader(r, 1<<24)); r.Plain() && !bytes.Equal(got, stored) {
			t.Fatalf("plain text %q came out as %q", stored, got)
		}
	})
}
