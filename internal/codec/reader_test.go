package codec

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func gz(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	w.Name, w.Comment, w.Extra = "name", "comment", []byte{1, 0, 2}
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func TestReader(t *testing.T) {
	zst := func(text string) string { return string(pack(t, Compression{Format: Zstd}, []byte(text), 100)) }
	const (
		skippable  = "\x5b\x2a\x4d\x18\x02\x00\x00\x00ab"
		longWindow = "\x28\xb5\x2f\xfd\x00\x90\x11\x00\x001\n" // declares 256 MiB
	)
	one := gz("1\n")
	for name, c := range map[string]struct {
		stored, text, err string
		options           Options
		plain             bool
	}{
		"empty":                  {plain: true},
		"plain":                  {stored: "[1]\n", text: "[1]\n", plain: true},
		"start of a signature":   {stored: "age", text: "age", plain: true},
		"not UTF-8":              {stored: "\xe9", text: "\xe9", plain: true},
		"UTF-8 mark":             {stored: "\ufeff1", text: "\ufeff1", plain: true},
		"UTF-16LE":               {stored: "\xff\xfe\xeb\x00\x3c\xd8\x0a\xdf", text: "ë🌊"},
		"UTF-16BE in gzip":       {stored: gz("\xfe\xff\x00\xeb"), text: "ë"},
		"UTF-32LE":               {stored: "\xff\xfe\x00\x00\xeb\x00\x00\x00", text: "ë"},
		"UTF-32BE":               {stored: "\x00\x00\xfe\xff\x00\x00\x00\xeb", text: "ë"},
		"latin1":                 {stored: "caf\xe9", text: "café", options: Options{Encoding: "latin1"}},
		"a mark beats the flag":  {stored: "\ufeffé", text: "\ufeffé", options: Options{Encoding: "latin1"}},
		"mended UTF-8":           {stored: "\xe2\x82\"", text: "\ufffd\"", options: Options{Encoding: "utf-8"}},
		"latin1 has every byte":  {stored: "\x80\x81", text: "€\u0081", options: Options{Encoding: "latin1"}},
		"a mark, and no mending": {stored: "\ufeff\xe9", text: "\ufeff\xe9", options: Options{Encoding: "latin1"}},
		"half a pair in UTF-16":  {stored: "\xff\xfe1\x00\n\x00\x3c\xd81\x00", text: "1\n", err: "UTF-16: line 2 has bytes"},
		"UTF-16, cut":            {stored: "\xff\xfe1\x00\n", text: "1", err: "UTF-16: line 1 has bytes"},
		"UTF-16, mended":         {stored: "\xff\xfe\x3c\xd81\x00", text: "\ufffd1", options: Options{Encoding: "utf-8"}},
		"UTF-32, out of range":   {stored: "\xff\xfe\x00\x00\xfd\xff\x00\x00\x00\x00\x11\x00", text: "\ufffd", err: "UTF-32: line 1"},
		"blank lines":            {stored: "\n \n-1", text: "\n \n-1", plain: true},
		"unknown encoding":       {err: "unknown encoding", options: Options{Encoding: "klingon"}},
		"gzip members":           {stored: one + gz("") + gz("2\n"), text: "1\n2\n"},
		"gzip and zeros":         {stored: one + "\x00\x00\x00", text: "1\n"},
		"gzip and text":          {stored: one + "2", text: "1\n", err: "gzip: other data follows"},
		"gzip, zeros and text":   {stored: one + "\x00\x002\n", text: "1\n", err: "gzip: other data follows"},
		"gzip, wrong length":     {stored: one[:len(one)-1] + "x", text: "1\n", err: "gzip: the checksum"},
		"gzip, wrong CRC":        {stored: one[:len(one)-8] + "x" + one[len(one)-7:], text: "1\n", err: "gzip: the checksum"},
		"gzip cut":               {stored: one[:len(one)-10], text: "1\n", err: "gzip: the data is cut short"},
		"zstd frames":            {stored: skippable + zst("1\n") + skippable + zst("2\n"), text: "1\n2\n"},
		"zstd and text":          {stored: zst("1\n") + "text\n", text: "1\n", err: "zstd: other data follows"},
		"zstd and two bytes":     {stored: zst("1\n") + "2\n", text: "1\n", err: "zstd: "},
		"zstd, skippable cut":    {stored: zst("1\n") + skippable[:9], text: "1\n", err: "zstd: the data is cut short"},
		"zstd, next frame cut":   {stored: zst("1\n") + longWindow[:4], text: "1\n", err: "zstd: the data is cut short"},
		"zstd long window":       {stored: longWindow, text: "1\n"},
		"zstd past the limit":    {stored: longWindow, err: "zstd: a frame needs a window over the limit of 8.0 MiB", options: Options{MaxWindow: 8 << 20}},
		"zstd in gzip":           {stored: gz(zst("1\n")), text: "1\n"},
		"outer layer cut":        {stored: strings.TrimSuffix(gz(zst("1\n")), "\x00"), text: "1\n", err: "gzip: the data is cut short"},
		"too many layers":        {stored: gz(gz(gz(gz(one)))), err: "gzip: the input is wrapped in more than 4"},
		"age with no key":        {stored: "age-encryption.org/v1\n", err: "age: the input is encrypted"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, src := range []io.Reader{strings.NewReader(c.stored), iotest.DataErrReader(iotest.OneByteReader(strings.NewReader(c.stored)))} {
				var text []byte
				r, err := NewReader(src, c.options)
				if err == nil {
					text, err = io.ReadAll(r)
					if r.Plain() != c.plain {
						t.Errorf("Plain = %v", r.Plain())
					}
					r.Close()
				}
				if string(text) != c.text || (err == nil) != (c.err == "") || err != nil && !strings.HasPrefix(err.Error(), c.err) {
					t.Errorf("got %q, %v; want %q, %s", text, err, c.text, c.err)
				}
			}
		})
	}
}

