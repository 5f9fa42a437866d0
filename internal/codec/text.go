package codec

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"github.com/weir-streams/weir/internal/option"
)

// A charset is a text encoding. The zero value passes bytes on as they are.
type charset struct {
	name     string
	encoding encoding.Encoding
}

// CheckEncoding refuses a name that Options.Encoding cannot have.
func CheckEncoding(name string) error {
	_, err := lookupCharset(name)
	return err
}

func lookupCharset(name string) (charset, error) {
	if name == "" {
		return charset{}, nil
	}
	enc, err := htmlindex.Get(name)
	if err != nil || enc == encoding.Replacement {
		return charset{}, fmt.Errorf("unknown encoding %q: try utf-8, utf-16le, latin1, windows-1251, shift_jis or gbk", name)
	}
	if enc == simplifiedchinese.GBK {
		enc = simplifiedchinese.GB18030 // which contains it, and is what the label means on the web
	}
	return charset{name, enc}, nil
}

// mends reports whether the user has asked for bad bytes to be replaced, by naming UTF-8.
func (c charset) mends() bool { return c.encoding == unicode.UTF8 }

// markedCharset is what a byte-order mark of UTF-16 or UTF-32 stands for, and the mark's length.
func markedCharset(head []byte) (_ charset, markSize int) {
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00")):
		return charset{"UTF-32", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)}, 4
	case head[0] == 0:
		return charset{"UTF-32", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)}, 4
	case head[0] == 0xff:
		return charset{"UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}, 2
	default:
		return charset{"UTF-16", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}, 2
	}
}

// decodeText returns the UTF-8 of s, whose first bytes are of kind k. A mark overrules the named charset.
func decodeText(s *source, k kind, named charset) (io.Reader, error) {
	c := named
	switch {
	case k == markWide:
		var markSize int
		c, markSize = markedCharset(s.head)
		s.head = s.head[markSize:]
	case k == markUTF8 && !named.mends():
		return s, nil
	case named.encoding == nil:
		return s, refuseUnmarkedUTF16(s.head)
	}
	switch {
	case named.mends():
		return transform.NewReader(s, c.encoding.NewDecoder()), nil
	case c.encoding == charmap.Windows1252 && !strings.Contains(c.name, "1252"):
		return transform.NewReader(s, latin1{}), nil
	default:
		return transform.NewReader(s, newStrictDecoder(c)), nil
	}
}

// refuseUnmarkedUTF16 looks for two ASCII characters of two bytes each. Short
// strings between NULs look the same, so it also wants a sign of JSON or of lines.
func refuseUnmarkedUTF16(head []byte) error {
	if len(head) < 4 {
		return nil
	}
	name, low, newline := "utf-16le", 0, "\n\x00"
	if head[0] == 0 {
		name, low, newline = "utf-16be", 1, "\x00\n"
	}
	for _, unit := range [][]byte{head[:2], head[2:4]} {
		if unit[low] == 0 || unit[low] >= utf8.RuneSelf || unit[1-low] != 0 {
			return nil
		}
	}
	if !strings.Contains(`{["`, string(head[low:low+1])) && !bytes.Contains(head, []byte(newline)) {
		return nil
	}
	return &Error{Layer: "UTF-16", Err: option.Errorf("the text has no byte-order mark; read it with %v", option.Encoding.With(name))}
}

// latin1 is Windows-1252, as on the web, with its five unused bytes read as the
// control characters that they are in ISO 8859-1. So every byte is valid.
type latin1 struct{ transform.NopResetter }

func (latin1) Transform(dst, src []byte, _ bool) (nDst, nSrc int, _ error) {
	for i, b := range src {
		r := charmap.Windows1252.DecodeByte(b)
		if r == utf8.RuneError {
			r = rune(b)
		}
		if nDst+utf8.RuneLen(r) > len(dst) {
			return nDst, i, transform.ErrShortDst
		}
		nDst += utf8.EncodeRune(dst[nDst:], r)
	}
	return nDst, len(src), nil
}

const replacement = "\ufffd"

// A strictDecoder fails where the library's decoder would put U+FFFD for bad bytes.
type strictDecoder struct {
	transform.NopResetter
	name    string
	decoder transform.Transformer
	// spelling is U+FFFD in the charset, or nil if it has none. The charsets that have one keep no state.
	spelling []byte
	newlines int
}

func newStrictDecoder(c charset) *strictDecoder {
	d := &strictDecoder{name: c.name, decoder: c.encoding.NewDecoder()}
	if spelling, err := c.encoding.NewEncoder().Bytes([]byte(replacement)); err == nil {
		d.spelling = spelling
	}
	return d
}

func (d *strictDecoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = d.decoder.Transform(dst, src, atEOF)
	valid := d.validSize(dst[:nDst], src[:nSrc])
	d.newlines += bytes.Count(dst[:valid], []byte("\n"))
	if valid < nDst {
		return valid, nSrc, &Error{Layer: d.name, Err: fmt.Errorf("line %d has bytes that are not valid in this encoding", d.newlines+1)}
	}
	return nDst, nSrc, err
}

// validSize is how much of text, decoded from src, comes before the first U+FFFD that src does not spell.
func (d *strictDecoder) validSize(text, src []byte) int {
	for at := 0; ; at += len(replacement) {
		before := bytes.Index(text[at:], []byte(replacement))
		if before < 0 {
			return len(text)
		} else if d.spelling == nil {
			return at + before
		}
		// Decoding again, into just the room before it, shows where it came from.
		_, used, _ := d.decoder.Transform(text[at:at+before], src, true)
		at += before
		var spelled bool
		src, spelled = bytes.CutPrefix(src[used:], d.spelling)
		if !spelled {
			return at
		}
	}
}
