package codec

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
)

// TestBadBytesAreFoundAmongGoodOnes puts one fault at a random place in a text of many buffers.
func TestBadBytesAreFoundAmongGoodOnes(t *testing.T) {
	for _, c := range []struct{ encoding, alphabet, bad string }{
		{"shift_jis", "a\n日本ｶ", "\x81 "},
		{"euc-kr", "a\n한", "\xff"},
		{"iso-2022-jp", "a\n日本", "\x80"},
		{"windows-1252", "a\n€é", "\x81"},
		{"gbk", "a\n中🌊\ufffd", "\x81 "},
		{"utf-16le", "a\n中🌊\ufffd\ufdff", "\x00\xd8a\x00"},
		{"utf-16be", "a\n中🌊\ufffd\ufdff", "\xdc\x00\x00a"},
	} {
		set, err := lookupCharset(c.encoding)
		must(t, err)
		for seed := range uint64(20) {
			rng, alphabet := rand.New(rand.NewPCG(seed, 0)), []rune(c.alphabet)
			runes := []rune{'a'}
			for range rng.IntN(1 << rng.IntN(15)) {
				runes = append(runes, alphabet[rng.IntN(len(alphabet))])
			}
			text := string(runes)
			stored, err := set.encoding.NewEncoder().String(text)
			must(t, err)
			o := Options{Encoding: c.encoding}
			if got, err := unpackFrom(iotest.HalfReader(strings.NewReader(stored)), o); err != nil || string(got) != text {
				t.Fatalf("%s, seed %d: %d of %d good bytes, %v", c.encoding, seed, len(got), len(text), err)
			}
			got, err := unpack([]byte(stored+c.bad+stored), o)
			want := fmt.Sprintf("%s: line %d has bytes", c.encoding, strings.Count(text, "\n")+1)
			if !errors.As(err, new(*Error)) || !strings.HasPrefix(err.Error(), want) || string(got) != text {
				t.Fatalf("%s, seed %d: %d of %d bytes, %v; want %s", c.encoding, seed, len(got), len(text), err, want)
			}
		}
	}
}

func TestUTF16WithoutAMarkIsNamed(t *testing.T) {
	for stored, want := range map[string]string{
		"{\x00}\x00":                 "--encoding utf-16le",
		"\x00[\x001\x00]":            "--encoding utf-16be",
		"a\x00,\x00b\x00\n\x00":      "--encoding utf-16le",
		gz("1\x00\n\x00"):            "--encoding utf-16le",
		"a\x00b\x00":                 "",
		"{}\x00{}\x00":               "",
		"a\x00\x00\x00\x00\n\x00tar": "",
	} {
		got, err := unpack([]byte(stored), Options{})
		if want == "" && (err != nil || !bytes.Equal(got, []byte(stored))) || want != "" && !strings.HasSuffix(fmt.Sprint(err), want) {
			t.Errorf("%q: got %q, %v", stored, got, err)
		}
	}
}