func TestEveryCutIsAnErrorOfItsLayer(t *testing.T) {
	text := records(500, 0)
	for _, format := range []Format{Gzip, Zstd} {
		stored := pack(t, Compression{Format: format}, text, 100)
		for n := 4; n < len(stored); n++ {
			got, err := unpack(stored[:n], Options{})
			if e, ok := errors.AsType[*Error](err); !ok || e.Layer != string(format) || !bytes.HasPrefix(text, got) {
				t.Fatalf("%s cut at %d: %d bytes, %v", format, n, len(got), err)
			}
			broken := errors.New("disk on fire")
			_, err = unpackFrom(io.MultiReader(bytes.NewReader(stored[:n]), iotest.ErrReader(broken)), Options{})
			if _, blamed := errors.AsType[*Error](err); blamed || !errors.Is(err, broken) {
				t.Fatalf("%s, source failing at %d: %v", format, n, err)
			}
		}
	}
}

// A livePipe fails the test where a real pipe would block.
type livePipe struct {
	bytes.Buffer
	t *testing.T
}

func (p *livePipe) Read(b []byte) (int, error) {
	if p.Len() == 0 {
		p.t.Fatal("waited for input while holding a record")
	}
	return p.Buffer.Read(b)
}

func TestALoneRecordComesOutAtOnce(t *testing.T) {
	for _, format := range []Format{None, Gzip, Zstd} {
		for _, record := range []string{"1\n", "-1\n", "[]", "a\n", `""`} {
			for _, o := range []Options{{}, {Encoding: "latin1"}} {
				pipe := &livePipe{t: t}
				w := Compression{Format: format}.NewWriter(pipe, State{})
				var r *Reader
				for range 3 {
					_, err := io.WriteString(w, record)
					must(t, errors.Join(err, w.Flush()))
					if r == nil {
						r, err = NewReader(pipe, o)
						must(t, err)
					}
					buf := make([]byte, 100)
					if n, err := r.Read(buf); err != nil || string(buf[:n]) != record {
						t.Fatalf("%s: got %q, %v; want %q", format, buf[:n], err, record)
					}
				}
				r.Close()
			}
		}
	}
}

// FuzzGzip checks the framing: what compress/gzip reads, weir reads alike.
func FuzzGzip(f *testing.F) {
	f.Add([]byte(gz("1\n") + gz("2\n")))
	f.Fuzz(func(t *testing.T, stored []byte) {
		got, err := io.ReadAll(newGzipReader(bytes.NewReader(stored)))
		if r, headerErr := gzip.NewReader(bytes.NewReader(stored)); headerErr == nil {
			want, wantErr := io.ReadAll(r)
			stricter := err != nil && strings.Contains(err.Error(), "header") // about reserved flags
			if wantErr == nil && !stricter && (err != nil || !bytes.Equal(got, want)) {
				t.Fatalf("got %q, %v; want %q", got, err, want)
			}
		}
	})
}
